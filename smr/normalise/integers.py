"""Evaluates the integers of a nest as polynomials, recording where they must not wrap."""

from dataclasses import dataclass, replace
from itertools import islice

from smr.ir.expressions import NO_SIGNED_WRAP, cast, is_integer, width, wrapped
from smr.ir.nodes import (
    Address,
    Assume,
    Call,
    Choice,
    Constant,
    Element,
    Expression,
    Index,
    Load,
    Op,
    Statement,
    Unsupported,
    Variable,
    Widened,
)
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, has_calls, nodes

MAX_TERMS = 64
MAX_DEGREE = 8
MAX_SYMBOL_NODES = 120
_RING = {"arith.addi": Polynomial.__add__, "arith.subi": Polynomial.__sub__, "arith.muli": Polynomial.__mul__}
_CASTS = {
    "arith.extsi": True,
    "arith.index_cast": True,
    "arith.trunci": True,
    "arith.extui": False,
    "arith.index_castui": False,
}
"""Whether each extends with the sign."""


@dataclass(frozen=True)
class Integer:
    """The bits of a value equal `value` modulo 2^bits. The flags say which readings equal it exactly."""

    value: Polynomial
    bits: int
    signed: bool = False
    unsigned: bool = False
    base: Variable | None = None
    """For a pointer, the array in which `value` is an offset."""


class Evaluator:
    """Knows the current value of each variable that subscripts and loop conditions depend on."""

    def __init__(self, tracked: list[Variable]) -> None:
        self.values: dict[Variable, Integer | None] = {
            variable: self._initial(variable) for variable in tracked
        }
        self.output: list[Statement] = []
        self._conditional = False

    def _initial(self, variable: Variable) -> Integer | None:
        if variable.local:
            return None
        if variable.memref:
            return Integer(Polynomial(), 64, base=variable)
        # A variable that the nest stores to when it ends is read through a copy.
        return self._symbol(Load(replace(variable, live_after=False) if variable.live_after else variable))

    def current(self, variable: Variable) -> Integer:
        if (value := self.values[variable]) is None:
            raise Unsupported(f"the value of '{variable}' cannot be followed through the loops")
        return value

    def exact(self, number: Integer, *, signed: bool) -> Polynomial:
        """The number's value, on the assumption that it has not wrapped."""
        if (constant := number.value.constant) is not None and (signed or number.bits < 64):
            return Polynomial.of(wrapped(constant, number.bits) if signed else constant % (1 << number.bits))
        if not ((number.signed or number.bits == 64) if signed else number.unsigned):
            half = 1 << number.bits - 1
            low, high = (-half, half - 1) if signed else (0, min(2 * half, 1 << 63) - 1)
            self.output.append(Assume(number.value, low, high, self._conditional))
        return number.value

    def integer(self, expression: Expression) -> Integer:
        bits = width(expression.type)
        if bits > 64:
            raise Unsupported("an integer is wider than 64 bits")
        match expression:
            case Constant(literal):
                return Integer(Polynomial.of(int(literal)), bits, True, int(literal) >= 0)
            case Index(value):
                return Integer(value, 64)
            case Load(Variable() as variable) if variable in self.values:
                return self.current(variable)
            case Op(name, _, (left, right), attributes) if name in _RING:
                a, b = self.integer(left), self.integer(right)
                if NO_SIGNED_WRAP not in attributes:
                    return Integer(_small(_RING[name](a.value, b.value)), bits)
                return Integer(
                    _small(_RING[name](self.exact(a, signed=True), self.exact(b, signed=True))), bits, True
                )
            case Op("arith.shli", _, (left, Constant(shift))) if 0 <= int(shift) < bits:
                return Integer(_small(self.integer(left).value * (1 << int(shift))), bits)
            case Op(name, _, (operand,)) if name in _CASTS and 1 < width(operand.type) <= 64:
                number = self.integer(operand)
                if number.bits >= bits:
                    return number if number.bits == bits else Integer(number.value, bits)
                return Integer(self.exact(number, signed=_CASTS[name]), bits, True, not _CASTS[name])
        return self._symbol(self.data(expression))

    @staticmethod
    def _symbol(expression: Expression) -> Integer:
        if has_calls(expression):
            raise Unsupported("a subscript or bound depends on a call")
        # Symbols hold other symbols, and a chain such as a hash function doubles with each step.
        if next(islice(nodes(expression), MAX_SYMBOL_NODES, None), None) is not None:
            raise Unsupported("a subscript is too complicated")
        bits = width(expression.type)
        if isinstance(expression, Load):
            unsigned = base_of(expression.place).unsigned
        else:
            unsigned = isinstance(expression, Op) and expression.name.endswith("ui")
        unsigned &= bits < 64
        return Integer(Polynomial.of(Widened(expression, unsigned)), bits, not unsigned, unsigned)

    def element(self, element: Element) -> Element:
        offset = self.integer(element.offset).value
        if element.base not in self.values:
            return Element(element.base, Index(offset))
        pointer = self.current(element.base)
        assert pointer.base is not None
        return Element(pointer.base, Index(_small(pointer.value + offset)))

    def data(self, expression: Expression) -> Expression:
        """The same expression, with polynomials for subscripts and tracked variables."""
        match expression:
            case Load(Element() as element) | Address(Element() as element):
                return type(expression)(self.element(element))
            case Load(Variable() as variable) if variable in self.values and is_integer(variable.type):
                return cast("index_cast", Index(self.current(variable).value), variable.type)
            case Op() | Call():
                return replace(expression, operands=tuple(map(self.data, expression.operands)))
            case Choice(condition, then, otherwise):
                condition, outer = self.data(condition), self._conditional
                self._conditional = True
                result = Choice(condition, self.data(then), self.data(otherwise))
                self._conditional = outer
                return result
        return expression


def _small(polynomial: Polynomial) -> Polynomial:
    terms = polynomial.terms
    if len(terms) > MAX_TERMS or any(len(monomial) > MAX_DEGREE for monomial in terms):
        raise Unsupported("a subscript is too complicated")
    return Polynomial((monomial, wrapped(coefficient, 64)) for monomial, coefficient in terms.items())
