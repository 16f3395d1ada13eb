"""C++ binds references without a sign, so a variable escapes unless it is only read or assigned."""

import re
from collections.abc import Iterator

from clang.cindex import Cursor, TypeKind

from smr.c import types
from smr.c.syntax import ASSIGNMENTS, Kind, Node

MAX_CALL_DEPTH = 2
MAX_FUNCTION_BYTES = 1000
_PASS_ON = (",", "min", "max", "__extension__", "real", "imag")


def escaping(node: Node, consumed: bool = True, returned: bool = False, depth: int = 0) -> Iterator[Cursor]:
    """The flags say that no reference outlives the node, and what the function returns."""
    if node.kind == Kind.DECL_REF_EXPR and node.variable:
        is_value = types.library_class(node.type) in ("complex", "iterator")
        if not consumed or (node.type.kind == TypeKind.RECORD and not is_value):
            yield node.variable
    elif node.kind == Kind.VAR_DECL and types.is_reference(node.type) and (value := node.initializer()):
        yield from escaping(value.core, False, returned, depth)
    elif node.kind == Kind.LAMBDA_EXPR and depth:
        yield from captured(node)
    harmless = _only_read(node, consumed, depth) if node.kind == Kind.CALL_EXPR else []
    for position, child in enumerate(node.children):
        flag = returned if node.kind == Kind.RETURN_STMT else _consumes(node, position, consumed)
        yield from escaping(child, flag or child in harmless, returned, depth)


def captured(closure: Node) -> set[Cursor]:
    inside = list(closure.descendants())
    own = {each.cursor for each in inside if each.kind.is_declaration()}
    return {each.variable for each in inside if each.variable} - own


def hidden_names(node: Node) -> list[str]:
    """libclang hides the statement that may start a range-for or a `switch`."""
    if node.kind not in (Kind.CXX_FOR_RANGE_STMT, Kind.SWITCH_STMT):
        return []
    head = node.unit.spell(node.start, node.children[0].start)
    return re.findall(r"\w+", head) if ";" in head else []


def _only_read(call: Node, consumed: bool, depth: int) -> list[Node]:
    """The arguments that a small function takes by constant reference, and does not hold on to."""
    function = call.callee and call.callee.get_definition()
    if not function or depth >= MAX_CALL_DEPTH or function.kind == Kind.CONSTRUCTOR:
        return []
    if function.location.is_in_system_header or function.is_virtual_method():
        return []
    lent = {
        parameter: argument
        for parameter, argument in zip(function.get_arguments(), call.call_parts()[1], strict=False)
        if types.is_reference(parameter.type.get_canonical())
        and types.referent(parameter.type).is_const_qualified()
    }
    callee = Node(function, call.unit)
    if (
        not lent
        or callee.end - callee.start > MAX_FUNCTION_BYTES
        or callee.children[-1].kind != Kind.COMPOUND_STMT
    ):
        return []
    body = callee.children[-1]
    if any(map(hidden_names, body.descendants())):
        return []
    kept = set(escaping(body, True, consumed, depth + 1))
    return [argument for parameter, argument in lent.items() if parameter not in kept]


def _consumes(node: Node, position: int, consumed: bool) -> bool:
    """Whether no reference to a child outlives a node, given the same of the node itself."""
    if node.is_implicit_cast:
        # A conversion that adds no qualifier gives a value.
        return consumed or not (node.type.is_const_qualified() or node.type.is_volatile_qualified())
    if node.operator in ASSIGNMENTS:
        is_plain = (
            node.children[0].core.kind != Kind.CONDITIONAL_OPERATOR
            and node.children[0].core.operator not in _PASS_ON
        )
        return position > 0 or (is_plain and (consumed or node.operator in ("x++", "x--")))
    if node.kind in (Kind.PAREN_EXPR, Kind.CONDITIONAL_OPERATOR) or node.operator in _PASS_ON:
        return consumed
    if node.kind == Kind.CALL_EXPR:
        return node.operator == "algorithm" and node.cursor.spelling != "swap"
    if node.operator:
        return node.operator != ".*" and (node.operator != "&" or len(node.children) == 2)
    if node.kind == Kind.LAMBDA_EXPR:
        # As in `[&name = variable]`.
        return (
            "=" not in node.unit.spell(node.start + 2, node.children[position].start)
            or node.children[position].kind == Kind.COMPOUND_STMT
        )
    is_plain_statement = node.kind.is_statement() and node.kind != Kind.ASM_STMT
    return is_plain_statement or node.kind in (Kind.CXX_UNARY_EXPR, Kind.ARRAY_SUBSCRIPT_EXPR)
