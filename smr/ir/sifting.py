"""Tells from a nest as it is lifted that none of its normal forms can match."""

from smr.ir.expressions import is_float, part_of
from smr.ir.nodes import Block, Call, Choice, Element, Expression, Load, Op, Store
from smr.ir.walk import statements
from smr.sieve import Sieve

# The normaliser may remove these, or the plugin reads them as sums, products and choices.
_RESHAPED = (
    "arith.addf", "arith.subf", "arith.mulf", "arith.negf", "arith.extf", "arith.truncf", "arith.select",
    "complex.", "smr.",
)  # fmt: skip


def may_match(block: Block, sieve: Sieve) -> bool:
    """A temporary that is written out later passes for the store that it ends up in."""
    if (operations := sieve.operations) is None:
        return True

    def carries_data(value: Expression) -> bool:
        if isinstance(value, Load):
            return isinstance(value.place, Element)
        if isinstance(value, Choice):
            return any(map(carries_data, (value.then, value.otherwise)))
        if isinstance(value, Op) and (value.name in operations or value.name.startswith(_RESHAPED)):
            return any(map(carries_data, value.operands))
        return isinstance(value, Call)

    stores = [each for each in statements(block) if isinstance(each, Store)]
    return any(is_float(part_of(each.place.type)) and carries_data(each.value) for each in stores)
