"""libclang's syntax tree, with the few things that its Python bindings leave out."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from clang import cindex
from clang.cindex import CursorKind as Kind

from pgc.source import Location

__all__ = ["Kind", "Node", "Unit"]

_UNARY = (None, "x++", "x--", "++x", "--x", "&", "*", "+", "-", "~", "!", "real", "imag", "__extension__")
_BINARY = (
    *(None, ".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">=", "==", "!="),
    *("&", "^", "|", "&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", ","),
)
_DIRECTIVE = re.compile(rb"^[ \t]*#.*$", re.MULTILINE)


@cache
def _library() -> Any:
    library = cindex.conf.lib
    pointer, text = ctypes.c_void_p, ctypes.POINTER(cindex._CXString)
    number = ctypes.POINTER(ctypes.c_uint)
    for name, arguments, result in (
        ("getCursorUnaryOperatorKind", [cindex.Cursor], ctypes.c_int),
        ("getPresumedLocation", [cindex.SourceLocation, text, number, number], None),
        ("isInvalidDeclaration", [cindex.Cursor], ctypes.c_uint),
        ("Cursor_Evaluate", [cindex.Cursor], pointer),
        ("Cursor_getVarDeclInitializer", [cindex.Cursor], cindex.Cursor),
        ("EvalResult_getKind", [pointer], ctypes.c_int),
        ("EvalResult_getAsLongLong", [pointer], ctypes.c_longlong),
        ("EvalResult_getAsDouble", [pointer], ctypes.c_double),
        ("EvalResult_dispose", [pointer], None),
    ):
        function = getattr(library, f"clang_{name}")
        function.argtypes, function.restype = arguments, result
    return library


def _spelling(string: Any) -> str:
    """The bindings insist on UTF-8, which file names need not be."""
    read = ctypes.CFUNCTYPE(ctypes.c_char_p, cindex._CXString)(("clang_getCString", _library()))
    return (read(string) or b"").decode(errors="replace")


def presumed_location(location: cindex.SourceLocation) -> Location:
    """The place that line markers give for `location`."""
    name, line, column = cindex._CXString(), ctypes.c_uint(), ctypes.c_uint()
    _library().clang_getPresumedLocation(location, *map(ctypes.byref, (name, line, column)))
    return Location(_spelling(name), line.value, column.value)


def is_invalid(declaration: cindex.Cursor) -> bool:
    return bool(_library().clang_isInvalidDeclaration(declaration))


class Unit:
    """One parsed text. Offsets count its bytes."""

    def __init__(self, text: bytes, flags: Sequence[str], name: str = "input.c") -> None:
        self.text, self.name = text, name
        resources = str(files("clang") / "native" / "resource")
        arguments = ["-x", "c", "-resource-dir", resources, "-ferror-limit=0", "-fno-spell-checking", *flags]
        self._unit = cindex.Index.create().parse(name, list(map(os.fsencode, arguments)), [(name, text)])

    def errors(self) -> list[cindex.Diagnostic]:
        return [each for each in self._unit.diagnostics if each.severity >= cindex.Diagnostic.Error]

    def functions(self) -> list[Node]:
        """The definitions outside system headers."""
        return [
            Node(cursor, self)
            for cursor in self._unit.cursor.get_children()
            if cursor._kind_id == Kind.FUNCTION_DECL.value
            and not cursor.location.is_in_system_header
            and cursor.is_definition()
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

    @cached_property
    def children(self) -> list[Node]:
        return [Node(child, self.unit) for child in self.cursor.get_children()]

    def descendants(self) -> Iterator[Node]:
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)

    @cached_property
    def type(self) -> cindex.Type:
        return self.cursor.type.get_canonical()

    @cached_property
    def start(self) -> int:
        return int(self.cursor.extent.start.offset)

    @cached_property
    def end(self) -> int:
        return int(self.cursor.extent.end.offset)

    @property
    def text(self) -> str:
        return self.unit.spell(self.start, self.end)

    @cached_property
    def location(self) -> Location:
        return presumed_location(self.cursor.extent.start)

    @cached_property
    def operator(self) -> str | None:
        if self.kind == Kind.UNARY_OPERATOR:
            return _UNARY[_library().clang_getCursorUnaryOperatorKind(self.cursor)]
        if self.kind in (Kind.BINARY_OPERATOR, Kind.COMPOUND_ASSIGNMENT_OPERATOR):
            return str(_BINARY[self.cursor.binary_operator.value])
        return None

    @cached_property
    def variable(self) -> cindex.Cursor | None:
        """The variable that this node declares or names."""
        declaration = self.cursor.referenced if self.kind == Kind.DECL_REF_EXPR else self.cursor
        return declaration if declaration.kind in (Kind.VAR_DECL, Kind.PARM_DECL) else None

    @cached_property
    def is_implicit_cast(self) -> bool:
        # Other unexposed expressions, such as va_arg, have tokens of their own.
        return bool(
            self.kind == Kind.UNEXPOSED_EXPR
            and len(self.children) == 1
            and self.cursor.extent == self.children[0].cursor.extent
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
        library = _library()
        if not (result := library.clang_Cursor_Evaluate(self.cursor)):
            return None
        read = {1: library.clang_EvalResult_getAsLongLong, 2: library.clang_EvalResult_getAsDouble}
        kind = library.clang_EvalResult_getKind(result)
        value = read[kind](result) if kind in read else None
        library.clang_EvalResult_dispose(result)
        return value

    def initializer(self) -> Node | None:
        cursor = _library().clang_Cursor_getVarDeclInitializer(self.cursor)
        return next(
            (child for child in self.children if _library().clang_equalCursors(child.cursor, cursor)), None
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
