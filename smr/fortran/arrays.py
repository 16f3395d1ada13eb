"""Array expressions, as a shape and a way to compute the element at a position. No array is ever built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from smr.fortran.operators import elemental, infix, number
from smr.fortran.output import Output, temporary
from smr.fortran.sections import Section
from smr.ir.expressions import is_complex
from smr.ir.nodes import Expression, Load, Unsupported

Positions = Sequence[Expression]


@dataclass(frozen=True)
class Extent:
    value: Expression
    text: str
    """How the program can ask for it."""


@dataclass(frozen=True)
class Operand:
    """A scalar has no shape, and whatever loop it needs has been output already."""

    shape: tuple[Extent, ...]
    at: Callable[[Positions], Expression]
    is_costly: bool = False
    """Each element takes a loop, which `at` outputs."""


def scalar(value: Expression) -> Operand:
    return Operand((), lambda _: value)


def elements(output: Output, section: Section, text: str) -> Operand:
    shape = (Extent(each.extent, f"size({text}, {axis}, 8)") for axis, each in enumerate(section.ranges, 1))
    return Operand(tuple(shape), lambda at: Load(output.element(section.array, section.subscripts_at(at))))


def conform(output: Output, a: Sequence[Extent], b: Sequence[Extent]) -> None:
    """Programs break this rule, and what they then compute is up to the compiler."""
    if len(a) != len(b):
        raise Unsupported("it mixes arrays of different ranks")
    for first, second in zip(a, b, strict=True):
        output.expect_equal(first.value, second.value)


def elementwise(output: Output, function: Callable[..., Expression], operands: Sequence[Operand]) -> Operand:
    shapes = [each.shape for each in operands if each.shape]
    if not shapes:
        return scalar(function(*(each.at(()) for each in operands)))
    for shape in shapes[1:]:
        conform(output, shapes[0], shape)
    is_costly = any(each.is_costly for each in operands)
    return Operand(shapes[0], lambda at: function(*(each.at(at) for each in operands)), is_costly)


def _total(output: Output, shape: Sequence[Extent], term: Callable[[Positions], Expression]) -> Expression:
    with output.captured() as loops, output.positions([each.value for each in shape]) as at:
        value = term(at)
        total = temporary("sum", value.type)
        output.store(total, infix("+", Load(total), value))
    output.store(total, number(0, total.type))
    output.statements += loops
    return Load(total)


def _check_axis(axis: int, rank: int) -> None:
    if not 0 <= axis < rank:
        raise Unsupported("an array has no such dimension")


def _check_cheap(*operands: Operand) -> None:
    if any(each.is_costly for each in operands):
        raise Unsupported("a part of an array expression needs a temporary array")


def summed(output: Output, operand: Operand, axis: int | None) -> Operand:
    """Axes count from 0."""
    shape = operand.shape
    _check_axis(axis or 0, len(shape))
    if axis is None or len(shape) == 1:
        return scalar(_total(output, shape, operand.at))

    def element(at: Positions) -> Expression:
        return _total(output, [shape[axis]], lambda inner: operand.at([*at[:axis], *inner, *at[axis:]]))

    return Operand((*shape[:axis], *shape[axis + 1 :]), element, is_costly=True)


def _product(a: Expression, b: Expression) -> Expression:
    # A library may or may not make the real one complex, which decides how far a NaN spreads.
    if is_complex(a.type) != is_complex(b.type):
        raise Unsupported("it multiplies a real array and a complex one")
    return infix("*", a, b)


def dot_product(output: Output, x: Operand, y: Operand) -> Operand:
    def term(a: Expression, b: Expression) -> Expression:
        return _product(elemental("conjg", [a]) if is_complex(a.type) else a, b)

    return summed(output, elementwise(output, term, [x, y]), None)


def matmul(output: Output, a: Operand, b: Operand) -> Operand:
    if (len(a.shape), len(b.shape)) not in ((2, 2), (2, 1), (1, 2)):
        raise Unsupported("'matmul' has no matrix")
    _check_cheap(a, b)
    rows = len(a.shape) - 1
    conform(output, a.shape[rows:], b.shape[:1])

    def element(at: Positions) -> Expression:
        return _total(output, b.shape[:1], lambda k: _product(a.at([*at[:rows], *k]), b.at([*k, *at[rows:]])))

    return Operand((*a.shape[:rows], *b.shape[1:]), element, is_costly=True)


def transpose(matrix: Operand) -> Operand:
    _check_axis(1, len(matrix.shape))
    return Operand(matrix.shape[::-1], lambda at: matrix.at(at[::-1]), matrix.is_costly)


def spread(source: Operand, axis: int, copies: Extent) -> Operand:
    _check_axis(axis, len(source.shape) + 1)
    _check_cheap(source)
    shape = (*source.shape[:axis], copies, *source.shape[axis:])
    return Operand(shape, lambda at: source.at([*at[:axis], *at[axis + 1 :]]))
