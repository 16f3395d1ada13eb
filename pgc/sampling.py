"""A few variants that together show every alternative and every reachable `$if` branch."""

from collections.abc import Iterator

from pgc import limits
from pgc.forest import Body, Family, Fork, Picks, Switch, assignments


def covering_picks(body: Body, family: Family) -> Iterator[Picks]:
    """The first sample takes every first alternative. Each later one takes all the new ones that it can."""
    sampler = _Sampler(family)
    is_first = True
    for types in assignments(family.tested_types):
        sampler.fix(types)
        while is_first or sampler.has_news(body):
            picks = dict(types)
            sampler.pick(body, picks)
            yield picks
            is_first = False


class _Sampler:
    def __init__(self, family: Family) -> None:
        self._location = family.location
        self._steps = limits.Budget(limits.STEPS, "choosing variants to check takes too many steps")
        self._shown: set[tuple[Fork, int]] = set()
        self._types: Picks = {}
        self._exhausted: set[Fork] = set()

    def fix(self, types: Picks) -> None:
        self._types, self._exhausted = types, set()

    def has_news(self, body: Body) -> bool:
        return any(isinstance(node, Fork) and self._new_body(node) is not None for node in body)

    def pick(self, body: Body, picks: dict[Fork, int]) -> None:
        for node in body:
            if isinstance(node, Fork) and (node not in picks or node in self._types):
                new = self._new_body(node)
                picks[node] = self._options(node)[0] if new is None else new
                self._shown.add((node, picks[node]))
                self.pick(node.bodies[picks[node]], picks)

    def _options(self, fork: Fork) -> range:
        if isinstance(fork, Switch) or fork in self._types:
            taken = fork.taken(self._types)
            return range(taken, taken + 1)
        return range(len(fork.bodies))

    def _new_body(self, fork: Fork) -> int | None:
        """The first body of `fork` that has not been shown, or that holds something which has not."""
        if fork not in self._exhausted:
            for index in self._options(fork):
                self._steps.spend(1, self._location)
                if (fork, index) not in self._shown or self.has_news(fork.bodies[index]):
                    return index
            self._exhausted.add(fork)
        return None
