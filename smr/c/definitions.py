"""Which functions of a file may be read in the place of a call to them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from clang.cindex import Cursor, LinkageKind, Type, TypeKind

from smr.c import types
from smr.c.jumps import fails
from smr.c.scope import Scope
from smr.c.syntax import ASSIGNMENTS, Kind, Node, Unit, is_hidden, is_inline, is_invalid

MAX_FUNCTION_BYTES = 8000
_HARMLESS_ATTRIBUTE = re.compile(
    r"(?:gnu::)?_*(?:always_inline|noinline|unused|maybe_unused|used|pure|const|hot|cold|nonnull|nothrow|leaf"
    r"|nodiscard|warn_unused_result|flatten|artificial|visibility|deprecated|final|override)_*\b"
)


@dataclass(eq=False)
class Definition:
    node: Node
    parameters: list[Node]
    body: Node
    is_pure: bool = False
    """It assigns nothing but its own variables."""

    @property
    def returns(self) -> Type:
        return self.node.cursor.result_type.get_canonical()

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.node)


class Definitions:
    def __init__(self, unit: Unit, is_plain: Callable[[Node], bool], *, interposable: bool) -> None:
        """`is_plain` says that a function has no errors and no directives."""
        self._unit, self._is_plain, self._interposable = unit, is_plain, interposable
        self._found: dict[Cursor, Definition | None] = {}
        self.kept: frozenset[str] = frozenset()
        """The functions that rules look for, whose calls stay calls."""

    def of(self, function: Cursor) -> Definition | None:
        if function not in self._found:
            # A recursive call finds nothing.
            self._found[function] = None
            self._found[function] = self._read(function)
        return self._found[function]

    def _read(self, function: Cursor) -> Definition | None:
        cursor = function.get_definition()
        if (
            not cursor
            or cursor.location.is_in_system_header
            or is_invalid(cursor)
            or cursor.spelling in self.kept
        ):
            return None
        node, signature = Node(cursor, self._unit), cursor.type.get_canonical()
        if cursor.kind in (Kind.CONSTRUCTOR, Kind.DESTRUCTOR) or cursor.is_virtual_method():
            return None
        if signature.kind == TypeKind.FUNCTIONPROTO and signature.is_function_variadic():
            return None
        if not node.children or (body := node.children[-1]).kind != Kind.COMPOUND_STMT:
            return None
        if body.end - body.start > MAX_FUNCTION_BYTES or not self._is_plain(node) or not self._is_final(node):
            return None
        definition = Definition(node, [Node(each, self._unit) for each in cursor.get_arguments()], body)
        definition.is_pure = self._is_pure(body, definition.scope)
        return definition

    def _is_final(self, function: Node) -> bool:
        """Whether neither the linker nor the loader can choose another definition."""
        cursor = function.cursor
        if not all(
            _HARMLESS_ATTRIBUTE.match(each.text)
            for each in function.children
            if each.kind.is_attribute() and each.text
        ):
            return False
        if cursor.linkage != LinkageKind.EXTERNAL:
            return True
        if cursor.spelling.encode() in self._weak_words:
            return False
        if self._unit.is_cxx and (is_inline(cursor) or cursor.specialized_template):
            return True
        return not self._interposable or is_hidden(cursor)

    @cached_property
    def _weak_words(self) -> set[bytes]:
        """A pragma, or a declaration after the definition, may make it weak."""
        text, words = self._unit.text, set()
        for found in re.finditer(rb"weak(?:__)?\b", text):
            start = max(text.rfind(mark, max(0, found.start() - 1000), found.start()) for mark in b";{}")
            around = re.match(rb"[^;{}]*", text[max(start + 1, found.start() - 1000) : found.end() + 1000])
            words.update(re.findall(rb"\w+", around[0] if around else b""))
        return words

    def _is_pure(self, node: Node, scope: Scope) -> bool:
        children = node.children
        if node.kind in (Kind.IF_STMT, Kind.CONDITIONAL_OPERATOR):
            # An arm that fails is never lifted. Of two, one is.
            failing = next((arm for arm in children[1:] if fails(arm)), None)
            children = [each for each in children if each is not failing]
        return self._changes_nothing(node, scope) and all(self._is_pure(each, scope) for each in children)

    def _changes_nothing(self, node: Node, scope: Scope) -> bool:
        if node.operator in ASSIGNMENTS:
            target = node.children[0].core.variable
            return bool(target and not scope.is_exposed(target))
        if node.kind != Kind.CALL_EXPR or not node.callee:
            return True
        if node.operator == "algorithm":
            return bool(node.callee.spelling == "inner_product")
        if definition := self.of(node.callee):
            return definition.is_pure
        # Of the other functions that are lifted, only those that take a pointer change anything.
        return not any(types.is_pointer(each.type) for each in node.call_parts()[1])
