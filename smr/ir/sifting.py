"""Tells from a nest as it is lifted that none of its normal forms can match."""

from collections.abc import Iterator

from smr.ir.expressions import is_float, part_of
from smr.ir.nodes import Block, Call, Choice, Element, Expression, If, Load, Op, Place, Store, Variable, While
from smr.ir.walk import reads, writes
from smr.sieve import Sieve

# The normaliser may remove these, or the plugin reads them as sums, products and choices.
_RESHAPED = (
    "arith.addf", "arith.subf", "arith.mulf", "arith.negf", "arith.extf", "arith.truncf", "arith.select",
    "complex.", "smr.",
)  # fmt: skip


def may_match(block: Block, sieve: Sieve) -> bool:
    """Whether floats from an array reach a result through nothing but what patterns have."""
    if (operations := sieve.operations) is None:
        return True
    carriers: set[Place] = set()

    def carries_data(value: Expression) -> bool:
        if isinstance(value, Load):
            return _is_float(value.place) and (isinstance(value.place, Element) or value.place in carriers)
        if isinstance(value, Choice):
            return carries_data(value.then) or carries_data(value.otherwise)
        if isinstance(value, Op) and (value.name in operations or value.name.startswith(_RESHAPED)):
            return any(map(carries_data, value.operands))
        return isinstance(value, Call)

    changing = {place for place in writes(block) if _is_float(place)}
    stores = [each for each in _stores(block, changing, sieve) if _is_float(each.place)]
    while found := {each.place for each in stores if each.place not in carriers and carries_data(each.value)}:
        carriers |= found
        if any(isinstance(place, Element) or place.live_after for place in found):
            return True
    return any(_feeds_itself(place, stores) for place in carriers)


def _is_float(place: Place) -> bool:
    return is_float(part_of(place.type))


def _stores(block: Block, changing: set[Place], sieve: Sieve, is_stuck: bool = False) -> Iterator[Store]:
    """Leaves out those that a test of the data keeps from their loop: no step removes such a test."""
    for statement in block:
        if isinstance(statement, While):
            yield from _stores(statement.prelude + statement.body, changing, sieve)
        elif isinstance(statement, If):
            read = (place for place in reads(statement.condition) if _is_float(place))
            tests_data = not sieve.has_branches and any(
                isinstance(each, Element) or each in changing for each in read
            )
            yield from _stores(statement.body + statement.otherwise, changing, sieve, is_stuck or tests_data)
        elif isinstance(statement, Store) and not is_stuck:
            yield statement


def _feeds_itself(variable: Place, stores: list[Store]) -> bool:
    """As a sum does. Any other scalar only names a value on its way."""
    sources: set[Place] = set()
    wanted: set[Place] = {variable}
    while wanted:
        read = {place for each in stores if each.place in wanted for place in reads(each.value)}
        wanted = {place for place in read - sources if isinstance(place, Variable)}
        sources |= wanted
    return variable in sources
