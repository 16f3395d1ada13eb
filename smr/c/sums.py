"""Finds partial sums of which a function only ever reads the total, so that a nest may add to any of them.

double even = 0, odd = 0;
for (...) { even += x[i]; odd += x[i + 1]; }     ->     for (...) { even += x[i]; even += x[i + 1]; }
return even + odd;
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from clang.cindex import Cursor

from smr.c.scope import Scope
from smr.c.syntax import Kind, Node
from smr.ir.expressions import adding, increments
from smr.ir.nodes import Block, Store, Variable
from smr.ir.walk import rebuilt, statements

_IRREGULAR = (Kind.LABEL_STMT, Kind.SWITCH_STMT, Kind.StmtExpr)


def share_sums(block: Block, changed: dict[Cursor, Variable], scope: Scope) -> Block:
    added_to = {each.place for each in statements(block) if isinstance(each, Store) and increments(each)}
    sums = {cursor: each for cursor, each in changed.items() if each.live_after and each in added_to}
    if (
        len(sums) < 2
        or any(map(scope.is_exposed, sums))
        or not _only_the_total_is_read(set(sums), scope.function)
    ):
        return block
    first, *others = sums.values()

    def redirected(node: object) -> object:
        if isinstance(node, Store) and node.place in others and (added := increments(node)):
            return adding(replace(node, place=first), added)
        return node

    return rebuilt(block, redirected)


def _only_the_total_is_read(sums: set[Cursor], function: Node) -> bool:
    everything = list(function.descendants())
    if (
        any(node.kind in _IRREGULAR for node in everything)
        or len({each.type.get_canonical().kind for each in sums}) > 1
    ):
        return False
    blocks = [node.children for node in everything if node.kind == Kind.COMPOUND_STMT]
    declared = (
        {
            each.cursor
            for node in block
            if node.kind == Kind.DECL_STMT
            for each in node.children
            if "=" in each.text
        }
        for block in blocks
    )
    whole = [node for block in blocks for node in block]
    whole += [node.children[-1] for node in everything if node.kind in (Kind.FOR_STMT, Kind.WHILE_STMT)]
    uses = Counter(node.variable for node in everything if node.kind == Kind.DECL_REF_EXPR)
    uses.subtract(
        each.children[0].core.variable
        for node in whole
        for each in _operands(node, ",")
        if each.operator in ("+=", "-=")
    )
    totals = ({each.variable for each in _operands(node, "+")} for node in everything if node.operator == "+")
    return (
        any(sums <= each for each in declared)
        and {uses[each] for each in sums} == {1}
        and any(sums <= each for each in totals)
    )


def _operands(node: Node, operator: str) -> Iterator[Node]:
    node = node.core
    if node.kind == Kind.BINARY_OPERATOR and node.operator == operator:
        for child in node.children:
            yield from _operands(child, operator)
    else:
        yield node
