"""Gives expressions their types, as C would, and folds what is constant."""

from contextlib import suppress

from pgc.source import Location, SourceError
from xpt import limits
from xpt.arithmetic import computed, converted
from xpt.model import (
    COMPARATORS,
    NUMBERS,
    Access,
    Binary,
    Choice,
    Convert,
    Element,
    Expression,
    Number,
    Resource,
)
from xpt.names import Names, described, suggestion
from xpt.syntax import Term

_FUNCTIONS = {"peek": "input", "at-end": "input", "depth": "stack"}
_FOR_INTEGERS = ("%", "&", "|", "^", "<<", ">>", "~")
_ZERO, _ONE = Number(0, "i64"), Number(1, "i64")


def number(value: int | float) -> Number:
    return Number(value, "f64" if isinstance(value, float) else "u64" if value >= 1 << 63 else "i64")


def convert(value: Expression, type_: str) -> Expression:
    if isinstance(value, Number):
        return Number(converted(value.value, type_), type_)
    return value if value.type == type_ else Convert(value, type_)


def operand_type(symbol: str, left: str, right: str, where: Location) -> str:
    if symbol in _FOR_INTEGERS and "f64" in (left, right):
        raise SourceError(
            where, f"'{symbol}' is for integers, but this has a float; convert it with i64(...)"
        )
    return left if symbol in ("<<", ">>") else max(left, right, key=NUMBERS.index)


def binary(symbol: str, left: Expression, right: Expression, where: Location) -> Expression:
    common = operand_type(symbol, left.type, right.type, where)
    left, right, type_ = (
        convert(left, common),
        convert(right, common),
        "i64" if symbol in COMPARATORS else common,
    )
    if isinstance(left, Number) and isinstance(right, Number):
        with suppress(ZeroDivisionError):
            return Number(computed(symbol, left.value, right.value, common), type_)
    return Binary(symbol, left, right, type_, where)


def _truth(value: Expression, where: Location) -> Expression:
    is_test = isinstance(value, Binary) and value.operator in COMPARATORS
    return value if is_test else binary("!=", value, _ZERO, where)


def _choice(condition: Expression, then: Expression, otherwise: Expression, where: Location) -> Expression:
    type_, test = max(then.type, otherwise.type, key=NUMBERS.index), _truth(condition, where)
    if isinstance(test, Number):
        return convert(then if test.value else otherwise, type_)
    return Choice(test, convert(then, type_), convert(otherwise, type_), type_)


def check_count(name: str, terms: tuple[Term, ...], count: int, where: Location) -> None:
    if len(terms) != count:
        raise SourceError(where, f"'{name}' takes {count} argument{'s' * (count != 1)}, not {len(terms)}")


class Expressions:
    def __init__(self, names: Names) -> None:
        self._names, self._indexed_bytes = names, 0
        self.reads: list[Location] = []
        """Where an input has been consumed."""

    def string(self, term: Term) -> bytes:
        value = self._names.find(term) if term.kind == "name" else term.value
        if not isinstance(value, bytes):
            raise SourceError(term.location, "expected a string in double quotes, or a parameter that is one")
        return value

    def constant(self, term: Term) -> Number | bytes:
        if isinstance(self._names.find(term) if term.kind == "name" else term.value, bytes):
            return self.string(term)
        if not isinstance(value := self.value(term), Number):
            raise SourceError(term.location, "expected a constant")
        return value

    def distance(self, term: Term, least: int) -> int:
        value = getattr(self.constant(term), "value", None)
        if not isinstance(value, int) or not least <= value <= limits.AHEAD:
            raise SourceError(term.location, f"expected a number of symbols from {least} to {limits.AHEAD:,}")
        return value

    def value(self, term: Term) -> Expression:
        if term.kind == "operator":
            return self._operator(term, [self.value(each) for each in term.operands])
        if term.kind == "call":
            return self._call(term)
        if term.kind == "index":
            return self.element(term)
        meaning = self._names.find(term) if term.kind == "name" else term.value
        if isinstance(meaning, int | float | Number):
            return meaning if isinstance(meaning, Number) else number(meaning)
        if isinstance(meaning, bytes) or meaning.kind in ("output", "array"):
            hint = "; a character has single quotes" * (term.kind == "constant")
            shown = term.text if term.kind == "constant" else f"'{term.text}'"
            raise SourceError(term.location, f"expected a number, but {shown} is {described(meaning)}{hint}")
        self.reads += [term.location] * (meaning.kind == "input")
        return Access("read" if meaning.kind == "input" else "top", meaning, term.location)

    def element(self, term: Term) -> Element:
        name, index = term.operands[0], self.value(term.operands[1])
        meaning = self._names.find(name)
        array: Resource | bytes = (
            meaning if isinstance(meaning, bytes) else self._names.resource(name, "array")
        )
        self._indexed_bytes += len(array) if isinstance(array, bytes) else 0
        if self._indexed_bytes > limits.INDEXED_BYTES:
            message = (
                f"a program may index strings of {limits.INDEXED_BYTES:,} bytes in all, counting each use"
            )
            raise SourceError(term.location, message)
        if index.type == "f64":
            raise SourceError(
                term.operands[1].location, "an index must be an integer; convert it with i64(...)"
            )
        return Element(array, index, term.location)

    def _call(self, term: Term) -> Expression:
        name, known = term.text, (*_FUNCTIONS, "length", *NUMBERS)
        if name not in known:
            raise SourceError(term.location, f"there is no function '{name}'{suggestion(name, known)}")
        if _FUNCTIONS.get(name) == "input" and len(term.operands) == 2:
            source = self._names.resource(term.operands[0], "input")
            return Access(name, source, term.location, self.distance(term.operands[1], 0))
        check_count(name, term.operands, 1, term.location)
        (operand,) = term.operands
        if name in NUMBERS:
            return convert(self.value(operand), name)
        if name in _FUNCTIONS:
            return Access(name, self._names.resource(operand, _FUNCTIONS[name]), term.location)
        if operand.kind == "name" and isinstance(self._names.find(operand), Resource):
            return number(self._names.resource(operand, "array").length)
        return number(len(self.string(operand)))

    def _operator(self, term: Term, operands: list[Expression]) -> Expression:
        symbol, where, first = term.text, term.location, operands[0]
        if symbol == "?":
            return _choice(first, operands[1], operands[2], where)
        if symbol in ("&&", "||"):
            second = _truth(operands[1], where)
            return (
                _choice(first, second, _ZERO, where)
                if symbol == "&&"
                else _choice(first, _ONE, second, where)
            )
        if len(operands) == 2:
            return binary(symbol, first, operands[1], where)
        operand_type(symbol, first.type, first.type, where)
        if symbol == "-":
            # This also turns 0.0 into -0.0, and makes an i64 of its least value.
            is_least = first == Number(1 << 63, "u64") and term.operands[0].kind == "constant"
            return number(-(1 << 63)) if is_least else binary("*", first, number(-1), where)
        return (
            first
            if symbol == "+"
            else binary(*(("==", first, _ZERO) if symbol == "!" else ("^", first, number(-1))), where)
        )
