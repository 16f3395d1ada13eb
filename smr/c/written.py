"""A C or C++ file as its author wrote it: tokens, directives and lines, at offsets in its bytes."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pgc.source import Location

BOM = b"\xef\xbb\xbf"
NEWLINE = re.compile(rb"\r\n?|\n")
_SPLICE = rb"\\[ \t]*(?:\r\n?|\n)"
_LEXEME = re.compile(
    rb"""(?P<newline>\r\n?|\n)
    |(?P<gap>[ \t\f\v\0]+|%(splice)s|/\*.*?(?:\*/|\Z)|//(?:%(splice)s|[^\r\n])*)
    |(?:u8|[uUL])?(?:R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"
        |"(?:%(splice)s|\\.|[^"\\\r\n])*"|'(?:%(splice)s|\\.|[^'\\\r\n])*')
    |\.?\d(?:(?:%(splice)s)*(?:[eEpP][-+]|'?\w|\.))*
    |(?:[\w$\x80-\xff]|\\[uU])(?:(?:%(splice)s)*(?:[\w$\x80-\xff]|\\[uU]))*
    |<<=|>>=|\.\.\.|->|\+\+|--|<<|&&|\|\||\#\#|::|[-+*/%%&|^<>=!]=|."""
    % {b"splice": _SPLICE},
    re.VERBOSE | re.DOTALL,
)
_UNIVERSAL_NAME = re.compile(r"\\u([\da-fA-F]{4})|\\U(000[\da-fA-F]{5})")


class Token(NamedTuple):
    """`>>` is two of them, because it may close two templates."""

    text: str
    start: int
    end: int

    @property
    def is_name(self) -> bool:
        return self.text.replace("$", "_").isidentifier()


@dataclass(frozen=True)
class Directive:
    start: int
    end: int
    """Before the end of its line."""
    tokens: tuple[Token, ...]
    """After the `#`."""

    @property
    def name(self) -> str:
        return self.tokens[0].text if self.tokens else ""

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]


def with_plain_letters(text: str) -> str:
    """gcc's preprocessor writes those beyond ASCII as escapes."""
    return _UNIVERSAL_NAME.sub(lambda name: chr(int(name[1] or name[2], 16)), text)


def logical_lines(data: bytes, start: int = 0, end: int | None = None) -> Iterator[tuple[list[Token], int]]:
    """The tokens of each line that has some, and where it ends."""
    end = len(data) if end is None else end
    line: list[Token] = []
    for found in _LEXEME.finditer(data, start, end):
        if found.lastgroup == "newline" and line:
            yield line, found.start()
            line = []
        elif found.lastgroup not in ("newline", "gap"):
            text = os.fsdecode(found[0])
            if "\\" in text:
                text = os.fsdecode(re.sub(_SPLICE, b"", found[0]))
                text = with_plain_letters(text)
            line.append(Token(text, *found.span()))
    if line:
        yield line, end


def code_in(data: bytes, start: int = 0, end: int | None = None) -> list[Token]:
    """The tokens outside directives."""
    return [token for line, _ in logical_lines(data, start, end) if line[0].text != "#" for token in line]


def closing(tokens: list[Token], opening: int) -> int | None:
    """The position of the `)` for a `(`."""
    depth = 0
    for position in range(opening, len(tokens)):
        depth += (tokens[position].text == "(") - (tokens[position].text == ")")
        if not depth:
            return position
    return None


class WrittenFile:
    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.data = name, data
        self.begin = len(BOM) * data.startswith(BOM)
        self._line_starts = [self.begin, *(found.end() for found in NEWLINE.finditer(data))]
        self.lines: list[list[Token]] = []
        """The logical lines of code."""
        self.directives: list[Directive] = []
        for line, end in logical_lines(data, self.begin):
            if line[0].text == "#":
                self.directives.append(Directive(line[0].start, end, tuple(line[1:])))
            else:
                self.lines.append(line)

    @cached_property
    def tokens(self) -> list[Token]:
        """Also those that `#if` skips."""
        return [token for line in self.lines for token in line]

    def position_of(self, offset: int) -> int:
        """Of the first token that starts at or after an offset."""
        return bisect_left(self.tokens, offset, key=lambda token: token.start)

    def tokens_in(self, start: int, end: int) -> list[Token]:
        return self.tokens[self.position_of(start) : self.position_of(end)]

    def directives_in(self, start: int, end: int) -> list[Directive]:
        ends = (bisect_left(self.directives, at, key=lambda each: each.start) for at in (start, end))
        return self.directives[slice(*ends)]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def start_of(self, line: int) -> int:
        return self._line_starts[max(line, 1) - 1] if line <= len(self._line_starts) else len(self.data)

    def location(self, offset: int) -> Location:
        """A byte that is not UTF-8 counts as one character."""
        line = self.line_of(offset)
        before = self.data[self.start_of(line) : offset].decode(errors="surrogateescape")
        return Location(self.name, line, len(before) + 1)
