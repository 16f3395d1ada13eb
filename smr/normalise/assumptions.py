"""What the normal form takes for granted, and the guard must therefore test."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from smr.ir.expressions import width
from smr.ir.nodes import Counter, Element, Place, Unsupported, View, Widened
from smr.ir.polynomial import Polynomial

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
    return any(not isinstance(symbol, Widened) for symbol in polynomial.symbols())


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


def _slant(address: Polynomial) -> int:
    return sum(abs(factor) for step in linear_parts(address)[1].values() for factor in step.terms.values())


def may_be_injective(view: View) -> bool:
    strides = [stride for _, stride in view.dimensions]
    return len(set(strides)) == len(strides)


class Facts:
    """The assumptions about one nest, and the bounds on its counters that they are stated with."""

    def __init__(self) -> None:
        self.assumptions: dict[Assumption, None] = {}
        self.bounds: dict[Hashable, Polynomial] = {}
        self._triangular: dict[Hashable, Polynomial] = {}

    def enter_loop(self, counter: Counter, extent: Polynomial) -> None:
        self.bounds[counter] = largest(extent, self.bounds)
        if varies(extent):
            self._triangular[counter] = extent

    def _add(self, assumption: Assumption) -> None:
        self.assumptions[assumption] = None
        if len(self.assumptions) > MAX_ASSUMPTIONS:
            raise Unsupported(f"its guard would need more than {MAX_ASSUMPTIONS} tests")

    def _dimensions(self, steps: dict[Hashable, Polynomial]) -> Dimensions:
        return tuple((size, steps[counter]) for counter, size in self.bounds.items() if counter in steps)

    def view(self, element: Element) -> View:
        """A box around what an access touches. A triangle's is tighter from one end of its rows."""
        address = element.address
        for counter, extent in reversed(self._triangular.items()):
            mirrored = address.substitute({counter: extent - Polynomial.of(counter) - 1})
            address = min(address, mirrored, key=_slant)
        start, steps = linear_parts(address)
        return View(element.base, start, self._dimensions(steps))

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
            implied = [
                a for a in self.assumptions if isinstance(a, Bound) and a.value == extent and a.limit <= 0
            ]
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
        if least < low and (low > 1 or Bound(value, "sgt", 0) not in self.assumptions):
            self._add(Bound(value, "sge", low))
        if most > high:
            self._add(Bound(value, "sle", high))

    def assume_disjoint(self, first: View, second: View) -> None:
        if Disjoint(second, first) not in self.assumptions:
            self._add(Disjoint(first, second))

    def keep_apart(self, written: Iterable[Place], touched: Iterable[Place]) -> None:
        """Assumes that arrays of different names do not meet. Scalars are apart already."""
        others = [self.view(place) for place in dict.fromkeys(touched) if isinstance(place, Element)]
        for view in (self.view(place) for place in dict.fromkeys(written) if isinstance(place, Element)):
            for other in others:
                if other.base is not view.base:
                    self.assume_disjoint(view, other)

    def assume_injective(self, view: View) -> None:
        if len(view.dimensions) > 1 or any(stride.constant is None for _, stride in view.dimensions):
            self._add(Injective(view))
