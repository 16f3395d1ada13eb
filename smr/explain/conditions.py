"""Finds the part of a rule's condition that constant sizes make false."""

import operator
from collections.abc import Callable, Mapping
from functools import cache

from mlir import ir

from smr.ir.expressions import FLOAT_PREDICATES, INTEGER_PREDICATES
from smr.mlir.plugin import shared_context

_Binary = tuple[str, Callable[[float, float], float]]
_ARITHMETIC: dict[str, _Binary] = {
    "add": ("+", operator.add),
    "sub": ("-", operator.sub),
    "mul": ("*", operator.mul),
}
_COMPARISONS: dict[str, _Binary] = {
    "eq": ("==", operator.eq),
    "ne": ("!=", operator.ne),
    "lt": ("<", operator.lt),
    "le": ("<=", operator.le),
    "gt": (">", operator.gt),
    "ge": (">=", operator.ge),
}
_WIDENINGS = ("arith.sitofp", "arith.uitofp", "arith.extsi", "arith.extui", "arith.extf", "arith.index_cast")


@cache
def _module(action: str) -> ir.Module:
    return ir.Module.parse(action, shared_context())


def false_requirement(action: str, sizes: Mapping[int, int]) -> str | None:
    """As text, with the sizes, which are given by parameter, in their places."""
    block = ir.SymbolTable(_module(action).operation)["smr.condition"].regions[0].blocks[0]
    for op in block.operations:
        known = _evaluated(op.operands[0], sizes) if op.operation.name == "smr.require" else None
        if known and not known[0]:
            return known[1]
    return None


def _evaluated(value: ir.Value, sizes: Mapping[int, int]) -> tuple[float, str] | None:
    if not isinstance(value, ir.OpResult):
        size = sizes.get(ir.BlockArgument(value).arg_number)
        return None if size is None else (size, str(size))
    op = value.owner.operation
    if op.name == "arith.constant":
        return (number := op.attributes["value"].value), f"{number:.15g}"
    operands = [known for each in op.operands if (known := _evaluated(each, sizes))]
    if len(operands) < len(op.operands):
        return None
    if op.name in _WIDENINGS:
        return operands[0]
    if op.name in ("arith.cmpi", "arith.cmpf"):
        predicates = INTEGER_PREDICATES if op.name == "arith.cmpi" else FLOAT_PREDICATES
        found = _COMPARISONS.get(predicates[op.attributes["predicate"].value][-2:])
    else:
        found = _ARITHMETIC.get(op.name.removeprefix("arith.")[:-1])
    if not found:
        return None
    (left, left_text), (right, right_text) = operands
    symbol, compute = found
    # A factor of 1.0 only keeps a product of sizes from overflowing.
    if symbol == "*" and left == 1:
        return right, right_text
    text = f"{left_text} {symbol} {right_text}"
    return compute(left, right), f"({text})" if symbol in "+-" else text
