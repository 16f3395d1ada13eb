"""C's types as MLIR's, for targets on which `long` and pointers have 64 bits.

C++'s contiguous containers and their iterators count as pointers, and `std::array` as an array.
"""

import re
from dataclasses import dataclass

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from smr.ir.nodes import Unsupported

C_NAMES = {
    "i1": "int",
    "i8": "signed char",
    "i16": "short",
    "i32": "int",
    "i64": "long",
    "index": "long",
    "f32": "float",
    "f64": "double",
    "complex<f32>": "float _Complex",
    "complex<f64>": "double _Complex",
}
_SIGNED = {TypeKind.CHAR_S, TypeKind.SCHAR, TypeKind.SHORT, TypeKind.INT, TypeKind.LONG, TypeKind.LONGLONG}
_UNSIGNED = {
    TypeKind.CHAR_U,
    TypeKind.UCHAR,
    TypeKind.USHORT,
    TypeKind.UINT,
    TypeKind.ULONG,
    TypeKind.ULONGLONG,
}
# An enumeration is slow to hash.
_ARRAYS = (TypeKind.CONSTANTARRAY, TypeKind.VARIABLEARRAY, TypeKind.INCOMPLETEARRAY)

_RECORD = TypeKind.RECORD.value
_REFERENCES = (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE)
# By class: how to spell its pointer.
POINTER_OF = {
    "vector": "{}.data()",
    "array": "{}.data()",
    "span": "{}.data()",
    "valarray": "(&{}[0])",
    "unique_ptr": "{}.get()",
    "iterator": "{}.operator->()",
}
_ITERATORS = {"__normal_iterator": "iterator", "__wrap_iter": "iterator"}
_UNIVERSAL = re.compile(
    r"(?:\b(?:const|unsigned|signed|char|short|int|long|float|double|_Complex|bool|void|true|false|\d+U?L*"
    r"|std::(?:vector|array|valarray|span|complex|unique_ptr|allocator))\b|[-*<>,\[\] ])*"
)


@dataclass(frozen=True)
class Scalar:
    type: str
    unsigned: bool = False
    boolean: bool = False


INT = Scalar("i32")


def c_name(type_: str, unsigned: bool = False) -> str:
    if type_ not in C_NAMES:
        raise Unsupported(f"C has no type for {type_}")
    return f"unsigned {C_NAMES[type_].removeprefix('signed ')}" if unsigned else C_NAMES[type_]


def is_standard(declaration: Cursor) -> bool:
    """Whether it is of the C++ library itself. The debug containers are in another namespace."""
    parent = declaration.semantic_parent
    while parent and parent.kind == CursorKind.LINKAGE_SPEC:
        parent = parent.semantic_parent
    return bool(
        parent and parent.spelling in ("std", "__1", "__gnu_cxx") and declaration.location.is_in_system_header
    )


def library_class(type_: Type) -> str:
    """A key of POINTER_OF, "complex", or nothing."""
    if type_._kind_id != _RECORD or type_.get_num_template_arguments() < 1:
        return ""
    declaration, first = type_.get_declaration(), type_.get_template_argument_type(0).get_canonical()
    name = _ITERATORS.get(declaration.spelling, declaration.spelling)
    if (
        declaration.spelling == "iterator"
        or name not in (*POINTER_OF, "complex")
        or not is_standard(declaration)
    ):
        return ""
    fits = {
        "iterator": first.kind == TypeKind.POINTER,
        "unique_ptr": first.kind == TypeKind.INCOMPLETEARRAY and type_.get_size() == 8,
        "complex": first.kind in (TypeKind.FLOAT, TypeKind.DOUBLE),
    }
    return name if fits.get(name, first.kind != TypeKind.BOOL) else ""


def is_container(type_: Type) -> bool:
    return library_class(type_) not in ("", "complex", "iterator")


def is_reference(type_: Type) -> bool:
    return type_.kind in _REFERENCES


def referent(type_: Type) -> Type:
    """The canonical type of a variable's value."""
    type_ = type_.get_canonical()
    return type_.get_pointee().get_canonical() if is_reference(type_) else type_


def is_alike(first: Type, second: Type) -> bool:
    """Whether two types of numbers differ at most in their qualifiers."""
    return bool(first.kind == second.kind and first.get_size() == second.get_size())


def is_universal(spelling: str) -> bool:
    """Whether the spelling of a type means the same anywhere in a file."""
    return bool(_UNIVERSAL.fullmatch(spelling))


def holds_numbers(type_: Type) -> bool:
    """Whether it is a number, or leads straight to some."""
    try:
        element_of(type_) if is_pointer(type_) else scalar(type_)
    except Unsupported:
        return False
    return True


def scalar(type_: Type) -> Scalar:
    """Of a canonical type."""
    # A node keeps its type, and is lifted again for each loop around it.
    if (known := type_.__dict__.get("smr_scalar")) is None:
        known = type_.smr_scalar = _scalar(type_)
    return known  # type: ignore[no-any-return]


def _scalar(type_: Type) -> Scalar:
    kind = type_.kind
    if type_.is_volatile_qualified():
        raise Unsupported("it uses a volatile object")
    if kind == TypeKind.ENUM and not type_.get_declaration().is_scoped_enum():
        return scalar(type_.get_declaration().enum_type.get_canonical())
    if kind in (TypeKind.FLOAT, TypeKind.DOUBLE):
        return Scalar("f32" if kind == TypeKind.FLOAT else "f64")
    if kind == TypeKind.COMPLEX and type_.element_type.kind in (TypeKind.FLOAT, TypeKind.DOUBLE):
        return Scalar(f"complex<{scalar(type_.element_type).type}>")
    if library_class(type_) == "complex":
        return Scalar(f"complex<{scalar(type_.get_template_argument_type(0).get_canonical()).type}>")
    if kind == TypeKind.BOOL:
        return Scalar("i8", unsigned=True, boolean=True)
    if kind in _SIGNED or kind in _UNSIGNED:
        return Scalar(f"i{8 * type_.get_size()}", kind in _UNSIGNED)
    raise Unsupported(f"it computes with the type '{type_.spelling}'")


def is_array(type_: Type) -> bool:
    return type_.kind in _ARRAYS or library_class(type_) == "array"


def is_pointer(type_: Type) -> bool:
    """Also of arrays, because libclang shows a parameter's type as it was written."""
    return type_.kind == TypeKind.POINTER or type_.kind in _ARRAYS or library_class(type_) in POINTER_OF


def pointee(type_: Type) -> Type:
    if name := library_class(type_):
        first = type_.get_template_argument_type(0).get_canonical()
        return pointee(first) if name in ("iterator", "unique_ptr") else first
    return (type_.element_type if is_array(type_) else type_.get_pointee()).get_canonical()


def innermost(pointer: Type) -> Type:
    type_ = pointee(pointer)
    return innermost(type_) if is_array(type_) else type_


def length(array: Type) -> int | None:
    """None if it is variable."""
    if array.kind == TypeKind.RECORD:
        return max(int(array.get_size() // pointee(array).get_size()), 0)
    return int(array.element_count) if array.kind == TypeKind.CONSTANTARRAY else None


def element_of(pointer: Type) -> tuple[Scalar, int]:
    """The scalars that a pointer leads to, and through how many array dimensions."""
    type_, rank = pointer, -1
    while rank < 0 or is_array(type_):
        if type_.is_volatile_qualified():
            raise Unsupported("it uses a volatile object")
        type_, rank = pointee(type_), rank + 1
    return Scalar("i8") if type_.kind == TypeKind.VOID else scalar(type_), rank


def same_elements(target: Type, source: Type, *, implicit: bool) -> bool:
    """Whether converting a pointer leaves alone what its subscripts mean."""
    if not is_pointer(source):
        return False
    a, b = pointee(target), pointee(source)
    if is_array(a) or is_array(b):
        return implicit and a.spelling.removeprefix("const ") == b.spelling.removeprefix("const ")
    return bool(a.kind == b.kind and a.get_size() == b.get_size() and not a.is_volatile_qualified())
