"""Reads calls into the C++ library as the built-in operators that they stand for.

    v[i]  v.data()  v.begin()  *it++  z * w      subscript, conversion to a pointer, arithmetic

What C has no operator for gets a name: "at", "size", "end", "min", "max", "complex", "conj", "math"
and "algorithm".
"""

import re

from clang.cindex import Cursor, Type, TypeKind

from smr.c import types
from smr.c.operators import COMPARISONS
from smr.c.syntax import ASSIGNMENTS, Kind, Node

# An assertion without arguments is only for constant evaluation.
_CHECK = re.compile(
    rb"assert_fail\s*\(\s*[^)\s]|__replacement_assert|abort|trap\b|assertion_handler|_M_error"
)
ALGORITHMS = {"fill": 3, "fill_n": 3, "copy": 3, "copy_n": 3, "inner_product": 4, "swap": 2}
"""With the number of their arguments."""
_OPERATORS = {"+", "-", "*", "/", *COMPARISONS, *ASSIGNMENTS}


def lowered(node: Node) -> Node:
    if node.kind == Kind.CALL_EXPR and node.callee:
        found = _call(node, node.callee) or node
        if not _is_checked(node.callee, node):
            return found
        container = (
            types.library_class(found.children[0].type) if found.kind == Kind.ARRAY_SUBSCRIPT_EXPR else ""
        )
        has_size = container in ("vector", "array", "valarray", "span")
        return node.recast(found.kind, found.children, "at") if has_size else node
    # C++20 turns `a != b` into a hidden `!(a == b)`.
    if node.kind == Kind.UNEXPOSED_EXPR and [each.operator for each in node.children] == ["!"]:
        (negation,) = node.children
        if node.type.kind == TypeKind.BOOL and negation.text.startswith("!="):
            return node.recast(Kind.PAREN_EXPR, [negation])
    # `T{}` and `T()` are zero.
    if node.kind in (Kind.INIT_LIST_EXPR, Kind.UNEXPOSED_EXPR) and not any(
        each.kind.is_expression() for each in node.children
    ):
        is_zero = _is_builtin(node) and re.fullmatch(r"\w*\s*(?:\(\s*\)|\{\s*\})", node.text)
        return node.recast(Kind.INTEGER_LITERAL, (), is_implicit_cast=False) if is_zero else node
    if node.kind == Kind.INIT_LIST_EXPR and len(node.children) == 1 and _is_builtin(node.children[0]):
        return _conversion(node, node.children[0]) if _is_builtin(node) else node
    return node


def _is_builtin(node: Node) -> bool:
    return (
        node.type.kind != TypeKind.RECORD and not types.is_array(node.type) and types.holds_numbers(node.type)
    )


def _is_checked(function: Cursor, call: Node) -> bool:
    """Whether this build's version of a function of the library tests its arguments."""
    if not function.location.is_in_system_header or not (definition := function.get_definition()):
        return False
    return bool(_CHECK.search(call.unit.text, definition.extent.start.offset, definition.extent.end.offset))


def _conversion(node: Node, operand: Node) -> Node:
    return node.recast(Kind.UNEXPOSED_EXPR, [operand], is_implicit_cast=True)


def _call(node: Node, function: Cursor) -> Node | None:
    owner, arguments = node.call_parts()
    if function.kind == Kind.CONSTRUCTOR:
        return _construction(node, function, arguments)
    if not function.location.is_in_system_header:
        return None
    name = function.spelling
    if owner and owner.type.kind == TypeKind.POINTER:
        owner = owner.recast(
            Kind.UNARY_OPERATOR, [owner], "*", type=types.pointee(owner.type), is_implicit_cast=False
        )
    if owner and types.is_container(owner.type):
        return _container_method(node, name, owner, arguments)
    if not owner and not types.is_standard(function):
        return None
    if not owner and ALGORITHMS.get(name) == len(arguments):
        return node.recast(Kind.CALL_EXPR, node.children, "algorithm")
    operands = [owner, *arguments] if owner else arguments
    classes = {types.library_class(each.type) for each in operands if each.type.kind == TypeKind.RECORD}
    if classes in ({"iterator"}, {"complex"}) and name.startswith("operator"):
        return _operator(node, name.removeprefix("operator"), operands)
    if classes == {"complex"} and name in ("real", "imag", "conj") and len(operands) == 1:
        return node.recast(Kind.UNARY_OPERATOR, operands, name)
    if (
        owner
        or not operands
        or not all(_is_builtin(each) and not types.is_pointer(each.type) for each in operands)
    ):
        return None
    if name in ("min", "max") and len(operands) == 2:
        return node.recast(Kind.BINARY_OPERATOR, operands, name)
    return node.recast(Kind.CALL_EXPR, node.children, "math") if _is_builtin(node) else None


def _construction(node: Node, constructor: Cursor, arguments: list[Node]) -> Node | None:
    name = types.library_class(node.type)
    # Default arguments have no text.
    given = [each for each in arguments if each.kind != Kind.UNEXPOSED_EXPR or each.children]
    if name == "complex" and len(arguments) == 2:
        return node.recast(Kind.BINARY_OPERATOR, given, "complex")
    if name == "span" and len(arguments) == 2 and arguments[0].type.kind == TypeKind.POINTER:
        return _conversion(node, arguments[0]) if arguments[1].is_inert else None
    if len(arguments) != 1:
        return None
    (source,) = arguments
    is_copy = source.type.get_declaration() == node.type.get_declaration()
    is_view = name == "span" and types.is_container(source.type)
    is_alike = name in ("complex", "iterator") and types.library_class(source.type) == name
    is_plain = is_copy and not name and constructor.is_default_method() and _is_plain(node.type)
    return _conversion(node, source) if is_view or is_alike or is_plain else None


def _is_plain(type_: Type) -> bool:
    """Whether a default copy of it runs none of the user's code, and owns nothing."""
    if type_.kind != TypeKind.RECORD or type_.is_pod() or types.library_class(type_) in ("span", "complex"):
        return True
    members = list(type_.get_methods())
    special = (
        each
        for each in members
        if each.kind == Kind.DESTRUCTOR or each.is_copy_constructor() or each.is_move_constructor()
    )
    parts = (each.type.get_canonical() for each in (*type_.get_fields(), *type_.get_bases()))
    return all(each.is_default_method() for each in special) and all(
        _is_plain(types.innermost(each) if types.is_array(each) else each) for each in parts
    )


def _container_method(node: Node, name: str, owner: Node, arguments: list[Node]) -> Node | None:
    if name in ("operator[]", "at") and _is_builtin(arguments[0]):
        return node.recast(Kind.ARRAY_SUBSCRIPT_EXPR, [owner, *arguments], "at" if name == "at" else None)
    if name == "subspan" and arguments and all(each.is_inert for each in arguments[1:]):
        return node.recast(Kind.BINARY_OPERATOR, [owner, arguments[0]], "+")
    if name in ("data", "get", "begin", "cbegin") and types.is_pointer(node.type):
        return _conversion(node, owner)
    if name == "size" or (name in ("end", "cend") and types.is_pointer(node.type)):
        return node.recast(Kind.UNARY_OPERATOR, [owner], name.removeprefix("c"))
    return None


def _operator(node: Node, symbol: str, operands: list[Node]) -> Node | None:
    if symbol == "[]":
        return node.recast(Kind.ARRAY_SUBSCRIPT_EXPR, operands)
    if symbol in ("++", "--"):
        return node.recast(Kind.UNARY_OPERATOR, operands[:1], f"x{symbol}" if operands[1:] else f"{symbol}x")
    if symbol not in _OPERATORS:
        return None
    return node.recast(Kind.BINARY_OPERATOR if operands[1:] else Kind.UNARY_OPERATOR, operands, symbol)
