"""Lifts a pointer that is read from a table as a row of a strided matrix. rows.py makes that true."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clang.cindex import TypeKind

from smr.c import types
from smr.c.checks import expectation
from smr.c.syntax import Kind, Node
from smr.ir.expressions import binary, cast, compare, integer
from smr.ir.nodes import Element, Expression, Load

if TYPE_CHECKING:
    from smr.c.lifter import Lifter


def row_of(lifter: Lifter, node: Node) -> Element | None:
    """For `table[i]` and `table[i].member`."""
    member = node if node.kind == Kind.MEMBER_REF_EXPR else None
    entry = node.owner.core if member and node.owner else node
    if member and entry.type.kind != TypeKind.RECORD:
        return None
    is_dereference = entry.operator == "*" and _is_sum(entry.children[0])
    if not is_dereference and entry.kind != Kind.ARRAY_SUBSCRIPT_EXPR:
        return None
    table, position = _table_entry(lifter, entry.children[0].core if is_dereference else entry)
    rows = lifter.inputs.rows(table, member, node.type)
    if entry.operator == "at":
        lifter.emit(
            *expectation(compare("ult", position, cast("index_castui", lifter.inputs.size(table), "index")))
        )
    return Element(rows, binary("muli", position, Load(rows.stride)))


def _table_entry(lifter: Lifter, node: Node) -> tuple[Node, Expression]:
    """The table that a subscript or a sum starts from, and how far it goes."""
    table, steps = node.children if types.is_pointer(node.children[0].type) else reversed(node.children)
    table, start = _table_entry(lifter, table.core) if _is_sum(table) else (table, integer(0, "index"))
    return table, binary("subi" if node.operator == "-" else "addi", start, lifter.index(steps))


def _is_sum(pointer: Node) -> bool:
    """Of a pointer and an integer, with no conversion to a base class after it."""
    inner = pointer.core
    is_sum = inner.operator in ("+", "-") and len(inner.children) == 2 and types.is_pointer(inner.type)
    return is_sum and types.pointee(inner.type).get_size() == types.pointee(pointer.type).get_size()
