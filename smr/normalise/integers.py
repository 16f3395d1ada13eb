"""Evaluates the integers of a nest as polynomials, recording where they must not wrap."""

from dataclasses import dataclass, replace
from itertools import islice

from smr.ir.expressions import NO_SIGNED_WRAP, cast, compare, integer_predicate, is_integer, width, wrapped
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
from smr.ir.polynomial import Polynomial, Select
from smr.ir.walk import base_of, has_calls, nodes, reads
from smr.normalise.assumptions import varies

MAX_TERMS = 64
MAX_DEGREE = 8
MAX_SYMBOL_NODES = 200
# With bounds and steps this small, no difference of two bounds can overflow.
MAX_BOUND = 1 << 61
MAX_STEP = 1 << 31
MAX_COUNT = (1 << 63) - 1
_EXTREMES = {"arith.minsi": "slt", "arith.minui": "ult", "arith.maxsi": "sgt", "arith.maxui": "ugt"}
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
    given: tuple[Polynomial, ...] = ()
    """The value is right only if none of these is negative."""


def is_ordering(test: Expression) -> bool:
    return isinstance(test, Op) and test.name == "arith.cmpi" and integer_predicate(test) not in ("eq", "ne")


def selected(test: Polynomial, then: Integer, otherwise: Integer) -> Integer | None:
    value = Select((test, then.value, otherwise.value)).folded()
    if then.base is not otherwise.base or _is_large(value):
        return None
    exact = then.signed and otherwise.signed, then.unsigned and otherwise.unsigned
    return Integer(value, then.bits, *exact, then.base, then.given + otherwise.given)


def _is_large(root: object) -> bool:
    """Symbols hold other symbols, and a chain such as a hash function doubles with each step."""
    return next(islice(nodes(root), MAX_SYMBOL_NODES, None), None) is not None


class Evaluator:
    """Knows the current value of each variable that subscripts and loop conditions depend on."""

    def __init__(self, tracked: list[Variable]) -> None:
        self.values: dict[Variable, Integer | None] = {
            variable: self._initial(variable) for variable in tracked
        }
        self.output: list[Statement] = []
        self._conditional = False
        self._distances: dict[tuple[Variable, Variable], Polynomial] = {}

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
        self.output += [Assume(each, 0, MAX_COUNT, self._conditional) for each in value.given]
        return replace(value, given=())

    def gap(self, comparison: Expression) -> Polynomial:
        """Positive where an ordering of integers holds, and zero where they are equal for any other."""
        assert isinstance(comparison, Op)
        predicate = integer_predicate(comparison)
        sides = [self.integer(operand) for operand in comparison.operands]
        signed = predicate[0] == "s" or (
            predicate[0] != "u" and not any(s.unsigned > s.signed for s in sides)
        )
        left, right = (self.exact(side, signed=signed) for side in sides)
        if sides[0].bits == 64:
            low = -MAX_BOUND if signed else 0
            self.output += [Assume(side, low, MAX_BOUND, self._conditional) for side in (left, right)]
        gap = left - right if predicate[1] == "g" else right - left
        return gap + int(predicate[1:] in ("le", "ge"))

    def _follows_loops(self, expression: Expression) -> bool:
        values = (self.values.get(place) for place in reads(expression) if isinstance(place, Variable))
        return any(value and varies(value.value) for value in values)

    def _choice(self, choice: Choice) -> Integer:
        test, outer, self._conditional = self.gap(choice.condition), self._conditional, True
        result = selected(test, self.integer(choice.then), self.integer(choice.otherwise))
        self._conditional = outer
        if result is None:
            raise Unsupported("a subscript is too complicated")
        return result

    def _distance(self, first: Element, second: Element) -> Polynomial:
        """That of two arrays is left for the source language to compute."""
        bases = a, b = first.base, second.base
        if a is not b and bases not in self._distances:
            if a.type != b.type or a.unsigned != b.unsigned:
                raise Unsupported("it compares pointers of different types")
            between = Variable(
                f"({a} - {b})", "index", homes=a.homes + b.homes, may_trap=a.may_trap or b.may_trap
            )
            self._distances[bases] = self._symbol(Load(between)).value
            self._distances[b, a] = -self._distances[bases]
        return first.address - second.address + self._distances.get(bases, 0)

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
            case Op("smr.distance", _, (Address(Element() as first), Address(Element() as second))):
                return Integer(self._distance(self.element(first), self.element(second)), 64, True)
            case Choice(condition) if is_ordering(condition) and self._follows_loops(condition):
                return self._choice(expression)
            case Op(name, _, (left, right)) if name in _EXTREMES and self._follows_loops(expression):
                return self._choice(Choice(compare(_EXTREMES[name], left, right), left, right))
            case Op("arith.shli", _, (left, Constant(shift))) if 0 <= int(shift) < bits:
                return Integer(_small(self.integer(left).value * (1 << int(shift))), bits)
            case Op(name, _, (operand,)) if name in _CASTS and 1 < width(operand.type) <= 64:
                number = self.integer(operand)
                if number.bits >= bits:
                    return number if number.bits == bits else Integer(number.value, bits)
                return Integer(self.exact(number, signed=_CASTS[name]), bits, True, not _CASTS[name])
        number = self._symbol(opaque := self.data(expression))
        # Two reads of memory may cancel, and must still be shown to read the same.
        if any(
            not isinstance(place, Variable) or place.homes or not is_integer(place.type)
            for place in reads(opaque)
        ):
            self.output.append(Assume(number.value, -MAX_COUNT - 1, MAX_COUNT, self._conditional))
        return number

    @staticmethod
    def _symbol(expression: Expression) -> Integer:
        if has_calls(expression):
            raise Unsupported("a subscript or bound depends on a call")
        if _is_large(expression):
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
