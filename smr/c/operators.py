"""C's operators, conversions and mathematical functions as MLIR ops."""

from smr.c.types import Scalar
from smr.ir.expressions import (
    NO_SIGNED_WRAP,
    binary,
    cast,
    compare,
    from_parts,
    integer,
    integer_predicate,
    is_complex,
    is_float,
    negated,
    part_of,
    parts,
    real,
    real_value,
    width,
)
from smr.ir.nodes import Choice, Constant, Expression, Op

# By operator: for floating-point, signed and unsigned operands.
ARITHMETIC = {
    "+": ("addf", "addi", "addi"),
    "-": ("subf", "subi", "subi"),
    "*": ("mulf", "muli", "muli"),
    "/": ("divf", "divsi", "divui"),
    "%": ("", "remsi", "remui"),
    "<<": ("", "shli", "shli"),
    ">>": ("", "shrsi", "shrui"),
    "&": ("", "andi", "andi"),
    "|": ("", "ori", "ori"),
    "^": ("", "xori", "xori"),
}
COMPARISONS = {
    "==": ("oeq", "eq", "eq"),
    "!=": ("une", "ne", "ne"),
    "<": ("olt", "slt", "ult"),
    "<=": ("ole", "sle", "ule"),
    ">": ("ogt", "sgt", "ugt"),
    ">=": ("oge", "sge", "uge"),
}
_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_SAME_NAME = "acos asin atan atan2 cbrt ceil copysign cos cosh erf exp exp2 expm1 floor log log10 log1p log2"
# By the name of the version for double.
MATH = {
    **{name: f"math.{name}" for name in f"{_SAME_NAME} round sin sinh sqrt tan tanh trunc".split()},
    "fabs": "math.absf",
    "pow": "math.powf",
    "fmax": "arith.maxnumf",
    "fmin": "arith.minnumf",
}
COMPLEX_MATH = {"conj": "complex.conj", "creal": "complex.re", "cimag": "complex.im", "cabs": "complex.abs"}
_BINARY_MATH = ("atan2", "copysign", "fmax", "fmin", "pow")


def _column(kind: Scalar) -> int:
    return 0 if is_float(kind.type) else 1 + kind.unsigned


def arithmetic(operator: str, left: Expression, right: Expression, kind: Scalar, wrapping: bool) -> Op:
    if is_complex(kind.type):
        return _complex_arithmetic(operator, left, right)
    exact = _column(kind) == 1 and operator in ("+", "-", "*") and not wrapping
    return Op(
        f"arith.{ARITHMETIC[operator][_column(kind)]}", kind.type, (left, right), (NO_SIGNED_WRAP,) * exact
    )


def _complex_arithmetic(operator: str, left: Expression, right: Expression) -> Op:
    """One operand may be real, and as a factor or divisor it stays so."""
    if operator == "/" and not is_complex(right.type):
        return from_parts(*(binary("divf", part, right) for part in parts(left)))
    if operator != "*":
        left, right = (each if is_complex(each.type) else from_parts(*parts(each)) for each in (left, right))
    return binary(ARITHMETIC[operator][0], left, right)


def operand_of(value: Expression, source: Scalar, result: Scalar) -> Expression:
    """After the usual arithmetic conversions, which make no real number complex."""
    is_mixed = is_complex(result.type) and not is_complex(source.type)
    return convert(value, source, Scalar(part_of(result.type)) if is_mixed else result)


def comparison(operator: str, left: Expression, right: Expression, kind: Scalar) -> Op:
    if is_complex(left.type) or is_complex(right.type):
        pairs = zip(parts(left), parts(right), strict=True)
        tests = (compare(COMPARISONS[operator][0], *pair) for pair in pairs)
        return binary("andi" if operator == "==" else "ori", *tests)
    return compare(COMPARISONS[operator][_column(kind)], left, right)


def negation(condition: Expression) -> Expression:
    """That of a comparison of integers is another, which can end a loop."""
    if isinstance(condition, Op) and condition.name == "arith.cmpi":
        predicate = integer_predicate(condition)
        return compare(predicate[:-2] + _OPPOSITES[predicate[-2:]], *condition.operands)
    return binary("xori", condition, integer(1, "i1"))


def extreme(name: str, left: Expression, right: Expression, kind: Scalar) -> Expression:
    """`std::min` or `std::max`, which give their first argument if either is a NaN."""
    if not is_float(kind.type):
        return Choice(comparison("<" if name == "min" else ">", left, right, kind), left, right)
    return Choice(comparison("<" if name == "min" else ">", right, left, kind), right, left)


def unary(operator: str, operand: Expression, kind: Scalar, wrapping: bool) -> Expression:
    if operator in ("~", "conj") and is_complex(kind.type):
        return Op("complex.conj", kind.type, (operand,))
    if operator == "~":
        return binary("xori", operand, integer(-1, kind.type))
    if operator == "+":
        return operand
    if isinstance(operand, Constant):
        return (
            real(-real_value(operand), kind.type)
            if is_float(kind.type)
            else number(-int(operand.literal), kind)
        )
    if is_float(part_of(kind.type)):
        return negated(operand)
    return arithmetic("-", number(0, kind), operand, kind, wrapping)


def number(value: float, kind: Scalar) -> Expression:
    if is_complex(kind.type):
        return from_parts(*parts(real(value, part_of(kind.type))))
    return real(value, kind.type) if is_float(kind.type) else integer(int(value), kind.type)


def math_op(function: str, result: str, arguments: list[str]) -> str | None:
    """Only with the standard signature: a program that lacks <math.h> may use the name for anything."""
    name = function.removeprefix("__builtin_")
    if part_of(result) == "f32":
        name = name[:-1] if name.endswith("f") else ""
    if name in COMPLEX_MATH and arguments == [f"complex<{part_of(result)}>"]:
        return COMPLEX_MATH[name] if is_complex(result) == (name == "conj") else None
    wanted = [result] * (2 if name in _BINARY_MATH else 1)
    return MATH.get(name) if is_float(result) and arguments == wanted else None


def convert(value: Expression, source: Scalar, target: Scalar) -> Expression:
    if target.boolean and not source.boolean:
        return cast("extui", comparison("!=", value, number(0, source), source), target.type)
    if source.type == target.type:
        return value
    if is_complex(target.type):
        part = Scalar(part_of(target.type))
        both = parts(operand_of(value, source, target) if not is_complex(source.type) else value)
        return from_parts(*(convert(each, Scalar(each.type), part) for each in both))
    if is_complex(source.type):
        return convert(parts(value)[0], Scalar(part_of(source.type)), target)
    if isinstance(value, Constant) and not is_float(source.type):
        whole = int(value.literal) % (1 << width(source.type)) if source.unsigned else int(value.literal)
        # Larger numbers would be rounded twice on their way through Python's float.
        if not is_float(target.type) or abs(whole) < 1 << 53:
            return number(whole, target)
    if is_float(source.type) and is_float(target.type):
        if isinstance(value, Constant) and abs(real_value(value)) < 3e38:
            return real(real_value(value), target.type)
        return cast("extf" if target.type == "f64" else "truncf", value, target.type)
    if is_float(source.type):
        return cast("fptoui" if target.unsigned else "fptosi", value, target.type)
    if is_float(target.type):
        return cast("uitofp" if source.unsigned else "sitofp", value, target.type)
    if width(target.type) < width(source.type):
        return cast("trunci", value, target.type)
    return cast("extui" if source.unsigned else "extsi", value, target.type)
