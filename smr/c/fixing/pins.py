"""Tests that are decided at compile time, and fail if the source no longer means what the plan was made for.

SMR_SAME(IDX(i, j), ((i) * N + (j))) && SMR_IS_CONSTANT(N, int) && SMR_IS(real, double)
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from clang.cindex import Cursor, Type, TypeKind

from smr.c import types
from smr.c.fixed import constant_value
from smr.c.fixing.declarations import read_declaration
from smr.c.fixing.hidden import Hidden
from smr.c.fixing.macros import ANY_TOKEN, Expansion
from smr.c.fixing.nests import WrittenNest
from smr.c.fixing.symbols import Symbols
from smr.c.members import is_closure, qualified_name
from smr.c.syntax import Kind, Node
from smr.ir.nodes import Unsupported

_ALIASES = (Kind.TYPEDEF_DECL, Kind.TYPE_ALIAS_DECL)
_OBJECTS = (Kind.VAR_DECL, Kind.PARM_DECL, Kind.FIELD_DECL, Kind.UNEXPOSED_DECL)
_FILE_SCOPES = (Kind.TRANSLATION_UNIT, Kind.LINKAGE_SPEC)


class Pins:
    def __init__(self, nest: WrittenNest, symbols: Symbols, hidden: Hidden) -> None:
        self._nest, self._symbols, self._hidden = nest, symbols, hidden
        self.loose: set[str] = set()
        """The variables and members whose types may change, and the typedefs that may."""
        tests = [f"SMR_IS_CONSTANT({name}, {type_})" for name, type_ in symbols.macro_types.items()]
        for text in nest.texts:
            tests += self._of_macros(
                [each for each in text.expansions if not self._is_symbol(each, text.expansions)]
            )
        seen: set[tuple[Cursor, str]] = set()
        for node in nest.nodes:
            if node.kind == Kind.CXX_UNARY_EXPR and not symbols.covers(node.start, node.end):
                tests += self._of_size(node)
            elif node.kind in (Kind.DECL_REF_EXPR, Kind.MEMBER_REF_EXPR, Kind.TYPE_REF):
                named = node.cursor.referenced
                tests += [] if symbols.covers(node.start, node.end) else self._of_name(node)
                if named and named.kind in _OBJECTS and (named, node.text) not in seen:
                    seen.add((named, node.text))
                    tests += self._of_object(named, node)
        self.tests = list(dict.fromkeys(tests))

    def _is_symbol(self, expansion: Expansion, all_: list[Expansion]) -> bool:
        """Or a part of one. A macro that gives only a symbol could give something else."""
        if not (output := expansion.output):
            return False
        start, end = output[0].start, output[-1].end
        if (start, end) not in self._symbols.ranges:
            return self._symbols.covers(start, end)
        same = (
            each for each in all_ if each.output == output and each.macro.name in self._symbols.macro_types
        )
        symbol = next(same, None)
        return symbol is not None and all_.index(symbol) <= all_.index(expansion)

    def _of_macros(self, expansions: list[Expansion]) -> Iterator[str]:
        covered: set[Expansion] = set()
        for expansion in expansions:
            macro = expansion.macro
            words = [token.text for token in macro.body]
            # Such as `assert` under NDEBUG.
            drops = not set(macro.parameters or ()) <= set(words)
            if expansion.author in covered:
                covered.add(expansion)
                continue
            if macro.is_system and not drops:
                covered.add(expansion)
                continue
            if macro != self._nest.macro(macro.name):
                raise Unsupported(f"it relies on the macro '{macro.name}', which has changed where it stands")
            output = [token.text for token in expansion.output]
            if macro.parameters is None and len(output) == 1 and len(words) > 1:
                covered.add(expansion)
                yield _same(macro.name, output[0])
            elif macro.parameters is None:
                yield _same(macro.name, macro.text)
            elif {"#", "##", "__VA_OPT__"}.isdisjoint(words):
                call, text = (
                    x.replace("__VA_ARGS__", "rest") for x in (", ".join(macro.parameters), macro.text)
                )
                yield _same(f"{macro.name}({call})", text)
            elif len(expansion.result) == 1 and expansion.result != [ANY_TOKEN]:
                arguments = ", ".join(" ".join(each) for each in expansion.arguments)
                yield _same(f"{macro.name}({arguments})", expansion.result[0])
            else:
                raise Unsupported(
                    f"it relies on the macro '{macro.name}', which pastes or quotes its arguments"
                )

    def _of_size(self, node: Node) -> list[str]:
        operand = node.children[-1].type if node.children else None
        if not operand or not (types.is_array(operand) or operand.kind == TypeKind.RECORD):
            return []
        if not self._nest.can_repeat(node):
            raise Unsupported(f"it relies on the value of '{node.text}'")
        return [f"{node.text} == {node.constant()}"]

    def _of_name(self, node: Node) -> list[str]:
        """Of a type, or of a constant that the plan has as a number."""
        if not (named := node.cursor.referenced):
            return []
        if named.kind in _ALIASES:
            tests = self._of_alias(named)
            self.loose.update([named.spelling] * bool(tests))
            return tests
        is_constant = named.kind == Kind.ENUM_CONSTANT_DECL or (
            named.kind == Kind.VAR_DECL and constant_value(node) is not None
        )
        if not is_constant or named.location.is_in_system_header:
            return []
        if name := node.text if self._nest.can_repeat(node) else self._visible_name(named):
            value = node.constant()
            return [f"{'(long)' * (not isinstance(value, float))}{name} == {value!r}"]
        # Then its whole declaration must stay as it is.
        whole = Node(named.semantic_parent if named.kind == Kind.ENUM_CONSTANT_DECL else named, node.unit)
        text = self._nest.passages.read(whole.start, whole.end)
        if text.conditions or not self._nest.passages.is_compiled_with(whole.start, self._nest.start):
            raise Unsupported(f"it relies on the value of '{named.spelling}', which depends on an #if")
        others = [x for x in whole.descendants() if x.kind in (Kind.DECL_REF_EXPR, Kind.TYPE_REF)]
        outside = [x for x in others if not whole.start <= x.cursor.referenced.location.offset < whole.end]
        return [*self._of_macros(text.expansions), *(test for x in outside for test in self._of_name(x))]

    def _visible_name(self, named: Cursor) -> str | None:
        nest = self._nest
        if named.location.offset > nest.start or named.spelling in nest.procedure.scope.declared_names:
            return None
        parent = named.semantic_parent
        parent = (
            parent.semantic_parent
            if parent.kind == Kind.ENUM_DECL and not parent.is_scoped_enum()
            else parent
        )
        if parent.kind in _FILE_SCOPES:
            is_near = nest.procedure.node.cursor.semantic_parent.kind in _FILE_SCOPES
            return f"{'::' * (not is_near and nest.passages.program.unit.is_cxx)}{named.spelling}"
        return qualified_name(named)

    def _of_alias(self, alias: Cursor) -> list[str]:
        type_, name = alias.underlying_typedef_type.get_canonical(), self._visible_name(alias)
        is_number = _is_number(type_)
        if alias.location.is_in_system_header:
            varies = alias.spelling in ("float_t", "double_t") or not alias.spelling.endswith("_t")
            if not (varies and is_number and alias.semantic_parent.kind in _FILE_SCOPES):
                return []
        if name and is_number:
            return [f"SMR_IS({name}, {_spelling(type_)})"]
        if self._nest.declares(alias) or alias.location.is_in_system_header:
            return []
        try:
            return self._by_name(alias)
        except Unsupported:
            if not name:
                raise
        record = type_.get_declaration()
        is_own = record.kind != Kind.NO_DECL_FOUND and not types.library_class(type_)
        if is_own and not self._nest.passages.is_compiled_with(record.location.offset, self._nest.start):
            # Then its members are under an `#if` too, and have tests of their own.
            return []
        return [f"SMR_IS({name}, {_spelling(type_)})"]

    def _of_object(self, named: Cursor, use: Node) -> list[str]:
        if self._nest.declares(named) or named.location.is_in_system_header or not named.spelling:
            return []
        if use.type.kind == TypeKind.RECORD and is_closure(use.type.get_declaration(), use.unit):
            return []
        is_redeclared = named.spelling in self._hidden.declared
        tests = None
        if not is_redeclared and read_declaration(named, self._nest).is_plain:
            with suppress(Unsupported):
                tests = self._by_name(named)
        if tests is None and self._nest.can_repeat(use):
            with suppress(Unsupported):
                tests = self._by_type(use)
        if tests is None and not is_redeclared:
            tests = self._by_name(named)
        if tests is None:
            raise Unsupported(f"an #if may declare another '{named.spelling}'")
        self.loose.update([named.spelling] * any(test.startswith("SMR_") for test in tests))
        return tests

    def _by_name(self, named: Cursor) -> list[str]:
        declaration, with_lengths = read_declaration(named, self._nest), self._symbols.has_fixed_lengths
        if not declaration.is_traced:
            raise Unsupported(f"the type of '{named.spelling}' may be another under other settings")
        names = declaration.names + declaration.length_names * with_lengths
        return [
            *self._of_macros(declaration.macros + declaration.length_macros * with_lengths),
            *(test for name in names for test in self._of_name(name)),
        ]

    def _by_type(self, use: Node) -> list[str]:
        text, type_, lengths = use.text, use.type, ""
        if type_.kind != TypeKind.RECORD and types.is_pointer(type_):
            is_parameter = use.variable and use.variable.kind == Kind.PARM_DECL
            if self._symbols.has_fixed_lengths and type_.kind == TypeKind.CONSTANTARRAY and not is_parameter:
                return [f"SMR_IS({text}, {_spelling(type_)})"]
            text, type_ = f"{text}[0]", types.pointee(type_)
        row = text
        while type_.kind != TypeKind.RECORD and types.is_array(type_):
            if (count := types.length(type_)) is None:
                raise Unsupported("no test shows what the length of an array depends on")
            lengths += f"[{count if self._symbols.has_fixed_lengths else f'SMR_LENGTH({row})'}]"
            row, type_ = f"{row}[0]", types.pointee(type_)
        return [f"SMR_IS({text}, {_spelling(type_)}{lengths})"]


def _is_number(type_: Type) -> bool:
    with suppress(Unsupported):
        return bool(types.scalar(type_)) and type_.kind != TypeKind.ENUM
    return False


def _spelling(type_: Type) -> str:
    if re.search(r"unnamed|anonymous|lambda", type_.spelling):
        raise Unsupported("it relies on a type that has no name")
    text = (
        str(type_.spelling) if type_.kind == TypeKind.POINTER else str(type_.spelling).removeprefix("const ")
    )
    text = re.sub(r"\brestrict\b", "__restrict", text)
    # A bare comma would end the macro's argument.
    return f"__typeof__({text})" if "," in text else text


def _same(invocation: str, text: str) -> str:
    """A macro's argument cannot be empty in C89, nor have a bare comma."""
    depth, is_whole = 0, bool(text)
    for character in re.sub(r"""(["'])(?:\\.|.)*?\1""", "", text):
        depth += (character == "(") - (character == ")")
        is_whole &= character != "," or depth > 0
        if depth < 0:
            break
    if depth:
        raise Unsupported(f"the parentheses of the macro '{invocation}' do not pair up")
    return f"SMR_SAME({invocation}, {text})" if is_whole else f"SMR_SAME(({invocation}), ({text}))"
