"""Spells out one variant of each kind, where a reader says which texts are of one kind.

The variants are walked in their usual order. If the text before a choice reads like one that has come
this way before, with the same still to come, then all of its endings are known and none is spelled.
So n statements with k equal spellings each cost n * k tries, not k ** n.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Protocol, Self

from pgc.forest import Body, Picks
from pgc.variants import Slot, Template, template_of


class Gist(Hashable, Protocol):
    """What matters of the text so far. Equal gists stay equal when the same text follows."""

    def followed_by(self, text: str) -> Self: ...


@dataclass(frozen=True, eq=False)
class _Agenda:
    """What remains to be spelled. Equal agendas are one object."""

    part: str | Slot
    rest: _Agenda | None
    slots: int
    """The bits of all slots that it can reach."""


class _Agendas:
    def __init__(self) -> None:
        self._known: dict[tuple[str | Slot, _Agenda | None], _Agenda] = {}
        self._bits: dict[Slot, int] = {}
        self._reach: dict[Slot, int] = {}

    def push(self, template: Template, agenda: _Agenda | None) -> _Agenda | None:
        for part in reversed(template):
            if (key := (part, agenda)) not in self._known:
                self._known[key] = _Agenda(
                    part, agenda, self._reached(part) | (agenda.slots if agenda else 0)
                )
            agenda = self._known[key]
        return agenda

    def bit(self, slot: Slot) -> int:
        return self._bits.setdefault(slot, 1 << len(self._bits))

    def _reached(self, part: str | Slot) -> int:
        if isinstance(part, str):
            return 0
        if part not in self._reach:
            slots = self.bit(part)
            for inner in (inner for alternative in part.alternatives for inner in alternative):
                slots |= self._reached(inner)
            self._reach[part] = slots
        return self._reach[part]


def sift(body: Body, types: Picks, empty: Gist) -> Iterator[tuple[str, Picks] | None]:
    """The first variant with each gist, as `spell` gives it; and None for each run that is left out."""
    template, agendas = template_of(body, types), _Agendas()
    if not any(isinstance(part, Slot) for part in template):
        yield "".join(map(str, template)), types
        return
    seen = set()
    # `binding` has the picks that hold for text still to come, since an argument may be used again.
    binding: tuple[tuple[int, int], ...] = ()
    stack = [("", empty, agendas.push(template, None), types, binding)]
    while stack:
        text, gist, agenda, picks, binding = stack.pop()
        start, slot = len(text), None
        while agenda and not slot:
            if isinstance(part := agenda.part, str):
                text, agenda = text + part, agenda.rest
            elif part.choice in picks:
                agenda = agendas.push(part.alternatives[picks[part.choice]], agenda.rest)
            else:
                slot = part
        gist = gist.followed_by(text[start:])
        binding = tuple((bit, pick) for bit, pick in binding if agenda and bit & agenda.slots)
        if (gist, agenda, binding) in seen:
            yield None
            continue
        seen.add((gist, agenda, binding))
        if slot is None:
            yield text, picks
            continue
        for pick in reversed(range(len(slot.alternatives))):
            bound = (*binding, (agendas.bit(slot), pick))
            stack.append((text, gist, agenda, {**picks, slot.choice: pick}, bound))
