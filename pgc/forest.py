"""All variants of a declaration at once, as text with choices in it.

Each use of a definition is a `Choice` of its own. An argument or a type that is used twice is the same
node twice, so it is chosen once. Picking an alternative for every choice in reach gives one variant.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from pgc.source import Location
from pgc.syntax import Text


class Fork:
    """A node that stands for one of its `bodies`. It is equal only to itself."""

    __slots__ = ("bodies", "depth", "location", "size", "varies")

    def __init__(self, bodies: Iterable[Body], location: Location) -> None:
        self.bodies = tuple(bodies)
        self.location = location
        forks = [node for body in self.bodies for node in body if isinstance(node, Fork)]
        self.depth: int = 1 + max((fork.depth for fork in forks), default=0)
        self.size: int = max(1, *map(size_of, self.bodies))
        self.varies: bool = any(fork.varies for fork in forks)  # even with every type fixed

    def taken(self, picks: Picks) -> int:
        return picks.get(self, 0)


class Argument(Fork):
    """The code passed for one parameter."""

    __slots__ = ()


class Choice(Fork):
    """One use of a definition, at `location`. `origins` are where its alternatives are written."""

    __slots__ = ("arguments", "name", "origins")

    def __init__(
        self,
        name: str,
        bodies: Iterable[Body],
        origins: Sequence[Location],
        arguments: Sequence[Argument],
        location: Location,
    ) -> None:
        super().__init__(bodies, location)
        self.name = name
        self.origins = origins
        self.arguments = arguments
        self.varies |= len(self.bodies) > 1


class Type(Fork):
    """Every use of one type. `values` are its alternatives in the form that `$if` compares."""

    __slots__ = ("name", "origins", "values")

    def __init__(
        self, name: str, bodies: Iterable[Body], origins: Sequence[Location], values: Sequence[str]
    ) -> None:
        super().__init__(bodies, origins[0])
        self.name = name
        self.origins = origins
        self.values = values


@dataclass(frozen=True)
class Test:
    left: Type | str
    right: Type | str
    equal: bool

    def holds(self, picks: Picks) -> bool:
        left, right = (
            side if isinstance(side, str) else side.values[side.taken(picks)]
            for side in (self.left, self.right)
        )
        return (left == right) == self.equal


class Switch(Fork):
    """An `$if`: a body for each test, then one for when none holds."""

    __slots__ = ("tests",)

    def __init__(self, tests: Sequence[Test], bodies: Iterable[Body], location: Location) -> None:
        super().__init__(bodies, location)
        self.tests = tests

    def taken(self, picks: Picks) -> int:
        return next((index for index, test in enumerate(self.tests) if test.holds(picks)), len(self.tests))


Node = Text | Fork
Body = tuple[Node, ...]
Picks = Mapping[Fork, int]


@dataclass(frozen=True)
class Family:
    """The variants of one declaration. Only types make its condition and replacement vary."""

    name: str
    location: Location
    pattern: Body
    condition: Body | None
    replacement: Body | None
    types: tuple[Type, ...]
    tested_types: tuple[Type, ...]


def size_of(body: Body) -> int:
    """The length of the longest text that `body` can stand for."""
    return sum(len(node.text) if isinstance(node, Text) else node.size for node in body)


def assignments(types: Sequence[Type]) -> Iterator[dict[Fork, int]]:
    """Every way to give each type a value. The last type changes fastest."""
    for indices in product(*(range(len(each.bodies)) for each in types)):
        yield dict(zip(types, indices, strict=True))
