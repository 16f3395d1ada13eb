"""A Fortran file as the user wrote it: its bytes, its statements before preprocessing, and its `#if`s."""

import os
import re
from codecs import BOM_UTF8
from itertools import accumulate
from pathlib import Path

from pgc.source import Location
from smr.fortran.source import Dialect, Line, Statement, plain, statements_in

WORD = re.compile(r"(?<![\w$])[A-Za-z_][\w$]*")
_DIRECTIVE = re.compile(r"(?! {5}#)\s*#\s*(\w*)|(?<=^) {5}#\s*(if\w*|el\w+|endif|define|include)\b")
_FIXED_FORM_START = re.compile(r"[\s\d]{5}|[\s\d]*(?:!|$)|[cC*]")


class WrittenFile:
    """Lines are numbered from 1, and columns from 0."""

    def __init__(self, file: str, dialect: Dialect) -> None:
        self.file, self.dialect, self.data = file, dialect, Path(file).read_bytes()
        start = len(BOM_UTF8) if self.data.startswith(BOM_UTF8) else 0
        pieces = self.data[start:].split(b"\n")
        self._offsets = list(accumulate((len(each) + 1 for each in pieces), initial=start))
        self.lines = {n: os.fsdecode(each.removesuffix(b"\r")) for n, each in enumerate(pieces, 1)}
        self.directives: set[int] = set()
        """The lines of the preprocessor."""
        self.branches: dict[int, tuple[int, ...]] = {}
        """For each line, those of the `#if`s and `#else`s that it is under."""
        self._read_directives()
        self.statements = statements_in([self._line(number) for number in self.lines], dialect)
        """Of all branches."""
        self._by_line: dict[int, list[Statement]] = {}
        for statement in self.statements:
            self._by_line.setdefault(statement.location.line, []).append(statement)

    def _read_directives(self) -> None:
        branches: tuple[int, ...] = ()
        for number, text in self.lines.items():
            if number - 1 in self.directives and self.lines[number - 1].endswith("\\"):
                self.directives.add(number)
            elif found := _DIRECTIVE.match(text):
                self.directives.add(number)
                keyword = found[found.lastindex or 0]
                branches = branches[:-1] if keyword.startswith(("el", "endif")) else branches
                branches += (number,) * keyword.startswith(("if", "el"))
            self.branches[number] = branches

    def _line(self, number: int) -> Line:
        """A branch that is not taken may hold anything."""
        text = plain(self.lines[number], self.dialect)
        is_code = number not in self.directives and (not self.dialect.fixed or _FIXED_FORM_START.match(text))
        return Line(text if is_code else "", self.file, number)

    def statement(self, line: int, position: int) -> Statement | None:
        """Of those that start on a line."""
        return next(iter(self._by_line.get(line, [])[position:]), None)

    def column(self, line: int, plain_column: int) -> int:
        """A tab may stand for several of the compiler's columns."""
        text = self.lines[line]
        return max(plain_column + len(text) - len(plain(text, self.dialect)), 0)

    def start(self, statement: Statement) -> Location:
        line, column = statement.location.line, statement.location.column - 1
        text = self.lines[line]
        is_first = not plain(text, self.dialect)[:column].strip()
        column = len(text) - len(text.lstrip()) if is_first else self.column(line, column)
        return Location(self.file, line, column + 1)

    def end(self, statement: Statement) -> Location:
        line = statement.end[0] + 1
        return Location(self.file, line, self.column(line, statement.end[1]) + 1)

    def code(self, line: int) -> str:
        """Without a comment, if there is no string. It is empty for the preprocessor's lines."""
        text = self._line(line).text[: self.dialect.line_length]
        if self.dialect.fixed:
            text = "" if text[:1] in "cC*" or "!" in text[:5] else " " * 6 + text[6:]
        return text.partition("!")[0].rstrip()

    def words(self, first: int, last: int) -> list[str]:
        """In their own case."""
        return [word for line in range(first, last + 1) for word in WORD.findall(self.code(line))]

    def offset(self, line: int) -> int:
        return self._offsets[line - 1]

    def end_offset(self, line: int) -> int:
        """In front of its line end."""
        return self.offset(line) + len(os.fsencode(self.lines[line]))

    def line_end(self, line: int) -> str:
        """The last line may have none, so that of the line above counts."""
        line = min(line, len(self.lines) - 1)
        return "\r\n" if line and self.data[self.end_offset(line) :].startswith(b"\r") else "\n"
