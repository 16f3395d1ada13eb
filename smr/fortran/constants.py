"""Evaluates the constant expressions that give kinds, bounds and named constants."""

import operator
from collections.abc import Callable

from smr.fortran.symbols import Scope, number_type, type_of
from smr.fortran.syntax import Tree, arguments, kind_of, operation, parse, reference
from smr.ir.expressions import is_complex, is_float, part_of, real, real_value, width
from smr.ir.nodes import Unsupported

_OPERATORS: dict[str, Callable[[int, int], int]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
# By kind: decimal precision and exponent range.
_REALS = {4: (6, 37), 8: (15, 307)}
_FLANG_HALVES = {2: (3, 4), 3: (2, 37)}
_INTEGER_RANGES = {1: 2, 2: 4, 4: 9, 8: 18}


def literal(tree: Tree, scope: Scope) -> tuple[complex, str] | None:
    """The value and type of a number."""
    if kind_of(tree) == "Complex_Literal_Constant":
        return _complex_literal(tree, scope)
    if kind_of(tree) not in ("Int_Literal_Constant", "Real_Literal_Constant"):
        return None
    digits, suffix, dialect = tree.items[0].lower(), tree.items[1], scope.dialect
    family = "integer" if digits.isdigit() else "real"
    default = dialect.double_kind if "d" in digits else dialect.real_kind
    default = dialect.integer_kind if family == "integer" else default
    type_ = number_type(family, whole_number(parse(suffix.lower()), scope) if suffix else default)
    if not isinstance(type_, str):
        raise Unsupported(f"'{tree}' cannot be used: {type_}")
    return converted(int(digits) if family == "integer" else float(digits.replace("d", "e")), type_), type_


def _complex_literal(tree: Tree, scope: Scope) -> tuple[complex, str]:
    texts = [str(each).lower() for each in tree.items]
    types = [_type_of(parse(each.lstrip("+-")), scope) for each in texts]
    kind = max((width(each) // 8 for each in types if is_float(each)), default=scope.dialect.real_kind)
    x, y = (evaluate(parse(each), scope).real for each in texts)
    return converted(complex(x, y), type_ := f"complex<f{8 * kind}>"), type_


def _type_of(tree: Tree, scope: Scope) -> str:
    """Of a literal or a name. It is empty if that is not a number."""
    symbol = scope.find(str(tree))
    type_ = type_of(symbol, str(tree)) if symbol else (literal(tree, scope) or (0, ""))[1]
    return type_ if isinstance(type_, str) else ""


def converted(value: complex, type_: str) -> complex:
    if is_complex(type_):
        return complex(*(converted(each, part_of(type_)).real for each in (value.real, value.imag)))
    value = value.real
    if not abs(value) < {"f32": 3.4e38, "f64": 1.7e308}.get(type_, 1 << width(type_) - 1):
        raise Unsupported("a constant is too large for its type")
    return real_value(real(value, type_)) if is_float(type_) else int(value)


def whole_number(tree: Tree, scope: Scope) -> int:
    if not isinstance(value := evaluate(tree, scope), int):
        raise Unsupported(f"'{tree}' is not an integer")
    return value


def evaluate(tree: Tree, scope: Scope) -> complex:
    """Arithmetic on reals is left to the compiler."""
    if number := literal(tree, scope):
        return number[0]
    if kind_of(tree) == "Name" and (symbol := scope.find(str(tree))) and symbol.value is not None:
        return symbol.value
    if kind_of(tree) == "Parenthesis":
        return evaluate(tree.items[1], scope)
    match operation(tree):
        case ("+" | "-" as sign, [operand]):
            return evaluate(operand, scope) * (-1 if sign == "-" else 1)
        case (name, [left, right]):
            a, b = whole_number(left, scope), whole_number(right, scope)
            if name in _OPERATORS:
                return converted(_OPERATORS[name](a, b), "i64")
            if name == "/" and a >= 0 and b > 0:
                return a // b
    if (call := reference(tree)) and scope.is_intrinsic(call[0]) and (kind := _kind(*call, scope)):
        return kind
    raise Unsupported(f"the value of '{tree}' is not known")


def _kind(function: str, trees: list[Tree], scope: Scope) -> int | None:
    if function == "kind":
        (tree,) = arguments(trees, "x")
        return width(part_of(type_)) // 8 if (type_ := _type_of(tree, scope)) else None
    if function not in ("selected_real_kind", "selected_int_kind"):
        return None
    digits, exponent = (whole_number(tree, scope) if tree else 0 for tree in arguments(trees, "p", "r"))
    if function == "selected_int_kind":
        return next((kind for kind, most in _INTEGER_RANGES.items() if max(digits, exponent) <= most), None)
    kinds = {**(_FLANG_HALVES if scope.dialect.flang else {}), **_REALS}
    return next((kind for kind, (p, r) in kinds.items() if digits <= p and exponent <= r), None)
