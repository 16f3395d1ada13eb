"""What the normal form takes for granted, and the guard must therefore test."""

from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import dataclass, replace

from smr.ir.expressions import is_risky, width
from smr.ir.nodes import Block, Counter, Element, Loop, Place, Unsupported, View, Widened
from smr.ir.polynomial import Compound, Polynomial
from smr.ir.walk import nodes, reads, statements, writes

MAX_ASSUMPTIONS = 400
_RELATIONS = {"sgt": ">", "sge": ">=", "sle": "<="}
Dimensions = tuple[tuple[Polynomial, Polynomial], ...]


@dataclass(frozen=True)
class Bound:
    value: Polynomial
    predicate: str
    limit: int

    def __str__(self) -> str:
        return f"{self.value} {_RELATIONS[self.predicate]} {self.limit}"


@dataclass(frozen=True)
class Spacing(Bound):
    """A stride is long enough that elements in different rows are different elements."""


@dataclass(frozen=True)
class Within:
    """A value that changes with the loops stays in `[low, high]`."""

    start: Polynomial
    dimensions: Dimensions
    low: int
    high: int

    def __str__(self) -> str:
        terms = [str(self.start), *(f"({stride})*[0, {size})" for size, stride in self.dimensions)]
        return f"{' + '.join(terms)} stays in [{self.low}, {self.high}]"


@dataclass(frozen=True)
class Disjoint:
    first: View
    second: View

    def __str__(self) -> str:
        return f"{self.first.base} and {self.second.base} do not overlap"


@dataclass(frozen=True)
class Injective:
    view: View

    def __str__(self) -> str:
        return f"the rows of {self.view.base} do not overlap"


Assumption = Bound | Within | Disjoint | Injective


def is_counter(symbol: Hashable) -> bool:
    return isinstance(symbol, Counter)


def varies(polynomial: Polynomial) -> bool:
    return any(
        any(map(varies, symbol.parts)) if isinstance(symbol, Compound) else not isinstance(symbol, Widened)
        for symbol in polynomial.symbols()
    )


def linear_parts(polynomial: Polynomial) -> tuple[Polynomial, dict[Hashable, Polynomial]]:
    """The value in the first iteration, and the step per counter."""
    parts = polynomial.linear_in(is_counter)
    if parts is None:
        raise Unsupported("a subscript or bound is not linear in the loop variables")
    return parts


def largest(extent: Polynomial, bounds: dict[Hashable, Polynomial]) -> Polynomial:
    """A fixed bound on an extent, given those on the enclosing loops."""
    result, steps = linear_parts(extent)
    for counter, step in steps.items():
        if step.constant is None:
            raise Unsupported("a loop bound is not linear in the loop variables")
        result += (bounds[counter] - 1) * max(step.constant, 0)
    return result


def slant(address: Polynomial) -> int:
    return sum(abs(factor) for step in linear_parts(address)[1].values() for factor in step.terms.values())


def _risky(bounds: list[Bound | Within]) -> set[object]:
    values = tuple(
        each.value if isinstance(each, Bound) else (each.start, each.dimensions) for each in bounds
    )
    return set(filter(is_risky, nodes(values)))


class Facts:
    """The assumptions about one nest, and the bounds on its counters that they are stated with."""

    def __init__(self) -> None:
        self.assumptions: dict[Assumption, None] = {}
        self.bounds: dict[Hashable, Polynomial] = {}
        self.extents: dict[Hashable, Polynomial] = {}
        self.answers: dict[Hashable, list[Assumption] | None] = {}
        """Of the dependence test."""
        self._views: dict[Element, View] = {}
        self.merged = 0
        """How many of the source's loops have become part of another."""

    def copy(self) -> "Facts":
        other = copy(self)
        other.assumptions = dict(self.assumptions)
        return other

    def without_assumptions(self) -> "Facts":
        other = copy(self)
        other.assumptions = {}
        return other

    def allow_empty(self, extents: set[Polynomial], block: Block) -> None:
        """Restates what was assumed about loops that have become part of others in `block`."""
        loops = [each for each in statements(block) if isinstance(each, Loop)]
        extents = extents - {loop.extent for loop in loops}
        bounds = [each for each in self.assumptions if isinstance(each, Bound | Within)]
        first = next(
            (n for n, each in enumerate(bounds) if getattr(each, "value", None) in extents), len(bounds)
        )
        if not _risky(bounds[first + 1 :]) <= _risky(bounds[: first + 1]):
            # Something may be evaluated only once such a loop is known to run.
            extents = set()
        places = dict.fromkeys(each for each in reads(block) + writes(block) if isinstance(each, Element))
        views = list(map(self.view, places))

        def whole(part: View) -> list[View]:
            return [view for view in views if view.base is part.base and part.dimensions] or [part]

        def ends(box: Within) -> list[Within]:
            for n, (size, stride) in enumerate(box.dimensions):
                if size in extents:
                    flat = replace(box, dimensions=box.dimensions[:n] + box.dimensions[n + 1 :])
                    return ends(flat) + ends(replace(flat, start=box.start + stride * (size - 1)))
            return [box]

        old, self.assumptions = self.assumptions, {}
        for each in old:
            if isinstance(each, Within):
                self.grant(ends(each))
            elif isinstance(each, Bound) and each == Bound(each.value, "sgt", 0) and each.value in extents:
                self._add(Bound(each.value, "sge", 0))
            elif not isinstance(each, Disjoint):
                self._add(each)
        for each in (each for each in old if isinstance(each, Disjoint)):
            self.grant(Disjoint(a, b) for a in whole(each.first) for b in whole(each.second))

    def enter_loop(self, counter: Counter, extent: Polynomial) -> None:
        self.bounds[counter] = largest(extent, self.bounds)
        self.extents[counter] = extent

    def new_counter(self, extent: Polynomial) -> Counter:
        self.enter_loop(counter := Counter(), extent)
        return counter

    def grant(self, needed: Iterable[Assumption] | None) -> bool:
        """Assumes what a legality check needs. None says that nothing would be enough."""
        for assumption in needed or ():
            if isinstance(assumption, Disjoint):
                self.assume_disjoint(assumption.first, assumption.second)
            else:
                self._add(assumption)
        return needed is not None

    def _add(self, assumption: Assumption) -> None:
        self.assumptions[assumption] = None
        if len(self.assumptions) > MAX_ASSUMPTIONS:
            raise Unsupported(f"its guard would need more than {MAX_ASSUMPTIONS} tests")

    def _dimensions(self, steps: dict[Hashable, Polynomial]) -> Dimensions:
        return tuple((size, steps[counter]) for counter, size in self.bounds.items() if counter in steps)

    def view(self, element: Element) -> View:
        """A box around what an access touches. A triangle's is tighter from one end of its rows."""
        if element in self._views:
            return self._views[element]
        address = element.address
        for counter, extent in reversed(self.extents.items()):
            if address.mentions([counter]) and varies(extent):
                mirrored = address.substitute({counter: extent - Polynomial.of(counter) - 1})
                address = min(address, mirrored, key=slant)
        start, steps = linear_parts(address)
        return self._views.setdefault(element, View(element.base, start, self._dimensions(steps)))

    def range_of(self, polynomial: Polynomial) -> tuple[int, int]:
        """What the types of its symbols, and the loops, say about a value."""
        least = most = 0
        for monomial, coefficient in polynomial.terms.items():
            low = high = coefficient
            for symbol in monomial:
                if isinstance(symbol, Widened):
                    count = 1 << width(symbol.value.type)
                    ends = (0, count - 1) if symbol.unsigned else (-count // 2, count // 2 - 1)
                else:
                    ends = (0, max(0, self.range_of(self.bounds[symbol])[1] - 1))
                corners = [a * b for a in (low, high) for b in ends]
                low, high = min(corners), max(corners)
            least, most = least + low, most + high
        # The guard's own arithmetic wraps at 64 bits.
        return (least, most) if least >= -(1 << 63) and most < 1 << 63 else (-(1 << 63), (1 << 63) - 1)

    def assume_positive(self, extent: Polynomial) -> None:
        least, most = self.range_of(extent)
        if most < 1:
            raise Unsupported("a loop never runs")
        if least < 1:
            implied = [a for a in self.assumptions if type(a) is Bound and a.value == extent and a.limit <= 0]
            for weaker in (bound for bound in implied if bound.predicate == "sge"):
                del self.assumptions[weaker]
            self._add(Bound(extent, "sgt", 0))

    def assume_within(self, value: Polynomial, low: int, high: int) -> None:
        least, most = self.range_of(value)
        if low <= least and most <= high:
            return
        if most < low or high < least:
            raise Unsupported("an integer in a subscript or bound wraps around")
        start, steps = linear_parts(value)
        if steps:
            return self._add(Within(start, self._dimensions(steps), low, high))
        if least < low and (low > 0 or Bound(value, "sgt", 0) not in self.assumptions):
            self._add(Bound(value, "sge", low))
        if most > high:
            self._add(Bound(value, "sle", high))

    def assume_disjoint(self, first: View, second: View) -> None:
        if Disjoint(second, first) not in self.assumptions and not (first.base.length or second.base.length):
            self._add(Disjoint(first, second))

    def keep_apart(self, written: Iterable[Place], touched: Iterable[Place]) -> None:
        """Assumes that arrays of different names do not meet. Scalars are apart already."""
        others = [self.view(place) for place in dict.fromkeys(touched) if isinstance(place, Element)]
        for view in (self.view(place) for place in dict.fromkeys(written) if isinstance(place, Element)):
            for other in others:
                if other.base is not view.base:
                    self.assume_disjoint(view, other)
