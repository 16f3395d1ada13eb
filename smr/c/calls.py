"""Lifts a call: as arithmetic, as the body of its function, or as something whose effects are unknown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clang.cindex import Cursor, LinkageKind, TypeKind

from smr.c import inlining, types
from smr.c.definitions import Definition
from smr.c.memory import lift_algorithm, lift_memory_call
from smr.c.operators import convert, math_op
from smr.c.syntax import Kind, Node
from smr.ir import nodes as n
from smr.ir.expressions import binary, cast, compare, from_parts, is_complex, is_float, part_of, parts, real
from smr.ir.nodes import Expression, Load, Place, Store, Unsupported, Variable
from smr.ir.walk import has_calls

if TYPE_CHECKING:
    from smr.c.lifter import Lifter

ELEMENT_TESTS = {"smr_all_finite": "smr.finite", "smr_safe_divisors": "smr.invertible"}


def definition(lifter: Lifter, node: Node) -> Definition | None:
    """Of a call that can be inlined."""
    if lifter.definitions and node.kind == Kind.CALL_EXPR and node.callee:
        return lifter.definitions.of(node.callee)
    return None


def _is_library(function: Cursor) -> bool:
    """Whether it is a C function that is defined elsewhere."""
    is_plain = function.kind == Kind.FUNCTION_DECL and not function.mangled_name.startswith("_Z")
    return bool(is_plain and function.linkage == LinkageKind.EXTERNAL and not function.get_definition())


def _library_name(lifter: Lifter, node: Node) -> str:
    """Of a call in code that no rule looks for as a call."""
    function = node.callee if node.kind == Kind.CALL_EXPR else None
    if not lifter.definitions or not function or function.spelling in lifter.definitions.kept:
        return ""
    definition = function.get_definition()
    # _FORTIFY_SOURCE defines memset in a system header.
    is_wrapper = (
        definition and definition.location.is_in_system_header and function.linkage == LinkageKind.EXTERNAL
    )
    known = node.operator == "math" or _is_library(function) or is_wrapper
    return str(function.spelling).removeprefix("__builtin_") if known else ""


def statement(lifter: Lifter, node: Node) -> None:
    if found := definition(lifter, node):
        inlining.inlined_statement(lifter, node, found)
    elif node.operator == "algorithm":
        lift_algorithm(lifter, node)
    elif not (name := _library_name(lifter, node)) or not lift_memory_call(
        lifter, name, node.call_parts()[1]
    ):
        call = value(lifter, node)
        lifter.emit(*[n.Do(call, location=node.location)] * has_calls(call))


def unfused(lifter: Lifter, node: Node, target: Place) -> Expression:
    """The right of an assignment. An `fma` is split only if it accumulates: others may need to be exact."""
    call = node.bare
    if _library_name(lifter, call) not in ("fma", "fmaf") or len(arguments := call.call_parts()[1]) != 3:
        return lifter.value(node)
    x, y, z = map(lifter.value, arguments)
    if (
        z != Load(target)
        or not is_float(z.type)
        or not x.type == y.type == z.type == types.scalar(call.type).type
    ):
        raise Unsupported("it has an fma that does not accumulate")
    return binary("addf", z, binary("mulf", x, y))


def value(lifter: Lifter, node: Node) -> Expression:
    if found := definition(lifter, node):
        return inlining.inlined_value(lifter, node, found)
    if node.operator == "algorithm" and (result := lift_algorithm(lifter, node)):
        return result
    if not (function := node.callee):
        raise Unsupported("it calls through a pointer")
    name, signature, arguments = function.spelling, function.type.get_canonical(), node.call_parts()[1]
    if name in ELEMENT_TESTS:
        if len(arguments) != 1:
            raise Unsupported(f"{name.removeprefix('smr_')} takes one argument")
        return cast("extui", _element_test(lifter, name, arguments[0].core), "i32")
    is_number = node.type.kind != TypeKind.VOID and not types.is_pointer(node.type)
    returns = types.scalar(node.type).type if is_number else ""
    given = ["" if types.is_pointer(each.type) else types.scalar(each.type).type for each in arguments]
    if node.operator == "math" and not _is_library(function):
        return _overloaded_math(lifter, name, types.scalar(node.type), arguments)
    if _is_library(function) and (op := math_op(name, returns, given)):
        return n.Op(op, returns, tuple(map(lifter.value, arguments)))
    if name == "__builtin_complex":
        return from_parts(*map(lifter.value, arguments))
    if name.startswith(("__builtin_inf", "__builtin_huge_val")):
        return real(float("inf"), returns)
    if (
        signature.kind != TypeKind.FUNCTIONPROTO
        or signature.is_function_variadic()
        or name.startswith("__builtin")
    ):
        raise Unsupported(f"it calls '{name}', which has no fixed parameters")
    # The patch calls it by name, which in C++ or in another function may mean something else.
    is_wanted = lifter.definitions and name in lifter.definitions.kept and _is_library(function)
    if lifter.is_inlined or (node.unit.is_cxx and not is_wanted):
        raise Unsupported(f"it calls '{name}', whose effects are unknown")
    lifter.callees[name] = function
    return n.Call(name, returns, tuple(_argument(lifter, each) for each in arguments))


def _overloaded_math(lifter: Lifter, name: str, kind: types.Scalar, arguments: list[Node]) -> Expression:
    """<cmath> converts every argument to the type of the result."""
    function = ("fabs" if name == "abs" else name) + "f" * (kind.type == "f32")
    if not (op := math_op(function, kind.type, [kind.type] * len(arguments))):
        raise Unsupported(f"it calls '{name}', whose effects are unknown")
    return n.Op(
        op, kind.type, tuple(convert(lifter.value(each), types.scalar(each.type), kind) for each in arguments)
    )


def _argument(lifter: Lifter, node: Node) -> Expression:
    if not types.is_pointer(node.type):
        return lifter.value(node)
    while node.is_cast and types.is_pointer(node.children[-1].type):
        node = node.children[-1].bare
    target = node.children[0].bare if node.operator == "&" and not lifter.definitions else None
    if target and target.kind == Kind.COMPOUND_LITERAL_EXPR:
        copy = Variable("argument", types.scalar(target.type).type, local=True)
        if len(values := target.children[-1].children) != 1:
            raise Unsupported("a compound literal does not hold one number")
        lifter.emit(Store(copy, lifter.value(values[0]), location=node.location))
        return n.Address(copy)
    if target and target.variable and not types.is_pointer(target.type):
        return n.Address(lifter.inputs.named(target.variable))
    return n.Address(lifter.pointer(node))


def _element_test(lifter: Lifter, name: str, operand: Node) -> Expression:
    if name == "smr_all_finite" and not types.is_pointer(operand.type):
        tested = lifter.value(operand)
        if is_float(part := part_of(tested.type)):
            numbers = parts(tested) if is_complex(tested.type) else (tested,)
            sizes = [n.Op("math.absf", part, (each,)) for each in numbers]
            tests = [compare("olt", size, real(float("inf"), part)) for size in sizes]
            return binary("andi", *tests) if tests[1:] else tests[0]
    array = lifter.inputs.named(operand.variable) if operand.variable else None
    if array is None or not array.memref or not is_float(part_of(array.type)):
        if name == "smr_all_finite":
            raise Unsupported("all_finite takes a floating-point value, or a parameter that points to some")
        raise Unsupported("safe_divisors takes a parameter that points to floating-point numbers")
    return n.Op(ELEMENT_TESTS[name], "i1", (n.Memref(array),))
