"""What a pattern's parameters mean to a caller, and which elements it reaches for given integers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from smr.ir.polynomial import Polynomial

Integers = Mapping[Any, int]
Form = tuple[int, ...]
"""A `Linear`, as numbers."""
Dtype = np.dtype[Any]


class Unrunnable(Exception):
    """Why a rule cannot be tested."""


class Role(Enum):
    EXTENT = auto()
    STRIDE = auto()
    OFFSET = auto()
    DATA = auto()


@dataclass(frozen=True)
class Scalar:
    name: str
    dtype: Dtype
    role: Role = Role.DATA
    unsigned: bool = False
    is_size: bool = False
    """Of a memref, whose rows cannot be shorter than what is read from them."""


@dataclass(frozen=True)
class Array:
    name: str
    dtype: Dtype
    offset: int | None
    """None if the type leaves it to the caller."""
    sizes: tuple[Polynomial, ...]
    strides: tuple[Polynomial, ...]


def evaluate(polynomial: Polynomial, integers: Integers) -> int:
    total = 0
    for names, product in polynomial.terms.items():
        for name in names:
            product *= integers[name]
        total += product
    return total


@dataclass(frozen=True)
class Linear:
    """`start`, plus a step for each of the enclosing loops' counters, outermost first."""

    start: Polynomial
    steps: tuple[Polynomial, ...]

    def at(self, integers: Integers) -> Form:
        return (evaluate(self.start, integers), *[evaluate(step, integers) for step in self.steps])


@dataclass(frozen=True)
class Loop:
    first: Linear
    last: Linear


@dataclass(frozen=True)
class Access:
    array: str
    address: Linear
    loops: tuple[Loop, ...]
    writes: bool
    divides: bool
    """Something is divided by the element."""

    @property
    def rank(self) -> int:
        return sum(bool(step.terms) for step in self.address.steps)


@lru_cache(maxsize=4096)
def _span(form: Form, loops: tuple[tuple[Form, Form], ...]) -> range:
    """Counters are eliminated from the inside out, so that a triangle is not taken for a box."""
    ends = []
    for direction in (-1, 1):
        rest = list(form)
        while len(rest) > 1:
            if step := rest.pop():
                for position, part in enumerate(loops[len(rest) - 1][step * direction > 0]):
                    rest[position] += step * part
        ends.append(rest[0])
    return range(ends[0], ends[1] + 1)


@lru_cache(maxsize=4096)
def _counters(loops: tuple[tuple[Form, Form], ...]) -> list[range]:
    return [_span((0,) * depth + (0, 1), loops) for depth in range(len(loops))]


class Reach:
    """An access, once the integers are known."""

    def __init__(self, access: Access, integers: Integers) -> None:
        self.access = access
        self._address = access.address.at(integers)
        self._loops = tuple((loop.first.at(integers), loop.last.at(integers)) for loop in access.loops)
        self.counters = _counters(self._loops)
        self.span = _span(self._address, self._loops) if all(self.counters) else range(0)

    def element(self, progress: Sequence[float]) -> int:
        """The address when each loop has done that share of its iterations. The shares repeat."""
        point = [1]
        for depth, bounds in enumerate(self._loops):
            first, last = (sum(a * b for a, b in zip(bound, point, strict=True)) for bound in bounds)
            point.append(first + round(progress[depth % len(progress)] * max(last - first, 0)))
        return sum(a * b for a, b in zip(self._address, point, strict=True))

    def elements(self) -> np.ndarray[Any, Dtype]:
        """The addresses in the box around the iterations, as far as they lie in the span."""
        addresses, span = np.array(self._address[:1]), self.span
        for step, counter in zip(self._address[1:], self.counters, strict=True):
            if step:
                addresses = np.unique(np.add.outer(addresses, step * np.arange(counter.start, counter.stop)))
        return addresses[(addresses >= span.start) & (addresses < span.stop)]


def hull(spans: Sequence[range]) -> range:
    spans = [span for span in spans if span] or [range(1)]
    return range(min(span.start for span in spans), max(span.stop for span in spans))


@dataclass(frozen=True)
class Shape:
    parameters: tuple[Scalar | Array, ...]
    scalars: tuple[Scalar, ...]
    """Those among the parameters, and the sizes and strides that memref types leave open."""
    arrays: tuple[Array, ...]
    results: tuple[Dtype, ...]
    accesses: tuple[Access, ...]
    epsilon: float
    """Of the coarsest floating-point type that the pattern computes in."""

    def named(self, role: Role) -> list[str]:
        return [scalar.name for scalar in self.scalars if scalar.role is role]

    def accesses_of(self, array: str) -> list[Access]:
        return [access for access in self.accesses if access.array == array]

    def is_written(self, array: str) -> bool:
        return any(access.writes for access in self.accesses_of(array))

    @cached_property
    def stepping_by(self) -> dict[str, list[Access]]:
        """For each stride, the accesses that it moves."""
        return {
            name: [
                each for each in self.accesses if any(name in step.symbols() for step in each.address.steps)
            ]
            for name in self.named(Role.STRIDE)
        }

    @cached_property
    def feeds_back(self) -> bool:
        """Whether results may be read to compute other elements, as in a triangular solve."""
        writes = [access for access in self.accesses if access.writes]
        return any(other.address != each.address for each in writes for other in self.accesses_of(each.array))
