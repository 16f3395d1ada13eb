"""What putting a guard around C or C++ statements must take into account."""

import os
import re
from collections.abc import Sequence

from smr.c import types
from smr.c.inlining import needs_binding
from smr.c.program import Program, Statement
from smr.c.syntax import Kind, Node
from smr.ir.nodes import Unsupported

Edit = tuple[int, int, str]
"""Replaces the bytes in a range of the preprocessed text."""


def hoisted_declarations(run: Sequence[Statement]) -> tuple[str, list[Edit]]:
    """Moves the declarations among the statements out of the braces that will surround them.

    Each leaves its declarators behind: `double s = 0, t;` becomes `s = 0, t;`.
    """
    first, last = run[0].node, run[-1].node
    declarations = run[0].procedure.siblings(first, last)
    hoisted, edits = [], []
    for statement in (node for node in declarations if node.kind == Kind.DECL_STMT):
        for declaration in statement.children:
            if (
                declaration.kind != Kind.VAR_DECL
                or types.is_pointer(declaration.type)
                or needs_binding(declaration)
            ):
                raise Unsupported("it declares more than numbers")
            after_name = first.unit.spell(declaration.cursor.location.offset, declaration.end)
            if first.unit.is_cxx and (
                declaration.type.is_const_qualified() or not re.fullmatch(r"\w+\s*(?:=[^{]*)?", after_name)
            ):
                raise Unsupported("a declaration does not read as an assignment")
            name = declaration.cursor.spelling
            earlier = first.unit.spell(first.start, declaration.cursor.location.offset)
            if re.search(rf"\b{re.escape(name)}\b", earlier) or run[0].procedure.scope.is_exposed(
                declaration.cursor
            ):
                raise Unsupported(f"the declaration of '{name}' cannot move")
            hoisted.append(f"{declaration.type.spelling.removeprefix('const ')} {name}; ")
        end = statement.children[0].cursor.location.offset
        specifiers = first.unit.text[statement.start : end]
        if b"(" in specifiers:
            raise Unsupported("a declaration has attributes or parentheses")
        edits.append(
            (
                statement.start,
                end,
                os.fsdecode(b"\n".join(line * line.startswith(b"#") for line in specifiers.split(b"\n"))),
            )
        )
    return "".join(hoisted), edits


def end_of(node: Node, program: Program) -> int:
    """libclang's ranges stop short of the semicolon after an expression."""
    while node.kind in (Kind.FOR_STMT, Kind.WHILE_STMT, Kind.IF_STMT, Kind.CXX_FOR_RANGE_STMT):
        node = node.children[-1]
    return (
        program.after_gap(node.end) + 1
        if node.kind.is_expression() or node.kind == Kind.DO_STMT
        else node.end
    )


def may_be_constant(function: Node) -> bool:
    """Whether the compiler itself may run it."""
    head = function.unit.text[function.start : function.children[-1].start]
    return function.kind == Kind.LAMBDA_EXPR or bool(re.search(rb"\bconst(?:expr|eval)\b", head))
