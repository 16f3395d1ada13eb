"""Lifts C and C++ as usual, and notes where each part came from."""

from collections.abc import Callable

from smr.c.definitions import Definitions
from smr.c.lifter import Lifter
from smr.c.scope import LOOPS, Scope
from smr.c.syntax import Kind, Node
from smr.explain.reading import Reading, Spot
from smr.ir import nodes as n
from smr.ir.walk import statements

Spots = Callable[[int, int], Spot]
"""For a range of the preprocessed text."""


class NotingLifter(Lifter):
    """An element that an accessor reads or assigns is shown at the call. Arithmetic is shown where it is."""

    def __init__(
        self,
        root: Node,
        scope: Scope,
        definitions: Definitions,
        reading: Reading,
        spots: Spots,
        *,
        wrapping: bool,
    ) -> None:
        super().__init__([root], scope, definitions, wrapping=wrapping)
        self._reading, self._spots, self._caller = reading, spots, root

    def _spot(self, node: Node) -> Spot:
        # Asking clang for the range is slow, and seldom needed.
        return Spot(lambda: self._spots(node.start, node.end).span, lambda: node.text)

    def _head(self, node: Node) -> Spot:
        """A statement without its body."""
        has_body = node.kind in (*LOOPS, Kind.SWITCH_STMT) and node.kind != Kind.DO_STMT
        return self._spots(node.start, node.children[-1].start if has_body else node.end)

    def _statement(self, node: Node) -> None:
        length = len(self._output)
        if not self.is_inlined:
            self._caller = node
        super()._statement(node)
        last = self._output[-1] if self._output[length:] else None
        if isinstance(last, n.While) and node.kind in LOOPS:
            self._reading.note(last, self._head(node))
        elif isinstance(last, n.If) and node.kind == Kind.IF_STMT:
            self._reading.note(last, self._spot(node.children[0]))
        elif isinstance(last, n.Do):
            self._reading.note(last.call, self._spot(node))
        elif node.core.kind == Kind.CALL_EXPR:
            # A call such as `memcpy` has become a loop.
            for each in statements(tuple(self._output[length:])):
                self._reading.note(each, self._spot(node))

    def _store(self, place: n.Place, value: n.Expression, node: Node) -> None:
        super()._store(place, value, node)
        store = self._output[-1]
        assert isinstance(store, n.Store)
        whole, target = node, node.children[0].core if node.operator else node
        if self.is_inlined and isinstance(place, n.Element):
            whole = target = self._caller
        self._reading.note_store(store, self._spot(whole), self._spot(target))

    def place(self, node: Node) -> n.Place:
        return self._reading.note(super().place(node), self._spot(node.core), again=True)

    def condition(self, node: Node) -> n.Expression:
        return self._reading.note(super().condition(node), self._spot(node.core))

    def loop_condition(self, node: Node) -> n.Expression:
        return self._reading.note(super().loop_condition(node), self._spot(node.core))

    def value(self, node: Node) -> n.Expression:
        is_call = node.bare.kind == Kind.CALL_EXPR
        return self._reading.note(super().value(node), self._spot(node.core), again=is_call)
