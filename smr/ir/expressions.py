"""Builds and takes apart the expressions that every front end and transformation needs."""

import struct
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from smr.ir.nodes import Constant, Element, Expression, Index, Load, Op, Store, Variable
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, nodes

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
NO_SIGNED_WRAP = ("overflowFlags", "#arith.overflow<nsw>")
ZERO = Index(Polynomial())
_SUBTRACTS = {"arith.addf": False, "arith.subf": True, "complex.add": False, "complex.sub": True}


def is_integer(type_: str) -> bool:
    return type_ == "index" or (type_[:1] == "i" and type_[1:].isdigit())


def is_float(type_: str) -> bool:
    return type_ in ("f16", "bf16", "f32", "f64", "f80", "f128")


def is_complex(type_: str) -> bool:
    return type_.startswith("complex<")


def part_of(type_: str) -> str:
    """The type of a complex number's parts. Any other type is its own."""
    return type_.removeprefix("complex<").removesuffix(">") if is_complex(type_) else type_


def width(type_: str) -> int:
    if is_complex(type_):
        return 2 * width(part_of(type_))
    return 64 if type_ == "index" else int(type_[1:])


def wrapped(value: int, bits: int) -> int:
    """`value` as a signed integer of that many bits."""
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def integer(value: int, type_: str) -> Constant:
    return Constant(str(wrapped(value, width(type_))), type_)


def real(value: float, type_: str) -> Constant:
    """Written as its bits, which is exact and covers NaN and Inf."""
    return Constant("0x" + struct.pack(">f" if type_ == "f32" else ">d", value).hex(), type_)


def real_value(constant: Constant) -> float:
    if not constant.literal.startswith("0x"):
        return float(constant.literal)
    layout = ">f" if constant.type == "f32" else ">d"
    return float(struct.unpack(layout, int(constant.literal, 16).to_bytes(struct.calcsize(layout)))[0])


def from_parts(real_part: Expression, imaginary_part: Expression) -> Op:
    return Op("complex.create", f"complex<{real_part.type}>", (real_part, imaginary_part))


def parts(value: Expression) -> tuple[Expression, ...]:
    """The real and the imaginary part of a complex or real number."""
    if not is_complex(value.type):
        return value, real(0, value.type)
    if isinstance(value, Op) and value.name == "complex.create":
        return value.operands
    return tuple(Op(f"complex.{name}", part_of(value.type), (value,)) for name in ("re", "im"))


def zero(type_: str) -> Expression:
    number = real(0, part_of(type_))
    return from_parts(number, number) if is_complex(type_) else number


def is_zero(expression: Expression) -> bool:
    if is_complex(expression.type):
        return all(map(is_zero, parts(expression)))
    return (
        isinstance(expression, Constant) and expression.type in ("f32", "f64") and real_value(expression) == 0
    )


def binary(name: str, left: Expression, right: Expression) -> Op:
    """`name` is that of an arith op. A real factor of a complex number scales each part on its own."""
    if name == "mulf" and is_complex(left.type) != is_complex(right.type):
        left, right = (right, left) if is_complex(left.type) else (left, right)
        return Op("smr.scale", right.type, (left, right))
    return Op(f"complex.{name[:-1]}" if is_complex(left.type) else f"arith.{name}", left.type, (left, right))


def negated(value: Expression) -> Op:
    return Op("complex.neg" if is_complex(value.type) else "arith.negf", value.type, (value,))


def cast(name: str, value: Expression, type_: str) -> Expression:
    return value if value.type == type_ else Op(f"arith.{name}", type_, (value,))


def compare(predicate: str, left: Expression, right: Expression) -> Op:
    name, predicates = ("cmpi", INTEGER_PREDICATES) if is_integer(left.type) else ("cmpf", FLOAT_PREDICATES)
    return Op(f"arith.{name}", "i1", (left, right), (("predicate", f"{predicates.index(predicate)} : i64"),))


def integer_predicate(comparison: Op) -> str:
    return INTEGER_PREDICATES[int(dict(comparison.attributes)["predicate"].split()[0])]


def may_trap(op: Op) -> bool:
    """Integer division does, unless the divisor is known."""
    if not any(word in op.name for word in ("divs", "divu", "rems", "remu")):
        return False
    divisor = op.operands[1]
    known = int(divisor.literal) if isinstance(divisor, Constant) and is_integer(divisor.type) else None
    return (divisor.value.constant if isinstance(divisor, Index) else known) in (None, 0, -1)


def is_risky(node: object) -> bool:
    """Whether evaluating it is only safe where the program does so."""
    if isinstance(node, Op):
        return may_trap(node)
    if isinstance(node, Variable):
        return node.may_trap
    return isinstance(node, Load) and isinstance(node.place, Element)


Addend = tuple[bool, Expression]
"""Whether it is subtracted, and what."""


def addends(expression: Expression, subtracted: bool = False) -> list[Addend]:
    if isinstance(expression, Op) and expression.name in _SUBTRACTS:
        left, right = expression.operands
        return addends(left, subtracted) + addends(right, subtracted != _SUBTRACTS[expression.name])
    return [(subtracted, expression)]


def total(terms: list[Addend]) -> Expression:
    (subtracted, result), *others = terms
    if subtracted:
        result = negated(result)
    for subtracted, term in others:
        result = binary("subf" if subtracted else "addf", result, term)
    return result


def factors(expression: Expression) -> list[Expression]:
    if isinstance(expression, Op) and expression.name in ("arith.mulf", "complex.mul", "smr.scale"):
        return [factor for operand in expression.operands for factor in factors(operand)]
    return [expression]


def additions(store: Store) -> list[Addend] | None:
    """What a store of the form `x = x + ...` adds."""
    terms = addends(store.value)
    if len(terms) < 2 or (False, Load(store.place)) not in terms:
        return None
    terms.remove((False, Load(store.place)))
    return terms


def increments(store: Store) -> list[Addend] | None:
    """The same, if that does not mention `x` or its array."""
    terms, base = additions(store), base_of(store.place)
    return None if any(node is base for _, term in terms or [] for node in nodes(term)) else terms


def adding(store: Store, terms: list[Addend]) -> Store:
    return replace(store, value=total([(False, Load(store.place)), *terms]))


def meaning(term: Addend) -> Hashable:
    """Equal for terms that differ only in the order and brackets of sums and products."""
    subtracted, value = term
    if not isinstance(value, Op):
        return term
    if value.name in ("arith.negf", "complex.neg"):
        return meaning((not subtracted, value.operands[0]))
    kind, inner = ("sum", addends(value)) if value.name in _SUBTRACTS else ("product", [])
    inner = inner or [(False, factor) for factor in factors(value)]
    if len(inner) > 1:
        return subtracted, kind, frozenset(Counter(map(meaning, inner)).items())
    return subtracted, replace(value, operands=()), *(meaning((False, each)) for each in value.operands)
