"""What the operators compute. The interpreter and the folding of constants share this."""

import math
import operator

Value = int | float
DIVISION_BY_ZERO = "division by zero"
_RANGES = {"i64": (-(1 << 63), (1 << 63) - 1), "u64": (0, (1 << 64) - 1)}
_PLAIN = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_,
    "^": operator.xor,
}  # fmt: skip
_COMPARISONS = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge,
}  # fmt: skip


def converted(value: Value, type_: str) -> Value:
    """An integer wraps. A float loses its fraction and stops at the type's ends, and a NaN gives 0."""
    if type_ == "f64":
        return float(value)
    least, most = _RANGES[type_]
    if isinstance(value, float):
        return 0 if math.isnan(value) else int(min(max(value, least), most))
    return (value - least) % (1 << 64) + least


def computed(symbol: str, left: Value, right: Value, type_: str) -> Value:
    """Raises ZeroDivisionError."""
    if symbol in _COMPARISONS:
        return int(_COMPARISONS[symbol](left, right))
    if symbol in _PLAIN:
        return converted(_PLAIN[symbol](left, right), type_)
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    if symbol in ("<<", ">>"):
        return converted(left << right if symbol == "<<" else left >> right, type_) if 0 <= right < 64 else 0
    quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return converted(quotient if symbol == "/" else left - quotient * right, type_)
