"""What all the rules of an automaton need of a loop, in terms that are cheap to test.

Most loops can match nothing. The sieve drops them before they cost much: by their file's text
(c/text.py), by their syntax (c/sifting.py), and once lifted (ir/sifting.py).
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_FLOAT_STORE = re.compile(r"store (?:complex<)?b?f\d+")
_ARRAY_LOAD = re.compile(r"load .* rank [1-9]")
_INTEGER = re.compile(r".*(?:cmp|\b(?:i\d+|index)\b)")


@dataclass(frozen=True)
class Sieve:
    """The default lets everything through."""

    needs_pure_loops: bool = False
    """No pattern has a call, or any other unknown effect."""
    has_branches: bool = True
    """Some pattern has an `if`."""
    operations: frozenset[str] | None = None
    """If every pattern stores a float that it computes from an array, in floats all the way:
    the ops that patterns have.
    """

    @property
    def needs_floats(self) -> bool:
        return self.operations is not None


def sieve_for(control: Sequence[str], entries: Sequence[Sequence[Sequence[str]]]) -> Sieve:
    """For rules that are single loops, from their control labels and the node labels of each one's paths."""

    def carries_data(path: Sequence[str]) -> bool:
        ends = any(map(_FLOAT_STORE.match, path)) and any(map(_ARRAY_LOAD.match, path))
        return ends and not any(map(_INTEGER.match, path))

    labels = {label for paths in entries for path in paths for label in path}
    operations = frozenset(label.partition(" ")[0] for label in labels if re.match(r"[a-z]\w*\.", label))
    moves_floats = all(any(map(carries_data, paths)) for paths in entries)
    return Sieve("effect" not in control, "if" in control, operations if moves_floats else None)
