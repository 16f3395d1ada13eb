"""Lifts a check as the expectation that it passes. The guard tests that, and if not the original fails.

assert(i < n);      if (i >= n) abort();      v.at(i)
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clang.cindex import TypeKind

from smr.c.jumps import fails
from smr.c.operators import negation
from smr.c.syntax import Kind, Node
from smr.ir import nodes as n
from smr.ir.expressions import binary, cast, integer_predicate, width

if TYPE_CHECKING:
    from smr.c.lifter import Lifter

# So that no difference overflows.
_LARGEST = 1 << 61


def lift_check(lifter: Lifter, node: Node) -> n.Block | None:
    """Of an `if` or a `?:`. None if neither arm ends the program or throws."""
    if not lifter.definitions:
        return None
    kept = lifter.definitions.kept
    if kept and any(
        each.kind == Kind.CALL_EXPR and each.cursor.spelling in kept for each in node.descendants()
    ):
        return None
    condition, *arms = node.children
    for failing, arm in enumerate(arms):
        if node.operator == "shortcut" or fails(arm):
            block = [
                each
                for test, holds in _parts(condition, bool(failing))
                for each in _expected(lifter, test, holds)
            ]
            return (*block, *lifter.block(arms[1 - failing : 2 - failing]))
    return None


def expectation(condition: n.Expression) -> n.Block:
    predicate = (
        integer_predicate(condition) if isinstance(condition, n.Op) and condition.name == "arith.cmpi" else ""
    )
    if not isinstance(condition, n.Op) or predicate in ("", "eq", "ne"):
        return (n.Expect(cast("index_castui", cast("extui", condition, "i32"), "index"), 1, 1),)
    signed = predicate[0] == "s"
    sides = [cast("index_cast" if signed else "index_castui", each, "index") for each in condition.operands]
    wide = sides if width(condition.operands[0].type) == 64 else []
    gap = binary("subi", *(sides if predicate[1] == "g" else sides[::-1]))
    bounds = (n.Expect(side, -_LARGEST * signed, _LARGEST) for side in wide)
    return *bounds, n.Expect(gap, int(predicate[2] == "t"), 2 * _LARGEST)


def _expected(lifter: Lifter, test: Node, holds: bool) -> n.Block:
    effects, condition = lifter.full_expression(test, lifter.condition)
    return *effects, *expectation(condition if holds else negation(condition))


def _parts(test: Node, holds: bool) -> Iterator[tuple[Node, bool]]:
    """What must be true or false, in turn, for the test to come out so."""
    test = test.bare
    if test.is_cast and test.type.kind == TypeKind.BOOL:
        yield from _parts(test.children[-1], holds)
    elif test.operator == "!":
        yield from _parts(test.children[0], not holds)
    elif test.operator == ("&&" if holds else "||"):
        yield from (part for child in test.children for part in _parts(child, holds))
    elif (
        test.kind == Kind.CALL_EXPR
        and test.cursor.spelling == "__builtin_expect"
        and test.children[2].core.kind == Kind.INTEGER_LITERAL
    ):
        operand = test.children[1]
        is_widened = operand.is_implicit_cast and operand.children[0].type.kind in (
            TypeKind.INT,
            TypeKind.BOOL,
        )
        yield from _parts(operand.children[0] if is_widened else operand, holds)
    elif not holds or test.core.kind != Kind.STRING_LITERAL:
        yield test, holds
