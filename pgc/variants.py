"""Spells out the variants of a body one after another, in little memory. The last choice changes fastest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from pgc.counting import VariantCounter
from pgc.forest import Body, Choice, Fork, Picks, size_of
from pgc.source import Location
from pgc.syntax import Text

_BATCH_CHARACTERS = 1 << 19


@dataclass(frozen=True, eq=False)
class Slot:
    choice: Choice
    alternatives: list[Template]


# A body with everything that the types decide already merged into strings.
Template = list[str | Slot]
# What remains to be spelled, as a linked list: going back to an earlier choice then costs nothing.
_Agenda = tuple[str | Slot, "_Agenda"] | None


def spell(body: Body, types: Picks) -> Iterator[tuple[str, Picks]]:
    """Each variant's text, with the picks that give it. The picks change when the iterator advances."""
    picks = dict(types)
    trail: list[tuple[Slot, str, _Agenda]] = []
    text, agenda = "", _push(template_of(body, types), None)
    while True:
        while agenda:
            part, agenda = agenda
            if isinstance(part, str):
                text += part
                continue
            if part.choice not in picks:
                picks[part.choice] = 0
                trail.append((part, text, agenda))
            agenda = _push(part.alternatives[picks[part.choice]], agenda)
        yield text, picks
        while trail:
            slot, text, agenda = trail[-1]
            picks[slot.choice] += 1
            if picks[slot.choice] < len(slot.alternatives):
                agenda = _push(slot.alternatives[picks[slot.choice]], agenda)
                break
            del picks[trail.pop()[0].choice]
        else:
            return


def spell_in_batches(
    body: Body, types: Picks, before: str, after: str, location: Location
) -> Iterator[bytes]:
    """The texts of `spell`, each between `before` and `after`, many at a time.

    The nodes of a top-level body are independent, so the last few give the same endings after every
    beginning. Those are spelled once, and one `join` then makes a whole batch.
    """
    counter, size = VariantCounter(location), size_of(body) + len(after)
    split, endings = len(body), 1
    while split:
        node = body[split - 1]
        if isinstance(node, Fork) and node.varies:
            endings *= counter.count((node,), types)
            if endings * size > _BATCH_CHARACTERS:
                break
        split -= 1
    tails = [b"", *((tail + after).encode() for tail, _ in spell(body[split:], types))]
    for head, _ in spell(body[:split], types):
        yield (before + head).encode().join(tails)


def _push(template: Template, agenda: _Agenda) -> _Agenda:
    for part in reversed(template):
        agenda = part, agenda
    return agenda


def template_of(body: Body, types: Picks) -> Template:
    return _template(body, types, {})


def _template(body: Body, types: Picks, known: dict[Fork, Template]) -> Template:
    parts: Template = []
    for node in body:
        if isinstance(node, Text):
            parts.append(node.text)
            continue
        if node not in known:
            if isinstance(node, Choice) and len(node.bodies) > 1:
                known[node] = [Slot(node, [_template(each, types, known) for each in node.bodies])]
            else:
                known[node] = _template(node.bodies[node.taken(types)], types, known)
        parts += known[node]
    merged: Template = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
        members = list(run)
        merged += ["".join(map(str, members))] if is_text else members
    return merged
