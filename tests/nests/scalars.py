"""Disguises that keep values in variables, or spell arithmetic differently."""

from dataclasses import replace

from nests.nest import ALPHA, Nest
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
    Op,
    Outlined,
    Var,
    assigned,
    elements,
    exposed,
    loops,
    op,
    rewrite,
    substitute,
    variables,
)


def factors(product: Expression) -> list[Expression]:
    if isinstance(product, Op) and product.name == "*":
        return [each for operand in product.operands for each in factors(operand)]
    return [product]


def multiplied(values: list[Expression]) -> Expression:
    return multiplied(values[:-1]) * values[-1] if values else ONE


def accumulator(nest: Nest) -> bool:
    def accumulate(loop: Loop) -> Block | None:
        total = Var(nest.fresh("s"), "value")
        match loop.body:
            case (Assign(Element() as target, term, "+" | "-" as sign),):
                if loop.index in variables(target):
                    return None
                if nest.chance(0.3):
                    summing = replace(loop, body=(Assign(total, term, sign),))
                    return Assign(total, target), summing, Assign(target, total)
                outside = [each for each in factors(term) if each == ALPHA and nest.chance()]
                inside = multiplied([each for each in factors(term) if each not in outside])
                summing = replace(loop, body=(Assign(total, inside, "+"),))
                return Assign(total, ZERO), summing, Assign(target, multiplied([*outside, total]), sign)
        return None

    changed = nest.change_loop(accumulate)
    nest.body = rewrite(nest.body, _one_store)
    return changed


def _one_store(node: Node) -> Node | None:
    """Clearing or scaling an element, and adding a sum to it later, become one assignment."""
    if not isinstance(node, Loop):
        return None
    match node.body:
        case (
            Assign(Element() as target, beta),
            Assign(_, Int(0)) as reset,
            loop,
            Assign(_, total, "+"),
            *rest,
        ):
            if target.array not in variables(loop):
                return replace(node, body=(reset, loop, Assign(target, beta * target + total), *rest))
    return None


def hoisted_factor(nest: Nest) -> bool:
    def hoist(loop: Loop) -> Block | None:
        match loop.body:
            case (Assign(target, term, "+" | "-" as sign),):
                fixed = [each for each in factors(term) if loop.index not in variables(each)]
                if any(map(elements, fixed)):
                    kept = Var(nest.fresh("f"), "value")
                    rest = multiplied([kept, *(each for each in factors(term) if each not in fixed)])
                    return Assign(kept, multiplied(fixed)), replace(loop, body=(Assign(target, rest, sign),))
        return None

    return nest.change_loop(hoist)


def temporary(nest: Nest) -> bool:
    def named(node: Node) -> Block | None:
        if isinstance(node, Assign) and (read := elements(node.value)):
            element, kept = nest.random.choice(read), Var(nest.fresh("v"), "value")
            return Assign(kept, element), replace(node, value=substitute(node.value, element, kept))
        return None

    return nest.change_one(named)


def operand_order(nest: Nest) -> bool:
    def reordered(node: Node) -> Node | None:
        match node:
            case Assign(target, value, "+" | "*" as operator) if elements(node):
                shuffled = multiplied(nest.random.sample(factors(value), len(factors(value))))
                return Assign(target, op(operator, *nest.random.sample([target, shuffled], 2)))
        return None

    return nest.change_one(reordered)


def helper_function(nest: Nest) -> bool:
    """A loop becomes a function, which may return one accumulator."""

    def outline(loop: Loop) -> Node | None:
        results = assigned(loop) & set(exposed((loop,)))
        if len(results) > 1 or any(each.kind not in ("value", "real") for each in results):
            return None
        return Outlined((loop,))

    resumes = any(loop.index in variables(loop.start) for loop in loops(nest.body))
    return not resumes and not nest.is_parallel and nest.change_loop(outline)
