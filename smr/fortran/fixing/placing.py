"""Puts new statements around the lines of a nest, which change only in their indentation and labels."""

import os
import re
from itertools import chain

from smr.findings import Edit
from smr.fortran.fixing.compilation import Compilation
from smr.fortran.fixing.style import FIXED_WIDTH, FREE_WIDTH, Style, indentation
from smr.fortran.flow import Flow
from smr.fortran.source import plain
from smr.fortran.structure import Node
from smr.ir.nodes import Unsupported

_OPENMP = re.compile(r"(?:\s*!|[c*])\$omp(.?)\s*(end)?", re.IGNORECASE)
_OFFLOADING = re.compile(r"(?:\s*!|[c*])\$(acc|cuf)", re.IGNORECASE)


def _blanked(text: str, label: int, new: str = "") -> str:
    """With another label in front of a statement."""
    found = re.match(r"\s*(\d(?: *\d)*)", text)
    if not found or int(found[1].replace(" ", "")) != label:
        raise Unsupported("its label cannot be moved")
    return text[: found.start(1)] + new.rjust(len(found[1])) + text[found.end(1) :]


class Place:
    """Where a nest is written, with its directives."""

    def __init__(self, compilation: Compilation, nodes: list[Node]) -> None:
        """Its compilation must obey OpenMP's directives, if there are any."""
        self._compilation, self._nodes, self.file = compilation, nodes, compilation.file
        head, last = compilation.written(nodes[0].head), compilation.written(nodes[-1].last)
        if head is None or last is None:
            raise Unsupported("it comes from a macro")
        self._head, self._last = head, last
        self.first, self.last = head.start[0] + 1, last.end[0] + 1
        self._is_followed = ";" in self.file.code(self.last)[last.end[1] :]
        if head.opening and not self._is_followed:
            self.last = self._closed(self.last)
        self._check()

    def _closed(self, line: int) -> int:
        """The last line of the directives that end its region."""
        is_open = False
        for number in range(line + 1, len(self.file.lines) + 1):
            if self.file.code(number).strip():
                break
            if found := _OPENMP.match(text := self.file.lines[number]):
                continues = found[1] not in " \t0" if self.file.dialect.fixed else is_open
                if not (found[2] or continues):
                    break
                line, is_open = number, text.rstrip().endswith("&")
        return line

    def _check(self) -> None:
        file, unit = self.file, self._nodes[0].unit
        if not file.directives.isdisjoint(range(self.first, self.last + 1)):
            raise Unsupported("it has a preprocessor directive inside")
        if any(
            map(
                self._compilation.is_included,
                self._compilation.program.statements(self._nodes[0], self._nodes[-1]),
            )
        ):
            raise Unsupported("a part of it is in an included file")
        if any(
            _OFFLOADING.match(file.lines.get(n, ""))
            for n in range(unit.head.location.line, unit.last.location.line)
        ):
            raise Unsupported("its procedure has directives for an accelerator")
        if any(
            "$attributes" in file.lines[n].lower().replace(" ", "")
            for n in range(self.first, self._head.location.line)
        ):
            raise Unsupported("a declaration's directive stands in front of it")
        shared = [self.first] * bool(self._head.start[1]) + [self.last] * self._is_followed
        limit = file.dialect.line_length
        if any(limit and len(plain(file.lines[each], file.dialect).rstrip()) > limit for each in shared):
            raise Unsupported("it shares a line that has text past the last column")

    @property
    def words(self) -> list[str]:
        directives = (self.file.lines[n] for n in range(self.first, self.last + 1))
        clauses = (re.findall(r"\w+", each.partition("(")[2]) for each in directives if _OPENMP.match(each))
        return [*self.file.words(self.first, self.last), *chain(*clauses)]

    def edit(self, before: list[str], after: list[str], style: Style, labels: set[int]) -> Edit:
        """The nest goes two steps deeper. `labels` are those that the file has."""
        file, lines = self.file, {n: self.file.lines[n] for n in range(self.first, self.last + 1)}
        margin, start, end = (
            indentation(file, self._head.location.line),
            file.offset(self.first),
            file.end_offset(self.last),
        )
        if self._is_followed:
            lines[self.last] = lines[self.last][: file.end(self._last).column - 1]
            end = file.offset(self.last) + len(os.fsencode(lines[self.last]))
        if column := self._head.start[1]:
            column = file.column(self.first, column)
            start += len(os.fsencode(lines[self.first][: column - 1]))
            lines[self.first] = " " * 6 * style.fixed + margin + lines[self.first][column:].lstrip()
        before, after = self._relabelled(lines, list(before), list(after), labels)
        for extra in (style.step * 2, style.step, ""):
            shifted = [self._shifted(number, text, extra, style) for number, text in lines.items()]
            if None not in shifted:
                break
        line_end = file.line_end(self.first)
        nest = (f"{text}{file.line_end(number)}" for number, text in zip(lines, shifted, strict=True))
        opening = [*[""] * bool(self._head.start[1]), *style.lines(before, margin), ""]
        text = line_end.join(opening) + "".join(nest) + line_end.join(style.lines(after, margin))
        return Edit(start, end, os.fsencode(text))

    def _relabelled(
        self, lines: dict[int, str], before: list[str], after: list[str], labels: set[int]
    ) -> tuple[list[str], list[str]]:
        """A jump must reach the guard, and a loop around the nest must end after the new construct."""
        head, last, parent = self._head, self._last, self._nodes[-1].parent
        ends_loop = parent is not None and parent.last is self._nodes[-1].last
        if head.label is not None:
            lines[head.location.line] = _blanked(lines[head.location.line], head.label)
            if not (ends_loop and head is last):
                at = next(n for n, each in enumerate(before) if not each.startswith("!"))
                before[at] = f"{head.label} {before[at]}"
            elif head.label in Flow(self._nodes[0].unit).targets:
                raise Unsupported("its label both ends a loop and is the target of a jump")
        if ends_loop and last.label is not None:
            after.append(f"{last.label} {'CONTINUE' if after[-1].isupper() else 'continue'}")
            if head is not last:
                self._renumber(lines, last.label, labels)
        return before, after

    def _renumber(self, lines: dict[int, str], old: int, labels: set[int]) -> None:
        digits = len(str(old))
        choices = chain(range(old + 1, 10**digits), range(old - 1, 10 ** (digits - 1) - 1, -1))
        new = next((each for each in choices if each not in labels), None)
        loops = [
            x for node in self._nodes for x in node.executed() if x.kind and x.last is self._nodes[-1].last
        ]
        pattern, changed = re.compile(rf"(?<![a-z_])(d *o\s*){old}(?!\d)", re.IGNORECASE), 0
        for number in (each.head.location.line for each in loops):
            lines[number], count = pattern.subn(rf"\g<1>{new}", lines[number], count=1)
            changed += count
        if new is None or changed != len(loops):
            raise Unsupported("it shares its last label with a loop around it")
        labels.add(new)
        lines[self._last.location.line] = _blanked(lines[self._last.location.line], old, str(new))

    def _shifted(self, number: int, text: str, extra: str, style: Style) -> str | None:
        """None if the line has no room."""
        dialect, code = self.file.dialect, self.file.code(number)
        if not text.strip() or not extra:
            return text
        if not style.fixed:
            # Without `&` at its start, a line may go on with the last word of the line above.
            is_joined = text[0] not in " \t&" and re.search(r"[\w.]&$", self.file.code(max(number - 1, 1)))
            size = (
                len(os.fsencode(code)) + len(extra) + sum(x * code.count(k) for k, x in style.growth.items())
            )
            found = re.match(r"(?:\s*\d+(?=\s+[A-Za-z]))?\s*", text)
            at = found.end() if found else 0
            is_too_long = size > min(dialect.line_length or FREE_WIDTH, FREE_WIDTH)
            return None if is_too_long else text if is_joined else text[:at] + extra + text[at:]
        columns = plain(text, dialect)
        if not code.strip():
            return (
                text
                if columns[:6].strip()
                else text[: len(text) - len(text.lstrip())] + extra + text.lstrip()
            )
        at, limit = (each + len(text) - len(columns) for each in (6, dialect.line_length or len(columns)))
        size = len(code) + len(extra) + sum(x * code.count(k) for k, x in style.growth.items())
        if size > (FIXED_WIDTH if len(code) <= FIXED_WIDTH else dialect.line_length or size):
            return None
        if len(text) <= limit or "!" in text[at:limit]:
            return text[:at] + extra + text[at:]
        return text[:at] + extra + text[at : limit - len(extra)] + text[limit:]
