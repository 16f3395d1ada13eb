"""Undoes C's detour through double, where that only rounds as the contract allows.

    x[i] = (float)((double)x[i] * 2.0)     ->     x[i] = x[i] * 2.0f

One operation on floats gives the same result either way, because a double has more than twice their
digits. So, but for the rounding of a fused multiply-add, does adding a multiple by a literal.
A product of two variables is widened on purpose, and stays.
"""

from dataclasses import replace

from smr.ir.expressions import real, real_value
from smr.ir.nodes import Block, Constant, Expression, Op, Statement
from smr.ir.walk import nodes, rebuilt_where

_EXACT = ("math.absf", "arith.negf")
_SUMS = ("arith.addf", "arith.subf")
_ROUNDED_ONCE = (*_SUMS, "arith.mulf", "arith.divf", "math.sqrt")


def narrow_arithmetic(block: Block) -> Block:
    def narrowed(node: object) -> object:
        if (
            isinstance(node, Op)
            and (node.name, node.type) == ("arith.truncf", "f32")
            and node.operands[0].type == "f64"
        ):
            return _in_float(node.operands[0], _ROUNDED_ONCE) or node
        return node

    return rebuilt_where(block, _narrows, narrowed)


def _narrows(statement: Statement) -> bool:
    return any(type(node) is Op and node.name == "arith.truncf" for node in nodes(statement))


def _has_literal_factor(term: Expression) -> bool:
    return isinstance(term, Op) and any(isinstance(each, Constant) for each in term.operands)


def _in_float(wide: Expression, may_round: tuple[str, ...]) -> Expression | None:
    if isinstance(wide, Constant):
        value = real_value(wide)
        return real(value, "f32") if abs(value) < 3e38 and real_value(real(value, "f32")) == value else None
    if not isinstance(wide, Op):
        return None
    if wide.name == "arith.extf":
        return wide.operands[0] if wide.operands[0].type == "f32" else None
    if wide.name not in _EXACT + may_round:
        return None
    inner = may_round if wide.name in _EXACT else ()
    scaled = next(filter(_has_literal_factor, wide.operands), None) if wide.name in _SUMS else None
    operands = [_in_float(each, ("arith.mulf",) if each is scaled else inner) for each in wide.operands]
    return None if None in operands else replace(wide, type="f32", operands=tuple(filter(None, operands)))
