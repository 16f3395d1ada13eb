"""Spells private members by their getters. smr-cc uses their offsets, which an edit could make wrong."""

import re

from clang.cindex import AccessSpecifier, Cursor, TypeKind

from smr.c import types
from smr.c.fixed import Private
from smr.c.fixing.nests import WrittenNest
from smr.c.syntax import Kind, Node
from smr.ir.nodes import Unsupported


def with_getters(code: str, members: dict[str, Private], nest: WrittenNest) -> str:
    for text, (whole, member) in sorted(members.items(), key=lambda item: -len(item[0])):
        # Nothing may overwrite any of the object.
        code = code.replace(f"SMR_OBJECT({text})", f"SMR_OBJECT({whole.text})")
        owner = "" if whole.text == "(*this)" else f"{whole.text}."
        for getter in nest.helpers if whole.record and whole.offset is None else ():
            suffix = _returned_part(getter, member)
            if suffix is None or not _is_callable(getter.cursor, member, whole.record, nest):
                continue
            is_value = not types.is_reference(getter.cursor.result_type.get_canonical())
            place = re.escape(text + suffix)
            if not is_value or not re.search(rf"&{place}|{place} [-+*/]?= ", code):
                code = code.replace(text + suffix, f"{owner or 'this->'}{getter.cursor.spelling}()")
        if text in code:
            raise Unsupported(
                f"it reads '{member.spelling}', which is private, and not through a plain getter"
            )
    return code


def with_member_names(text: str, members: dict[str, Private]) -> str:
    """For people, who need no access."""
    for spelling, (whole, member) in sorted(members.items(), key=lambda item: -len(item[0])):
        text = text.replace(spelling, f"{whole.text}.{member.spelling}")
    return text


def _returned_part(getter: Node, member: Cursor) -> str | None:
    """What follows the member in `return member;` or `return member.data();`."""
    found = re.fullmatch(
        rf"\{{return(?:this->)?{re.escape(member.spelling)}(\.(?:data|get|size)\(\))?;\}}",
        "".join(getter.children[-1].text.split()),
    )
    if not found or getter.kind != Kind.CXX_METHOD or getter.cursor.semantic_parent != member.semantic_parent:
        return None
    result, value = (
        types.referent(getter.cursor.result_type),
        getter.children[-1].children[0].children[0].core.type,
    )
    is_copy = result.kind == value.kind == TypeKind.RECORD and not types.is_reference(
        getter.cursor.result_type.get_canonical()
    )
    keeps_type = types.is_alike(result, value) or (
        types.is_pointer(result) and types.same_elements(result, value, implicit=True)
    )
    return found[1] or "" if keeps_type and not is_copy else None


def _is_callable(getter: Cursor, member: Cursor, record: Cursor, nest: WrittenNest) -> bool:
    """Whether its name, on any object of the class, means it or an overload that does the same."""
    owner, definitions = member.semantic_parent, nest.passages.program.definitions
    if record != owner:
        bases = [x for x in record.type.get_bases() if x.access_specifier == AccessSpecifier.PUBLIC]
        is_base = [each.type.get_canonical().get_declaration() for each in bases] == [owner]
        if not is_base or any(each.spelling == getter.spelling for each in record.type.get_methods()):
            return False
    same = [
        each
        for each in owner.type.get_methods()
        if each.spelling == getter.spelling and not list(each.get_arguments())
    ]
    bodies = {"".join(x.body.text.split()) if (x := definitions.of(each)) else None for each in same}
    return len(bodies) == 1 and all(each.access_specifier == AccessSpecifier.PUBLIC for each in same)
