"""Accumulates in the element that gets the result, so that the loops around can be split and reordered.

    s = 0;                                 c = beta * c;
    for (k ...) s += a[k] * b[k];    ->    for (k ...) c += alpha * a[k] * b[k];
    c = alpha * s + beta * c;

Whatever else the last statement does to the sum stays behind the loop, as `c = f(c)`.
"""

from dataclasses import replace
from functools import reduce

from smr.ir.expressions import Addend, addends, adding, binary, factors, increments, is_zero, total
from smr.ir.nodes import Block, Expression, Load, Loop, Op, Statement, Store, Variable
from smr.ir.polynomial import Polynomial
from smr.ir.walk import reads, rebuilt, substituted, with_values, writes
from smr.normalise.assumptions import Facts, varies
from smr.normalise.dependence import untouched
from smr.normalise.inequalities import may_hold
from smr.normalise.scalars import in_each_block
from smr.normalise.subscripts import iterations, within


def accumulate_in_place(nest: Block, facts: Facts) -> Block:
    return in_each_block(nest, lambda block, own: _in_block(block, own, facts))


def _in_block(block: Block, own: set[Variable], facts: Facts) -> Block:
    for first in reversed(range(len(block))):
        start = block[first]
        if not isinstance(start, Store) or not isinstance(start.place, Variable) or start.place not in own:
            continue
        uses = [n for n, other in enumerate(block) if start.place in reads(other) + writes((other,))]
        end, middle = block[uses[-1]], block[first + 1 : uses[-1]]
        if uses[0] == first < uses[-1] and isinstance(end, Store):
            moved = _moved(start, start.place, middle, end, facts)
            if moved is None and (peeled := _without_target(start, middle, end, facts)):
                moved = _moved(peeled[0], start.place, peeled[1:], end, facts)
            block = block if moved is None else block[:first] + moved + block[uses[-1] + 1 :]
    return block


def _without_target(start: Store, middle: Block, end: Store, facts: Facts) -> tuple[Store, Loop] | None:
    """Moves the first or last iteration to the start, if it reads the element that gets the sum."""
    match middle:
        case (Loop(counter, extent, (Store(place) as update,), ()) as loop,) if place is start.place:
            added = increments(update)
        case _:
            return None
    if not added or may_hold([], [-extent, *within(iterations([extent], (), facts))]):
        return None
    for edge, shift in ((Polynomial(), 1), (extent - 1, 0)):
        terms = [(sign, with_values(term, {counter: edge})) for sign, term in added]
        if end.place in reads(tuple(term for _, term in terms)):
            rest = facts.new_counter(extent - 1)
            body = with_values(loop.body, {counter: Polynomial.of(rest) + shift})
            value = total(terms if is_zero(start.value) else [(False, start.value), *terms])
            return replace(start, value=value), replace(loop, counter=rest, extent=extent - 1, body=body)
    return None


def _moved(start: Store, accumulator: Variable, middle: Block, end: Store, facts: Facts) -> Block | None:
    target = end.place
    if accumulator not in writes(middle) or target is accumulator or target.type != accumulator.type:
        return None
    # A byte may be a boolean, which cannot hold a partial result.
    if target.type == "i8":
        return None
    # `c *= beta; c += s` is one update.
    if isinstance(last := middle[-1], Store) and last.place == target and target in reads(end.value):
        middle, end = middle[:-1], replace(end, value=substituted(end.value, Load(target), last.value))
    others = [place for place in reads(end.value) if place != target]
    if (alone := untouched([target], reads(middle) + writes(middle) + others, middle, facts)) is None:
        return None
    result = _distributed(start, accumulator, middle, end, facts)
    if result is None and target not in reads(end.value):
        result = substituted((start, *middle, end), accumulator, target)
    if result is None:
        return None
    facts.grant(alone)
    return tuple(s for s in result if not (isinstance(s, Store) and s.value == Load(s.place)))


def _always_updates(block: Block, accumulator: Variable) -> bool:
    return any(
        getattr(statement, "place", None) is accumulator
        or (
            isinstance(statement, Loop)
            and not varies(statement.extent)
            and _always_updates(statement.body, accumulator)
        )
        for statement in block
    )


def _sum_around(value: Expression, accumulator: Variable) -> Expression | None:
    """The innermost sum of which a multiple of the accumulator is a term."""
    terms = [term for _, term in addends(value)]
    if len(terms) > 1 and any(Load(accumulator) in factors(term) for term in terms):
        return value
    operands = value.operands if isinstance(value, Op) else ()
    return next(filter(None, (_sum_around(operand, accumulator) for operand in operands)), None)


def _distributed(
    start: Store, accumulator: Variable, middle: Block, end: Store, facts: Facts
) -> Block | None:
    """For `target = f(rest + scale * accumulator)`: starts from `rest`, and scales each increment."""
    whole, target = _sum_around(end.value, accumulator), end.place
    if whole is None or whole.type != target.type or reads(end.value).count(accumulator) != 1:
        return None
    terms = addends(whole)
    scaled = next(term for term in terms if Load(accumulator) in factors(term[1]))
    terms.remove(scaled)
    scale = [factor for factor in factors(scaled[1]) if factor != Load(accumulator)]
    if target in reads(tuple(scale)) or reads(end.value).count(target) != reads(whole).count(target):
        return None

    def times_scale(term: Addend) -> Addend:
        product: Expression = reduce(lambda a, b: binary("mulf", a, b), [*scale, term[1]])
        return term[0] != scaled[0], product

    def redirect(node: Statement) -> Statement:
        if isinstance(node, Store) and node.place is accumulator and (added := increments(node)):
            return adding(replace(node, place=target), list(map(times_scale, added)))
        return node

    updates = rebuilt(middle, redirect)
    early = [place for place in reads(whole) if place is not accumulator]
    if accumulator in reads(updates) + writes(updates) or not facts.grant(
        untouched(early, writes(middle), middle, facts)
    ):
        return None
    # A NaN in the scale must reach the target even if nothing is added.
    reaches = not scale or any(set(scale) <= set(factors(term)) for _, term in terms)
    if not is_zero(start.value) or not (reaches or _always_updates(middle, accumulator)):
        terms.append(times_scale((False, start.value)))
    finish = replace(end, value=substituted(end.value, whole, Load(target)))
    return (replace(end, value=total(terms)), *updates, finish)
