"""libclang's Python bindings, with the few calls that they leave out, and fewer foreign calls in the rest."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from clang import cindex
from clang.cindex import Cursor, CursorKind, SourceLocation, Type, TypeKind

_NEXT_SIBLING = 1
_NULL = CursorKind.INVALID_FILE.value


@cache
def library() -> Any:
    library = cindex.conf.lib
    pointer, text = ctypes.c_void_p, ctypes.POINTER(cindex._CXString)
    number = ctypes.POINTER(ctypes.c_uint)
    for name, arguments, result in (
        ("getCursorUnaryOperatorKind", [Cursor], ctypes.c_int),
        ("getPresumedLocation", [SourceLocation, text, number, number], None),
        ("getExpansionLocation", [SourceLocation, pointer, pointer, pointer, number], None),
        ("isInvalidDeclaration", [Cursor], ctypes.c_uint),
        ("Cursor_isFunctionInlined", [Cursor], ctypes.c_uint),
        ("getCursorVisibility", [Cursor], ctypes.c_int),
        ("getOffsetOfBase", [Cursor, Cursor], ctypes.c_longlong),
        ("Cursor_Evaluate", [Cursor], pointer),
        ("Cursor_getVarDeclInitializer", [Cursor], Cursor),
        ("EvalResult_getKind", [pointer], ctypes.c_int),
        ("EvalResult_getAsLongLong", [pointer], ctypes.c_longlong),
        ("EvalResult_getAsDouble", [pointer], ctypes.c_double),
        ("EvalResult_dispose", [pointer], None),
    ):
        function = getattr(library, f"clang_{name}")
        function.argtypes, function.restype = arguments, result
    return library


@cache
def _string_reader() -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_char_p, cindex._CXString)(("clang_getCString", library()))


def decoded(string: Any) -> str:
    """The bindings insist on UTF-8, which file names need not be."""
    return str((_string_reader()(string) or b"").decode(errors="replace"))


def offset_of(location: SourceLocation) -> int:
    """Without the line and column, which take a search."""
    library().clang_getExpansionLocation(location, None, None, None, offset := ctypes.c_uint())
    return offset.value


def _collect(child: Cursor, _: Cursor, found: list[Cursor]) -> int:
    found.append(child)
    return _NEXT_SIBLING


_COLLECT = cindex.cursor_visit_callback(_collect)


def children_of(cursor: Cursor) -> list[Cursor]:
    """`get_children` makes a new native callback every time."""
    found: list[Cursor] = []
    library().clang_visitChildren(cursor, _COLLECT, found)
    for child in found:
        child._tu = cursor._tu
    return found


def _kind_property(kinds: Any) -> property:
    known = {kind.value: kind for kind in kinds}
    return property(lambda self: known.get(self._kind_id) or kinds.from_id(self._kind_id))


def _remembered(test: Callable[[CursorKind], bool]) -> Callable[[CursorKind], bool]:
    answers: dict[int, bool] = {}

    def answer(kind: CursorKind) -> bool:
        if kind._value_ not in answers:
            answers[kind._value_] = test(kind)
        return answers[kind._value_]

    return answer


# The answers stay the same. Every method of a cursor starts by asking libclang whether it is null.
Cursor.is_null = lambda self: self._kind_id == _NULL and self == cindex.conf.null_cursor
Cursor.__hash__ = lambda self: self.__dict__.get("_hash") or self.hash
Cursor.kind, Type.kind = _kind_property(CursorKind), _kind_property(TypeKind)
for _name in ("is_declaration", "is_expression", "is_statement", "is_attribute"):
    setattr(CursorKind, _name, _remembered(getattr(CursorKind, _name)))
