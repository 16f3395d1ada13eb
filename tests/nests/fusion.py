"""Disguises that give a nest more to do than its idiom."""

from dataclasses import replace

from nests.nest import BATCH, BETA, GAP, LIVE, Nest, matrix, vector
from nests.tree import (
    ONE,
    ZERO,
    Assign,
    Block,
    Element,
    Expression,
    Int,
    Loop,
    Node,
    Var,
    assigned,
    band,
    elements,
    loops,
    nested,
    op,
    rewrite,
    substitute,
    variables,
)

UPDATES = ("axpy", "gemv", "ger", "syr", "gemm", "syrk", "syr2k")


def _beside_update(nest: Nest, before: bool, value: Expression, operator: str = "") -> bool:
    """Assigns each element of the result once, just outside the loop that sums into it."""
    target = _result(nest)
    addition = Assign(target, value, operator)

    def visit(block: Block) -> Block:
        result: Block = ()
        for statement in block:
            if not _is_update(statement):
                result += (statement,)
            elif isinstance(statement, Loop) and statement.index in variables(target):
                result += (replace(statement, body=visit(statement.body)),)
            else:
                headers = [loop for loop in loops(statement) if loop.index in variables(target)]
                extra = nested(headers, (addition,))
                result += (*extra, statement) if before else (statement, *extra)
        return result

    if nest.idiom in UPDATES:
        nest.body = visit(nest.body)
    return nest.idiom in UPDATES


def _is_update(statement: Node) -> bool:
    """Whether it does the idiom's own work, which reads `a` and writes `c`."""
    return {"a", "c"} <= {each.array.name for each in elements(statement)}


def _result(nest: Nest) -> Element:
    return next(each for each in elements(nest.body) if each.array.name == "c")


def initialisation(nest: Nest) -> bool:
    return _beside_update(nest, True, ZERO)


def scaling(nest: Nest) -> bool:
    return "initialisation" not in nest.disguises and _beside_update(nest, nest.chance(0.8), BETA, "*")


def bias(nest: Nest) -> bool:
    return _beside_update(nest, False, vector("bias")[_result(nest).subscripts[-1]], "+")


def activation(nest: Nest) -> bool:
    """A leaky one, because the contract lets a NaN, which a plain ReLU drops, turn into an Inf."""
    value = _result(nest)
    leaky = op("select", op(">", value, 0), value, op("/", value, 4))
    return not nest.is_complex and _beside_update(nest, False, leaky)


def two_idioms(nest: Nest) -> bool:
    """The same update of a second result, in the same loops."""

    def doubled(node: Node) -> Block | None:
        match node:
            case Assign(Element(array, subscripts), value):
                second = matrix("d") if array.leading else vector("d")
                return node, Assign(second[subscripts], BETA * value, "+")
        return None

    return nest.idiom in UPDATES and nest.change_one(doubled)


def batch(nest: Nest) -> bool:
    item = Var("item", "index")

    def moved(node: Node) -> Node | None:
        if isinstance(node, Element):
            return node.array[(item * GAP + node.subscripts[0], *node.subscripts[1:])]
        return None

    nest.body = (Loop(item, ZERO, BATCH, rewrite(nest.body, moved)),)
    return True


def collapsible(nest: Nest) -> bool:
    """Two loops in the place of one, as in a tensor contraction."""

    def split(loop: Loop) -> Node | None:
        group = Var("group", "index")
        if loop.start != ZERO or loop.step != ONE or len(band(loop)) < len(loops(loop)):
            return None
        body = substitute(loop.body, loop.index, group * loop.stop + loop.index)
        return Loop(group, ZERO, BATCH, (replace(loop, body=body),))

    return (
        nest.idiom in ("dot", "axpy", "gemv", "gemm")
        and "batch" not in nest.disguises
        and nest.change_loop(split)
    )


def used_afterwards(nest: Nest) -> bool:
    """Stores some of the nest's indices, pointers and accumulators."""
    if nest.is_parallel:
        return False
    candidates = [each for each in variables(nest.body) if each in assigned(nest.body)]
    for number, each in enumerate(nest.random.sample(candidates, min(3, len(candidates)))):
        value = {"pointer": each - LIVE, "index": op("int", each)}.get(each.kind, each)
        nest.body += (Assign(LIVE[Int(number)], value),)
    return True
