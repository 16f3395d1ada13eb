"""C expressions as text that knows its type and precedence, so that casts and parentheses stay few."""

import math
from dataclasses import dataclass, field, replace

from smr.c.operators import ARITHMETIC, COMPARISONS, COMPLEX_MATH, MATH
from smr.c.types import c_name
from smr.ir.expressions import is_float, part_of, width
from smr.ir.nodes import Unsupported

POSTFIX, PREFIX, CHOICE = 15, 14, 3
_PRECEDENCE = {
    operator: level
    for level, operators in zip(
        range(13, 3, -1),
        ("* / %", "+ -", "<< >>", "< <= > >=", "== !=", "&", "^", "|", "&&", "||"),
        strict=True,
    )
    for operator in operators.split()
}
_OPERATORS = {name: operator for operator, names in ARITHMETIC.items() for name in names}
_PREDICATES = {name: operator for operator, names in COMPARISONS.items() for name in names}
_FUNCTIONS = {op: function for function, op in (MATH | COMPLEX_MATH).items()}
_AS_REAL = {"smr.scale": "mulf"} | {
    f"complex.{name}": f"{name}f" for name in ("add", "sub", "mul", "div", "neg")
}
_EXTREMES = {"minsi": "slt", "maxsi": "sgt", "minui": "ult", "maxui": "ugt"}
_SIGNED_CASTS = ("extsi", "index_cast", "trunci", "sitofp", "fptosi", "extf", "truncf")
_UNSIGNED_CASTS = ("extui", "index_castui", "uitofp", "fptoui")


@dataclass(frozen=True)
class Text:
    text: str
    type: str
    """The C type, which for a 64-bit value may be a narrower one that converts to it."""
    precedence: int = POSTFIX
    reread: "Text | None" = field(default=None, compare=False)
    """The integer of the same width that this one is a cast of."""

    def __str__(self) -> str:
        return self.text

    def within(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"

    def cast(self, type_: str) -> "Text":
        return self if self.type == type_ else Text(f"({type_}){self.within(PREFIX)}", type_, PREFIX)


def infix(left: Text, operator: str, right: Text, type_: str) -> Text:
    level = _PRECEDENCE[operator]
    associative = operator in ("&&", "||")
    sides = [left.within(level), right.within(level + (not associative))]
    # Compilers warn where these meet other operators without parentheses.
    if operator in ("<<", ">>", "&", "^", "|"):
        sides = [each.within(PREFIX) for each in (left, right)]
    elif operator == "||":
        sides = [x.within(PREFIX if x.precedence == _PRECEDENCE["&&"] else level) for x in (left, right)]
    return Text(f" {operator} ".join(sides), type_, level)


def call(function: str, arguments: list[Text], type_: str) -> Text:
    return Text(f"{function}({', '.join(map(str, arguments))})", type_)


def choice(condition: Text, then: Text, otherwise: Text, type_: str) -> Text:
    if type_ == "i1" and otherwise.text == "0":
        return infix(condition, "&&", then, "int")
    if type_ == "i1" and then.text == "1":
        return infix(condition, "||", otherwise, "int")
    name = c_name(type_)
    return Text(
        f"{condition.within(CHOICE + 1)} ? {then.cast(name)} : {otherwise.cast(name).within(CHOICE)}",
        name,
        CHOICE,
    )


def constant(value: float, type_: str) -> Text:
    name, suffix = c_name(type_), "f" * (type_ == "f32")
    if not is_float(type_):
        value = int(value) & 1 if type_ == "i1" else int(value)
        text, name = (str(value), "int") if abs(value) < 1 << 31 else (f"{value}L", "long")
        if value == -(1 << 63):
            text = "(-9223372036854775807L - 1)"
    elif math.isnan(value):
        text = f'__builtin_nan{suffix}("")'
    else:
        text = f"{'-' * (value < 0)}__builtin_inf{suffix}()" if math.isinf(value) else f"{value!r}{suffix}"
    return Text(text, name, PREFIX if text.startswith("-") else POSTFIX)


def _promoted(value: Text, type_: str, unsigned: bool) -> Text:
    """An operand that C's conversions turn into the right value of the right signedness."""
    if type_ == "i1" or (value.text.isdigit() and value.type == "int"):
        return value
    if not unsigned and value.type in ("int", "short", "signed char") and width(type_) == 64:
        return value
    name = c_name(type_, unsigned)
    if value.type == name or value.type != c_name(type_, not unsigned):
        return value.cast(name)
    return (
        value.reread
        if value.reread and value.reread.type == name
        else replace(value.cast(name), reread=value)
    )


def comparison(predicate: str, left: Text, right: Text, type_: str) -> Text:
    if predicate not in _PREDICATES or (type_ == "i1" and predicate[0] == "s"):
        raise Unsupported(f"C has no '{predicate}' comparison")
    if is_float(type_) and predicate not in (names[0] for names in COMPARISONS.values()):
        raise Unsupported(f"C has no '{predicate}' comparison")
    if not is_float(type_):
        left, right = (_promoted(side, type_, predicate[0] == "u") for side in (left, right))
    # clang rejects `a < b < c`, even where that is meant.
    left = Text(left.within(_PRECEDENCE["<<"]), left.type)
    return infix(left, _PREDICATES[predicate], right, "int")


def _integer_op(name: str, left: Text, right: Text, type_: str, exact: bool) -> Text:
    operator = _OPERATORS[name]
    if type_ == "i1" and operator in "&|^":
        if operator == "^" and right.text == "1":
            return Text(f"!{left.within(PREFIX)}", "int", PREFIX)
        return infix(left, operator * (1 + (operator != "^")), right, "int")
    neutral = {"addi": "0", "muli": "1"}.get(name)
    if type_ == "index" and neutral in (left.text, right.text):
        return right if left.text == neutral else left
    if type_ == "index" and name == "muli" and right.text == "-1":
        return Text(
            f"-{left.cast('long').within(PREFIX if left.type != 'long' else POSTFIX)}", "long", PREFIX
        )
    if type_ == "index" and name == "addi" and right.text[0] == "-" and right.precedence == PREFIX:
        return _integer_op("subi", left, Text(right.text[1:], right.type, PREFIX), type_, exact)
    # Signed overflow is undefined in C, so arithmetic that may wrap is done on unsigned values.
    unsigned = name.endswith("ui") or (name in ("addi", "subi", "muli", "shli") and not exact)
    result = c_name("i64" if width(type_) == 64 else "i32", unsigned)
    left, right = (_promoted(side, type_, unsigned) for side in (left, right))
    if left.type != result and (right.type != result or operator in ("<<", ">>")):
        left = left.cast(result)
    text = infix(left, operator, right, result)
    return text.cast(c_name(type_)) if width(type_) < 32 else text


def _conversion(name: str, value: Text, source: str, target: str) -> Text:
    unsigned = name in _UNSIGNED_CASTS
    if source == "i1":
        return (value if unsigned else Text(f"-{value.within(POSTFIX)}", "int", PREFIX)).cast(c_name(target))
    if target == "i1":
        return infix(value, "&", constant(1, "i32"), "int")
    if not is_float(source):
        value = _promoted(value, source, unsigned)
        if not is_float(target) and width(target) < width(source):
            value = value.reread or value
        if not is_float(target) and width(target) == 64 and value.type in ("int", "long"):
            return value
    return value.cast(c_name(target, name == "fptoui"))


def operation(op: str, operands: list[Text], source: str, target: str, exact: bool) -> Text:
    """`source` is the type of the first operand. `exact` says that the op does not overflow."""
    name = op.removeprefix("arith.")
    suffix = "f" * (part_of(target) == "f32")
    if op in _FUNCTIONS and is_float(part_of(target)):
        return call(f"__builtin_{_FUNCTIONS[op]}{suffix}", operands, c_name(target))
    if op == "complex.create":
        return call(f"smr_complex{suffix}", operands, c_name(target))
    name = _AS_REAL.get(op, name)
    if name == "select":
        return choice(operands[0], operands[1], operands[2], target)
    if name == "negf":
        return Text(f"-{operands[0].within(POSTFIX)}", c_name(target), PREFIX)
    if name in _EXTREMES:
        return choice(
            comparison(_EXTREMES[name], operands[0], operands[1], source), operands[0], operands[1], target
        )
    if name in _SIGNED_CASTS + _UNSIGNED_CASTS:
        return _conversion(name, operands[0], source, target)
    if op == "arith.mulf" and operands[0] == constant(1.0, target):
        return operands[1]
    if name in _OPERATORS and is_float(part_of(target)):
        return infix(operands[0], _OPERATORS[name], operands[1], c_name(target))
    if name in _OPERATORS:
        return _integer_op(name, operands[0], operands[1], target, exact)
    raise Unsupported(f"'{op}' cannot be written in C")
