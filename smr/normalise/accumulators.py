"""Accumulates in the element that gets the result, so that the loops around can be split and reordered.

    s = 0;                                 c = beta * c;
    for (k ...) s += a[k] * b[k];    ->    for (k ...) c += alpha * a[k] * b[k];
    c = alpha * s + beta * c;

If the last statement does not read `c`, it may be any function of `s`, and stays as `c = f(c)`.
"""

from dataclasses import replace
from functools import reduce

from smr.ir.expressions import Addend, addends, binary, factors, increments, is_zero, total
from smr.ir.nodes import Block, Expression, Load, Loop, Place, Statement, Store, Variable
from smr.ir.walk import base_of, reads, rebuilt, substituted, writes
from smr.normalise.assumptions import Facts, varies
from smr.normalise.scalars import in_each_block


def accumulate_in_place(nest: Block, facts: Facts) -> Block:
    return in_each_block(nest, lambda block, own: _in_block(block, own, facts))


def _in_block(block: Block, own: set[Variable], facts: Facts) -> Block:
    for first in reversed(range(len(block))):
        start = block[first]
        if not isinstance(start, Store) or not isinstance(start.place, Variable) or start.place not in own:
            continue
        uses = [n for n, other in enumerate(block) if start.place in reads(other) + writes((other,))]
        end = block[uses[-1]]
        if uses[0] == first < uses[-1] and isinstance(end, Store):
            moved = _moved(start, start.place, block[first + 1 : uses[-1]], end, facts)
            block = block if moved is None else block[:first] + moved + block[uses[-1] + 1 :]
    return block


def _moved(start: Store, accumulator: Variable, middle: Block, end: Store, facts: Facts) -> Block | None:
    target = end.place
    if accumulator not in writes(middle) or target is accumulator or target.type != accumulator.type:
        return None
    # A byte may be a boolean, which cannot hold a partial result.
    if target.type == "i8":
        return None
    # `c *= beta; c += s` is one update.
    last, own_reads = middle[-1], [place for place in reads(end.value) if _mentions([place], target)]
    if isinstance(last, Store) and {last.place} == {target} == set(own_reads):
        middle, end = middle[:-1], replace(end, value=substituted(end.value, Load(target), last.value))
    touched = reads(middle) + writes(middle)
    if _mentions(touched, target):
        return None
    result: Block | None
    if _mentions(reads(end.value), target):
        result = _distributed(start, accumulator, middle, end, facts)
    else:
        result = substituted((start, *middle, end), accumulator, target)
    if result is None:
        return None
    facts.keep_apart([target], touched + reads(end.value))
    return tuple(s for s in result if not (isinstance(s, Store) and s.value == Load(s.place)))


def _mentions(places: list[Place], target: Place) -> bool:
    return any(base_of(place) is base_of(target) for place in places)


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


def _distributed(
    start: Store, accumulator: Variable, middle: Block, end: Store, facts: Facts
) -> Block | None:
    """For `target = rest + scale * accumulator`: starts from `rest`, and scales each increment."""
    terms = addends(end.value)
    scaled = next((term for term in terms if Load(accumulator) in factors(term[1])), None)
    if scaled is None or reads(end.value).count(accumulator) != 1 or len(terms) < 2:
        return None
    terms.remove(scaled)
    scale = [factor for factor in factors(scaled[1]) if factor != Load(accumulator)]
    early = [place for place in reads(end.value) if place is not accumulator]
    written = writes(middle)
    if _mentions(reads(tuple(scale)), end.place) or any(_mentions(written, place) for place in early):
        return None

    def times_scale(term: Addend) -> Addend:
        product: Expression = reduce(lambda a, b: binary("mulf", a, b), [*scale, term[1]])
        return term[0] != scaled[0], product

    def redirect(node: Statement) -> Statement:
        if isinstance(node, Store) and node.place is accumulator and (added := increments(node)):
            return replace(
                node, place=end.place, value=total([(False, Load(end.place)), *map(times_scale, added)])
            )
        return node

    updates = rebuilt(middle, redirect)
    if accumulator in reads(updates) + writes(updates):
        return None
    # A NaN in the scale must reach the target even if nothing is added.
    if not is_zero(start.value) or (scale and not _always_updates(middle, accumulator)):
        terms.append(times_scale((False, start.value)))
    facts.keep_apart(written, early)
    return (replace(end, value=total(terms)), *updates)
