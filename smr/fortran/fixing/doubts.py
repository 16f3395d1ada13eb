"""What the preprocessor could change around a nest in another build."""

import re
from collections.abc import Iterator
from enum import IntEnum

from smr.fortran.declarations import names_in
from smr.fortran.fixing.compilation import Compilation
from smr.fortran.flow import mentions
from smr.fortran.source import Statement, outline, split
from smr.fortran.structure import TYPE, Node
from smr.fortran.symbols import Symbol
from smr.ir.nodes import Unsupported

# A patch spells other tests for each of these.
_ATTRIBUTES = {"pointer", "allocatable", "optional", "volatile", "asynchronous", "equivalence"}


class Doubt(IntEnum):
    """Each includes those before it."""

    KIND = 0
    """A flag or a named constant can always change it."""
    TYPE = 1
    LAYOUT = 2


def _declares(statement: Statement, name: str) -> bool:
    """Without blanks, the first name runs into a type that has no `::`."""
    if statement.text.startswith("equivalence"):
        return name in names_in(statement.text)
    _, separator, entities = statement.outline.rpartition("::")
    first, *others = (re.sub(r"\(\)|=.*|\*\d+$", "", each) for each in split(entities.replace("/", ",")))
    return name in others or first == name or (not separator and first.endswith(name))


def _attributes(text: str) -> set[str]:
    words = [outline(each) for each in split(text.partition("::")[0])]
    found = {each for each in _ATTRIBUTES if any(word.startswith(each) for word in words)}
    return found | ({"assumed-shape"} if re.search(r":[,)]", text) else set())


def _shapes(text: str) -> str:
    """A declaration without its type. If there is no `::`, the first name goes too."""
    return re.sub(r"^.*?(?=dimension\(|::)|^(?:(?:real|complex|integer)\(.*?\))?[\w*]*", "", text, count=1)


def _declarations(node: Node) -> Iterator[Statement]:
    for each in node.declarations:
        yield from _declarations(each) if each.kind == "type" else [each.head]


class Doubts:
    def __init__(self, compilation: Compilation, nest: Node) -> None:
        self._compilation, self._nest = compilation, nest
        modules = [each for each in compilation.program.units if each.kind == "module"]
        scopes = dict.fromkeys([*(each for each in nest.ancestors() if each.declarations), *modules])
        self.sees_all_modules = compilation.defines_its_modules
        self._included: list[Statement] = []
        self._expanded: list[tuple[Statement, Statement]] = []
        """As the compiler sees them, and as they are written."""
        self._conditional: list[Statement] = []
        for scope in scopes:
            for statement in _declarations(scope):
                written = None if compilation.is_included(statement) else compilation.written(statement)
                if written is None:
                    self._included.append(statement)
                elif written.text != statement.text:
                    self._expanded.append((statement, written))
            body = [*scope.arms[0][1], *scope.procedures]
            self._conditional += self.conditional(scope.head, body[0].head if body else scope.last)
        hidden = self.conditional(nest.unit.head, nest.unit.last)
        self.read_elsewhere = set().union(*map(mentions, hidden), *map(names_in, self._macro_texts()))
        """The names that another build might read after the nest."""
        if self._may_include_more(hidden):
            self.read_elsewhere.update(*map(mentions, compilation.program.statements(nest.unit)))

    def _may_include_more(self, hidden: list[Statement]) -> bool:
        file, unit = self._compilation.file, self._nest.unit
        own = set(file.branches.get(self._nest.head.location.line, ()))
        lines = (n for n in file.directives if unit.head.location.line < n < unit.last.location.line)
        return any(each.text == "include''" for each in hidden) or any(
            "include" in file.lines[n] and not own.issuperset(file.branches[n]) for n in lines
        )

    def conditional(self, first: Statement, last: Statement) -> list[Statement]:
        """The statements in a range that are under an `#if` which the nest is not under."""
        file = self._compilation.file
        if not file.directives:
            return []
        own = set(file.branches.get(self._nest.head.location.line, ()))
        start = 1 if self._compilation.is_included(first) else first.location.line
        end = len(file.lines) if self._compilation.is_included(last) else last.location.line
        return [
            each
            for each in file.statements
            if start <= each.location.line <= end
            and not all(own.issuperset(file.branches[n + 1]) for n in range(each.start[0], each.end[0] + 1))
        ]

    def _macro_texts(self) -> Iterator[str]:
        macros, unit = self._compilation.macros, self._nest.unit
        last = min(unit.last.location.line, len(self._compilation.file.lines))
        for word in set(self._compilation.file.words(unit.head.location.line, last) if macros else ()):
            yield macros.get(word, "").lower()

    def about(self, name: str, symbol: Symbol) -> Doubt:
        """Raises Unsupported if the patch might not fit another declaration."""
        doubt = Doubt.LAYOUT if any(_declares(each, name) for each in self._included) else Doubt.KIND
        unsure = [*self._included, *self._conditional, *(each for each, _ in self._expanded)]
        if symbol.type is None and any(each.text.startswith("implicit") for each in unsure):
            doubt = max(doubt, Doubt.TYPE)
        for statement, written in self._expanded:
            if _declares(statement, name):
                if _attributes(statement.text) != _attributes(written.text):
                    raise Unsupported(f"a macro gives '{name}' its attributes")
                is_same = _shapes(statement.text) == _shapes(written.text)
                doubt = max(doubt, Doubt.TYPE if is_same else Doubt.LAYOUT)
        own = symbol.attributes & (_ATTRIBUTES | {"assumed-shape"})
        for statement in (each for each in self._conditional if _declares(each, name)):
            given = _attributes(statement.text) - ({"assumed-shape"} if not symbol.bounds else set())
            if given != own if re.match(TYPE, statement.text) or "::" in statement.text else given:
                raise Unsupported(f"the attributes of '{name}' depend on an '#if'")
            doubt = Doubt.LAYOUT
        return doubt
