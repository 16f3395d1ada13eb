"""Reads a plan's integers as polynomials, and keeps track of what its guards have shown about them."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf

from mlir import ir

from smr.ir.expressions import INTEGER_PREDICATES, is_integer, width
from smr.ir.polynomial import Polynomial

Range = tuple[float, float]
_ANY: Range = (-inf, inf)
_SUMS_AND_PRODUCTS = ("arith.addi", "arith.subi", "arith.muli")
_SIGNED_CASTS = ("arith.index_cast", "arith.extsi", "arith.trunci")
_UNSIGNED_CASTS = ("arith.index_castui", "arith.extui")
_LARGEST_FACTOR = 1 << 62


@dataclass(frozen=True)
class Atom:
    """The signed value of an integer that is no sum or product. Equal keys mean equal values."""

    key: Hashable
    value: ir.Value = field(compare=False)
    range: Range = field(compare=False)


@dataclass(frozen=True)
class Bound:
    """Says that a polynomial without a constant term is at least `least`."""

    polynomial: Polynomial
    least: int


def op_of(value: ir.Value) -> ir.Operation | None:
    owner = value.owner
    return None if isinstance(owner, ir.Block) else owner.operation


def is_arithmetic(op: ir.Operation) -> bool:
    """Whether it is a sum or product that cannot wrap."""
    return op.name in _SUMS_AND_PRODUCTS and str(op.result.type) == "index"


def _range_of(type_: str) -> Range:
    return -(1 << width(type_) - 1), (1 << width(type_) - 1) - 1


def _times(first: Range, second: Range) -> Range:
    corners = [a * b if a and b else 0 for a in first for b in second]
    return min(corners), max(corners)


def _offset_of(view: ir.Value) -> ir.Value | None:
    op = op_of(view)
    if op and op.name == "memref.cast":
        return _offset_of(op.operands[0])
    is_view = op and op.name == "memref.reinterpret_cast"
    return (
        op.operands[1]
        if op and is_view and ir.ShapedType.is_dynamic_size(op.attributes["static_offsets"][0])
        else None
    )


class Integers:
    def __init__(self, least: dict[Polynomial, int] | None = None) -> None:
        self._least = least or {}
        self._polynomials: dict[ir.Value, Polynomial] = {}

    def given(self, bound: Bound) -> "Integers":
        least = max(bound.least, self._least.get(bound.polynomial, bound.least))
        return Integers(self._least | {bound.polynomial: least})

    def implies(self, bound: Bound) -> bool:
        return self.range(bound.polynomial)[0] >= bound.least

    def bound(self, condition: ir.Value) -> Bound | None:
        """What a signed `<`, `<=`, `>` or `>=` says."""
        test = op_of(condition)
        if not test or test.name != "arith.cmpi" or str(test.operands[0].type) == "i1":
            return None
        predicate = INTEGER_PREDICATES[test.attributes["predicate"].value]
        if predicate[0] != "s":
            return None
        left, right = map(self.polynomial, test.operands)
        excess = left - right if predicate[1] == "g" else right - left
        constant = excess.terms.get((), 0)
        return Bound(excess - constant, (predicate[2] == "t") - constant)

    def is_within(self, test: ir.Operation) -> bool:
        """Whether an `smr.within` is sure to hold."""
        low, high, (first, last), *shape = (self.range(self.polynomial(each)) for each in test.operands)
        for size, stride in zip(shape, shape[len(shape) // 2 :], strict=False):
            below, above = _times((0, size[1] - 1), stride)
            # The test also fails for what it cannot measure.
            if size[0] < 1 or max(-below, above) > 1 << 54:
                return False
            first, last = first + below, last + above
        return low[1] <= first and last <= high[0]

    def range(self, polynomial: Polynomial) -> Range:
        constant = polynomial.terms.get((), 0)
        varying, low, high = polynomial - constant, 0, 0
        for atoms, factor in varying.terms.items():
            term: Range = (1, 1)
            for atom in atoms:
                assert isinstance(atom, Atom)
                term = _times(term, self._narrowed(Polynomial.of(atom), atom.range))
            term = _times(self._narrowed(Polynomial([(atoms, 1)]), term), (factor, factor))
            low, high = low + term[0], high + term[1]  # type: ignore[assignment]
        # Beyond 64 bits, the program's value is not the polynomial's.
        known = self._narrowed(varying, (low, high) if max(-low, high) <= 1 << 63 else _ANY)
        return known[0] + constant, known[1] + constant

    def _narrowed(self, polynomial: Polynomial, range_: Range) -> Range:
        return max(range_[0], self._least.get(polynomial, -inf)), min(
            range_[1], -self._least.get(-polynomial, -inf)
        )

    def polynomial(self, value: ir.Value) -> Polynomial:
        if value not in self._polynomials:
            self._polynomials[value] = self._read(value)
        return self._polynomials[value]

    def _read(self, value: ir.Value) -> Polynomial:
        op, range_ = op_of(value), _range_of(str(value.type))
        if op and op.name == "memref.extract_strided_metadata" and value == op.results[1]:
            offset = _offset_of(op.operands[0])
            return Polynomial.of(Atom(value, value, range_)) if offset is None else self.polynomial(offset)
        if op and op.name in _UNSIGNED_CASTS and str(op.operands[0].type) == "i1":
            range_ = 0, 1
        types = [str(each.type) for each in (value, *op.operands)] if op else []
        if not op or not op.name.startswith("arith.") or "i1" in types or not all(map(is_integer, types)):
            return Polynomial.of(Atom(value, value, range_))
        if op.name == "arith.constant":
            return Polynomial.of(int(op.attributes["value"].value))
        operands = [self.polynomial(each) for each in op.operands]
        if op.name in _SIGNED_CASTS + _UNSIGNED_CASTS:
            low, high = self.range(operands[0])
            source, target = width(types[1]), width(types[0])
            keeps_sign = op.name in _SIGNED_CASTS or source >= target or low >= 0
            if keeps_sign and (source <= target or (range_[0] <= low and high <= range_[1])):
                return operands[0]
            range_ = (0, (1 << source) - 1) if source < target else range_
        elif is_arithmetic(op) and (result := _combined(op.name, *operands)) is not None:
            return result
        elif op.name == "arith.divsi" and (divisor := operands[1].constant or 0) > 0:
            low, high = self.range(operands[0])
            range_ = max(low, range_[0]) // divisor, -(-min(high, range_[1]) // divisor)
        elif op.name == "arith.muli" and is_arithmetic(op):
            product = _times(*map(self.range, operands))
            range_ = product if range_[0] <= product[0] and product[1] <= range_[1] else range_
        return Polynomial.of(Atom((op.name, *types, *operands), value, range_))


def _combined(name: str, left: Polynomial, right: Polynomial) -> Polynomial | None:
    """None for a product with a sum, which reads better as it stands."""
    if name != "arith.muli":
        result = left + right if name == "arith.addi" else left - right
    elif left.constant is None and right.constant is None and len(left.terms) + len(right.terms) > 2:
        return None
    else:
        result = left * right
    return result if all(abs(factor) < _LARGEST_FACTOR for factor in result.terms.values()) else None
