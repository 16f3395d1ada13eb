"""Turns the addresses of a plan back into the user's subscripts."""

from collections import Counter
from dataclasses import dataclass

from smr.fortran.fixing.terms import Atom, Stride, resolved, whole
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial


def _divided(value: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """The quotient of the terms that a single product divides, and the other terms."""
    ((symbols, factor),) = divisor.terms.items()
    needed = Counter(symbols)
    quotient = Polynomial(
        (tuple((Counter(monomial) - needed).elements()), coefficient // factor)
        for monomial, coefficient in value.terms.items()
        if needed <= Counter(monomial) and not coefficient % factor
    )
    return quotient, value - quotient * divisor


@dataclass(frozen=True)
class Layout:
    path: str
    lowers: tuple[Polynomial, ...]
    strides: tuple[Polynomial, ...]
    has_size: bool
    """Whether the last extent is known, and true. That of `a(1)` is often not."""

    def extent(self, axis: int) -> Polynomial:
        return size_of(self.path, axis + 1, len(self.lowers))

    def steps(self, distance: Polynomial) -> list[Polynomial]:
        """How far it goes along each axis."""
        steps = [Polynomial()] * len(self.strides)
        for axis, stride in reversed(list(enumerate(self.strides))):
            if len(stride.terms) != 1:
                break
            steps[axis], distance = _divided(distance, stride)
            # Where a stride is an extent, a loop may run on from one column into the next.
            if not any(isinstance(each, Stride) for each in stride.symbols()):
                break
        if distance.terms:
            raise Unsupported(f"the subscripts of '{self.path}' cannot be told from its addresses")
        return steps

    def subscripts(self, position: Polynomial) -> list[Polynomial]:
        steps = self.steps(position)
        if any((resolved(step).constant or 0) < 0 for step in steps):
            raise Unsupported(f"the call would start outside '{self.path}'")
        return [step + lower for step, lower in zip(steps, self.lowers, strict=True)]

    def element(self, position: Polynomial) -> str:
        return self.selected([whole(each).text for each in self.subscripts(position)])

    def selected(self, subscripts: list[str]) -> str:
        return f"{self.path}({', '.join(subscripts)})"

    def margins(self, position: Polynomial) -> list[Polynomial]:
        """None is negative if the element exists."""
        steps = self.steps(position)
        known = range(len(steps) - (not self.has_size))
        return [*steps, *(self.extent(axis) - 1 - steps[axis] for axis in known)]


def size_of(path: str, axis: int, rank: int) -> Polynomial:
    return Polynomial.of(Atom(f"~size({path}, {axis})" if rank > 1 else f"~size({path})", 32, is_size=True))


def lower_bound_of(path: str, axis: int) -> Polynomial:
    return Polynomial.of(Atom(f"~lbound({path}, {axis})", 32))
