"""Finds the instances of the user's templates, and a compile-time test that singles out each.

Only an instance has types, so each is lifted on its own. Its patch goes into the template under
`if constexpr`, where the other instances discard it.
"""

import re
from collections.abc import Iterator

from clang.cindex import TemplateArgumentKind, Type, TypeKind

from smr.c import types
from smr.c.members import is_closure, qualified_name
from smr.c.syntax import CLASSES, FUNCTIONS, TEMPLATES, Kind, Node, Unit

MAX_INSTANCES = 2000
MAX_INSTANCES_WITH_LOOPS = 8
"""Of one template."""
_INSTANCE = b" smr_"
_EXPLICIT = re.compile(
    rb"template(?<!extern template)(?<![\w.>:]template)(?<!:: template)[ ]+"
    rb"(?:[\w:]+[ *&]+)+([\w:]+<[^;(){}#\n]*>)\s*\([^;{}#]*\)\s*;"
)
_PARAMETERS = (
    Kind.TEMPLATE_TYPE_PARAMETER,
    Kind.TEMPLATE_NON_TYPE_PARAMETER,
    Kind.TEMPLATE_TEMPLATE_PARAMETER,
)


def with_named_instances(text: bytes) -> bytes:
    """libclang hides `template void f<float>(...);`, but shows `auto smr_1 = &f<float>;` in its place."""

    def named(found: re.Match[bytes]) -> bytes:
        new = b"auto%s%x=&%s;" % (_INSTANCE, found.start(), found[1])
        lines = b"\n" * found[0].count(b"\n")
        return (
            new.ljust(len(found[0]) - len(lines)) + lines if len(new + lines) <= len(found[0]) else found[0]
        )

    return _EXPLICIT.sub(named, text)


def is_named_instance(text: bytes, offset: int) -> bool:
    """Such a declaration is an error if the name is overloaded."""
    return b"auto" + _INSTANCE in text[text.rfind(b";", 0, offset) : offset]


def instances(functions: list[Node], unit: Unit, loop: re.Pattern[bytes]) -> Iterator[tuple[Node, str]]:
    """Those with loops that `functions` name, or that those name in turn."""
    generic = (
        each for each in unit.declarations if each.kind in TEMPLATES or each.semantic_parent.kind in TEMPLATES
    )
    if not any(loop.search(unit.text, each.extent.start.offset, each.extent.end.offset) for each in generic):
        return
    seen = {function.cursor for function in functions}
    variables = [Node(each, unit) for each in unit.declarations if each.kind == Kind.VAR_DECL]
    pending, limit = functions + variables, len(seen) + MAX_INSTANCES
    counts: dict[int, int] = {}
    while pending and len(seen) < limit:
        for node in pending.pop().descendants():
            named = (
                node.cursor.referenced
                if node.kind in (Kind.DECL_REF_EXPR, Kind.MEMBER_REF_EXPR, Kind.CALL_EXPR)
                else None
            )
            if not named or named.kind not in FUNCTIONS or named.location.is_in_system_header:
                continue
            if (
                not (cursor := named.get_definition())
                or cursor in seen
                or is_closure(cursor.semantic_parent, unit)
            ):
                continue
            seen.add(cursor)
            pending.append(instance := Node(cursor, unit))
            if loop.search(unit.text, instance.start, instance.end) and (test := _test(instance)):
                counts[instance.end] = counts.get(instance.end, 0) + 1
                if counts[instance.end] <= MAX_INSTANCES_WITH_LOOPS:
                    yield instance, test


def _test(instance: Node) -> str | None:
    function = instance.cursor
    tests: list[str | None] = []
    owner = function.semantic_parent if function.semantic_parent.kind in CLASSES else function.lexical_parent
    if owner.kind in CLASSES and "<" in owner.type.spelling:
        # Within a class template, its bare name means the instance.
        is_hidden = any(
            each.kind.is_declaration() and each.cursor.spelling == owner.spelling
            for each in instance.descendants()
            if each is not instance
        )
        spelled = None if is_hidden else _class_name(owner.type.get_canonical())
        tests.append(spelled and f"__is_same({owner.spelling}, {spelled})")
    elif owner.kind in CLASSES and not qualified_name(owner):
        return None
    if (pattern := function.specialized_template) and pattern.kind == Kind.FUNCTION_TEMPLATE:
        pattern = pattern.get_definition()
        if not pattern or pattern.extent.end.offset != instance.end:
            return None
        parameters = [each for each in pattern.get_children() if each.kind in _PARAMETERS]
        if len(parameters) != function.get_num_template_arguments():
            return None
        tests += [
            _argument_test(instance, position, each.spelling) for position, each in enumerate(parameters)
        ]
    return " && ".join(filter(None, tests)) if tests and all(tests) else None


def _argument_test(instance: Node, position: int, name: str) -> str | None:
    function = instance.cursor
    kind = function.get_template_argument_kind(position) if name.isidentifier() else None
    if kind == TemplateArgumentKind.INTEGRAL:
        # The type of an `auto` parameter would be another argument.
        is_auto = re.search(
            rf"\bauto\b\W*{name}\b",
            instance.unit.spell(
                function.specialized_template.get_definition().extent.start.offset, instance.end
            ),
        )
        value = function.get_template_argument_value(position)
        return f"(long){name} == {value}L" if value >= 0 and not is_auto else None
    if kind != TemplateArgumentKind.TYPE:
        return None
    type_ = function.get_template_argument_type(position).get_canonical()
    if types.is_universal(type_.spelling):
        return f"__is_same({name}, {type_.spelling})"
    is_known = type_.kind == TypeKind.RECORD and type_.get_declaration().extent.end.offset < instance.start
    spelled = _class_name(type_) if is_known else None
    return spelled and f"__is_same({name}, {'const ' * type_.is_const_qualified()}{spelled})"


def _class_name(type_: Type) -> str | None:
    name = qualified_name(type_.get_declaration())
    arguments = "".join(type_.spelling.partition("<")[1:])
    return (
        name + arguments
        if name and types.is_universal(arguments) and not type_.is_volatile_qualified()
        else None
    )
