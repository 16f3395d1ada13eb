"""Lifts a call as the body of its function.

    c[at(i, j, n)] = inner(k, a, b);     ->     total = 0; for (...) total += ...; c[i * n + j] = total;

The body's statements go in front of the statement that has the call. A parameter stands for its
argument where that cannot change meanwhile, and is otherwise a variable.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from clang.cindex import Type, TypeKind

from smr.c import types
from smr.c.definitions import Definition
from smr.c.fixed import CONSTANTS, Alias
from smr.c.inputs import Reachable
from smr.c.jumps import with_jumps_last
from smr.c.operators import convert
from smr.c.syntax import Kind, Node
from smr.ir import nodes as n
from smr.ir.expressions import integer
from smr.ir.nodes import Block, Element, Expression, Load, Store, Unsupported, Variable
from smr.ir.walk import has_calls, nodes

if TYPE_CHECKING:
    from smr.c.lifter import Lifter

Result = TypeVar("Result")
MAX_CALLS = 256
MAX_SUBSTITUTED_NODES = 100


def is_steady(value: Expression | n.Place) -> bool:
    """Whether no other function can change it."""
    return not any(
        isinstance(node, Reachable)
        or (isinstance(node, Variable) and node.homes)
        or (isinstance(node, Load) and isinstance(node.place, Element))
        for node in nodes(value)
    )


def _is_small(value: Expression | Element) -> bool:
    return next(islice(nodes(value), MAX_SUBSTITUTED_NODES, None), None) is None


def inlined_value(caller: Lifter, call: Node, definition: Definition) -> Expression:
    callee = _enter(caller, call, definition)
    kind = types.scalar(call.type)
    callee.result = result = Variable("result", kind.type, unsigned=kind.unsigned, local=True)
    block = callee.block(with_jumps_last([definition.body], Kind.RETURN_STMT))
    block, value = _without_result(block, result) or (block, Load(result))
    caller.emit(*block)
    return value


def inlined_statement(caller: Lifter, call: Node, definition: Definition) -> None:
    caller.emit(*_enter(caller, call, definition).block(with_jumps_last([definition.body], Kind.RETURN_STMT)))


def inlined_location(
    caller: Lifter, call: Node, definition: Definition, lift: Callable[[Lifter, Node], Result]
) -> Result:
    """For a function that returns a pointer or a reference."""
    if types.is_container(definition.returns) and types.library_class(definition.returns) != "span":
        raise Unsupported(f"'{call.cursor.spelling}' returns a copy of an array")
    callee = _enter(caller, call, definition)
    statements = with_jumps_last([definition.body], Kind.RETURN_STMT)
    if not statements or statements[-1].operator != "leave" or not statements[-1].children:
        raise Unsupported(f"'{call.cursor.spelling}' returns an address from more than one place")
    caller.emit(*callee.block(statements[:-1]))
    block, result = callee.full_expression(statements[-1].children[0], lambda node: lift(callee, node))
    caller.emit(*block)
    return result


def _without_result(block: Block, result: Variable) -> tuple[Block, Expression] | None:
    """What a block returns, as an expression."""
    last = block[-1] if block else None
    if isinstance(last, Store) and last.place is result:
        return block[:-1], last.value
    if isinstance(last, n.If):
        then, otherwise = (_without_result(arm, result) for arm in (last.body, last.otherwise))
        if then and otherwise and not then[0] and not otherwise[0]:
            return block[:-1], n.Choice(last.condition, then[1], otherwise[1])
    return None


def _enter(caller: Lifter, call: Node, definition: Definition) -> Lifter:
    caller.order.note_call(call, definition.is_pure)
    caller.inlined.append(definition)
    if len(caller.inlined) > MAX_CALLS:
        raise Unsupported(f"it makes more than {MAX_CALLS} calls")
    callee = caller.inside(caller.inputs.frame.enter(call, definition))
    for parameter, argument in zip(definition.parameters, call.call_parts()[1], strict=True):
        # A default argument has no text of its own.
        if (
            argument.kind == Kind.UNEXPOSED_EXPR
            and not argument.children
            and (default := parameter.initializer())
        ):
            argument = default if default.core.kind in CONSTANTS else argument
        bind(callee, parameter, caller, argument, is_pure=definition.is_pure)
    return callee


def needs_binding(declaration: Node) -> bool:
    """Whether a variable can only be a name for its initialiser."""
    return (
        types.is_reference(declaration.type)
        or not types.holds_numbers(declaration.type)
        or types.is_container(declaration.type)
    )


def bind(inner: Lifter, declaration: Node, outer: Lifter, argument: Node, *, is_pure: bool) -> None:
    """Gives a parameter or variable its value. With `is_pure`, no memory changes while it lives."""
    cursor, inputs = declaration.cursor, inner.inputs
    type_, is_reference = types.referent(declaration.type), types.is_reference(declaration.type)
    is_class = type_.kind == TypeKind.RECORD and types.library_class(type_) not in ("complex", "iterator")
    is_constant = inputs.frame.scope.keeps_its_value(cursor)
    if is_class or (is_reference and types.is_array(type_)):
        alias = Alias(argument, outer.inputs.frame, True, is_copy=not is_reference and not is_pure)
        if not is_reference and types.is_container(type_) and types.library_class(type_) != "span":
            raise Unsupported(f"'{cursor.spelling}' is a copy of an array")
    elif is_reference and types.is_pointer(type_):
        raise Unsupported(f"'{cursor.spelling}' is a reference to a pointer")
    else:
        alias = Alias(argument, outer.inputs.frame, False)
    if not types.holds_numbers(type_):
        if not alias.is_object and not is_constant:
            raise Unsupported(
                f"its variable '{cursor.spelling}' changes, and is no number or pointer to numbers"
            )
        inputs.frame.aliases[cursor] = alias.checked()
        return
    is_pointer = types.is_pointer(type_)
    is_name = is_constant if is_pointer else is_reference and not type_.is_const_qualified()
    if is_name and (address := _variable_address(outer, argument, type_)):
        inputs.bound[cursor] = address
        return
    value = _argument(
        outer,
        argument,
        type_,
        is_reference and not (is_pure and type_.is_const_qualified()),
        inner is not outer,
    )
    if has_calls(value):
        raise Unsupported("it calls a function within an argument")
    if alias.is_object or (
        is_constant and not is_reference and (is_pointer or argument.type.kind == type_.kind)
    ):
        inputs.frame.aliases[cursor] = alias
    may_stand = is_pure or (is_steady(value) and inner is not outer)
    if (is_constant or is_reference or alias.is_object) and may_stand and _is_small(value):
        inputs.bound[cursor] = value
    elif isinstance(value, Element):
        pointer = inputs.copy_of(value.base) if is_reference or alias.is_object else inputs.named(cursor)
        outer.emit(n.Point(pointer, value))
        if is_reference or alias.is_object:
            inputs.bound[cursor] = Element(pointer, integer(0, "index"))
    else:
        kind = types.scalar(type_)
        variable = (
            Variable(cursor.spelling, kind.type, unsigned=kind.unsigned, local=True)
            if is_reference
            else inputs.named(cursor)
        )
        outer.emit(Store(variable, value))
        if is_reference:
            inputs.bound[cursor] = Load(variable)


def _variable_address(outer: Lifter, argument: Node, type_: Type) -> n.Address | None:
    """For an argument such as `&sum`, or `sum` for a reference."""
    node, is_pointer = argument.core, types.is_pointer(type_)
    target = node.children[0].bare if is_pointer and node.operator == "&" else node
    if target.kind != Kind.DECL_REF_EXPR or not target.variable:
        return None
    address = outer.inputs.bound.get(target.variable)
    if address is None and not types.is_pointer(target.type):
        address = outer.inputs.lend(outer.inputs.named(target.variable, target))
    elif target is not node and types.is_pointer(target.type):
        return None
    if (
        isinstance(address, n.Address)
        and address.place.type != types.scalar(types.pointee(type_) if is_pointer else type_).type
    ):
        raise Unsupported("it passes a pointer to other elements")
    return address if isinstance(address, n.Address) else None


def _argument(
    outer: Lifter, argument: Node, type_: Type, by_address: bool, is_parameter: bool
) -> Expression | Element:
    if types.is_pointer(type_):
        if not types.same_elements(type_, argument.type, implicit=True) and not types.is_array(
            types.pointee(type_)
        ):
            raise Unsupported("it passes a pointer to other elements")
        return outer.pointer(argument)
    kind = types.scalar(type_)
    is_value = not isinstance(outer.inputs.bound.get(argument.core.variable), Element | n.Address | None)
    if by_address and not is_value and _is_lvalue(argument):
        if isinstance(place := outer.place(argument), Element):
            return place
        # Nothing can change a variable that does not escape.
        if not is_steady(place) or not type_.is_const_qualified() or not is_parameter:
            raise Unsupported(f"it binds a reference to '{place}'")
    if by_address and not type_.is_const_qualified():
        raise Unsupported(f"it binds a reference to '{argument.text}'")
    return convert(outer.value(argument), types.scalar(argument.type), kind)


def _is_lvalue(node: Node) -> bool:
    """Errs towards yes, because a temporary then fails to lift as a place."""
    node = node.bare
    if node.is_implicit_cast:
        return types.is_alike(node.type, node.children[0].type) and _is_lvalue(node.children[0])
    if node.kind == Kind.CALL_EXPR and node.callee:
        return types.is_reference(node.callee.result_type.get_canonical())
    is_arithmetic = node.operator in ("+", "-", "/", "%") or (
        node.operator == "*" and len(node.children) == 2
    )
    return not is_arithmetic and node.kind not in CONSTANTS
