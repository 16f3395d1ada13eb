"""Small changes that make a near miss of an idiom.

None makes a subscript negative, or larger than a size plus a tile, so a near miss stays inside its arrays.
"""

from dataclasses import replace
from functools import partial

from nests.nest import Nest
from nests.tree import (
    ONE,
    ZERO,
    Assign,
    Block,
    Element,
    If,
    Loop,
    Node,
    Op,
    Var,
    op,
    split_constant,
    walk,
)


def bound_off_by_one(nest: Nest, node: Node) -> Node | None:
    if not isinstance(node, Loop):
        return None
    return nest.random.choice(
        [
            replace(node, start=node.start + 1),
            replace(node, stop=node.stop + 1),
            replace(node, stop=node.stop - 1),
        ]
    )


def wrong_diagonal(nest: Nest, node: Node) -> Node | None:
    match node:
        case Op("<" | "<=" | ">" | ">=" as name, (Var(_, "index"), Var(_, "index")) as operands):
            return Op(name[0] if "=" in name else f"{name}=", operands)
        case Loop() if node.step == ONE:
            for side, bound in ("start", node.start), ("stop", node.stop):
                base, constant = split_constant(bound)
                if isinstance(base, Var) and base.name == "i" != node.index.name:
                    other = base + (not constant)
                    return replace(node, start=other) if side == "start" else replace(node, stop=other)
    return None


def wrong_direction(nest: Nest, node: Node) -> Node | None:
    if isinstance(node, Loop) and node.ordered and node.step == ONE:
        return replace(node, down=not node.down)
    return None


def skipped_iterations(nest: Nest, node: Node) -> Node | None:
    return replace(node, step=node.step + 1) if isinstance(node, Loop) and not node.down else None


def swapped_subscripts(nest: Nest, node: Node) -> Node | None:
    match node:
        case Element(array, (row, column)) if row != column:
            return array[column, row]
    return None


def repeated_subscript(nest: Nest, node: Node) -> Node | None:
    match node:
        case Element(array, (row, column)) if row != column:
            return array[(nest.random.choice([row, column]),) * 2]
    return None


def shifted_operand(nest: Nest, node: Node) -> Node | None:
    if not isinstance(node, Element):
        return None
    moved = nest.random.randrange(len(node.subscripts))
    return node.array[tuple(each + (position == moved) for position, each in enumerate(node.subscripts))]


def aliased_operand(nest: Nest, node: Node) -> Node | None:
    if not isinstance(node, Element):
        return None
    arrays = [each for each in nest.parameters if each.kind == "array" and each != node.array]
    others = [each for each in arrays if bool(each.leading) == bool(node.array.leading)]
    return nest.random.choice(others)[node.subscripts] if others else None


def wrong_sign(nest: Nest, node: Node) -> Node | None:
    match node:
        case Assign(target, value, "+") if nest.chance():
            return Assign(target, value - target)
        case Assign(_, _, "+" | "-" as sign):
            return replace(node, operator="-" if sign == "+" else "+")
        case Op("+" | "-" as sign, (Op("*"), Op("*", (Var(_, "value"), _))) as operands):
            return Op("-" if sign == "+" else "+", operands)
    return None


def overwritten_sum(nest: Nest, node: Node) -> Node | None:
    return replace(node, operator="") if isinstance(node, Assign) and node.operator else None


def wrong_conjugate(nest: Nest, node: Node) -> Node | None:
    match node:
        case Op("conj" | "real", (Element() as element,)) if nest.idiom not in ("asum", "sum_of_squares"):
            return element
    return None


def unclamped_tile(nest: Nest, node: Node) -> Node | Block | None:
    # Memory has no room for a whole tile of a batch.
    if {"batch", "collapsible"} & set(nest.disguises):
        return None
    match node:
        case Op("min" | "smaller" as name, (end, size)):
            return nest.random.choice([end, op(name, end + 1, size), op(name, end, size + 1)])
        case If(_, (Assign(Var(_, "index")),)):
            return ()
    return None


def wrong_remainder(nest: Nest, node: Node) -> Node | Block | None:
    if isinstance(node, Loop) and "unrolling" in nest.disguises and node.step == ONE:
        header = list(walk((node.start, node.stop)))
        if node.index in header or any(isinstance(each, Op) and each.name == "%" for each in header):
            return () if nest.chance() else replace(node, start=node.start + 1)
    return None


def missing_term(nest: Nest, node: Node) -> Node | None:
    match node:
        case Loop(body=body) if len(body) > 1:
            updates = [each for each in body if isinstance(each, Assign) and each.operator]
            dropped = nest.random.choice(updates or [None])
            return dropped and replace(node, body=tuple(each for each in body if each is not dropped))
        case Assign(_, Op("+", (kept, _)), "+" | "-"):
            return replace(node, value=kept)
    return None


def accumulator_not_reset(nest: Nest, node: Node) -> Block | None:
    match node:
        case Assign(Var(_, "value" | "real"), value, "") if value == ZERO and node not in nest.body:
            return ()
    return None


# The ones that fit few nests are tried more often.
MUTATIONS = [
    bound_off_by_one,
    skipped_iterations,
    swapped_subscripts,
    repeated_subscript,
    shifted_operand,
    aliased_operand,
    wrong_sign,
    overwritten_sum,
    wrong_conjugate,
    wrong_direction,
    *[wrong_diagonal, missing_term] * 2,
    *[unclamped_tile, wrong_remainder, accumulator_not_reset] * 4,
]


def mutate(nest: Nest) -> None:
    while not nest.mutation:
        mutation = nest.random.choice(MUTATIONS)
        if nest.change_one(partial(mutation, nest)):
            nest.mutation = mutation.__name__
