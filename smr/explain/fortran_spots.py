"""Finds a piece of a Fortran statement in the lines as they were written."""

import re
from functools import cached_property

from pgc.source import Location
from smr.explain.reading import Spot
from smr.findings import Span
from smr.fortran.source import STRING, Statement
from smr.reports.text import source_lines

MAX_CONTINUATIONS = 40
_TOKEN = re.compile(rf"{STRING}|!.*|[^\s&]")
_FIXED_COMMENT = re.compile(r"[cC*!#]")


class WrittenStatement:
    def __init__(self, statement: Statement, is_fixed: bool, line_length: int | None) -> None:
        self._statement, self._is_fixed, self._line_length = statement, is_fixed, line_length

    def another(self, statement: Statement) -> "WrittenStatement":
        return WrittenStatement(statement, self._is_fixed, self._line_length)

    def spot(self, text: object) -> Spot:
        """`text` is anything that prints as Fortran."""
        return Spot(lambda: self._span(str(text)), lambda: str(text))

    @cached_property
    def _characters(self) -> tuple[str, list[tuple[int, int]]]:
        """From its start, spelled like `Statement.text`, and the line and column of each."""
        start, text, places = self._statement.location, "", []
        lines = source_lines(start.file)[start.line - 1 : start.line + MAX_CONTINUATIONS]
        for number, line in enumerate(lines, start.line):
            if self._is_fixed and _FIXED_COMMENT.match(line):
                continue
            margin = re.match(r"\d*\t[1-9]?|.{,6}" if self._is_fixed else "", line)
            first = start.column - 1 if number == start.line else margin.end() if margin else 0
            for token in _TOKEN.finditer(line[: self._line_length], first):
                if token[0][0] in "'\"" and len(token[0]) > 1:
                    text += "''"
                    places += [(number, token.start() + 1), (number, token.end())]
                elif token[0][0] != "!":
                    text += token[0].lower()[0]
                    places.append((number, token.start() + 1))
            if len(text) >= len(self._statement.text):
                break
        return text, places

    def _span(self, piece: str) -> Span | None:
        """The whole statement, if the piece is not there: a macro may have made it."""
        text, places = self._characters
        piece = re.sub(r"\s", "", re.sub(STRING, "''", piece)).lower()
        pattern = (
            r"(?<![\w%])" * piece[:1].isalnum() + re.escape(piece) + r"(?![\w(%])" * piece[-1:].isalnum()
        )
        found = re.search(pattern, text) or re.search(re.escape(piece), text)
        start, end = found.span() if found and piece else (0, min(len(text), len(self._statement.text)))
        if start == end:
            return None
        file, (line, column) = self._statement.location.file, places[end - 1]
        return Span(Location(file, *places[start]), Location(file, line, column + 1))
