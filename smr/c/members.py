"""Finds C++'s members and globals from outside the scopes that declare them."""

from clang.cindex import AccessSpecifier, Cursor, TypeKind

from smr.c.syntax import CLASSES, Kind, Node, Unit, offset_of_base
from smr.ir.nodes import Unsupported


def qualified_name(declaration: Cursor) -> str | None:
    """None if it is local, private or in a template."""
    parent = declaration.semantic_parent
    if declaration.kind == Kind.TRANSLATION_UNIT:
        return ""
    if declaration.access_specifier in (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED):
        return None
    if parent.kind not in (Kind.TRANSLATION_UNIT, Kind.NAMESPACE, Kind.LINKAGE_SPEC, *CLASSES):
        return None
    if (parent.kind in CLASSES and not parent.type.spelling.endswith(parent.spelling)) or (
        outer := qualified_name(parent)
    ) is None:
        return None
    if declaration.kind == Kind.LINKAGE_SPEC or (
        declaration.kind == Kind.NAMESPACE and not declaration.spelling
    ):
        return outer
    return f"{outer}::{declaration.spelling}" if declaration.spelling.isidentifier() else None


def is_closure(declaration: Cursor, unit: Unit) -> bool:
    """Whether it is the class of a lambda."""
    return declaration.kind in CLASSES and unit.text.startswith(b"[", declaration.location.offset)


def class_around(function: Node) -> Cursor | None:
    """That of `this`, in a method or a lambda."""
    parent = (
        function.type.get_declaration() if function.kind == Kind.LAMBDA_EXPR else function.cursor
    ).semantic_parent
    while parent and (parent.kind not in CLASSES or is_closure(parent, function.unit)):
        parent = parent.semantic_parent
    return parent


def member_offset(record: Cursor, member: Cursor) -> int:
    """In bytes, also through base classes."""
    offsets = _offsets(record, member)
    if len(offsets) != 1 or offsets[0] < 0:
        raise Unsupported(f"the place of the member '{member.spelling}' is not known")
    return offsets[0] // 8


def _offsets(record: Cursor, member: Cursor) -> list[int]:
    if record == member.semantic_parent:
        return [member.get_field_offsetof()]
    found = []
    for base in record.type.get_bases():
        type_, start = base.type.get_canonical(), offset_of_base(record, base)
        known = not base.is_virtual_base() and start >= 0 and type_.kind == TypeKind.RECORD
        found += [
            start + each if known and each >= 0 else -1 for each in _offsets(type_.get_declaration(), member)
        ]
    return found
