"""Leads from the preprocessed text back to the files as they were written.

Line markers give the line. Within it, the written tokens are aligned with the preprocessed ones,
and a name that does not come out as it went in is taken for a macro.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappop, heappush
from pathlib import Path

from smr.c.program import Program
from smr.c.text import marked_file
from smr.c.written import Token, WrittenFile, closing, code_in
from smr.findings import Span

_MARKER = re.compile(rb'^# (\d+) "(.*)"([ \d]*)\r?\n', re.MULTILINE)
_BEFORE_PARENTHESES = ("for", "if", "while", "switch", "return")
_DEPTH = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)
_MAX_STEPS = 200_000
_UNLIKELY = 50


@dataclass(eq=False)
class Inclusion:
    """One reading of a file."""

    name: str
    is_system: bool
    parent: "Inclusion | None"
    parent_line: int = 0
    """Where the parent goes on after it."""
    stretches: list[tuple[int, int, int]] = field(default_factory=list)
    """The start and end of each stretch of its preprocessed text, and the line number of its marker."""


@dataclass(frozen=True)
class Piece:
    """A written token, or neighbouring macro invocations, with the preprocessed tokens that it became."""

    start: int
    end: int
    output: tuple[Token, ...]
    is_macro: bool


@dataclass(frozen=True)
class Extent:
    """The bytes of a file that a range of the preprocessed text came from."""

    inclusion: Inclusion
    file: WrittenFile
    first: Piece
    last: Piece

    @property
    def start(self) -> int:
        return self.first.start

    @property
    def end(self) -> int:
        return self.last.end


class Origins:
    def __init__(self, program: Program) -> None:
        self._text = program.text
        self._files: dict[str, WrittenFile | None] = {}
        self._lines: dict[Inclusion, tuple[list[int], list[tuple[int, int]]]] = {}
        self._groups: dict[WrittenFile, list[list[Token]]] = {}
        self._pieces: dict[tuple[Inclusion, int], list[Piece]] = {}

    def span(self, start: int, end: int) -> Span | None:
        """Of the tokens in a range of the preprocessed text, widened to whole macro invocations."""
        found = self.extent(start, end)
        return Span(found.file.location(found.start), found.file.location(found.end)) if found else None

    def extent(self, start: int, end: int) -> Extent | None:
        inclusion = self.inclusion_at(start)
        if not inclusion or inclusion is not self.inclusion_at(end - 1) or not (file := self.file(inclusion)):
            return None
        first, last = self._piece_at(inclusion, file, start), self._piece_at(inclusion, file, end - 1)
        return Extent(inclusion, file, first, last) if first and last and first.start < last.end else None

    def inclusion_at(self, offset: int) -> Inclusion | None:
        position = bisect_right(self._stretches, offset, key=lambda stretch: stretch[0])
        return self._stretches[position - 1][1] if position else None

    @cached_property
    def inclusions(self) -> list[Inclusion]:
        return list(dict.fromkeys(inclusion for _, inclusion in self._stretches))

    def file(self, inclusion: Inclusion) -> WrittenFile | None:
        if (name := inclusion.name) not in self._files:
            try:
                data = Path(name).read_bytes() if Path(name).is_file() else None
            except (OSError, ValueError):
                data = None
            self._files[name] = None if data is None else WrittenFile(name, data)
        return self._files[name]

    def output(self, inclusion: Inclusion, first_line: int, last_line: int) -> list[Token]:
        """The preprocessed tokens of some lines."""
        numbers, ranges = self._output_lines(inclusion)
        chosen = ranges[bisect_right(numbers, first_line - 1) : bisect_right(numbers, last_line)]
        return [token for start, end in chosen for token in code_in(self._text, start, end)]

    def piece_of(self, inclusion: Inclusion, file: WrittenFile, offset: int) -> Piece | None:
        """The one that holds a byte of the written file."""
        pieces = self._pieces_of_line(inclusion, file, file.line_of(offset))
        return next((each for each in pieces if each.start <= offset < each.end), None)

    @cached_property
    def _stretches(self) -> list[tuple[int, Inclusion]]:
        markers, stretches = list(_MARKER.finditer(self._text)), []
        current: Inclusion | None = None
        for marker, following in zip(markers, [*markers[1:], None], strict=False):
            line, flags = int(marker[1]), marker[3].split()
            if current is None or b"1" in flags:
                name = marked_file(marker[2])
                current = Inclusion(name, b"3" in flags, current)
            elif b"2" in flags and current.parent:
                current.parent_line, current = line, current.parent
            current.stretches.append(
                (marker.end(), following.start() if following else len(self._text), line)
            )
            stretches.append((marker.end(), current))
        return stretches

    def _output_lines(self, inclusion: Inclusion) -> tuple[list[int], list[tuple[int, int]]]:
        """The written line number, and the range, of each preprocessed line of code."""
        if inclusion not in self._lines:
            file, shift = self.file(inclusion), 0
            found: list[tuple[int, tuple[int, int]]] = []
            # After `#line 7`, markers count from 7.
            renumberings = [
                (int(digits), file.line_of(each.end) + 1)
                for each in (file.directives if file else ())
                if file and (digits := "".join(each.words[each.name == "line" :][:1])).isdecimal()
            ]
            for start, end, line in inclusion.stretches:
                reached = found[-1][0] if found else 0
                if real := next((at for number, at in renumberings if number == line and at > reached), None):
                    shift = real - line
                for number, text in enumerate(self._text[start:end].split(b"\n"), line + shift):
                    if text.strip() and not text.lstrip().startswith(b"#"):
                        found.append((number, (start, start + len(text))))
                    start += len(text) + 1
            self._lines[inclusion] = [number for number, _ in found], [range_ for _, range_ in found]
        return self._lines[inclusion]

    def _piece_at(self, inclusion: Inclusion, file: WrittenFile, offset: int) -> Piece | None:
        numbers, ranges = self._output_lines(inclusion)
        if not (position := bisect_right(ranges, offset, key=lambda range_: range_[0])):
            return None
        pieces = [
            each for each in self._pieces_of_line(inclusion, file, numbers[position - 1]) if each.output
        ]
        return next((each for each in pieces if offset < each.output[-1].end), pieces[-1] if pieces else None)

    def _pieces_of_line(self, inclusion: Inclusion, file: WrittenFile, line: int) -> list[Piece]:
        if file not in self._groups:
            self._groups[file] = list(_groups(file))
        groups = self._groups[file]
        position = bisect_right(groups, line - 1, key=lambda group: file.line_of(group[-1].end - 1))
        if position < len(groups) and (inclusion, position) not in self._pieces:
            written = groups[position]
            # A line that opens with a comment or a splice may be numbered from there.
            first = file.line_of(groups[position - 1][-1].end - 1) + 1 if position else 1
            output = self.output(inclusion, first, file.line_of(written[-1].end - 1))
            self._pieces[inclusion, position] = _aligned(written, output, hasty=True) or _aligned(
                written, output
            )
        return self._pieces.get((inclusion, position), [])


def _groups(file: WrittenFile) -> Iterator[list[Token]]:
    """Lines, joined where one macro invocation may span them."""
    group: list[Token] = []
    depth = 0
    for line in file.lines:
        if group:
            goes_on = depth or (group[-1].is_name and line[0].text == "(")
            if not goes_on or file.directives_in(group[-1].end, line[0].start):
                yield group
                group, depth = [], 0
        for token in line:
            if depth:
                depth += (token.text == "(") - (token.text == ")")
            elif token.text == "(" and group and group[-1].is_name:
                depth = group[-1].text not in _BEFORE_PARENTHESES
            group.append(token)
    if group:
        yield group


def _aligned(written: list[Token], output: list[Token], *, hasty: bool = False) -> list[Piece]:
    """The reading with the fewest macros, or nothing. If `hasty`, two tokens that agree are no macro."""
    goal, came_from, steps = (len(written), len(output)), {}, 0
    queue = [(0, 0, 0, (0, 0, False))]
    while queue and goal not in came_from and steps < _MAX_STEPS:
        cost, i, j, previous = heappop(queue)
        if (state := (-i, -j)) not in came_from:
            came_from[state] = previous
            for price, next_i, next_j in _moves(written, output, *state, hasty):
                heappush(queue, (cost + price, -next_i, -next_j, (*state, price > 0)))
                steps += 1
    pieces: list[Piece] = []
    while goal in came_from and goal != (0, 0):
        i, j, is_macro = came_from[goal]
        piece = Piece(written[i].start, written[goal[0] - 1].end, tuple(output[j : goal[1]]), is_macro)
        # Nothing shows where one macro's output ends and its neighbour's begins.
        if is_macro and pieces and pieces[-1].is_macro:
            after = pieces.pop()
            piece = Piece(piece.start, after.end, piece.output + after.output, is_macro=True)
        pieces.append(piece)
        goal = i, j
    return pieces[::-1]


def _moves(
    written: list[Token], output: list[Token], i: int, j: int, hasty: bool
) -> Iterator[tuple[int, int, int]]:
    """What each way to read the next written token costs, and where it leads."""
    if i == len(written):
        return
    if j < len(output) and written[i].text == output[j].text:
        yield 0, i + 1, j + 1
    agrees = [each.text for each in written[i : i + 2]] == [each.text for each in output[j : j + 2]]
    if not written[i].is_name or (hasty and agrees):
        return
    last = closing(written, i + 1) if i + 1 < len(written) and written[i + 1].text == "(" else None
    is_function = [each.text for each in output[j : j + 2]] == [written[i].text, "("]
    for price, after in [(3, i + 1), *([(_UNLIKELY if is_function else 2, last + 1)] if last else [])]:
        follower, depth, dipped = written[after] if after < len(written) else None, 0, False
        for end in range(j, len(output) + 1):
            upcoming = output[end].text if end < len(output) else None
            if (follower.is_name or follower.text == upcoming) if follower else upcoming is None:
                yield price + _UNLIKELY * bool(depth or dipped), after, end
            depth += _DEPTH.get(upcoming or "", 0)
            dipped |= depth < 0
