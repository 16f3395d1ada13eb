"""Reads a range of the preprocessed text as it was written: with its macros, and under its `#if`s."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from smr.c.fixing.branches import CONDITIONAL, OPENING, Branch, branches_of
from smr.c.fixing.macros import ANY_TOKEN, Expander, Expansion, Macros, Made
from smr.c.origin import Extent, Inclusion, Origins
from smr.c.program import Program
from smr.c.written import Token, WrittenFile, code_in
from smr.ir.nodes import Unsupported

_DEFINITION = re.compile(rb"#[ \t]*define[ \t]+([^\s(]+)")


@dataclass(frozen=True)
class Passage:
    extent: Extent
    output: list[Token]
    """Its preprocessed tokens. A macro may give more than were asked for."""
    expansions: list[Expansion]
    conditions: list[str]
    """Under which the `#if`s inside it go the same way."""


class Passages:
    def __init__(self, program: Program, with_definitions: Callable[[], bytes]) -> None:
        self.program, self.origins = program, Origins(program)
        self.dialect = program.dialect
        self.macros = Macros(program.text, with_definitions)
        self.branches = cache(branches_of)
        self.read = cache(self._read)

    def branches_around(self, offset: int) -> set[Branch] | None:
        """Of a preprocessed token, also in the files that include its own. None if that is not known."""
        if not (extent := self.origins.extent(offset, offset + 1)):
            return None
        found = {each for each in self.branches(extent.file) if each.holds(extent.start)}
        inclusion = extent.inclusion
        while inclusion.parent:
            if file := self.origins.file(inclusion.parent):
                position = file.start_of(inclusion.parent_line - 1)
                found.update(each for each in self.branches(file) if each.holds(position))
            inclusion = inclusion.parent
        return found

    def is_compiled_with(self, offset: int, nest: int) -> bool:
        """Whether every setting that keeps the nest also keeps the token at an offset."""
        own, theirs = self.branches_around(offset), self.branches_around(nest)
        return own is not None and theirs is not None and own <= theirs

    def is_defined_under_if(self, name: str) -> bool:
        """Whether one of the user's files has such a `#define`, in a branch that is taken or not."""
        files = filter(None, map(self.origins.file, self._definers.get(name, ())))
        return any(
            directive.words[:2] == ["define", name]
            for file in files
            for branch in self.branches(file)
            for directive in file.directives_in(branch.start, branch.end)
        )

    @cached_property
    def _definers(self) -> dict[str, set[Inclusion]]:
        """The files that seem to define each name. Lexing them all would be slow."""
        found: dict[str, set[Inclusion]] = {}
        for name, inclusion in {x.name: x for x in self.origins.inclusions if not x.is_system}.items():
            for macro in _DEFINITION.findall(Path(name).read_bytes()) if Path(name).is_file() else ():
                found.setdefault(os.fsdecode(macro), set()).add(inclusion)
        return found

    def is_taken(self, inclusion: Inclusion, file: WrittenFile, branch: Branch) -> bool:
        return bool(
            self.origins.output(inclusion, file.line_of(branch.start) + 1, file.line_of(branch.end) - 1)
        )

    def _read(self, start: int, end: int) -> Passage:
        if not (extent := self.origins.extent(start, end)):
            raise Unsupported("its text could not be traced through the preprocessor")
        check_balance(extent.file, extent.start, extent.end)
        written, conditions = self._taken(extent)
        output = code_in(self.program.text, extent.first.output[0].start, extent.last.output[-1].end)
        if [token.text for token in written] == [token.text for token in output]:
            return Passage(extent, output, [], conditions)
        expander = Expander(self.macros.at(output[0].start))
        made = expander.expand(Made(token.text) for token in written)
        if len(made) != len(output) or any(
            ours.text not in (theirs.text, ANY_TOKEN) for ours, theirs in zip(made, output, strict=True)
        ):
            raise Unsupported("its macros could not be traced")
        for ours, theirs in zip(made, output, strict=True):
            for expansion in ours.within:
                expansion.output.append(theirs)
        return Passage(extent, output, expander.expansions, conditions)

    def _taken(self, extent: Extent) -> tuple[list[Token], list[str]]:
        file, conditions = extent.file, []
        inside = [each for each in self.branches(file) if extent.start < each.start < extent.end]
        taken = [each for each in inside if self.is_taken(extent.inclusion, file, each)]
        skipped: list[Branch] = []
        for branch in inside:
            if any(each.holds(branch.start) for each in skipped):
                continue
            skipped += [branch] * (branch not in taken)
            is_decided = any(each.heads[0] == branch.heads[0] for each in taken)
            if branch in taken or (not is_decided and file.tokens_in(branch.start, branch.end)):
                conditions.append(branch.condition(taken=branch in taken))
        tokens = file.tokens_in(extent.start, extent.end)
        return [x for x in tokens if not any(each.holds(x.start) for each in skipped)], conditions


def check_balance(file: WrittenFile, start: int, end: int) -> None:
    """A range must hold its `#if`s whole, and mean the same when code is put before it."""
    depth = 0
    for directive in file.directives_in(start, end):
        if directive.name not in (*CONDITIONAL, "pragma", "error", "warning", ""):
            raise Unsupported(f"it has a #{directive.name} inside")
        depth += directive.name in OPENING
        if directive.name in CONDITIONAL and not depth:
            raise Unsupported("an #if holds only a part of it")
        depth -= directive.name == "endif"
    if depth:
        raise Unsupported("an #if holds only a part of it")
