"""PGL as it is written. Target code is only text, cut so that every identifier is a piece of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pgc.source import Location


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    location: Location
    verbatim: bool = True  # false if `location` is only the cause of the text, not its first character


@dataclass(frozen=True)
class Include:
    line: Text


@dataclass(frozen=True)
class Parentheses:
    """`(a, b)`. Only resolution can tell a definition's arguments from code that follows a type."""

    opener: Snippet
    parts: tuple[Snippet, ...]
    separators: tuple[Snippet, ...]  # what follows each part: a comma, or at last the closing parenthesis

    def arguments(self) -> list[Snippet]:
        arguments = [strip(part) for part in self.parts]
        return [] if arguments == [()] else arguments

    def flattened(self) -> Snippet:
        pairs = zip(self.parts, self.separators, strict=True)
        return (*self.opener, *(item for part, separator in pairs for item in (*part, *separator)))


@dataclass(frozen=True)
class Expansion:
    """`$name` or `$name(...)`."""

    name: str
    parentheses: Parentheses | None
    location: Location


@dataclass(frozen=True)
class Comparison:
    left: Snippet
    right: Snippet
    equal: bool
    location: Location


@dataclass(frozen=True)
class Conditional:
    """`$if`, any number of `$elif`, and an `$else` that is empty if it was left out."""

    branches: tuple[tuple[Comparison, Snippet], ...]
    otherwise: Snippet
    location: Location


Item = Text | Include | Parentheses | Expansion | Conditional
Snippet = tuple[Item, ...]


@dataclass(frozen=True)
class Import:
    path: str
    location: Location


@dataclass(frozen=True)
class Definition:
    name: str
    parameters: tuple[str, ...]
    alternatives: tuple[Snippet, ...]
    location: Location


@dataclass(frozen=True)
class TypeDefinition:
    name: str
    alternatives: tuple[Snippet, ...]
    location: Location


@dataclass(frozen=True)
class Block:
    code: Snippet
    end: Location


@dataclass(frozen=True)
class Declaration:
    name: str
    signature: Parentheses
    pattern: Block
    condition: Block | None
    replacement: Block | None
    location: Location


Statement = Import | Definition | TypeDefinition | Declaration
_Element = TypeVar("_Element")


def is_space(item: object) -> bool:
    return isinstance(item, Text) and item.text.isspace()


def strip(items: Sequence[_Element]) -> tuple[_Element, ...]:
    solid = [index for index, item in enumerate(items) if not is_space(item)]
    return tuple(items[solid[0] : solid[-1] + 1]) if solid else ()


def start_of(snippet: Snippet) -> Location:
    """Where a snippet that is not empty begins."""
    first = snippet[0]
    if isinstance(first, Parentheses):
        return start_of(first.opener)
    return first.line.location if isinstance(first, Include) else first.location


def walk(snippet: Snippet) -> Iterator[Item]:
    """Every item of a snippet, nested ones too, in reading order."""
    for item in snippet:
        yield item
        if isinstance(item, Parentheses):
            yield from walk(item.flattened())
        elif isinstance(item, Expansion) and item.parentheses:
            yield from walk(item.parentheses.flattened())
        elif isinstance(item, Conditional):
            for comparison, code in item.branches:
                yield from walk((*comparison.left, *comparison.right, *code))
            yield from walk(item.otherwise)
