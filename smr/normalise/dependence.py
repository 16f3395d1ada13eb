"""The legality checks of every step that changes the order of statements or iterations.

Two accesses conflict if one writes and they may meet, unless both only add to the place. A check
returns what the guard must test for no conflict to change sides, or None if nothing would do.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from smr.ir.expressions import additions
from smr.ir.nodes import Block, Counter, Element, If, Loop, Place, Statement, Store
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, counters, reads
from smr.normalise.assumptions import Assumption, Disjoint, Facts
from smr.normalise.inequalities import may_hold
from smr.normalise.subscripts import Order, iterations, never_meet, second, within

Needs = list[Assumption] | None
Time = Sequence[Counter | Polynomial | int]
"""Statements run in the lexicographic order of their times."""


@dataclass(frozen=True)
class Access:
    place: Place
    written: bool
    adds: bool = False
    tiled: tuple[tuple[Counter, Counter], ...] = ()
    """For each loop over tiles, the loop around the access that walks one."""


def accesses(block: Block, tiled: tuple[tuple[Counter, Counter], ...] = ()) -> list[Access]:
    found = []
    for statement in block:
        if isinstance(statement, Loop):
            walked = tuple((tile, statement.counter) for tile in statement.tiles)
            found += accesses(statement.body, tiled + walked)
        elif isinstance(statement, If):
            found += [Access(place, False, tiled=tiled) for place in reads(statement.condition)]
            found += accesses(statement.body + statement.otherwise, tiled)
        elif isinstance(statement, Store):
            added = additions(statement)
            found.append(Access(statement.place, True, added is not None, tiled))
            sources = reads(tuple(term for _, term in added) if added else statement.value)
            found += [Access(place, False, tiled=tiled) for place in sources]
    return list(dict.fromkeys(found))


def conflicts(first: Block, other: Block) -> list[tuple[Access, Access]]:
    pairs = product(accesses(first), accesses(other))
    return [(a, b) for a, b in pairs if (a.written or b.written) and not (a.adds and b.adds and _share(a, b))]


def _share(a: Access, b: Access) -> bool:
    return base_of(a.place) is base_of(b.place)


def together(parts: Iterable[Needs]) -> Needs:
    needed = []
    for part in parts:
        if part is None:
            return None
        needed += part
    return needed


def apart(first: Place, other: Place, order: Order, facts: Facts) -> Needs:
    """That two places differ. A scalar's memory has been kept apart from all else already."""
    if not isinstance(first, Element) or not isinstance(other, Element):
        return None if first is other else []
    if first.base is not other.base:
        return [Disjoint(facts.view(first), facts.view(other))]
    return never_meet(first, other, order, facts)


def untouched(places: Iterable[Place], others: Iterable[Place], inside: Block, facts: Facts) -> Needs:
    """That none of `places` is one of `others`, in any iteration of the loops `inside`."""
    order = Order(frozenset(counters(inside)))
    pairs = product(dict.fromkeys(places), dict.fromkeys(others))
    return together(apart(place, other, order, facts) for place, other in pairs)


def commute(first: Block, other: Block, facts: Facts, zero: tuple[Polynomial, ...] = ()) -> Needs:
    order = Order(frozenset(counters(first + other)), zero)
    return together(apart(a.place, b.place, order, facts) for a, b in conflicts(first, other))


def never_feeds(late: Statement, early: Statement, loop: Loop, facts: Facts) -> Needs:
    """That `late` has no conflict with `early` in a later iteration of `loop`."""
    own = frozenset([loop.counter, *counters((early, late))])

    def check(a: Access, b: Access) -> Needs:
        # A later tile is a later part of the whole range.
        ahead, behind = (dict(each.tiled).get(loop.counter) for each in (a, b))
        if not (ahead and behind):
            ahead = behind = loop.counter
        lead = Polynomial.of(ahead) - second(Polynomial.of(behind), own)
        return apart(a.place, b.place, Order(own, not_negative=(lead - 1,)), facts)

    return together(check(a, b) for a, b in conflicts((early,), (late,)))


def carries_nothing(
    loops: Sequence[Counter], body: Block, facts: Facts, private: Collection[Place] = ()
) -> Needs:
    """That the iterations of `loops`, which enclose `body`, may run in any order."""
    own = frozenset([*loops, *counters(body)])
    leads = [Polynomial.of(counter) - second(Polynomial.of(counter), own) for counter in loops]
    orders = [Order(own, tuple(leads[:level]), (lead - 1,)) for level, lead in enumerate(leads)]
    return together(
        apart(a.place, b.place, order, facts)
        for a, b in conflicts(body, body)
        if a.place not in private
        for order in orders
    )


@dataclass(frozen=True)
class Move:
    statement: Statement
    old: Time
    new: Time


def keeps_order(moves: Sequence[Move], loops: Iterable[Counter], facts: Facts) -> Needs:
    """That statements may run at new times, which are written in the counters of `loops`."""
    own = frozenset([*loops, *counters(tuple(move.statement for move in moves))])
    return together(
        apart(a.place, b.place, order, facts)
        for first, other in product(moves, moves)
        if (pairs := conflicts((first.statement,), (other.statement,)))
        for order in _reversals(first, other, own, facts)
        for a, b in pairs
    )


def _reversals(first: Move, other: Move, own: frozenset[Counter], facts: Facts) -> Iterator[Order]:
    """The ways in which `first` ran before `other`, and would run after it."""
    old, new = (
        [Polynomial.of(a) - second(Polynomial.of(b), own) for a, b in zip(*times, strict=False)]
        for times in ((first.old, other.old), (first.new, other.new))
    )
    limits = within(iterations(old + new, own, facts))
    for was, becomes in product(range(len(old)), range(len(new))):
        order = Order(own, (*old[:was], *new[:becomes]), (-old[was] - 1, new[becomes] - 1))
        if may_hold(order.zero, [*limits, *order.not_negative]):
            yield order
