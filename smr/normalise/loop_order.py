"""Sorts the loops of a perfect nest, and turns round those that walk backwards through memory.

Batches go outermost, and loops that walk adjacent elements innermost. The plugin tries every order
of the loops that a rule covers, but only the innermost loops of a deeper nest can be covered, and
this puts the likely ones there. It also keeps the pieces that match nothing friendly to the cache.
"""

from collections.abc import Hashable
from dataclasses import replace

from smr.ir.nodes import Block, Element, Loop, Statement, Store, Variable
from smr.ir.polynomial import Polynomial
from smr.ir.walk import reads, statements, with_values, writes
from smr.normalise.assumptions import Facts, linear_parts
from smr.normalise.dependence import Move, carries_nothing, keeps_order
from smr.normalise.pieces import Piece, for_each_piece, in_all_blocks
from smr.normalise.scalars import live_before


def order_loops(block: Block, facts: Facts) -> Block:
    block = for_each_piece(block, lambda piece: _sorted(piece, facts) if piece.is_rectangular else None)
    return in_all_blocks(block, lambda inner: tuple(_turned(each, block, facts) for each in inner))


def _descends(loop: Loop, steps: list[dict[Hashable, Polynomial]]) -> bool:
    return {each[loop.counter].leading[1] < 0 for each in steps if loop.counter in each} == {True}


def _turned(loop: Statement, nest: Block, facts: Facts) -> Statement:
    """For a loop that is not part of a rectangular piece, such as that of a swap."""
    if not isinstance(loop, Loop):
        return loop
    inside = list(statements(loop.body))
    if not _descends(loop, [steps for each in inside if isinstance(each, Store) for steps in steps_of(each)]):
        return loop
    # A scalar that lives within one iteration is no obstacle.
    private = {
        variable
        for variable in writes(loop.body)
        if isinstance(variable, Variable) and variable.local and variable not in live_before(loop.body, set())
        if reads(nest).count(variable) == reads(loop.body).count(variable)
    }
    if any(isinstance(each, Loop) and each.extent.mentions([loop.counter]) for each in inside):
        return loop
    if not facts.grant(carries_nothing([loop.counter], loop.body, facts, private)):
        return loop
    return with_values(loop, {loop.counter: loop.extent - Polynomial.of(loop.counter) - 1})


def steps_of(store: Store) -> list[dict[Hashable, Polynomial]]:
    """For the target, and then for each place that is read."""
    places = (store.place, *reads(store.value))
    return [linear_parts(place.address)[1] if isinstance(place, Element) else {} for place in places]


def _sorted(piece: Piece, facts: Facts) -> list[Piece] | None:
    target, *sources = steps = steps_of(piece.store)

    def rank(loop: Loop) -> tuple[bool, ...]:
        adjacent = [loop.counter in each and each[loop.counter].constant in (1, -1) for each in steps]
        is_batch = loop.counter in target and all(loop.counter in each for each in sources if each)
        return adjacent[0], any(adjacent), loop.counter not in target, not is_batch

    order = tuple(sorted(piece.loops, key=rank))
    turned: dict[Hashable, Polynomial] = {
        loop.counter: loop.extent - Polynomial.of(loop.counter) - 1
        for loop in order
        if _descends(loop, steps)
    }
    if order == piece.loops and not turned:
        return [piece]
    move = Move(piece.store, piece.counters, [turned.get(loop.counter, loop.counter) for loop in order])
    if not facts.grant(keeps_order([move], piece.counters, facts)):
        return None
    return [replace(piece, loops=order, store=with_values(piece.store, turned))]
