"""Fortran's operators, conversions and elemental intrinsics as MLIR ops."""

from smr.fortran.constants import converted
from smr.ir.expressions import (
    NO_SIGNED_WRAP,
    binary,
    cast,
    compare,
    from_parts,
    integer,
    is_complex,
    is_float,
    is_integer,
    negated,
    part_of,
    parts,
    real,
    real_value,
    width,
)
from smr.ir.nodes import Choice, Constant, Expression, Op, Unsupported

# By operator: for real and integer operands.
ARITHMETIC = {"+": ("addf", "addi"), "-": ("subf", "subi"), "*": ("mulf", "muli"), "/": ("divf", "divsi")}
COMPARISONS = {
    "==": ("oeq", "eq"),
    "/=": ("une", "ne"),
    "<": ("olt", "slt"),
    "<=": ("ole", "sle"),
    ">": ("ogt", "sgt"),
    ">=": ("oge", "sge"),
}
LOGICAL = {".and.": "andi", ".or.": "ori", ".neqv.": "xori"}
_SAME_NAME = "acos asin atan cos cosh erf exp log log10 sin sinh sqrt tan tanh"
MATH = {"abs": "math.absf", **{name: f"math.{name}" for name in _SAME_NAME.split()}}
COMPLEX_FUNCTIONS = {"conjg": "complex.conj", "aimag": "complex.im", "abs": "complex.abs"}
# Compilers disagree with themselves on the max and min of a NaN, so these are for integers only.
INTEGER_FUNCTIONS = {"max": "maxsi", "min": "minsi", "mod": "remsi"}
_OLD_OPERATORS = dict(zip((".eq.", ".ne.", ".lt.", ".le.", ".gt.", ".ge."), COMPARISONS, strict=True))
# `derf` is an extension, and so may be the user's own function.
_DOUBLE_NAMES = {f"d{name}": name for name in MATH if name != "erf"}
_COMPLEX_NAMES = {"dconjg": "conjg", "dimag": "aimag", "cabs": "abs", "cdabs": "abs"}
_SPECIFIC_NAMES = {"alog": "log", "max0": "max", "min0": "min", **_DOUBLE_NAMES, **_COMPLEX_NAMES}


def number(value: complex, type_: str) -> Expression:
    value = converted(value, type_)
    if is_complex(type_):
        return from_parts(real(value.real, part_of(type_)), real(value.imag, part_of(type_)))
    return real(value.real, type_) if is_float(type_) else integer(int(value.real), type_)


def complex_number(type_: str, x: Expression, y: Expression | None = None) -> Expression:
    if y is None:
        return convert(x, type_)
    return from_parts(convert(x, part_of(type_)), convert(y, part_of(type_)))


def convert(value: Expression, target: str) -> Expression:
    source = value.type
    if "i1" in (source, target):
        raise Unsupported("it mixes logical values with numbers")
    if source == target:
        return value
    if is_complex(target):
        return complex_number(target, *(parts(value) if is_complex(source) else (value, integer(0, "i32"))))
    if is_complex(source):
        return convert(parts(value)[0], target)
    if isinstance(value, Constant):
        return number(real_value(value) if is_float(source) else int(value.literal), target)
    if is_float(source) != is_float(target):
        return cast("sitofp" if is_float(target) else "fptosi", value, target)
    wider = width(target) > width(source)
    return cast((("trunci", "extsi"), ("truncf", "extf"))[is_float(source)][wider], value, target)


def _alike(*operands: Expression) -> list[Expression]:
    """Unlike C, Fortran makes a real operand complex, so a product spreads a NaN to both parts."""
    common = max((part_of(each.type) for each in operands), key=lambda type_: (is_float(type_), width(type_)))
    if any(is_complex(each.type) for each in operands):
        common = f"complex<{common}>"
    return [convert(each, common) for each in operands]


def unary(operator: str, operand: Expression) -> Expression:
    if operator == ".not." and operand.type == "i1":
        return binary("xori", operand, integer(1, "i1"))
    if operator not in ("+", "-") or operand.type == "i1":
        raise Unsupported(f"it uses the operator '{operator}'")
    if operator == "+":
        return operand
    if isinstance(operand, Constant):
        return number(
            -(real_value(operand) if is_float(operand.type) else int(operand.literal)), operand.type
        )
    if is_float(part_of(operand.type)):
        return negated(operand)
    return infix("-", integer(0, operand.type), operand)


def infix(operator: str, left: Expression, right: Expression) -> Expression:
    operator = _OLD_OPERATORS.get(operator, operator)
    if operator in LOGICAL and left.type == right.type == "i1":
        return binary(LOGICAL[operator], left, right)
    if operator == "**" and isinstance(right, Constant) and right.literal == "2":
        return infix("*", left, left)
    is_real_power = operator == "**" and is_float(right.type)
    if operator not in (*ARITHMETIC, *COMPARISONS) and not is_real_power:
        raise Unsupported(f"it uses the operator '{operator}'")
    left, right = _alike(left, right)
    if is_complex(left.type):
        return _complex_infix(operator, left, right)
    whole = not is_float(left.type)
    if is_real_power:
        return Op("math.powf", left.type, (left, right))
    if operator in COMPARISONS:
        return compare(COMPARISONS[operator][whole], left, right)
    exact = (NO_SIGNED_WRAP,) * (whole and operator != "/")
    return Op(f"arith.{ARITHMETIC[operator][whole]}", left.type, (left, right), exact)


def _complex_infix(operator: str, left: Expression, right: Expression) -> Expression:
    if operator in ARITHMETIC:
        return binary(ARITHMETIC[operator][0], left, right)
    if operator not in ("==", "/="):
        raise Unsupported(f"it uses the operator '{operator}' on complex numbers")
    tests = (compare(COMPARISONS[operator][0], *pair) for pair in zip(parts(left), parts(right), strict=True))
    return binary("andi" if operator == "==" else "ori", *tests)


def merge(then: Expression, otherwise: Expression, mask: Expression) -> Expression:
    if mask.type != "i1" or then.type != otherwise.type:
        raise Unsupported("the arguments of 'merge' have the wrong types")
    return Choice(mask, then, otherwise)


def is_elemental(function: str) -> bool:
    return function in (*MATH, *COMPLEX_FUNCTIONS, *INTEGER_FUNCTIONS, *_SPECIFIC_NAMES)


def elemental(function: str, operands: list[Expression]) -> Expression:
    name, reals = _SPECIFIC_NAMES.get(function, function), [is_float(each.type) for each in operands]
    types = [each.type for each in operands]
    if name in COMPLEX_FUNCTIONS and len(types) == 1 and is_complex(types[0]):
        return Op(COMPLEX_FUNCTIONS[name], types[0] if name == "conjg" else part_of(types[0]), (operands[0],))
    if name in MATH and reals == [True]:
        return Op(MATH[name], operands[0].type, (operands[0],))
    if name not in INTEGER_FUNCTIONS or len(operands) < 2 or not all(map(is_integer, types)):
        raise Unsupported(f"it calls '{function}'")
    result, *others = _alike(*operands)
    for other in others:
        result = binary(INTEGER_FUNCTIONS[name], result, other)
    return result
