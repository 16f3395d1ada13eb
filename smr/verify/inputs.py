"""An input, in terms that keep their meaning when its sizes change, and the numbers that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from smr.verify.shape import Reach, Role, Shape, hull

MAX_ITERATIONS = 1 << 27
MAX_BYTES = 1 << 27


@dataclass(frozen=True)
class Stride:
    """`rows` times the smallest stride at which an array's rows are apart, plus `extra`."""

    rows: int
    extra: int


@dataclass(frozen=True)
class Overlap:
    """`second` points `shift` elements after `first`."""

    first: str
    second: str
    shift: int


@dataclass(frozen=True)
class Special:
    """A value at the element that one of an array's accesses reaches part of the way through its loops."""

    access: int
    progress: tuple[float, ...]
    value: float


@dataclass(frozen=True)
class Input:
    scalars: Mapping[str, complex | Stride]
    overlap: Overlap | None = None
    specials: Mapping[str, Special] = field(default_factory=dict)
    zeroed: tuple[str, ...] = ()
    fractions: bool = False
    """Otherwise arrays hold small integers, whose sums are exact in any order."""

    def having(self, scalars: Mapping[str, complex | Stride]) -> "Input":
        return replace(self, scalars={**self.scalars, **scalars})


@dataclass(frozen=True)
class Geometry:
    integers: dict[str, int]
    reaches: dict[str, list[Reach]]
    spans: dict[str, range]
    iterations: int
    longest: int
    """The most iterations of one loop."""

    def element(self, array: str, special: Special) -> int:
        span = self.spans[array]
        return min(max(self.reaches[array][special.access].element(special.progress), span[0]), span[-1])


def measure(shape: Shape, given: Mapping[str, int | Stride]) -> Geometry | None:
    """None if no caller could pass these integers, or they need too much time or memory."""
    if (integers := _integers(shape, given)) is None:
        return None
    reaches = {
        array.name: [Reach(each, integers) for each in shape.accesses_of(array.name)]
        for array in shape.arrays
    }
    spans = {name: hull([reach.span for reach in each]) for name, each in reaches.items()}
    nests = [
        [max(c.stop - c.start, 1) for c in reach.counters] for each in reaches.values() for reach in each
    ]
    iterations = max(map(prod, nests), default=1)
    size = sum(
        (spans[each.name].stop - spans[each.name].start) * each.dtype.itemsize for each in shape.arrays
    )
    if iterations > MAX_ITERATIONS or size > MAX_BYTES:
        return None
    return Geometry(integers, reaches, spans, iterations, max((n for nest in nests for n in nest), default=1))


def _integers(shape: Shape, given: Mapping[str, int | Stride]) -> dict[str, int] | None:
    integers = {name: 0 if isinstance(value, Stride) else value for name, value in given.items()}
    # Last to first, as in a row-major array. Strides that are still 0 add nothing to a row.
    for scalar in (each for each in reversed(shape.scalars) if each.name in given):
        if isinstance(stride := given[scalar.name], Stride):
            span = hull([Reach(access, integers).span for access in shape.stepping_by[scalar.name]])
            row = max(span.stop - min(span.start, 0), 1)
            integers[scalar.name] = stride.rows * row + stride.extra
            if scalar.is_size and integers[scalar.name] < row:
                return None
        limits = np.iinfo(scalar.dtype)
        if not (0 if scalar.unsigned else limits.min) <= integers[scalar.name] <= limits.max:
            return None
    return integers


def describe(shape: Shape, input_: Input, geometry: Geometry) -> str:
    values = {**input_.scalars, **geometry.integers}
    parts = [
        f"{each.name} = {number_text(values[each.name])}"
        for each in shape.scalars
        if not (each.is_size and each.role is Role.DATA)
    ]
    if overlap := input_.overlap:
        shift = f" {'+-'[overlap.shift < 0]} {abs(overlap.shift)}" if overlap.shift else ""
        parts.append(f"{overlap.second} = {overlap.first}{shift}")
    for name in input_.zeroed:
        divides = any(access.divides for access in shape.accesses_of(name))
        parts.append(f"{name} all 0" + " but for its divisors" * divides)
    parts += [
        f"{element_text(shape, name, geometry.element(name, special))} = {number_text(special.value)}"
        for name, special in input_.specials.items()
    ]
    return ", ".join(parts + ["fractions as data"] * input_.fractions) or "ordinary data"


def element_text(shape: Shape, array: str, index: int) -> str:
    is_variable = not next(each for each in shape.arrays if each.name == array).sizes
    return array if is_variable and index == 0 else f"{array}[{index}]"


def number_text(value: object) -> str:
    return str(value).removesuffix(".0").replace("nan", "NaN").replace("inf", "Inf")
