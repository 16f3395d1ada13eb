"""Fills a scope from the specification statements of a unit or block."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from string import ascii_lowercase

from smr.fortran.constants import converted, evaluate, whole_number
from smr.fortran.source import Statement, Unreadable, bracketed, split
from smr.fortran.structure import NAME, PREFIX, TYPE, Node
from smr.fortran.symbols import LASTING, Record, Scope, Symbol, Type, Use, number_type, type_of
from smr.fortran.syntax import Tree, items, kind_of, parse
from smr.ir.nodes import Unsupported

_ATTRIBUTE = re.compile(
    r"(codimension|dimension|allocatable|pointer(?!\()|target|volatile|asynchronous|optional|value|contiguous"
    r"|protected|external|intrinsic|save|public|private|automatic|static|intent(?=\()|bind(?=\())"
    r"(?:\(\w*(?:,name='')?\))?(?:::)?(.*)"
)
_PROCEDURE = Unsupported("it is a procedure")


def names_in(text: str) -> set[str]:
    return set(re.findall(NAME, text))


class Declarations:
    def __init__(self, scope: Scope, module: Callable[[str], Scope]) -> None:
        self._scope, self._module = scope, module

    def read(self, node: Node) -> None:
        result = self._header(node.head, node.name) if node.kind in ("subroutine", "function") else None
        if result:
            self._scope.dummies = list(filter(None, split(self._signature(node.head, node.name)[0])))
            named = re.search(rf"result\(({NAME})\)", self._signature(node.head, node.name)[1])
            self._scope.result = named[1] if named else node.name
        for procedure in node.procedures:
            symbol = self._scope.declare(procedure.name)
            symbol.type, symbol.definition = _PROCEDURE, procedure
        for each in node.declarations:
            try:
                self._definition(each) if each.kind else self._statement(each.head)
            except Unsupported as reason:
                raise Unreadable(each.head.location, str(reason)) from None
        # The type in a function's header may use what the function imports.
        if result and re.match(TYPE, prefix := re.sub(rf"^{PREFIX}*", "", node.head.text)):
            result.type = self._type(prefix)[0]
        if node.has_threadprivate:
            for symbol in self._scope.symbols.values():
                if (
                    node.kind in ("module", "program")
                    or self._scope.saves_all
                    or symbol.attributes & {"common", *LASTING}
                ):
                    symbol.attributes.add("threadprivate")

    @staticmethod
    def _signature(statement: Statement, name: str) -> tuple[str, str]:
        """The dummy arguments, and what follows them."""
        return bracketed(
            re.split(rf"(?:subroutine|function|entry){re.escape(name)}", statement.text, maxsplit=1)[1]
        )

    def _header(self, statement: Statement, name: str) -> Symbol:
        """Declares the dummy arguments, and gives the result."""
        dummies, suffix = self._signature(statement, name)
        result = re.search(rf"result\(({NAME})\)", suffix)
        for each in (name, *names_in(dummies), *(result.groups() if result else ())):
            self._scope.declare(each).attributes.add("dummy")
        return self._scope.symbols[result[1] if result else name]

    def _definition(self, node: Node) -> None:
        if node.kind == "interface":
            for name in filter(None, (node.name, *(each.name for each in node.procedures))):
                # A generic name may also be that of a type.
                symbol = self._scope.declare(name)
                symbol.type = symbol.type or _PROCEDURE
                symbol.attributes.add("generic" if name == node.name else "external")
            for listing in node.declarations if node.name else ():
                names = re.sub(r"^(module)?procedure(::)?", "", listing.head.text)
                self._scope.symbols[node.name].specifics += split(names)
            for body in node.procedures:
                is_plain = (
                    ")bind(c" not in body.head.text and "module" not in body.head.text.partition(body.kind)[0]
                )
                self._scope.symbols[body.name].external_name = body.name if is_plain else ""
        elif node.kind == "enum":
            for each in node.declarations:
                for entity in split(re.sub(r"^enumerator(::)?", "", each.head.text)):
                    self._scope.declare(entity.partition("=")[0]).type = "i32"
        else:
            self._derived_type(node)

    def _derived_type(self, node: Node) -> None:
        record, symbol = Record(), self._scope.declare(node.name)
        attributes = split(node.head.text.partition("::")[0])[1:]
        self._set_access(node.name, set(attributes))
        symbol.type = Unsupported("its type has parameters") if node.head.outline.endswith(")") else record
        symbol.attributes.add("type")
        for parent in (bracketed(each)[0] for each in attributes if each.startswith("extends(")):
            if isinstance(inherited := self._type(f"type({parent})")[0], Record):
                record.components |= {**inherited.components, parent: Symbol(inherited)}
        for text in (each.head.text for each in node.declarations if re.match(TYPE, each.head.text)):
            self._typed(text, lambda name: record.components.setdefault(name, Symbol()))

    def _statement(self, statement: Statement) -> None:
        text, scope = statement.text, self._scope
        if re.match(TYPE, text):
            for name, symbol in self._typed(text, scope.declare):
                self._set_access(name, symbol.attributes)
        elif use := re.fullmatch(rf"use(?:,\w+::|::)?({NAME})(,only:|,|)(.*)", text):
            self._use(use[1], use[2] != ",only:", use[3])
        elif text.startswith("implicit"):
            self._implicit(text.removeprefix("implicit"))
        elif text.startswith("parameter("):
            for name, _, value in (each.partition("=") for each in split(bracketed(text)[0])):
                self._give_value(scope.declare(name), name, value)
        elif attribute := _ATTRIBUTE.fullmatch(text):
            name = "intent(out)" if text.startswith("intent(out)") else attribute[1]
            self._attribute(name, re.sub(r"/[\w$]*/", ",", attribute[2]))
        elif text.startswith("common"):
            self._attribute("common", re.sub(r"/(?:[a-z][\w$]*)?/(?![^(]*\))", ",", text[6:]))
        elif listing := re.match(r"(equivalence|data|namelist)(.*)", text):
            self._listed(listing[1], listing[2])
        elif entry := re.match(rf"entry({NAME})", text):
            self._header(statement, entry[1])
        elif text.startswith("procedure("):
            for entity in split(bracketed(text)[1].rpartition("::")[2]):
                scope.declare(entity.partition("=")[0]).type = _PROCEDURE
        elif text.startswith("include"):
            scope.obstacle = Unsupported(f"the included file '{''.join(statement.strings)}' was not found")
        elif not text.startswith("import"):
            scope.obstacle = Unsupported(f"the declaration at {statement.location} is not understood")

    def _listed(self, keyword: str, text: str) -> None:
        """These lists also hold constants, and a namelist may hold the variables of other scopes."""
        # Literals, components and the indices of implied loops declare nothing.
        words = re.sub(rf"\d\.?[de][-+]?\d+|\.\w+\.|%{NAME}|\b[boz](?=')", "0", text)
        for name in names_in(words) - set(re.findall(rf"({NAME})=", words)):
            try:
                symbol = self._scope.find(name)
            except Unsupported:
                symbol = None
            if symbol is None or (symbol.owner is not self._scope and "parameter" not in symbol.attributes):
                symbol = symbol if symbol and keyword == "namelist" else self._scope.declare(name)
            symbol.attributes.add(keyword)

    def _use(self, module: str, everything: bool, names: str) -> None:
        use = self._scope.uses.setdefault(module, Use(partial(self._module, module)))
        use.everything |= everything
        for local, _, remote in (each.partition("=>") for each in split(names)):
            use.renames[local] = remote or local

    def _implicit(self, text: str) -> None:
        if text.startswith("none"):
            return
        for rule in split(text):
            type_, _, letters = rule.rpartition("(")
            for span in letters.removesuffix(")").split(","):
                covered = (letter for letter in ascii_lowercase if span[:1] <= letter <= span[-1:])
                self._scope.implicit |= dict.fromkeys(covered, self._type(type_)[0])

    def _set_access(self, name: str, attributes: set[str]) -> None:
        if attributes & {"public", "private"}:
            self._scope.access[name] = "public" in attributes

    def _attribute(self, attribute: str, entities: str) -> None:
        if attribute in ("public", "private"):
            for name in split(entities):
                self._set_access(name, {attribute})
            return
        self._scope.saves_all |= attribute == "save" and not entities
        for entity in filter(None, split(entities)):
            self._entity(entity, self._scope.declare)[1].attributes.add(attribute)

    def _type(self, text: str) -> tuple[Type, str]:
        """The type that a statement starts with, and the rest."""
        if not (start := re.match(rf"({TYPE})(?:\*(\d+))?(\*?\()?", text)):
            raise Unsupported("a declaration has no type")
        family, dialect = start[1], self._scope.dialect
        selector, rest = bracketed(text) if start[3] else (start[2], text[start.end() :])
        try:
            if family in ("type", "class"):
                symbol = self._scope.find(selector)
                known = symbol.type if symbol and "type" in symbol.attributes else None
                return known or Unsupported(f"the type '{selector}' is not known"), rest
            if family.startswith("double"):
                return number_type(
                    "complex" if family == "doublecomplex" else "real", dialect.double_kind
                ), rest
            if family == "logical" and not selector:
                return "i1", rest
            if family not in ("real", "integer", "complex"):
                return Unsupported(f"its type is {family}"), rest
            default = dialect.integer_kind if family == "integer" else dialect.real_kind
            kind = whole_number(parse(selector.removeprefix("kind=")), self._scope) if selector else default
            # `complex*16` counts the bytes of both parts.
            is_size = family == "complex" and text[len(family) :].startswith("*")
            return number_type(family, kind // 2 if is_size else kind), rest
        except Unsupported as reason:
            return reason, rest

    def _typed(self, text: str, declare: Callable[[str], Symbol]) -> list[tuple[str, Symbol]]:
        type_, rest = self._type(text)
        before, *after = split(rest, ":")
        attributes, entities = (split(before)[1:], after[-1]) if after else ([], rest.removeprefix(","))
        declared = []
        for entity, _, value in (each.partition("=") for each in split(entities)):
            if entity.count("(") > entity.count(")"):
                entity, value = f"{entity}={value}", ""
            name, symbol = self._entity(entity, declare)
            symbol.type = type_
            symbol.attributes |= {re.split(r"[(\[]", each)[0] for each in attributes} | (
                {"intent(out)"} & set(attributes)
            )
            for shape in (each for each in attributes if each.startswith("dimension(") and not symbol.bounds):
                self._shape(symbol, bracketed(shape)[0])
            if "parameter" in symbol.attributes:
                self._give_value(symbol, name, value)
            elif value:
                symbol.attributes.add("save")
            declared.append((name, symbol))
        return declared

    def _entity(self, text: str, declare: Callable[[str], Symbol]) -> tuple[str, Symbol]:
        if not (name := re.match(NAME, text)) or len(split(text, "/")) > 1:
            raise Unsupported(f"fparser cannot read '{text}'")
        symbol = declare(name[0])
        if text[name.end() :].startswith("("):
            self._shape(symbol, bracketed(text)[0])
        if len(split(text, "[")) > 1:
            symbol.attributes.add("codimension")
        return name[0], symbol

    def _shape(self, symbol: Symbol, text: str) -> None:
        if text == "..":
            symbol.attributes.add("assumed-rank")
            return
        shape = parse(text, "Array_Spec")
        if kind_of(shape) == "Assumed_Size_Spec":
            leading, lower = shape.items
            symbol.declared = (*(each.items for each in items(leading)), (lower, None))
            symbol.attributes.add("assumed-size")
        elif kind_of(shape).startswith("Explicit"):
            symbol.declared = tuple(each.items for each in items(shape))
        else:
            symbol.declared = tuple((each.items[0], None) for each in items(shape))
            symbol.attributes.add("assumed-shape")
        symbol.bounds = tuple(
            (self._known(lower) if lower else 1, self._known(upper) if upper else None)
            for lower, upper in symbol.declared
        )

    def _known(self, tree: Tree) -> int | None:
        with suppress(Unsupported):
            return whole_number(tree, self._scope)
        return None

    def _give_value(self, symbol: Symbol, name: str, text: str) -> None:
        symbol.attributes.add("parameter")
        with suppress(Unsupported):
            if not symbol.bounds and isinstance(type_ := type_of(symbol, name), str):
                symbol.value = converted(evaluate(parse(text), self._scope), type_)
