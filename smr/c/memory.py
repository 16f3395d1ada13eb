"""Lifts `memset` to zero, `memcpy` and some of C++'s algorithms as the loops that they are."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from pgc.source import Location
from smr.c import types
from smr.c.operators import arithmetic, comparison, convert, number
from smr.c.syntax import Node
from smr.ir import nodes as n
from smr.ir.expressions import binary, cast, integer, is_float, part_of, width
from smr.ir.nodes import Element, Expression, Load, Store, Unsupported, Variable
from smr.ir.walk import has_calls

if TYPE_CHECKING:
    from smr.c.lifter import Lifter

ELSEWHERE = Location("<called function>", 1, 1)
"""Of what a call does, which tells its idioms from the nest's own."""
_SIZE = types.Scalar("i64", unsigned=True)
_LONG = types.Scalar("i64")


def counted_loop(count: Expression, body: Callable[[Expression], n.Block]) -> n.Block:
    """`count` is a size_t, and `body` is given the index."""
    counter = Variable("element", "i64", local=True)
    advance = Store(counter, arithmetic("+", Load(counter), integer(1, "i64"), _LONG, False))
    test = comparison("<", Load(counter), count, _SIZE)
    steps = (*body(cast("index_cast", Load(counter), "index")), advance)
    return Store(counter, integer(0, "i64")), n.While((), test, steps, location=ELSEWHERE)


def _moved(start: Element, steps: Expression) -> Element:
    return Element(start.base, binary("addi", start.offset, steps))


def lift_memory_call(lifter: Lifter, name: str, arguments: list[Node]) -> bool:
    """Says whether it is one."""
    name = name.removeprefix("__builtin_")
    if name not in ("memset", "memcpy") or len(arguments) != 3:
        return False
    target = _typed(lifter, arguments[0])
    source = _typed(lifter, arguments[1]) if name == "memcpy" else None
    kind = types.Scalar(target.type, target.base.unsigned)
    if source and source.type != target.type:
        raise Unsupported("it copies between arrays of different types")
    if not source and lifter.value(arguments[1]) != integer(0, "i32"):
        raise Unsupported("it fills memory with bytes other than 0")
    size = convert(lifter.value(arguments[2]), types.scalar(arguments[2].type), _SIZE)
    if (count := _divided(size, width(kind.type) // 8)) is None:
        raise Unsupported(f"the size that it gives {name} is not a multiple of an element's")
    _assign_each(lifter, count, target, source or number(0, kind))
    return True


def lift_algorithm(lifter: Lifter, call: Node) -> Expression | None:
    """Gives the value of `inner_product`. The others return an iterator."""
    name, arguments = call.cursor.spelling, call.call_parts()[1]
    lifter.order.note_call(call, is_pure=name == "inner_product")
    if name == "swap":
        one, other = (_pinned(lifter, _element(lifter, each)) for each in arguments)
        old = _saved(lifter, Load(one))
        lifter.emit(Store(one, Load(other)), Store(other, Load(old)))
        return None
    kinds = [
        types.scalar(types.pointee(each.type) if types.is_pointer(each.type) else each.type)
        for each in arguments
    ]
    if any(types.is_array(each.type) for each in arguments) or not types.is_pointer(arguments[0].type):
        raise Unsupported(f"it gives {name} something other than pointers")
    first, kind = _pinned(lifter, lifter.pointer(arguments[0])), kinds[0]
    if name.endswith("_n"):
        count = convert(lifter.value(arguments[1]), kinds[1], _LONG)
    else:
        ends = (n.Address(lifter.pointer(arguments[1])), n.Address(first))
        count = cast("index_cast", n.Op("smr.distance", "index", ends), "i64")
    if name.startswith("fill"):
        value = _saved(lifter, convert(lifter.value(arguments[2]), kinds[2], kind))
        _assign_each(lifter, count, first, Load(value))
        return None
    if set(kinds[2:]) != {kind}:
        raise Unsupported(f"it gives {name} numbers of different types")
    second = _pinned(lifter, lifter.pointer(arguments[2]))
    if name.startswith("copy"):
        _assign_each(lifter, count, second, first)
        return None
    if not is_float(part_of(kind.type)):
        raise Unsupported("it takes the inner product of integers")
    total = _saved(lifter, lifter.value(arguments[3]))

    def body(index: Expression) -> n.Block:
        product = binary("mulf", Load(_moved(first, index)), Load(_moved(second, index)))
        return (Store(total, binary("addf", Load(total), product)),)

    lifter.emit(*counted_loop(Load(_saved(lifter, count)), body))
    return Load(total)


def _element(lifter: Lifter, node: Node) -> Element:
    if types.is_pointer(node.type) or not isinstance(place := lifter.place(node), Element):
        raise Unsupported(f"it swaps '{node.text}', which is not a number in an array")
    return place


def _assign_each(lifter: Lifter, count: Expression, target: Element, source: Element | Expression) -> None:
    """The arguments are evaluated once, and the loop may overwrite what they read."""
    total, target = _saved(lifter, count), _pinned(lifter, target)
    source = _pinned(lifter, source) if isinstance(source, Element) else source

    def body(index: Expression) -> n.Block:
        return (
            Store(
                _moved(target, index), Load(_moved(source, index)) if isinstance(source, Element) else source
            ),
        )

    lifter.emit(*counted_loop(Load(total), body))


def _saved(lifter: Lifter, value: Expression) -> Variable:
    if has_calls(value):
        raise Unsupported("it calls a function within an argument")
    lifter.emit(Store(variable := Variable("argument", value.type, local=True), value))
    return variable


def _pinned(lifter: Lifter, start: Element) -> Element:
    pointer = lifter.inputs.copy_of(start.base)
    lifter.emit(n.Point(pointer, start))
    return Element(pointer, integer(0, "index"))


def _typed(lifter: Lifter, node: Node) -> Element:
    while node.bare.is_cast and types.is_pointer(node.bare.children[-1].type):
        node = node.bare.children[-1]
    if not types.is_pointer(node.type) or types.innermost(node.type).spelling.endswith("void"):
        raise Unsupported("it fills or copies memory of no known type")
    return lifter.pointer(node)


def _divided(size: Expression, divisor: int) -> Expression | None:
    if divisor == 1:
        return size
    if isinstance(size, n.Constant):
        return None if int(size.literal) % divisor else integer(int(size.literal) // divisor, size.type)
    if isinstance(size, n.Op) and size.name == "arith.muli":
        for first, second in (size.operands, size.operands[::-1]):
            if (quotient := _divided(first, divisor)) is not None:
                return binary("muli", quotient, second)
    return None
