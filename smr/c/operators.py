"""C's operators, conversions and mathematical functions as MLIR ops."""

from smr.c.types import C_NAMES, Scalar
from smr.ir.expressions import NO_SIGNED_WRAP, cast, compare, integer, is_float, real, real_value, width
from smr.ir.nodes import Constant, Expression, Op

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
_SAME_NAME = "acos asin atan atan2 cbrt ceil copysign cos cosh erf exp exp2 expm1 floor log log10 log1p log2"
# By the name of the version for double.
MATH = {
    **{name: f"math.{name}" for name in f"{_SAME_NAME} round sin sinh sqrt tan tanh trunc".split()},
    "fabs": "math.absf",
    "pow": "math.powf",
    "fmax": "arith.maxnumf",
    "fmin": "arith.minnumf",
}


_BINARY_MATH = ("atan2", "copysign", "fmax", "fmin", "pow")


def _column(kind: Scalar) -> int:
    return 0 if is_float(kind.type) else 1 + kind.unsigned


def arithmetic(operator: str, left: Expression, right: Expression, kind: Scalar, wrapping: bool) -> Op:
    exact = _column(kind) == 1 and operator in ("+", "-", "*") and not wrapping
    return Op(
        f"arith.{ARITHMETIC[operator][_column(kind)]}", kind.type, (left, right), (NO_SIGNED_WRAP,) * exact
    )


def comparison(operator: str, left: Expression, right: Expression, kind: Scalar) -> Op:
    return compare(COMPARISONS[operator][_column(kind)], left, right)


def number(value: float, kind: Scalar) -> Constant:
    return real(value, kind.type) if is_float(kind.type) else integer(int(value), kind.type)


def math_op(function: str, result: str, arguments: list[str]) -> str | None:
    """Only with the standard signature: a program that lacks <math.h> may use the name for anything."""
    name = function.removeprefix("__builtin_")
    if result == "f32":
        name = name[:-1] if name.endswith("f") else ""
    wanted = [C_NAMES.get(result)] * (2 if name in _BINARY_MATH else 1)
    return MATH.get(name) if is_float(result) and arguments == wanted else None


def convert(value: Expression, source: Scalar, target: Scalar) -> Expression:
    if target.boolean and not source.boolean:
        return cast("extui", comparison("!=", value, number(0, source), source), target.type)
    if source.type == target.type:
        return value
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
