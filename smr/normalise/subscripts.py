"""Decides whether two accesses to one array can meet.

`a[i * n + j]` is not linear, so the distance between two addresses is read as rows of some stride
plus columns. If the columns span less than a row, which the guard tests, the distance is zero only
where both parts are, and those are linear.
"""

from collections import Counter as Multiset
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import gcd

from smr.ir.nodes import Counter, Element, Unsupported, View
from smr.ir.polynomial import Polynomial
from smr.normalise.assumptions import (
    Assumption,
    Disjoint,
    Facts,
    Injective,
    Spacing,
    is_counter,
    linear_parts,
)
from smr.normalise.inequalities import may_hold

MAX_QUESTIONS = 5000
MAX_READINGS = 8
# A shorter constant stride is more likely a step of an unrolled loop than the length of a row.
MIN_ROW = 8
MAX_UNROLLING = 8

Extents = dict[Hashable, Polynomial]
_Reading = tuple[list[Polynomial], list[Assumption]]
"""Equations that hold if the accesses meet, given the assumptions."""


@dataclass(frozen=True)
class _Twin:
    counter: Hashable


def second(value: Polynomial, own: Iterable[Counter]) -> Polynomial:
    """`value` as the second of two accesses sees it, which has counters of its own for some loops."""
    return value.substitute({counter: Polynomial.of(_Twin(counter)) for counter in own})


def iterations(values: Iterable[Polynomial], own: Iterable[Counter], facts: Facts) -> Extents:
    """The extents of the counters that `values` depend on, inner ones first."""
    found: Extents = {}

    def visit(value: Polynomial) -> None:
        for symbol in value.symbols():
            if symbol not in found and isinstance(symbol, Counter | _Twin):
                is_twin = isinstance(symbol, _Twin)
                extent = facts.extents[getattr(symbol, "counter", symbol)]
                visit(extent := second(extent, own) if is_twin else extent)
                found[symbol] = extent

    for value in values:
        visit(value)
    return dict(reversed(found.items()))


def within(extents: Extents) -> list[Polynomial]:
    """What is not negative in any iteration."""
    return [
        side
        for counter, extent in extents.items()
        for side in (Polynomial.of(counter), extent - Polynomial.of(counter) - 1)
    ]


@dataclass(frozen=True)
class Order:
    """Which pairs of iterations to look at: those where all `zero` are, and no `not_negative` is."""

    own: frozenset[Counter]
    zero: tuple[Polynomial, ...] = ()
    not_negative: tuple[Polynomial, ...] = ()


def never_meet(first: Element, other: Element, order: Order, facts: Facts) -> list[Assumption] | None:
    """What must be assumed for that, or None if they may."""
    if (key := (first, other, order)) not in facts.answers:
        if len(facts.answers) > MAX_QUESTIONS:
            raise Unsupported("it has too many dependences to test")
        distance = first.address - second(other.address, order.own)
        both = [first.address, second(other.address, order.own), *order.zero, *order.not_negative]
        extents = iterations(both, order.own, facts)
        limits = [*within(extents), *order.not_negative]
        strides = [step for each in (first, other) for step in linear_parts(each.address)[1].values()]
        unknown = {frozenset(step.symbols()) for step in _steps(distance, extents)[1].values()} - {
            frozenset()
        }
        readings = [*_by_injectivity(first, other, order, facts)] if len(unknown) > 1 else []
        readings = readings or [*islice(_readings(distance, extents, strides), MAX_READINGS)]
        # Arrays may be carved out of one, at offsets that have nothing to do with their shapes.
        shapes = {symbol for each in (*strides, *extents.values()) for symbol in each.symbols()}
        offsets = set(_steps(distance, extents)[0].symbols()) - shapes
        proofs = (
            needed
            for equations, needed in readings
            if not any(isinstance(each, Spacing) and each.value.mentions(offsets) for each in needed)
            and not may_hold([*equations, *order.zero], limits)
        )
        separate: list[Assumption] = [Disjoint(facts.view(first), facts.view(other))]
        facts.answers[key] = next(proofs, separate if offsets else None)
    return facts.answers[key]


def _by_injectivity(first: Element, other: Element, order: Order, facts: Facts) -> Iterator[_Reading]:
    """With several unknown strides, only the guard can tell which is that of the rows."""
    (start, steps), (other_start, other_steps) = linear_parts(first.address), linear_parts(other.address)
    view = View(first.base, start, tuple((facts.bounds[counter], step) for counter, step in steps.items()))
    partners = {(facts.bounds[counter], step): counter for counter, step in other_steps.items()}
    if (
        start == other_start
        and len(set(steps.values())) == len(steps) == len(other_steps)
        and set(view.dimensions) == set(partners)
    ):
        pairs = zip(steps, view.dimensions, strict=True)
        equations = [Polynomial.of(a) - second(Polynomial.of(partners[b]), order.own) for a, b in pairs]
        yield equations, [Injective(view)]


def _steps(value: Polynomial, extents: Extents) -> tuple[Polynomial, dict[Hashable, Polynomial]]:
    parts = value.linear_in(extents.__contains__)
    assert parts, "views are linear"
    return parts


def _readings(distance: Polynomial, extents: Extents, strides: list[Polynomial]) -> Iterator[_Reading]:
    """`strides` are those of the accesses, which show in the distance only for loops that may differ."""
    start, steps = _steps(distance, extents)
    if all(step.constant is not None for step in steps.values()):
        yield [distance], []
    for stride in dict.fromkeys(_strides(start, [*steps.values(), *strides])):
        if not (nearest := quotient(distance, stride)).terms:
            continue
        for rows in (nearest, nearest + 1, nearest - 1):
            columns = distance - rows * stride
            if (needed := _spacings(columns, stride, extents)) is not None:
                for equations, more in _readings(rows, extents, []):
                    yield [columns, *equations], needed + more
                break


def _strides(start: Polynomial, steps: list[Polynomial]) -> Iterator[Polynomial]:
    """Guesses at the shortest stride that is not that of the columns. A diagonal's is one more."""
    steps = [step if step.leading[1] > 0 else -step for step in steps]
    for step in sorted(steps, key=lambda step: (len(step.leading[0]), step.leading[1], len(step.terms))):
        if (length := step.constant) is None:
            for stride in (step, step - 1, step + 1):
                divisor = gcd(*stride.terms.values())
                yield Polynomial((monomial, factor // divisor) for monomial, factor in stride.terms.items())
        elif length >= MIN_ROW:
            yield from (Polynomial.of(length + shift) for shift in (0, -1, 1))
            for copies in (n for n in range(2, MAX_UNROLLING + 1) if length % n == 0):
                offset, row = abs(start.terms.get((), 0)) + MAX_UNROLLING, length // copies
                if offset >= row > 2 * MAX_UNROLLING >= offset % row:
                    yield Polynomial.of(row)


def quotient(value: Polynomial, stride: Polynomial) -> Polynomial:
    """Rounded to the nearest, term by term."""
    divisor, size = stride.leading
    return Polynomial(
        (tuple((Multiset(monomial) - Multiset(divisor)).elements()), (2 * factor + size) // (2 * size))
        for monomial, factor in value.terms.items()
        if Multiset(divisor) <= Multiset(monomial)
    )


def _spacings(columns: Polynomial, stride: Polynomial, extents: Extents) -> list[Assumption] | None:
    """That `columns` stays within one `stride` of zero, unless that is plainly false."""
    if any(step.constant is None for step in _steps(columns, extents)[1].values()):
        return None
    needed: list[Assumption] = []
    for highest in (columns, -columns):
        for counter, extent in extents.items():
            rises = highest.terms.get((counter,), 0) > 0
            highest = highest.substitute({counter: extent - 1 if rises else Polynomial()})
        assert not any(map(is_counter, highest.symbols()))
        room = stride - highest
        # An unknown stride is taken to be large, and so are the extents.
        large = [factor for monomial, factor in room.terms.items() if monomial or stride.constant]
        if not any(factor > 0 for factor in large or room.terms.values()):
            return None
        if room.constant is None:
            constant = room.terms.get((), 0)
            needed.append(Spacing(room - constant, "sge", 1 - constant))
    return needed
