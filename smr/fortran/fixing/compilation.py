"""One compilation of a file: what the compiler sees, beside what the user wrote."""

import os
import re
from functools import cache, cached_property
from pathlib import Path

from smr.fortran.declarations import names_in
from smr.fortran.fixing.written import WrittenFile
from smr.fortran.program import Program
from smr.fortran.source import Statement
from smr.launcher.arguments import Command
from smr.launcher.fortran import is_preprocessed, read_fortran
from smr.launcher.running import run_quietly
from smr.project.modules import defined_routines

_USE = re.compile(r"use(?:,\w+::|::)?([\w$]+)(?:,.*)?")
_DEFINITION = re.compile(r"^\s*#\s*define\s+(\w+)((?:.*\\\r?\n)*.*)", re.MULTILINE)


class Compilation:
    def __init__(self, program: Program, command: Command, source: str) -> None:
        self.program, self.command, self.source = program, command, source
        self.dialect = program.source.dialect
        self._real_path = cache(os.path.realpath)
        self.file_at = cache(lambda file: WrittenFile(file, self.dialect))
        self._positions: dict[Statement, int] = {}
        """Among those that start on the same line."""
        previous = None
        for each in program.source.statements:
            follows = previous and previous.location.line == each.location.line and each.start[1]
            self._positions[each] = self._positions[previous] + 1 if previous and follows else 0
            previous = each

    @property
    def file(self) -> WrittenFile:
        return self.file_at(self.source)

    def is_included(self, statement: Statement) -> bool:
        return bool(self._real_path(statement.location.file) != self._real_path(self.source))

    def written(self, statement: Statement) -> Statement | None:
        """What stands at its place before preprocessing."""
        file = self.file_at(statement.location.file) if self.is_included(statement) else self.file
        return file.statement(statement.location.line, self._positions[statement])

    def place(self, statement: Statement) -> tuple[bool, int, int]:
        """The same in every compilation."""
        return self.is_included(statement), statement.location.line, self._positions[statement]

    @cached_property
    def macros(self) -> dict[str, str]:
        """The text of each, joined to that of its definitions in branches that are not taken."""
        if not is_preprocessed(self.command, Path(self.source)):
            return {}
        listing = run_quietly([*self.command.preprocessing(self.source, language=None), "-dM"])
        macros: dict[str, str] = {}
        for name, text in _DEFINITION.findall(os.fsdecode(listing + b"\n" + self.file.data)):
            macros[name] = f"{macros.get(name, '')} {text}"
        return macros

    @cached_property
    def defines_its_modules(self) -> bool:
        """Those that it uses, apart from the compiler's."""
        known = {"iso_fortran_env", "iso_c_binding", "omp_lib", *(each.name for each in self.program.units)}
        uses = (_USE.fullmatch(each.outline) for each in self.program.source.statements)
        is_part = any(each.kind == "submodule" for each in self.program.units)
        return not is_part and all(each[1] in known for each in uses if each)

    @cached_property
    def reserved(self) -> set[str]:
        """The names that cannot be given an interface. flang compares it with the user's declarations."""
        names = {unit.name for unit in self.program.units}
        for text in (each.text for each in self.program.source.statements):
            if text.startswith("common"):
                names |= set(re.findall(r"/(\w+)/", text))
            elif self.dialect.flang and "external" in text:
                names |= names_in(text.removeprefix("external"))
            elif self.dialect.flang:
                names |= set(re.findall(r"(?:call|subroutine|function|\b)([sdcz][a-z2]+)\(", text))
        return names

    @cached_property
    def own_routines(self) -> set[str]:
        """The project's procedures that have the names of BLAS's, to which the linker would send a call."""
        units = (each for each in self.program.units if each.kind in ("subroutine", "function"))
        return {each.name for each in units} | defined_routines(self.command)

    @cached_property
    def with_other_threading(self) -> "Compilation | None":
        """With OpenMP turned on or off, if the file has anything for it."""
        if not re.search(rb"(?im)^(?:\s*!|[c*])\$(?:omp|[\s&\d])", self.file.data):
            return None
        options = [each for each in self.command.options if not each.startswith(("-fopenmp", "-fno-openmp"))]
        command = Command([self.command.compiler, *options, *["-fopenmp"] * (not self.dialect.threaded)])
        return Compilation(read_fortran(command, Path(self.source), self.dialect.flang), command, self.source)
