"""A program as it is written. Names mean nothing yet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pgc.source import Location, SourceError
from xpt import limits


@dataclass(frozen=True)
class Term:
    """An expression. Its kind is "constant", "name", "call", "index" or "operator"."""

    kind: str
    location: Location
    text: str = ""
    operands: tuple[Term, ...] = ()
    value: int | float | bytes = 0
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "depth", 1 + max((each.depth for each in self.operands), default=0))
        if self.depth > limits.EXPRESSION_DEPTH:
            raise SourceError(self.location, f"nested more than {limits.EXPRESSION_DEPTH} levels deep")


@dataclass(frozen=True)
class Line:
    """A statement or an arm, and the lines that are indented under it.

    `word` is its keyword, its assignment operator, or "call". A guard's comparator is in `detail`.
    """

    word: str
    location: Location
    terms: tuple[Term, ...] = ()
    body: tuple[Line | Declaration, ...] = ()
    detail: str = ""


@dataclass(frozen=True)
class Item:
    name: Term
    length: Term | None
    type: Term | None
    value: Term | None


@dataclass(frozen=True)
class Declaration:
    word: str
    location: Location
    items: tuple[Item, ...]


def with_arms(lines: Sequence[Line | Declaration]) -> list[Line | Declaration]:
    """An `if` or `while` with plain statements is short for one arm, `cond (!= 0)`.

    The `else` of such an `if` follows it at the same level.
    """
    result: list[Line | Declaration] = []
    is_open = False
    for line in lines:
        if is_open and isinstance(line, Line) and line.word == "else" and isinstance(result[-1], Line):
            result[-1], is_open = replace(result[-1], body=(*result[-1].body, line)), False
            continue
        is_open = False
        has_arms = isinstance(line, Line) and any(each.word in ("cond", "case") for each in line.body)
        if isinstance(line, Line) and line.word in ("if", "while") and line.body and not has_arms:
            arm = Line("cond", line.location, (Term("constant", line.location),), line.body, "!=")
            line, is_open = replace(line, body=(arm,)), line.word == "if"
        result.append(line)
    return result
