"""Turns `continue`, `return` and `break` into structure, where they have a simple shape.

if (c) continue; rest;            ->     if (c) {} else { rest }
for (;;) { a; if (c) break; b; }  ->     while (a, !c) b
"""

from collections.abc import Sequence

from clang.cindex import Cursor, TypeKind

from smr.c.scope import LOOPS
from smr.c.syntax import Kind, Node

_EXITS = {
    "abort",
    "exit",
    "_Exit",
    "_exit",
    "terminate",
    "__assert_fail",
    "__builtin_trap",
    "__builtin_unreachable",
}


def flattened(statements: Sequence[Node]) -> list[Node]:
    return [
        inner
        for node in statements
        for inner in (flattened(node.children) if node.kind == Kind.COMPOUND_STMT else [node])
    ]


def fails(node: Node) -> bool:
    """Whether it ends in a `throw` or a call that does not return, and no jump leads into it."""
    last = statements[-1].core if (statements := flattened([node])) else node
    if last.kind != Kind.CXX_THROW_EXPR and (
        last.kind != Kind.CALL_EXPR or not last.callee or not _never_returns(last.callee)
    ):
        return False
    return not any(
        each.kind in (Kind.LABEL_STMT, Kind.CASE_STMT, Kind.DEFAULT_STMT) for each in node.descendants()
    )


def _never_returns(function: Cursor) -> bool:
    return function.spelling in _EXITS or "noreturn" in function.type.spelling


def _is_shortcut(branch: Node, rest: Sequence[Node]) -> bool:
    """As `if (n < 1) return;` is, in front of a loop."""
    floats = (TypeKind.FLOAT, TypeKind.DOUBLE, TypeKind.COMPLEX, TypeKind.RECORD)
    condition, arm, *otherwise = branch.children
    is_about_data = any(
        each.type.kind in floats and each.kind != Kind.DECL_REF_EXPR for each in condition.descendants()
    )
    return (
        not otherwise
        and not is_about_data
        and _always([arm], Kind.RETURN_STMT)
        and any(each.kind in LOOPS for each in rest)
    )


def _is_if(node: Node) -> bool:
    return node.kind == Kind.IF_STMT and node.has_plain_condition


def _has(node: Node, jump: Kind) -> bool:
    inner = node.kind.is_statement() and node.kind not in LOOPS
    return node.kind == jump or (inner and any(_has(child, jump) for child in node.children))


def _always(statements: Sequence[Node], jump: Kind) -> bool:
    return any(
        node.kind == jump
        or (_is_if(node) and _always(node.children[1:2], jump) and _always(node.children[2:], jump))
        for node in flattened(statements)
    )


def with_jumps_last(statements: Sequence[Node], jump: Kind) -> list[Node]:
    """Moves such jumps to the end where it can. There each becomes a "leave", with any value."""
    statements = flattened(statements)
    for position, node in enumerate(statements):
        if node.kind == jump:
            return [*statements[:position], node.recast(Kind.NULL_STMT, node.children, "leave")]
        if _is_if(node) and jump == Kind.RETURN_STMT and _is_shortcut(node, statements[position + 1 :]):
            statements[position] = node.recast(Kind.IF_STMT, node.children, "shortcut")
        elif _is_if(node) and _has(node, jump):
            arms, rest = (node.children[1:2], node.children[2:]), statements[position + 1 :]
            if rest and not any(_always(arm, jump) for arm in arms):
                break
            blocks = (node.recast(Kind.COMPOUND_STMT, with_jumps_last([*arm, *rest], jump)) for arm in arms)
            branch = node.recast(Kind.IF_STMT, [node.children[0], *blocks], has_plain_condition=True)
            return [*statements[:position], branch]
    return statements


def split_at_exit(body: Node) -> tuple[list[Node], Node, list[Node]] | None:
    """The statements before the first `if (condition) break;`, its condition, and those after it."""
    statements = flattened([body])
    for position, node in enumerate(statements):
        if _is_if(node) and [each.kind for each in flattened(node.children[1:2])] == [Kind.BREAK_STMT]:
            return statements[:position], node.children[0], [*node.children[2:], *statements[position + 1 :]]
    return None
