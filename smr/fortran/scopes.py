"""Builds the scopes of a file when a loop first needs them, and finds the modules that they use."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase

from smr.fortran.declarations import Declarations, names_in
from smr.fortran.modules import gfortran_module, intrinsic_module
from smr.fortran.source import Dialect, Source, Unreadable, bracketed, split
from smr.fortran.structure import NAME, UNITS, Node, program_units, unnamed
from smr.fortran.symbols import Formula, Record, Scope, Symbol, type_of
from smr.ir.nodes import Unsupported


class Scopes:
    def __init__(self, units: list[Node], dialect: Dialect) -> None:
        self._dialect = dialect
        self._sources = {unit.name: unit for unit in units if unit.kind == "module"}
        self._scopes: dict[Node, Scope] = {}
        self._faults: dict[Node, Unreadable] = {}
        self._modules: dict[str, Scope] = {}

    def around(self, node: Node) -> Scope:
        assert node.parent
        return self.inside(node.parent)

    def inside(self, node: Node) -> Scope:
        if node in self._faults:
            raise self._faults[node]
        if node not in self._scopes:
            host = self.around(node) if node.parent else self._parent(node)
            scope = self._scopes[node] = Scope(self._dialect, host)
            if node.kind in (*UNITS, "block"):
                try:
                    Declarations(scope, self._module).read(node)
                except Unreadable as error:
                    self._faults[node] = error
                    raise
                _declare_statement_functions(node, scope)
                if node.kind == "procedure":
                    scope.obstacle = Unsupported("a 'module procedure' does not declare its arguments")
            elif host and not (aliases := _construct_names(node)):
                self._scopes[node] = host
            else:
                for name in aliases:
                    scope.declare(name).type = Unsupported("a construct gives it its meaning")
                if host and node.kind == "associate":
                    for name, _, selector in (
                        each.partition("=>") for each in split(bracketed(node.head.text)[0])
                    ):
                        with suppress(Unsupported):
                            _associate(scope.symbols[name], selector, host)
        return self._scopes[node]

    def _parent(self, unit: Node) -> Scope | None:
        """A submodule sees all the names of its parent, but not its implicit types."""
        if unit.kind != "submodule":
            return None
        if ":" in (name := bracketed(unit.head.text)[0]):
            return Scope(self._dialect, obstacle=Unsupported("it is in a submodule of a submodule"))
        defaults = {letter: Scope(self._dialect).implicit_type(letter) for letter in ascii_lowercase}
        parent = self._module(name, ".mod" if self._dialect.flang else ".smod")
        return Scope(self._dialect, parent, implicit=defaults)

    def _module(self, name: str, suffix: str = ".mod") -> Scope:
        if name in self._sources:
            return self.inside(self._sources[name])
        if (file := name + suffix) not in self._modules:
            try:
                self._modules[file] = intrinsic_module(name, self._dialect) or self._compiled(file)
            except (Unsupported, Unreadable, OSError) as reason:
                doubt = Unsupported(f"the module '{name}' cannot be read: {reason}")
                self._modules[file] = Scope(self._dialect, obstacle=doubt)
        return self._modules[file]

    def _compiled(self, file: str) -> Scope:
        path = next(filter(Path.is_file, (each / file for each in self._dialect.module_folders)), None)
        if path is None:
            raise Unsupported(f"there is no {file}")
        if not self._dialect.flang:
            return gfortran_module(path, self._dialect)
        # flang writes its modules as source.
        free = replace(self._dialect, fixed=False, line_length=None)
        for unit in program_units(Source(path.read_bytes(), path, free).statements):
            return self.inside(unit)
        raise Unsupported(f"'{path}' is empty")


def _construct_names(node: Node) -> set[str]:
    text = unnamed(node.head.text)
    if node.kind == "do" and re.match(r"do\d*,?concurrent\(", text):
        # Its indices may have a type of their own, and `local` makes new variables.
        header, locality = bracketed(text)
        return names_in(",".join(re.findall(r"(?:local|local_init)\((.*?)\)", locality))) | (
            set(re.findall(rf"({NAME})=", header)) if "::" in header else set()
        )
    if node.kind in ("associate", "team") or text.startswith(("selecttype", "selectrank")):
        return {each.partition("=>")[0] for each in split(bracketed(text)[0])}
    return set()


def _associate(alias: Symbol, selector: str, host: Scope) -> None:
    """The name of a variable or section is much like a pointer to it."""
    type_: str | Record = ""
    rank, attributes = 0, {"target"}
    for part in split(selector, "%"):
        found = re.fullmatch(rf"({NAME})(?:\(([-+*,:\w]+)\))?", part)
        if not found or rank or (type_ and not isinstance(type_, Record)):
            return
        symbol = type_.components.get(found[1]) if isinstance(type_, Record) else host.find(found[1])
        subscripts = split(found[2]) if found[2] else []
        has_vector = any((host.find(each) or Symbol()).bounds for each in names_in(found[2] or ""))
        if not symbol or has_vector or len(subscripts) not in (0, len(symbol.bounds)):
            return
        rank = sum(":" in each for each in subscripts) if subscripts else len(symbol.bounds)
        type_ = type_of(symbol, found[1])
        attributes |= symbol.attributes & {"volatile", "asynchronous", "codimension", "threadprivate"}
    alias.type, alias.attributes = type_, attributes | ({"assumed-shape"} if rank else set())
    alias.bounds = alias.declared = ((None, None),) * rank


def _declare_statement_functions(node: Node, scope: Scope) -> None:
    """They look like assignments to elements, and come before all others."""
    for statement in (each.head for each in node.arms[0][1]):
        if not (function := re.match(rf"({NAME})\(\)=", statement.outline)):
            if statement.outline == "format()" or statement in (each.head for each in node.declarations):
                continue
            return
        with suppress(Unsupported):
            if (symbol := scope.find(function[1])) and symbol.bounds:
                return
        dummies, text = bracketed(statement.text)
        names = names_in(text) - names_in(dummies)
        formula = Formula(function[1], list(filter(None, split(dummies))), text[1:], names, scope)
        scope.declare(function[1]).formula = formula
        scope.captured |= names
