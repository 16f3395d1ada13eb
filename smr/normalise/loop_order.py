"""Sorts the loops of a perfect nest, and turns round those that walk backwards through memory.

Batches go outermost, and loops that walk adjacent elements innermost. The plugin tries every order
of the loops that a rule covers, but only the innermost loops of a deeper nest can be covered, and
this puts the likely ones there. It also keeps the pieces that match nothing friendly to the cache.
"""

from collections.abc import Hashable
from dataclasses import replace

from smr.ir.expressions import increments
from smr.ir.nodes import Block, Element, Loop, Statement, Store
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, reads, with_blocks, with_values
from smr.normalise.assumptions import Facts, linear_parts, may_be_injective, varies


def order_loops(block: Block, facts: Facts) -> Block:
    return tuple(
        _sorted_nest(statement, facts) or with_blocks(statement, lambda inner: order_loops(inner, facts))
        for statement in block
    )


def _steps(place: object) -> dict[Hashable, Polynomial]:
    return linear_parts(place.address)[1] if isinstance(place, Element) else {}


def _sorted_nest(statement: Statement, facts: Facts) -> Statement | None:
    loops: list[Loop] = []
    while isinstance(statement, Loop) and len(statement.body) == 1 and not varies(statement.extent):
        loops.append(statement)
        statement = statement.body[0]
    if not loops or not isinstance(statement, Store):
        return None
    target, *sources = steps = [_steps(place) for place in (statement.place, *reads(statement.value))]

    def rank(loop: Loop) -> tuple[bool, ...]:
        adjacent = [loop.counter in each and each[loop.counter].constant in (1, -1) for each in steps]
        is_batch = loop.counter in target and all(loop.counter in each for each in sources if each)
        return adjacent[0], any(adjacent), loop.counter not in target, not is_batch

    def descends(loop: Loop) -> bool:
        signs = {
            factor < 0
            for each in steps
            if loop.counter in each
            for factor in each[loop.counter].terms.values()
        }
        return signs == {True}

    order, backwards = sorted(loops, key=rank), list(filter(descends, loops))
    if (order == loops and not backwards) or not _may_reorder(statement, loops, order, backwards, facts):
        return None
    statement = with_values(
        statement, {loop.counter: loop.extent - Polynomial.of(loop.counter) - 1 for loop in backwards}
    )
    for loop in reversed(order):
        statement = replace(loop, body=(statement,))
    return replace(statement, location=loops[0].location)


def _may_reorder(store: Store, old: list[Loop], new: list[Loop], backwards: list[Loop], facts: Facts) -> bool:
    """Legal if every element sees the same updates, in the same order unless they only add."""
    target = store.place
    if any(base_of(place) is base_of(target) and place != target for place in reads(store.value)):
        return False
    if increments(store) is None:
        before, after = (
            [loop for loop in loops if loop.counter not in _steps(target)] for loops in (old, new)
        )
        if before != after or any(loop in before for loop in backwards) or not isinstance(target, Element):
            return False
        if not may_be_injective(facts.view(target)):
            return False
        facts.assume_injective(facts.view(target))
    facts.keep_apart([target], reads(store.value))
    return True
