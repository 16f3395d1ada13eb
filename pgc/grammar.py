"""What the syntax check needs to know about a target language."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """A syntax error. Its cause touches `text[start:end]`, most likely at `focus`."""

    message: str
    start: int
    end: int
    focus: int
    # The statement around `focus` is wrong, rather than the token there.
    in_statement: bool = False


@dataclass(frozen=True)
class Grammar:
    """`type`, `expression` and `statements` are valid stand-ins for a suspect piece of code."""

    name: str
    find_fault: Callable[[str], Fault | None]
    type: str
    expression: str
    statements: tuple[str, ...] = ()
