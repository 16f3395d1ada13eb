"""Lifts `if` and the loops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from smr.c import types
from smr.c.checks import lift_check
from smr.c.jumps import split_at_exit, with_jumps_last
from smr.c.memory import counted_loop
from smr.c.operators import convert, negation
from smr.c.syntax import Kind, Node
from smr.ir import nodes as n
from smr.ir.expressions import binary, compare, integer
from smr.ir.nodes import Block, Expression, Unsupported

if TYPE_CHECKING:
    from smr.c.lifter import Lifter


def _branch(lifter: Lifter, node: Node) -> Block:
    if not node.has_plain_condition:
        raise Unsupported("an `if` has more than a condition")
    if (check := lift_check(lifter, node)) is not None:
        return check
    effects, condition = lifter.full_expression(node.children[0], lifter.condition)
    then, otherwise = lifter.block(node.children[1:2]), lifter.block(node.children[2:])
    if isinstance(condition, n.Op) and condition.name == "arith.cmpi" and node.unit.is_cxx:
        left, right = condition.operands
        # What is left of `if constexpr`.
        if (
            isinstance(left, n.Constant)
            and right == integer(0, left.type)
            and condition == compare("ne", left, right)
        ):
            return (*effects, *(then if left != right else otherwise))
    if otherwise and not then:
        condition, then, otherwise = negation(condition), otherwise, ()
    return (*effects, n.If(condition, then, otherwise, location=lifter.location(node)))


def _body(lifter: Lifter, statements: Sequence[Node]) -> Block:
    return lifter.block(with_jumps_last(statements, Kind.CONTINUE_STMT))


def _do(lifter: Lifter, node: Node) -> Block:
    once = _body(lifter, node.children[:1])
    if _literal(node.children[1]) == 0:
        return once
    prelude, condition = lifter.full_expression(node.children[1], lifter.loop_condition)
    return (n.While(once + prelude, condition, (), location=lifter.location(node)),)


def _literal(test: Node) -> float | None:
    return (
        test.core.constant() if test.core.kind in (Kind.INTEGER_LITERAL, Kind.CXX_BOOL_LITERAL_EXPR) else None
    )


def _loop(lifter: Lifter, node: Node) -> Block:
    if any(child.kind == Kind.VAR_DECL for child in node.children):
        raise Unsupported("a loop's condition declares a variable")
    first, test, step, body = (
        node.for_parts() if node.kind == Kind.FOR_STMT else (None, node.children[0], None, node.children[1])
    )
    assert body
    start, rest = lifter.block([first]), [body]
    test = None if test and _literal(test) else test
    prelude, condition = lifter.full_expression(test, lifter.loop_condition) if test else ((), None)
    if exit_ := split_at_exit(body):
        before, leaving, rest = exit_
        head = lifter.block(before)
        effects, leaves = lifter.full_expression(leaving, lifter.loop_condition)
        if condition and head + effects:
            raise Unsupported("a loop has two ways out")
        stays = negation(leaves)
        prelude, condition = (
            prelude + head + effects,
            n.Choice(condition, stays, integer(0, "i1")) if condition else stays,
        )
    if condition is None:
        raise Unsupported("a loop has no condition")
    return (
        *start,
        n.While(
            prelude, condition, _body(lifter, rest) + lifter.block([step]), location=lifter.location(node)
        ),
    )


def _range_loop(lifter: Lifter, node: Node) -> Block:
    if (
        len(node.children) != 3
        or node.children[0].kind != Kind.VAR_DECL
        or ";" in node.unit.spell(node.start, node.children[0].start)
    ):
        raise Unsupported("a range-for has more than a variable and a range")
    variable, container, body = node.children
    if not types.is_container(container.type) and not types.is_array(container.type):
        raise Unsupported(f"it walks a '{container.type.spelling}'")
    element, wanted = types.pointee(container.type), types.referent(variable.type)
    is_reference = types.is_reference(variable.type)
    if is_reference and not types.is_array(element) and types.scalar(element) != types.scalar(wanted):
        raise Unsupported(f"'{variable.cursor.spelling}' refers to a converted copy")

    # The range is evaluated once.
    effects, first = lifter.full_expression(container, lifter.pointer)
    pointer = lifter.inputs.copy_of(first.base)

    def iteration(index: Expression) -> Block:
        place = n.Element(pointer, binary("muli", index, lifter.inputs.row_length(pointer, element)))
        if is_reference:
            lifter.inputs.bound[variable.cursor] = place
            return _body(lifter, [body])
        value = convert(n.Load(place), types.scalar(element), types.scalar(wanted))
        return n.Store(lifter.inputs.named(variable.cursor), value), *_body(lifter, [body])

    start, loop = counted_loop(lifter.inputs.size(container), iteration)
    return *effects, n.Point(pointer, first), start, replace(loop, location=lifter.location(node))


STATEMENTS = {
    Kind.IF_STMT: _branch,
    Kind.DO_STMT: _do,
    Kind.FOR_STMT: _loop,
    Kind.WHILE_STMT: _loop,
    Kind.CXX_FOR_RANGE_STMT: _range_loop,
}
