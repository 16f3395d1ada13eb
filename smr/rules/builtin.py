"""The automaton of the built-in rules, which is made while the package is built."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from smr.rules.pfa import Automaton


@contextmanager
def open_automaton(pfa: Path | None) -> Iterator[Automaton]:
    """The given file, or else the built-in rules."""
    yield Automaton.load(pfa or Path(str(files("smr") / "builtin.pfa")))
