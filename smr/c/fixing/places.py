"""Where a nest stands in its file, and whether code can be put around it there."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from smr.c.fixing.branches import OPENING
from smr.c.fixing.hidden import function_of
from smr.c.fixing.nests import WrittenNest
from smr.c.fixing.passages import check_balance
from smr.c.origin import Inclusion
from smr.c.scope import LOOPS
from smr.c.syntax import Kind, Node
from smr.c.written import Directive, Token, WrittenFile
from smr.findings import Edit
from smr.ir.nodes import Unsupported

_NOT_ABOUT_A_LOOP = {
    "scop",
    "endscop",
    "diagnostic",
    "warning",
    "message",
    "region",
    "endregion",
    "STDC",
    "mark",
}
_TRAILING_COMMENT = re.compile(rb"[ \t]*(?://[^\r\n\\]*|/\*(?:(?!\*/)[^\r\n])*\*/)(?=[ \t]*[\r\n])")


@dataclass(frozen=True)
class Place:
    file: WrittenFile
    start: int
    """Of the nest's pragmas, if it has any."""
    first: int
    """Of its first token."""
    end: int
    """After any comment that ends its line."""
    before: Token
    declarations: tuple[str, ...]
    """Of the variables that must outlive the braces around it."""
    removals: tuple[Edit, ...]
    """Of their specifiers."""
    last_line: int | None
    """The number that its last line must keep."""
    is_renumbered: bool

    @property
    def is_bare(self) -> bool:
        """Whether it is the body of an `if` or a loop, without braces."""
        return self.before.text not in (";", "{", "}", ":")


def place_of(nest: WrittenNest) -> Place:
    passage, extent = nest.passage, nest.passage.extent
    file = extent.file
    is_whole = passage.output[0].start == nest.start and passage.output[-1].end == nest.end
    core = passage.output[:-1] if passage.output[-1].text == ";" else passage.output
    if not is_whole or any(each.output[: len(core)] == core for each in passage.expansions):
        raise Unsupported("it comes from a macro")
    function_of(nest)
    renumberings = _renumberings(file, extent.start)
    if any(each.words[-1].endswith('"') for each in renumberings):
        raise Unsupported(
            f"a #line directive says that it was generated from {nest.run[0].node.location.file}"
        )
    if any(token.text == "__LINE__" for token in file.tokens_in(extent.start, extent.end)):
        raise Unsupported("it uses __LINE__")
    before = file.tokens[file.position_of(extent.start) - 1]
    _check_hidden_pragmas(nest)
    _check_hidden_else(nest)
    start = _start_of_pragmas(file.directives_in(before.end, extent.start)) or extent.start
    check_balance(file, start, extent.end)
    comment = _TRAILING_COMMENT.match(file.data, extent.end)
    # In front of a label, a comment may tell the compiler that falling through is meant.
    is_before_case = file.tokens[file.position_of(extent.end)].text in ("case", "default")
    end = comment.end() if comment and not is_before_case else extent.end
    line = nest.run[0].node.location.line + file.line_of(end) - file.line_of(extent.start)
    last_line = line if counts_lines(file, end) else None
    return Place(
        file,
        start,
        extent.start,
        end,
        before,
        *_hoisted(nest),
        last_line,
        bool(renumberings) or counts_lines(file, 0),
    )


def _check_hidden_pragmas(nest: WrittenNest) -> None:
    """One on a loop around the nest, such as `collapse(2)`, may also need it to stay a plain loop."""
    origins, starts = nest.passages.origins, {nest.start: "it"}
    node: Node | None = nest.procedure.node
    while node := node and next((x for x in node.children if x.start < nest.start < x.end), None):
        if node.kind in (Kind.FOR_STMT, Kind.CXX_FOR_RANGE_STMT):
            starts[node.start] = "a loop around it"
    for start, subject in starts.items():
        if not (extent := origins.extent(start, start + 1)):
            continue
        before = extent.file.tokens[extent.file.position_of(extent.start) - 1]
        piece = origins.piece_of(extent.inclusion, extent.file, before.start)
        if before.text not in (";", "{", "}", ":", "else") and not (piece and piece.output):
            raise Unsupported(f"a macro in front of {subject} may be a pragma")


def _check_hidden_else(nest: WrittenNest) -> None:
    node, extent = nest.run[-1].node, nest.passage.extent
    while node.kind in LOOPS and node.kind != Kind.DO_STMT:
        node = node.children[-1]
    after = extent.file.tokens[extent.file.position_of(extent.end)]
    piece = nest.passages.origins.piece_of(extent.inclusion, extent.file, after.start)
    if node.kind == Kind.IF_STMT and not (piece and piece.output):
        raise Unsupported("an #if or a macro may hide an 'else' that belongs to it")


def _renumberings(file: WrittenFile, end: int) -> list[Directive]:
    return [each for each in file.directives_in(0, end) if each.name == "line" or each.name.isdigit()]


def counts_lines(file: WrittenFile, start: int) -> bool:
    """Whether later code has `__LINE__` as a number. Beside `__FILE__` it is a place, and should move."""
    if b"__LINE__" not in file.data:
        return False
    lines = ({token.text for token in line} for line in file.lines if line[-1].start >= start)
    return any("__LINE__" in words and "__FILE__" not in words for words in lines)


def live_inclusions(nest: WrittenNest) -> set[Inclusion]:
    """Those of its file in which its lines are compiled."""
    extent, origins = nest.passage.extent, nest.passages.origins
    name, lines = (
        os.path.realpath(extent.file.name),
        [extent.file.line_of(x) for x in (extent.start, extent.end)],
    )
    base = Path(name).name
    same = (
        each
        for each in origins.inclusions
        if each.name.endswith(base) and os.path.realpath(each.name) == name
    )
    return {extent.inclusion, *(each for each in same if origins.output(each, *lines))}


def _start_of_pragmas(directives: list[Directive]) -> int | None:
    """With any `#if` around them."""
    open_: list[Directive] = []
    for position, directive in enumerate(directives):
        if directive.name == "pragma" and _NOT_ABOUT_A_LOOP.isdisjoint(directive.words[1:3]):
            closed = depth = 0
            for later in directives[position:]:
                depth += (later.name in OPENING) - (later.name == "endif")
                closed = max(closed, -depth)
            return open_[-closed].start if 0 < closed <= len(open_) else directive.start
        if directive.name in OPENING:
            open_.append(directive)
        elif directive.name == "endif" and open_:
            open_.pop()
    return None


def _hoisted(nest: WrittenNest) -> tuple[tuple[str, ...], tuple[Edit, ...]]:
    """`double s = 0;` leaves `s = 0;` behind."""
    declarations, removals = [], []
    for statement in (each for each in nest.statements if each.kind == Kind.DECL_STMT):
        name = statement.children[0].cursor.location.offset
        extent = nest.passages.origins.extent(statement.start, name + 1)
        if not extent or extent.last.is_macro or not all(each.initializer() for each in statement.children):
            raise Unsupported("one of its declarations cannot move")
        words = [
            each.text
            for each in extent.file.tokens_in(extent.start, extent.last.start)
            if each.text != "const"
        ]
        if "auto" in words or extent.file.directives_in(extent.start, extent.end):
            raise Unsupported("one of its declarations cannot move")
        declarations.append(
            f"{' '.join(words)} {', '.join(each.cursor.spelling for each in statement.children)};"
        )
        removals.append(Edit(extent.start, extent.last.start, b""))
    return tuple(declarations), tuple(removals)
