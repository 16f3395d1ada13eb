"""Arrays and their sections, as strided views of flat memory. Every expression here is of type index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from smr.ir.expressions import binary, integer
from smr.ir.nodes import Element, Expression, Variable

ORIGIN, ONE = integer(0, "index"), integer(1, "index")


def plus(a: Expression, b: Expression) -> Expression:
    return b if a == ORIGIN else a if b == ORIGIN else binary("addi", a, b)


def minus(a: Expression, b: Expression) -> Expression:
    return ORIGIN if a == b else a if b == ORIGIN else binary("subi", a, b)


def times(a: Expression, b: Expression) -> Expression:
    return b if a == ONE else a if b == ONE else binary("muli", a, b)


@dataclass(frozen=True)
class Dimension:
    lower: Expression
    stride: Expression
    extent: Callable[[], Expression]
    """Asked only when it is needed, since an assumed size has none."""


@dataclass(frozen=True, eq=False)
class Array:
    base: Variable
    offset: Expression
    dimensions: tuple[Dimension, ...]

    def element(self, subscripts: Sequence[Expression]) -> Element:
        offset = self.offset
        for subscript, dimension in zip(subscripts, self.dimensions, strict=True):
            offset = plus(offset, times(minus(subscript, dimension.lower), dimension.stride))
        return Element(self.base, offset)


def packed(
    start: Element, step: Expression, bounds: Sequence[tuple[Expression, Callable[[], Expression]]]
) -> Array:
    """An array whose elements follow one another, given the lower bound and extent of each dimension."""
    dimensions: list[Dimension] = []
    for lower, extent in bounds:
        stride = times(dimensions[-1].stride, dimensions[-1].extent()) if dimensions else step
        dimensions.append(Dimension(lower, stride, extent))
    return Array(start.base, start.offset, tuple(dimensions))


@dataclass(frozen=True)
class Range:
    first: Expression
    step: Expression
    extent: Expression
    """It may be below zero if the range is empty."""

    @staticmethod
    def between(first: Expression, last: Expression, step: Expression) -> "Range":
        if step == integer(-1, "index"):
            return Range(first, step, plus(minus(first, last), ONE))
        length = plus(minus(last, first), step)
        return Range(first, step, length if step == ONE else binary("divsi", length, step))

    def at(self, position: Expression) -> Expression:
        return plus(self.first, times(position, self.step))


@dataclass(frozen=True)
class Section:
    """Without a range, it is one element."""

    array: Array
    subscripts: tuple[Expression | Range, ...]

    @property
    def ranges(self) -> list[Range]:
        return [each for each in self.subscripts if isinstance(each, Range)]

    def subscripts_at(self, positions: Sequence[Expression]) -> list[Expression]:
        remaining = iter(positions)
        return [each.at(next(remaining)) if isinstance(each, Range) else each for each in self.subscripts]

    @property
    def start(self) -> Element:
        return self.array.element(
            [each.first if isinstance(each, Range) else each for each in self.subscripts]
        )

    @property
    def strides(self) -> list[Expression]:
        pairs = zip(self.subscripts, self.array.dimensions, strict=True)
        return [times(each.step, dimension.stride) for each, dimension in pairs if isinstance(each, Range)]
