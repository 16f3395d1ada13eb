"""A PGL file with all that it imports, its names checked."""

import os
from difflib import get_close_matches
from pathlib import Path

from pgc import limits
from pgc.parser import parse
from pgc.source import FileError, SourceError, read_text
from pgc.syntax import (
    Conditional,
    Declaration,
    Definition,
    Expansion,
    Import,
    Include,
    Snippet,
    TypeDefinition,
    start_of,
    walk,
)


class Library:
    """Once built, every expansion in reach names something, has the right arguments, and ends."""

    def __init__(self, path: Path, language: str) -> None:
        self.names: dict[str, Definition | TypeDefinition] = {}
        self.declarations: list[Declaration] = []
        self.files: set[str] = set()
        self._language = language
        self._checked: set[str] = set()
        self._read([path])
        # An imported definition that nothing uses may rely on a type that only other importers define.
        for definition in self.names.values():
            if definition.location.file == str(path):
                self._check_definition(definition, [])
        for declaration in self.declarations:
            self._check_expansions((declaration.signature,), [])
            for block in filter(None, (declaration.pattern, declaration.condition, declaration.replacement)):
                self._check_expansions(block.code, [])

    def _read(self, chain: list[Path]) -> None:
        """Read the last file of `chain`, in which each file imports the next."""
        path = chain[-1]
        self.files.add(os.path.realpath(path))
        for statement in parse(read_text(path, limits.FILE_MIB), str(path), self._language):
            if isinstance(statement, Import):
                self._import(statement, chain)
            elif not isinstance(statement, Declaration):
                self._define(statement)
            elif len(chain) == 1:
                self.declarations.append(statement)
            else:
                raise SourceError(
                    statement.location, "an imported file may hold only 'import', 'def' and 'type'"
                )

    def _import(self, statement: Import, chain: list[Path]) -> None:
        if not statement.path.isprintable():
            raise SourceError(statement.location, "the path holds a control character")
        path = chain[-1].parent / statement.path
        identity, importers = os.path.realpath(path), list(map(os.path.realpath, chain))
        if identity in importers:
            cycle = " -> ".join(map(str, [*chain[importers.index(identity) :], path]))
            raise SourceError(statement.location, f"import cycle: {cycle}")
        limits.check_nesting(len(chain), statement.location)
        if identity not in self.files:
            try:
                self._read([*chain, path])
            except FileError as error:
                raise SourceError(statement.location, f"cannot import {path}: {error.message}") from error

    def _define(self, definition: Definition | TypeDefinition) -> None:
        name = definition.name
        if name in ("if", "elif", "else"):
            raise SourceError(definition.location, f"'${name}' is part of PGL; choose another name")
        if name in self.names:
            raise SourceError(
                definition.location, f"'{name}' is already defined at {self.names[name].location}"
            )
        if isinstance(definition, TypeDefinition):
            for item in (item for value in definition.alternatives for item in walk(value)):
                if isinstance(item, Expansion | Conditional | Include):
                    raise SourceError(start_of((item,)), "the values of a type are plain text; use a 'def'")
        self.names[name] = definition

    def _check_definition(self, definition: Definition | TypeDefinition, callers: list[str]) -> None:
        if definition.name not in self._checked:
            for alternative in definition.alternatives:
                self._check_expansions(alternative, [*callers, definition.name])
            self._checked.add(definition.name)

    def _check_expansions(self, snippet: Snippet, callers: list[str]) -> None:
        for item in walk(snippet):
            if not isinstance(item, Expansion):
                continue
            if item.name not in self.names:
                hints = "".join(
                    f"; did you mean '${name}'?" for name in get_close_matches(item.name, self.names, 1)
                )
                raise SourceError(item.location, f"unknown definition '${item.name}'{hints}")
            if item.name in callers:
                cycle = " -> ".join([*callers[callers.index(item.name) :], item.name])
                raise SourceError(item.location, f"recursive definition: {cycle}")
            limits.check_nesting(len(callers) + 1, item.location)
            definition = self.names[item.name]
            if isinstance(definition, Definition):
                _check_arguments(item, definition)
                self._check_definition(definition, callers)


def _check_arguments(expansion: Expansion, definition: Definition) -> None:
    form = f"'${definition.name}({', '.join(definition.parameters)})'"
    if expansion.parentheses is None:
        raise SourceError(expansion.location, f"a definition is used with parentheses: {form}")
    wanted, given = len(definition.parameters), len(expansion.parentheses.arguments())
    if wanted != given:
        raise SourceError(
            expansion.location, f"{form} takes {wanted} argument{'s' * (wanted != 1)}, not {given}"
        )
