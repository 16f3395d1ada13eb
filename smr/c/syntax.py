"""libclang's syntax tree, with the few things that its Python bindings leave out."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from clang import cindex
from clang.cindex import CursorKind as Kind

from pgc.source import Location
from smr.c.bindings import children_of, decoded, library, offset_of
from smr.remembering import remembered

__all__ = ["Kind", "Node", "Unit"]

_UNARY = (None, "x++", "x--", "++x", "--x", "&", "*", "+", "-", "~", "!", "real", "imag", "__extension__")
_BINARY = (
    *(None, ".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">=", "==", "!="),
    *("&", "^", "|", "&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", ","),
)
ASSIGNMENTS = {"=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", "x++", "x--", "++x", "--x"}
FUNCTIONS = (Kind.FUNCTION_DECL, Kind.CXX_METHOD, Kind.CONSTRUCTOR, Kind.DESTRUCTOR, Kind.CONVERSION_FUNCTION)
CLASSES = (Kind.STRUCT_DECL, Kind.CLASS_DECL, Kind.UNION_DECL)
TEMPLATES = (Kind.FUNCTION_TEMPLATE, Kind.CLASS_TEMPLATE, Kind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION)
_CASTS = (
    Kind.CSTYLE_CAST_EXPR,
    Kind.CXX_STATIC_CAST_EXPR,
    Kind.CXX_FUNCTIONAL_CAST_EXPR,
    Kind.CXX_CONST_CAST_EXPR,
    Kind.CXX_REINTERPRET_CAST_EXPR,
)
_DIRECTIVE = re.compile(rb"^[ \t]*#.*$", re.MULTILINE)


def presumed_location(location: cindex.SourceLocation) -> Location:
    """The place that line markers give for `location`."""
    name, line, column = cindex._CXString(), ctypes.c_uint(), ctypes.c_uint()
    library().clang_getPresumedLocation(location, *map(ctypes.byref, (name, line, column)))
    return Location(decoded(name), line.value, column.value)


def is_invalid(declaration: cindex.Cursor) -> bool:
    return bool(library().clang_isInvalidDeclaration(declaration))


def is_inline(function: cindex.Cursor) -> bool:
    return bool(library().clang_Cursor_isFunctionInlined(function))


def is_hidden(function: cindex.Cursor) -> bool:
    """Whether its visibility is hidden or protected."""
    return library().clang_getCursorVisibility(function) in (1, 2)


def offset_of_base(derived: cindex.Cursor, base: cindex.Cursor) -> int:
    """In bits, and negative if unknown."""
    return int(library().clang_getOffsetOfBase(derived, base))


def _is_in_system_header(cursor: cindex.Cursor) -> bool:
    clang = library()
    return bool(clang.clang_Location_isInSystemHeader(clang.clang_getCursorLocation(cursor)))


def _is_in_template(function: cindex.Cursor) -> bool:
    """Whether it is a member of a class template, as it is written."""
    parent = function.semantic_parent
    while parent and parent.kind in CLASSES:
        parent = parent.semantic_parent
    return bool(parent and parent.kind in TEMPLATES)


class Unit:
    """One parsed text. Offsets count its bytes."""

    def __init__(
        self,
        text: bytes,
        flags: Sequence[str],
        name: str = "input.c",
        *,
        cxx: Callable[[Node], Node] | None = None,
    ) -> None:
        """For C++, `cxx` may put another node in the place of each."""
        self.text, self.name, self.is_cxx, self.lowered = text, name, cxx is not None, cxx
        self._declarations: dict[bytes, cindex.Cursor] = {}
        resources = str(Path(cindex.__file__).with_name("native") / "resource")
        arguments = [
            "-x",
            "c++" if cxx else "c",
            "-resource-dir",
            resources,
            "-ferror-limit=0",
            "-fno-spell-checking",
            *flags,
        ]
        self._unit = cindex.Index.create().parse(name, list(map(os.fsencode, arguments)), [(name, text)])
        self._origin = int(self._unit.get_location(name, 0).int_data)

    def offset_at(self, place: int) -> int:
        """clang numbers the bytes of a file in order. It is 0 for a place in another file, or in a macro."""
        return place - self._origin if self._origin and 0 <= place - self._origin <= len(self.text) else 0

    def errors(self) -> list[cindex.Diagnostic]:
        return [each for each in self._unit.diagnostics if each.severity >= cindex.Diagnostic.Error]

    @remembered
    def declarations(self) -> list[cindex.Cursor]:
        """Those outside system headers, also in namespaces and classes."""
        found: list[cindex.Cursor] = []
        pending = [self._unit.cursor]
        kinds = {kind.value for kind in (*FUNCTIONS, *TEMPLATES, *[Kind.VAR_DECL] * self.is_cxx)}
        scopes = (Kind.NAMESPACE, Kind.LINKAGE_SPEC, Kind.FRIEND_DECL, *CLASSES) if self.is_cxx else ()
        kinds.update(kind.value for kind in scopes)
        while pending:
            for cursor in children_of(pending.pop()):
                if cursor._kind_id in kinds and not _is_in_system_header(cursor):
                    (pending if cursor.kind in scopes else found).append(cursor)
        return found

    def declaration_behind(self, name: cindex.Cursor) -> cindex.Cursor | None:
        """The same object for all its uses, because a cursor remembers its answers."""
        found = library().clang_getCursorReferenced(name)
        if (key := bytes(found)) not in self._declarations:
            self._declarations[key] = cindex.Cursor.from_cursor_result(found, name)
        return self._declarations[key]

    def functions(self) -> list[Node]:
        """The definitions outside system headers and templates."""
        found = (each for each in self.declarations if each.kind in FUNCTIONS and each.is_definition())
        return [
            Node(cursor, self)
            for cursor in dict.fromkeys(found)
            if not self.is_cxx or not _is_in_template(cursor)
        ]

    def location_at(self, offset: int) -> Location:
        return presumed_location(self._unit.get_location(self.name, offset))

    def spell(self, start: int, end: int) -> str:
        """A piece of preprocessed text on one line."""
        lines = _DIRECTIVE.sub(b"", self.text[start:end]).split(b"\n")
        return os.fsdecode(b" ".join(filter(None, map(bytes.strip, lines))))


class Node:
    """A cursor that remembers its answers, because each one is a slow foreign call."""

    def __init__(self, cursor: cindex.Cursor, unit: Unit) -> None:
        self.cursor, self.unit, self.kind = cursor, unit, cursor.kind

    @remembered
    def children(self) -> list[Node]:
        children = [Node(child, self.unit) for child in children_of(self.cursor)]
        return list(map(self.unit.lowered, children)) if self.unit.lowered else children

    def recast(
        self, kind: Kind, children: Sequence[Node], operator: str | None = None, **answers: Any
    ) -> Node:
        """The same text, read as another construct."""
        node = Node(self.cursor, self.unit)
        vars(node).update(kind=kind, children=list(children), operator=operator, **answers)
        return node

    def descendants(self) -> Iterator[Node]:
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)

    @remembered
    def type(self) -> cindex.Type:
        clang = library()
        type_ = clang.clang_getCanonicalType(clang.clang_getCursorType(self.cursor))
        type_._tu = self.cursor._tu
        return type_

    @remembered
    def _extent(self) -> cindex.SourceRange:
        return library().clang_getCursorExtent(self.cursor)

    @remembered
    def start(self) -> int:
        return self.unit.offset_at(self._extent.begin_int_data) or offset_of(self._extent.start)

    @remembered
    def end(self) -> int:
        return self.unit.offset_at(self._extent.end_int_data) or offset_of(self._extent.end)

    @property
    def text(self) -> str:
        return self.unit.spell(self.start, self.end)

    @remembered
    def location(self) -> Location:
        return presumed_location(self._extent.start)

    @remembered
    def operator(self) -> str | None:
        if self.kind == Kind.UNARY_OPERATOR:
            return _UNARY[library().clang_getCursorUnaryOperatorKind(self.cursor)]
        if self.kind in (Kind.BINARY_OPERATOR, Kind.COMPOUND_ASSIGNMENT_OPERATOR):
            return str(_BINARY[library().clang_getCursorBinaryOperatorKind(self.cursor)])
        return None

    @remembered
    def variable(self) -> cindex.Cursor | None:
        """The variable that this node declares or names."""
        is_name = self.kind == Kind.DECL_REF_EXPR
        declaration = self.unit.declaration_behind(self.cursor) if is_name else self.cursor
        # A structured binding is unexposed.
        kinds = (Kind.VAR_DECL, Kind.PARM_DECL, Kind.UNEXPOSED_DECL)
        return declaration if declaration and declaration.kind in kinds else None

    @remembered
    def callee(self) -> cindex.Cursor | None:
        """The function that a call names."""
        if not self.unit.is_cxx and self.children[0].core.kind != Kind.DECL_REF_EXPR:
            return None
        function = self.unit.declaration_behind((self if self.unit.is_cxx else self.children[0].core).cursor)
        if not function or function.kind not in FUNCTIONS:
            return None
        # libclang names `f` also for the outer call in `f()()`.
        return function if function.kind == Kind.CONSTRUCTOR or self._callee_position is not None else None

    @remembered
    def _callee_position(self) -> int | None:
        """Among the children. That of an operator may follow the first operand."""
        for position, child in enumerate(self.children[:2]):
            if child.core.kind in (Kind.DECL_REF_EXPR, Kind.MEMBER_REF_EXPR):
                named = self.unit.declaration_behind(child.core.cursor)
                if (
                    named
                    and named.kind in FUNCTIONS
                    and (not position or named.spelling.startswith("operator"))
                ):
                    return position
        return None

    def call_parts(self) -> tuple[Node | None, list[Node]]:
        """The object of a method or a pointer to it, unless that is an implicit `this`; and the arguments."""
        assert self.callee
        operands = [child for child in self.children if child.kind.is_expression()]
        if self.callee.kind == Kind.CONSTRUCTOR:
            return None, operands
        named = operands.pop(self._callee_position or 0).core
        if named.kind == Kind.MEMBER_REF_EXPR:
            return named.owner, operands
        extra = len(operands) > len(list(self.callee.get_arguments())) and self.callee.kind == Kind.CXX_METHOD
        return (operands[0], operands[1:]) if extra else (None, operands)

    @property
    def owner(self) -> Node | None:
        """What stands before the `.` or `->` of a member."""
        first = self.children[0] if self.children else None
        return first if first and first.kind.is_expression() and first.start == self.start else None

    @remembered
    def is_cast(self) -> bool:
        """Written or not. One to a reference reads the same bytes as another type, and does not count."""
        if self.kind not in _CASTS:
            return self.is_implicit_cast
        operand = self.children[-1]
        if not self.unit.is_cxx:
            return True
        names = [child.cursor.type.get_canonical().spelling for child in self.children[:-1]]
        head = self.unit.spell(self.start, operand.start)
        return operand.kind.is_expression() and not re.search("&|decltype", "".join([head, *names]))

    @remembered
    def has_plain_condition(self) -> bool:
        """Whether an `if` has a condition and nothing else between its parentheses."""
        return not self.unit.is_cxx or (
            len(self.children) > 1
            and self.children[0].kind.is_expression()
            and self.unit.spell(self.children[0].end, self.children[1].start).strip() == ")"
        )

    @remembered
    def is_implicit_cast(self) -> bool:
        # Other unexposed expressions, such as va_arg, have tokens of their own.
        return bool(
            self.kind == Kind.UNEXPOSED_EXPR
            and len(self.children) == 1
            and self._extent == self.children[0]._extent
        )

    @property
    def is_inert(self) -> bool:
        """Whether it plainly has no side effects, and no checks."""
        return not any(
            each.operator in (*ASSIGNMENTS, "at") or each.kind == Kind.CALL_EXPR
            for each in self.descendants()
        )

    @property
    def bare(self) -> Node:
        """Without parentheses."""
        return self.children[0].bare if self.kind == Kind.PAREN_EXPR else self

    @property
    def core(self) -> Node:
        """Without parentheses and implicit conversions."""
        return self.children[0].core if self.kind == Kind.PAREN_EXPR or self.is_implicit_cast else self

    def constant(self) -> int | float | None:
        clang = library()
        if not (result := clang.clang_Cursor_Evaluate(self.cursor)):
            return None
        read = {1: clang.clang_EvalResult_getAsLongLong, 2: clang.clang_EvalResult_getAsDouble}
        kind = clang.clang_EvalResult_getKind(result)
        value = read[kind](result) if kind in read else None
        clang.clang_EvalResult_dispose(result)
        return value

    def initializer(self) -> Node | None:
        cursor = library().clang_Cursor_getVarDeclInitializer(self.cursor)
        return next(
            (child for child in self.children if library().clang_equalCursors(child.cursor, cursor)), None
        )

    def for_parts(self) -> list[Node | None]:
        """Initialisation, condition, increment and body. libclang leaves out those that are empty."""
        if len(self.children) == 4:
            return list(self.children)
        parts: list[Node | None] = [None, None, None, self.children[-1]]
        slot, position = 0, self.start
        for child in self.children[:-1]:
            slot += self.unit.spell(position, child.start).count(";")
            parts[slot], position = child, child.end
            slot += child.kind == Kind.DECL_STMT
        return parts
