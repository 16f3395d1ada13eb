"""One way in which a nest is not a rule: how to say it, what it counts, and how to take it out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from smr.explain.reading import Reading, Spot
from smr.explain.repairs import Edit
from smr.explain.sketch import Loop
from smr.ir.nodes import Store, Variable

SLIGHT, PLAIN, GRAVE = 0.5, 1.0, 1.5
"""Costs: of a circumstance, of other arithmetic or another subscript, and of a missing part."""


@dataclass(frozen=True)
class Target:
    """The left of an assignment."""

    store: Store


@dataclass(frozen=True, eq=False)
class Difference:
    """The texts are templates. `{0}` quotes the first subject, which is also the culprit."""

    reason: str
    subjects: Sequence[object]
    cost: float
    edits: Iterable[Edit] | None = None
    """None if there is no repair, and empty if the nest was read without it."""
    change: str = "without it"
    """What the repair does, for a hint."""
    advice: str = ""
    new_type: str | None = None
    doubtful: bool = False
    """The normaliser may cope with it, so it counts only if the matcher shows that it matters."""
    silent: bool = False
    """A consequence of another difference."""


def spot_of(subject: object, reading: Reading) -> Spot | None:
    if isinstance(subject, Spot):
        return subject
    if isinstance(subject, Target):
        return reading.target(subject.store)
    return None if isinstance(subject, str | None) else reading.spot(subject)


def worded(template: str, subjects: Sequence[object], reading: Reading) -> str:
    def quote(field: re.Match[str]) -> str:
        subject = subjects[int(field[1])]
        if isinstance(subject, str):
            return subject
        spot = spot_of(subject, reading)
        text = spot.text if spot else subject.name if isinstance(subject, Variable) else None
        return f"'{text}'" if text else "a value"

    if "{function}" in template:
        spot = spot_of(subjects[0], reading)
        call = spot and re.match(r"([\w:]+) ?\(", spot.text)
        # Within a macro, a part cannot be told from the whole.
        is_distinct = worded("{1}", subjects, reading) != worded("{0}", subjects, reading)
        applies = f"it applies {call[1]} to {{1}}" if call and is_distinct else "it has {0}"
        template = template.replace("{function}", applies)
    return re.sub(rf"\{{([0-{max(len(subjects) - 1, 0)}])\}}", quote, template)


def listed(words: Iterable[str], last: str = "and") -> str:
    *others, final = dict.fromkeys(words)
    return f"{', '.join(others)} {last} {final}" if others else final


def loop_name(loop: Loop) -> str:
    """Array syntax and library calls make loops that the user never named."""
    variable = loop.variable
    is_named = variable and variable.type != "index" and variable.name.isidentifier()
    return f"'{variable}'" if is_named else "an implied loop"
