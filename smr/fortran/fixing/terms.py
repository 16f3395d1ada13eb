"""Pieces of the Fortran that a fix adds. Integers stay polynomials for as long as they can.

The text is in lower case, and has marks that `naming` resolves: `@` in front of a name that the fix
brings in, `~` in front of an intrinsic, and `?` where an expression may fail or change.
"""

import math
import struct
from collections.abc import Hashable
from dataclasses import dataclass

from smr.ir.expressions import is_complex, is_integer, part_of, width
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial

EITHER, OR, AND, NOT, COMPARISON, SUM, PRODUCT, POWER, PRIMARY = range(9)
RISKY = "?"
LARGEST = (1 << 31) - 1


@dataclass(frozen=True)
class Term:
    text: str
    level: int = PRIMARY
    """How tightly it binds."""
    is_typed: bool = False
    """No flag or declaration of the user's changes its type."""
    constant: complex | None = None
    origin: "tuple[str, Term] | None" = None
    """The op that made it from one operand, where a later one can use that operand."""

    def __str__(self) -> str:
        return self.text

    def at(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


@dataclass(frozen=True)
class Atom:
    """A symbol of a polynomial."""

    text: str
    bits: int
    level: int = PRIMARY
    is_typed: bool = False
    is_size: bool = False

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Stride:
    """A symbol that belongs to one axis of one array, so that an address shows its subscripts."""

    name: str
    value: Polynomial

    def __repr__(self) -> str:
        return self.name


def kind_name(type_: str) -> str:
    part = part_of(type_)
    if part not in ("i8", "i16", "i32", "i64", "index", "f32", "f64"):
        raise Unsupported(f"Fortran has no type for '{type_}'")
    return f"@{'int' if is_integer(part) else 'real'}{width(part)}"


def declared_type(type_: str) -> str:
    if type_ == "i1":
        return "logical"
    family = "integer" if is_integer(type_) else "complex" if is_complex(type_) else "real"
    return f"{family}({kind_name(type_)})"


def called(function: str, *arguments: object, is_typed: bool = False) -> Term:
    return Term(f"{function}({', '.join(map(str, arguments))})", is_typed=is_typed)


def infix(left: Term, operator: str, right: Term, level: int) -> Term:
    """The brackets keep the order of evaluation."""
    is_chain = level not in (COMPARISON, POWER)
    return Term(f"{left.at(level + (not is_chain))} {operator} {right.at(level + 1)}", level)


def number(value: complex, type_: str) -> Term:
    if is_complex(type_):
        x, y = (number(each, part_of(type_)) for each in (value.real, value.imag))
        if math.isfinite(abs(value)):
            return Term(f"({x}, {y})", is_typed=True, constant=value)
        return called("~cmplx", x, y, kind_name(type_), is_typed=True)
    kind, layout, value = kind_name(type_), ">f" if type_ == "f32" else ">d", float(value.real)
    bits = struct.pack(layout, value)
    if not math.isfinite(value):
        text = f"~transfer({int.from_bytes(bits, signed=True)}_@int{width(type_)}, 0.0_{kind})"
        return Term(text, is_typed=True, constant=value)
    shorter = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    text = repr(
        next(
            each
            for each in shorter
            if abs(each) < 3.4e38 or type_ != "f32"
            if struct.pack(layout, each) == bits
        )
    )
    return Term(f"{text}_{kind}", SUM if text.startswith("-") else PRIMARY, True, value)


def converted(term: Term, type_: str) -> Term:
    if is_complex(type_):
        return called("~cmplx", term, f"kind={kind_name(type_)}", is_typed=True)
    return called("~int" if is_integer(type_) else "~real", term, kind_name(type_), is_typed=True)


def typed(term: Term, type_: str) -> Term:
    """For an intrinsic that compiles only with arguments of one type."""
    return term if term.is_typed or type_ == "i1" else converted(term, type_)


def resolved(value: Polynomial) -> Polynomial:
    strides: dict[Hashable, Polynomial] = {x: x.value for x in value.symbols() if isinstance(x, Stride)}
    return value.substitute(strides)


def atoms(value: Polynomial) -> list[Atom]:
    return [each for each in resolved(value).symbols() if isinstance(each, Atom)]


def is_wide(value: Polynomial) -> bool:
    """Whether `whole` gives it 64 bits."""
    terms = resolved(value).terms.items()
    return any(len(symbols) > 1 or abs(factor) > LARGEST for symbols, factor in terms) or any(
        each.bits > 32 for each in atoms(value)
    )


def _product(factors: list[Atom], coefficient: int, widens: bool) -> list[Term]:
    """The first that is not a literal has 64 bits, if there are several or with `widens`."""
    parts = [Term(each.text, each.level, each.is_typed) for each in sorted(factors, key=lambda x: -x.bits)]
    bits = max((each.bits for each in factors), default=64)
    if bits < 32 or (bits < 64 and (parts[1:] or widens)):
        parts[0] = converted(parts[0], "i64")
    is_long = coefficient > LARGEST or (widens and not parts)
    return [Term(f"{coefficient}{'_@int64' * is_long}")] * (coefficient != 1 or not parts) + parts


def whole(value: Polynomial, *, wide: bool = False) -> Term:
    """Products have 64 bits. With `wide`, so have sums."""
    terms = resolved(value).ordered_terms()
    if terms and terms[0][1] < 0:
        terms.sort(key=lambda term: term[1] < 0)
    text, level = "", PRIMARY
    for symbols, factor in terms:
        starts_sum = not text and (len(terms) > 1 or (factor < 0 and bool(symbols)))
        widens = wide and (starts_sum or (bool(symbols) and abs(factor) != 1))
        parts = _product([each for each in symbols if isinstance(each, Atom)], abs(factor), widens)
        if len(terms) == len(parts) == 1 and factor > 0:
            return parts[0]
        sign = "-" * (factor < 0) if not text else " - " if factor < 0 else " + "
        text += sign + " * ".join(each.at(POWER if sign or parts[1:] else SUM) for each in parts)
        level = SUM if sign else PRODUCT
    return Term(text or "0", level)


def typed_whole(value: Polynomial) -> Term:
    """With 64 bits, whatever the user's kinds."""
    if (constant := resolved(value).constant) is not None:
        return Term(f"{constant}_@int64", SUM if constant < 0 else PRIMARY, True)
    term = whole(value, wide=True)
    # Either of these gives the whole sum its kind.
    is_sure = any(each.is_typed and each.bits == 64 for each in atoms(value)) or (
        term.level < PRIMARY
        and not any(each.bits > 32 for each in atoms(value))
        and len(resolved(value).terms) > 1
    )
    return term if is_sure else converted(term, "i64")


def opaque(term: Term, bits: int) -> Polynomial:
    return Polynomial.of(Atom(term.text, bits, term.level, term.is_typed))
