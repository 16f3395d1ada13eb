"""What an explanation needs from a front end: each loop, lifted as far as that is possible."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import TypeVar

from pgc.source import Location
from smr.findings import Span
from smr.ir.expressions import binary
from smr.ir.nodes import Block, Call, Element, Expression, Load, Store, Unsupported, Variable
from smr.ir.walk import nodes
from smr.reports.text import source_lines

Node = TypeVar("Node")
MAX_QUOTE = 48


@dataclass(eq=False)
class Spot:
    """A piece of source. Few are ever shown, so they are looked up late."""

    find: Callable[[], Span | None]
    spell: Callable[[], str]
    """As the front end saw it, after preprocessing."""

    @cached_property
    def span(self) -> Span | None:
        return self.find()

    @cached_property
    def text(self) -> str:
        span = self.span
        lines = source_lines(span.start.file)[span.start.line - 1 : span.end.line] if span else []
        text = lines[0][span.start.column - 1 : span.end.column - 1] if span and len(lines) == 1 else ""
        text = re.sub(r"\s+", " ", text or self.spell()).strip(" ;")
        return text if len(text) <= MAX_QUOTE else f"{text[: MAX_QUOTE - 3].rstrip()}..."


@dataclass(frozen=True)
class Obstacle:
    """Something that could not be lifted. The block has a stand-in for it, or nothing."""

    reason: str
    """`{0}` quotes the spot."""
    spot: Spot | None


@dataclass
class Reading:
    procedure: str
    """The symbol of the procedure that the nest is in."""
    block: Block = ()
    obstacles: list[Obstacle] = field(default_factory=list)
    call_reasons: dict[int, str] = field(default_factory=dict)
    """By the id of a call whose function is known, but could not be read."""
    stand_ins: dict[str, Variable] = field(default_factory=dict)
    guessed_types: bool = False
    surrounding: Callable[[], Obstacle | None] = lambda: None
    """What keeps the nest whatever it computes, such as a directive."""
    caveat: Callable[[int, bool], Obstacle | None] = lambda depth, is_alone: None
    """Why the front end turns down a match, given its depth and whether all else is ruled out."""
    _spots: dict[int, tuple[object, Spot]] = field(default_factory=dict)
    _targets: dict[int, Spot] = field(default_factory=dict)

    def note(self, node: Node, spot: Spot, *, again: bool = False) -> Node:
        """Parentheses and conversions come later than what they hold, and so lose."""
        if not isinstance(node, Variable) and (again or id(node) not in self._spots):
            self._spots[id(node)] = node, spot
        return node

    def note_store(self, store: Store, whole: Spot, target: Spot) -> None:
        self._targets[id(self.note(store, whole))] = target
        self.note(store.place, target, again=True)
        # The read in `+=` has no text of its own.
        for node in nodes(store.value):
            if isinstance(node, Load) and node.place is store.place:
                self.note(node, target)

    def obstruct(self, reason: str, spot: Spot | None) -> None:
        if all(reason != each.reason for each in self.obstacles):
            self.obstacles.append(Obstacle(reason, spot))

    def stand_in(self, name: str, type_: str) -> Variable:
        return self.stand_ins.setdefault(name, Variable(name, type_, live_after=True))

    def stand_in_element(self, name: str, type_: str, indices: Sequence[Expression]) -> Element:
        """Of an array whose last index is contiguous."""
        array = self.stand_ins.setdefault(f"{name}[]", Variable(name, type_, f"memref<?x{type_}>"))
        row = Load(self.stand_in(f"{name} row", "index"))
        return Element(array, reduce(lambda a, b: binary("addi", binary("muli", a, row), b), indices))

    def spot(self, node: object) -> Spot | None:
        """Its own, or that of its first part that has one."""
        return next((self._spots[id(each)][1] for each in nodes(node) if id(each) in self._spots), None)

    def target(self, store: Store) -> Spot | None:
        return self._targets.get(id(store)) or self.spot(store)


@dataclass(eq=False)
class Nest:
    """A loop of the source, and the outermost loops in it."""

    location: Location
    lifted_location: Location
    """That of its `While`, whose column counts in the preprocessed text."""
    read: Callable[[], Reading]
    inner: list[Nest]
    matched_depth: int = 0
    """Of the deepest match in or around it."""
    is_taken: bool = False
    """Whether it is, or is inside, what a match replaces."""
    has_silenced: bool = False
    is_implied: bool = False
    """An array assignment, of which there are too many to report those that are near no rule."""


def reworded(reason: Unsupported, rewordings: Mapping[str, str]) -> str:
    """A lifter's words are for someone who asked it to lift."""
    matches = ((re.fullmatch(old, str(reason)), new) for old, new in rewordings.items())
    return next((match.expand(new) for match, new in matches if match), str(reason))


def unknown(type_: str) -> Call:
    """Stands for a value that may be another in each iteration."""
    return Call("", type_, ())
