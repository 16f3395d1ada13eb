"""Edits that take a difference out of a nest. They need not keep its meaning: the result is only matched."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache, reduce
from typing import Any

from smr.explain.sketch import CONVERSIONS, OPERATOR_OF, Loop, operands_of
from smr.ir import nodes as n
from smr.ir.expressions import (
    binary,
    cast,
    compare,
    from_parts,
    integer,
    is_complex,
    is_float,
    is_integer,
    negated,
    part_of,
    real,
    real_value,
)
from smr.ir.walk import base_of, nodes, reads

Change = Callable[[Any], Any]
"""Is given a node whose parts are repaired already. For a statement it may return a block."""
Edit = tuple[object, Change]
_ARITHMETIC = {"+": "addf", "-": "subf", "*": "mulf", "/": "divf"}
_LEAVES = (n.Variable, n.Constant, n.Index)


def repaired(block: n.Block, edits: Iterable[Edit]) -> n.Block:
    """An edit applies to the very node that it names, not to equal ones."""
    changes = {id(node): change for node, change in edits}

    def visit(node: Any) -> Any:
        result = node
        if isinstance(node, tuple) and node and is_dataclass(node[0]):
            parts = map(visit, node)
            return tuple(each for part in parts for each in (part if isinstance(part, tuple) else [part]))
        if is_dataclass(node) and not isinstance(node, (*_LEAVES, type)):
            names = (each.name for each in fields(node) if each.name != "location")
            result = replace(node, **{name: visit(getattr(node, name)) for name in names})
        if isinstance(result, n.Do) and not isinstance(result.call, n.Call):
            return ()
        return changes[id(node)](result) if id(node) in changes else result

    return tuple(visit(block))


def fresh(type_: str) -> n.Expression:
    return n.Load(n.Variable("fixed", type_ or "i32"))


def fixed(node: Any) -> n.Expression:
    return fresh(node.type)


def dropped(_: object) -> n.Block:
    return ()


def converted(value: n.Expression, type_: str) -> n.Expression:
    if value.type == type_ or is_complex(value.type) or is_complex(type_):
        return value
    if is_integer(value.type) != is_integer(type_):
        return cast("sitofp" if is_integer(value.type) else "fptosi", value, type_)
    wider = int(type_[1:]) > int(value.type[1:])
    return cast(
        ("extf" if wider else "truncf") if is_float(type_) else ("extsi" if wider else "trunci"), value, type_
    )


def only_operand(position: int) -> Change:
    return lambda node: converted(operands_of(node)[position], node.type) if operands_of(node) else node


def fixed_operand(position: int) -> Change:
    def change(node: n.Op) -> n.Op:
        return replace(
            node, operands=tuple(fixed(x) if at == position else x for at, x in enumerate(node.operands))
        )

    return change


def with_operator(operator: str) -> Change:
    def change(node: Any) -> n.Expression:
        if not (operands := operands_of(node)[isinstance(node, n.Choice) :]):
            return fixed(node)
        if operator in _ARITHMETIC:
            name = _ARITHMETIC[operator]
            return binary(f"{name[:3]}i" if is_integer(node.type) else name, *operands)
        return n.Op(operator, node.type, operands)

    return change


def applying(operator: str) -> Change:
    return lambda node: negated(node) if operator == "negate" else n.Op(operator, node.type, (node,))


def accumulating(store: n.Store) -> n.Store:
    name = "addi" if is_integer(store.place.type) else "addf"
    return replace(store, value=binary(name, n.Load(store.place), store.value))


def storing(variable: n.Variable) -> Change:
    return lambda store: replace(store, value=converted(n.Load(variable), store.place.type))


def plain_element(type_: str, unit_strides: Mapping[Loop, bool]) -> n.Element | None:
    """An element of an array of its own, that follows the given loops."""
    steps = []
    for loop, is_unit in unit_strides.items():
        if not loop.variable or loop.variable.memref:
            return None
        index = binary(
            "muli",
            cast("index_cast", n.Load(loop.variable), "index"),
            integer(1 - 2 * loop.descends, "index"),
        )
        steps.append(index if is_unit else binary("muli", index, fresh("index")))
    offset = reduce(lambda a, b: binary("addi", a, b), steps, fresh("index"))
    return n.Element(n.Variable("array", type_, f"memref<?x{type_}>"), offset)


def free_range(loop: Loop, *, with_start: bool) -> list[Edit]:
    """Lets a loop run over any range that is fixed."""
    variable = loop.variable
    if not loop.source or not variable or variable.memref:
        return []
    test = compare("sgt" if loop.descends else "slt", n.Load(variable), fresh(variable.type))
    start = (n.Store(variable, fresh(variable.type)),) * with_start

    def change(node: n.While) -> n.Block:
        return *start, replace(node, prelude=(), condition=test, body=node.prelude + node.body)

    return [(loop.source, change)]


def _addressing(block: n.Block) -> set[n.Variable]:
    """The variables and arrays that subscripts and bounds are computed from."""
    everything = list(nodes(block))
    pending: list[object] = [each.offset for each in everything if isinstance(each, n.Element)]
    pending += [each.condition for each in everything if isinstance(each, n.While)]
    found: set[n.Variable] = set()
    while pending:
        for variable in set(map(base_of, reads(pending.pop()))) - found:
            found.add(variable)
            pending += [x.value for x in everything if isinstance(x, n.Store) and x.place is variable]
    return found


def retyped(block: n.Block, type_: str) -> n.Block:
    """The nest with all its data, and all arithmetic on that, in one floating-point type."""
    kept = _addressing(block)

    @cache
    def twin(variable: n.Variable) -> n.Variable:
        return (
            variable
            if variable in kept
            else replace(variable, type=type_, memref=variable.memref and f"memref<?x{type_}>")
        )

    def place(old: Any) -> Any:
        return replace(old, base=twin(old.base)) if isinstance(old, n.Element) else twin(old)

    def value(old: n.Expression) -> n.Expression:
        match old:
            case n.Constant(literal):
                number = real(int(literal) if is_integer(old.type) else real_value(old), part_of(type_))
                return from_parts(number, real(0, number.type)) if is_complex(type_) else number
            case n.Load(source):
                return converted(n.Load(place(source)), type_)
            case n.Op(name, _, (operand,)) if name in CONVERSIONS:
                return value(operand)
            case n.Op(name, _, operands) if OPERATOR_OF.get(name) in _ARITHMETIC:
                return binary(_ARITHMETIC[OPERATOR_OF[name]], *map(value, operands))
            case n.Op(name, _, operands) if all(each.type == old.type for each in operands):
                return n.Op(name, type_, tuple(map(value, operands)))
        return converted(old, type_)

    def statement(old: n.Statement) -> n.Statement:
        match old:
            case n.Store(target) if base_of(target) not in kept:
                return replace(old, place=place(target), value=value(old.value))
            case n.Point(pointer, target):
                return n.Point(twin(pointer), place(target))
            case n.If(condition, body, otherwise):
                if isinstance(condition, n.Op) and condition.name == "arith.cmpf":
                    old = replace(
                        old, condition=replace(condition, operands=tuple(map(value, condition.operands)))
                    )
                return replace(
                    old, body=tuple(map(statement, body)), otherwise=tuple(map(statement, otherwise))
                )
            case n.While(prelude, _, body):
                return replace(old, prelude=tuple(map(statement, prelude)), body=tuple(map(statement, body)))
        return old

    return tuple(map(statement, block))
