"""Turns `continue`, `return` and `break` into structure, where they have a simple shape.

if (c) continue; rest;            ->     if (c) {} else { rest }
for (;;) { a; if (c) break; b; }  ->     while (a, !c) b
"""

from collections.abc import Sequence

from smr.c.scope import LOOPS
from smr.c.syntax import Kind, Node


def flattened(statements: Sequence[Node]) -> list[Node]:
    return [
        inner
        for node in statements
        for inner in (flattened(node.children) if node.kind == Kind.COMPOUND_STMT else [node])
    ]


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
        if _is_if(node) and _has(node, jump):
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
