"""A Fortran file: its procedures, and the statements in them that may be rewritten."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial

from smr.fortran.arrays import ArrayLifter
from smr.fortran.flow import Flow, mentions, target
from smr.fortran.inputs import Inputs, Meaning
from smr.fortran.scopes import Scopes
from smr.fortran.source import Source, Statement
from smr.fortran.structure import NAME, UNITS, Node, program_units
from smr.fortran.symbols import Symbol
from smr.ir.nodes import Block, Unsupported
from smr.sites import Site

_SHARED = {"dummy", "pointer", "target", "common", "equivalence", "bind"}
_LASTING = {"save", "static", "data", "namelist"}


def _procedures(units: list[Node]) -> Iterator[Node]:
    for unit in units:
        yield unit
        yield from _procedures(unit.procedures)


def _link_name(statement: Statement, name: str) -> str:
    if ")bind(c" in statement.text:
        return statement.strings[-1].strip() if statement.strings else name
    return f"{name}_"


def _aliased(unit: Node) -> set[str]:
    """The names that `associate` and its relatives may give another name."""
    return set().union(
        *(mentions(node.head) for node in unit.executed() if node.kind and "=>" in node.head.text)
    )


class Program:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.units = program_units(source.statements)
        self._scopes = Scopes(self.units, source.dialect)
        self._positions = {statement: at for at, statement in enumerate(source.statements)}
        self._flow, self._aliased, self._obstacle = cache(Flow), cache(_aliased), cache(self._obstacle_in)
        self._mentioned = cache(self._names_in)
        self._sees_exceptions = any(
            re.match(r"use(,\w+::|::)?ieee_", each.text) for each in source.statements
        )

    def statements(self, first: Node, last: Node | None = None) -> list[Statement]:
        return self.source.statements[self._positions[first.head] : self._positions[(last or first).last] + 1]

    def after(self, statement: Statement) -> Statement:
        return self.source.statements[self._positions[statement] + 1]

    @property
    def defined(self) -> list[str]:
        """The names of the file's procedures, for the plugin."""
        units = list(_procedures(self.units))
        return [_link_name(unit.head, unit.name) for unit in units] + [
            _link_name(each.head, entry[1])
            for unit in units
            for each in unit.declarations
            if (entry := re.match(rf"entry({NAME})", each.head.text))
        ]

    @staticmethod
    def link_name(node: Node) -> str:
        """Of the outermost procedure around a statement."""
        *_, unit = (each for each in node.ancestors() if each.kind in UNITS and "module" not in each.kind)
        return _link_name(unit.head, unit.name)

    def sites(self) -> list[list[Site[Node]]]:
        return [self._block(unit.arms[0][1]) for unit in _procedures(self.units) if "module" not in unit.kind]

    def _block(self, nodes: list[Node]) -> list[Site[Node]]:
        sites = []
        for node in nodes:
            arms = [] if node.kind in ("where", "forall") else node.arms
            sites.append(Site(node, node.kind == "do", [self._block(block) for _, block in arms]))
        return sites

    def lift(self, run: Sequence[Node]) -> tuple[Block, Inputs]:
        """Raises Unsupported, or Unreadable for the declarations around the statements."""
        unit = run[0].unit
        if obstacle := self._obstacle(unit):
            raise Unsupported(obstacle)
        if any(each.label in self._flow(unit).targets for each in self.statements(run[0], run[-1])[1:]):
            raise Unsupported("a statement in it is the target of a jump")
        changing = {name for each in self.statements(run[0], run[-1]) if (name := target(each))}
        inputs = Inputs(cache(partial(self._meaning, run[-1])), partial(self._is_intrinsic, run[0]), changing)
        return ArrayLifter(self._scopes.around(run[0]), inputs).block(run), inputs

    def _obstacle_in(self, unit: Node) -> str | None:
        if self._sees_exceptions:
            return "the file uses an IEEE module"
        if any(each.threaded for each in self.statements(unit)):
            return "its procedure has OpenMP directives"
        if any(each.head.text.startswith("entry") for each in unit.declarations):
            return "its procedure has several entries, so an argument may be missing"
        if any("smr_" in each.text for each in self.statements(list(unit.ancestors())[-1])):
            return "a name with 'smr_' might clash with those of a patch"
        return None

    def _names_in(self, unit: Node) -> set[str]:
        """Those in its own statements, which make a variable that is never declared its own."""
        heads = [head for node in unit.executed() for head in (node.head, *(arm for arm, _ in node.arms))]
        return set().union(*map(mentions, heads + [each.head for each in unit.declarations]))

    def _is_intrinsic(self, node: Node, name: str) -> bool:
        """A variable that is never declared hides an intrinsic too."""
        bare = re.compile(rf"(?<![\w%]){name}(?![\w(])|^do\d*,?{name}=|call{name}\b")
        for unit in (each for each in node.ancestors() if each.kind in UNITS):
            if any(bare.search(each.text) for each in self.statements(unit) if name in each.text):
                return False
        return self._scopes.around(node).is_intrinsic(name)

    def _meaning(self, nest: Node, name: str) -> Meaning:
        unit, scope = nest.unit, self._scopes.around(nest)
        if (symbol := scope.find(name)) is None:
            hosts = (
                each for each in unit.ancestors() if each.kind != "module" and name in self._mentioned(each)
            )
            symbol = Symbol(owner=self._scopes.inside([unit, *hosts][-1]))
        inside = [each for each in nest.ancestors() if each.kind and each.unit is unit and each is not nest]
        is_own = any(symbol.owner is self._scopes.inside(each) for each in inside)
        private = is_own and not symbol.attributes & _SHARED and name not in self._aliased(unit)

        def is_read_later() -> bool:
            owner = symbol.owner
            assert owner
            if symbol.attributes & _LASTING or owner.saves_all or owner.dialect.static_locals:
                return True
            if name in owner.captured or any(self._borrows(each, name) for each in unit.procedures):
                return True
            return self._flow(unit).is_read_after(
                nest, name, lambda other: self._scopes.around(other) in (scope, owner)
            )

        return Meaning(symbol, private, is_read_later)

    def _borrows(self, procedure: Node, name: str) -> bool:
        """Whether an internal procedure may use its host's variable."""
        is_mentioned = any(name in mentions(each) for each in self.statements(procedure))
        own = self._scopes.inside(procedure).symbols.get(name) if is_mentioned else None
        return is_mentioned and not (own and (own.type or "dummy" in own.attributes))
