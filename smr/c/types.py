"""C's types as MLIR's, for targets on which `long` and pointers have 64 bits."""

from dataclasses import dataclass

from clang.cindex import Type, TypeKind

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
_ARRAYS = {TypeKind.CONSTANTARRAY, TypeKind.VARIABLEARRAY, TypeKind.INCOMPLETEARRAY}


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


def scalar(type_: Type) -> Scalar:
    """Of a canonical type."""
    kind = type_.kind
    if type_.is_volatile_qualified():
        raise Unsupported("it uses a volatile object")
    if kind == TypeKind.ENUM:
        return scalar(type_.get_declaration().enum_type.get_canonical())
    if kind in (TypeKind.FLOAT, TypeKind.DOUBLE):
        return Scalar("f32" if kind == TypeKind.FLOAT else "f64")
    if kind == TypeKind.COMPLEX and type_.element_type.kind in (TypeKind.FLOAT, TypeKind.DOUBLE):
        return Scalar(f"complex<{scalar(type_.element_type).type}>")
    if kind == TypeKind.BOOL:
        return Scalar("i8", unsigned=True, boolean=True)
    if kind in _SIGNED or kind in _UNSIGNED:
        return Scalar(f"i{8 * type_.get_size()}", kind in _UNSIGNED)
    raise Unsupported(f"it computes with the type '{type_.spelling}'")


def is_array(type_: Type) -> bool:
    return type_.kind in _ARRAYS


def is_pointer(type_: Type) -> bool:
    """Also of arrays, because libclang shows a parameter's type as it was written."""
    return type_.kind == TypeKind.POINTER or is_array(type_)


def pointee(type_: Type) -> Type:
    return (type_.element_type if is_array(type_) else type_.get_pointee()).get_canonical()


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
