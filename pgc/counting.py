"""Counts variants without making them.

Neighbours multiply and alternatives add. An argument is chosen once however often it is used, and not at
all by an alternative that leaves it out. So counts are kept apart by the set of arguments that they use,
until the expansion that owns an argument multiplies it in.
"""

from collections import Counter
from math import prod

from pgc import limits
from pgc.forest import Argument, Body, Choice, Family, Fork, Picks, assignments
from pgc.source import Location, SourceError

_Tally = Counter[frozenset[Argument]]


def count_family(family: Family) -> int:
    counter = VariantCounter(family.location)
    total = sum(counter.count(family.pattern, types) for types in assignments(family.tested_types))
    total *= prod(len(each.bodies) for each in family.types if each not in family.tested_types)
    if total >= 10**limits.COUNT_DIGITS:
        raise SourceError(
            family.location, f"the number of variants has more than {limits.COUNT_DIGITS:,} digits"
        )
    return total


class VariantCounter:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._steps = limits.Budget(limits.STEPS, "counting these variants takes too many steps")

    def count(self, body: Body, types: Picks) -> int:
        """The number of variants of code outside any definition, for one value of each tested type."""
        return self._sequence(body, types).total()

    def _sequence(self, body: Body, types: Picks) -> _Tally:
        tally: _Tally = Counter({frozenset(): 1})
        for node in body:
            if isinstance(node, Fork) and node.varies:
                tally = self._product(tally, self._fork(node, types))
        return tally

    def _fork(self, fork: Fork, types: Picks) -> _Tally:
        if isinstance(fork, Argument):
            return Counter({frozenset([fork]): 1})
        if not isinstance(fork, Choice):
            return self._sequence(fork.bodies[fork.taken(types)], types)
        tally: _Tally = Counter()
        for body in fork.bodies:
            tally.update(self._sequence(body, types))
        for argument in fork.arguments:
            users = Counter({used - {argument}: tally.pop(used) for used in list(tally) if argument in used})
            if users:
                tally.update(self._product(users, self._sequence(argument.bodies[0], types)))
        return tally

    def _product(self, left: _Tally, right: _Tally) -> _Tally:
        tally: _Tally = Counter()
        for left_used, left_count in left.items():
            for right_used, right_count in right.items():
                used = left_used | right_used
                self._steps.spend(1 + len(used) ** 2, self._location)  # wide sets also cost memory
                tally[used] += left_count * right_count
        return tally
