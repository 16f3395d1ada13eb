"""Draws a transducer for Graphviz: its states with their actions, and its transitions with their guards."""

import re
from collections.abc import Iterator

import pydot
from mlir import ir

_SHAPES = {"xpt.halt": "doubleoctagon", "xpt.fail": "octagon"}
_PREDICATES = ("==", "!=", "<", "<=", ">", ">=", "<", "<=", ">", ">=")
_FLOAT_PREDICATES = dict(zip((1, 13, 4, 5, 2, 3), _PREDICATES, strict=False))
_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "rem": "%",
    "and": "&",
    "or": "|",
    "xor": "^",
    "shl": "<<",
    "shr": ">>",
}
_DEEPEST = 6


def dot(module: ir.Module) -> str:
    states = list(module.body.operations[0].regions[0].blocks)
    numbers = {state: number for number, state in enumerate(states)}
    graph = pydot.Dot("transducer", graph_type="digraph")
    graph.add_node(pydot.Node("0", shape="point"))
    for state, number in numbers.items():
        *actions, last = (each.operation for each in state.operations)
        lines = [f"state {number - 1}", *(_call(each) for each in actions if _is_shown(each))]
        lines += [_call(last)] * (last.name in _SHAPES)
        if number:
            graph.add_node(pydot.Node(str(number), shape=_SHAPES.get(last.name, "box"), label=_label(lines)))
        for target, guard in zip(last.successors, _guards(last), strict=False):
            graph.add_edge(pydot.Edge(str(number), str(numbers[target]), label=_label([guard])))
    return str(graph.to_string())


def _label(lines: list[str]) -> str:
    escaped = (re.sub(r'["\\]', r"\\\g<0>", line.replace("&", "&amp;")) for line in lines)
    return '"' + "".join(f"{line}\\l" for line in escaped) + '"'


def _is_shown(op: ir.Operation) -> bool:
    return op.name.startswith("xpt.") and op.name not in ("xpt.top", "xpt.depth", "xpt.load", "xpt.byte")


def _literal(text: ir.StringAttr) -> str:
    return repr(text.value_bytes)[1:]


def _number(value: float) -> str:
    return repr(chr(value)) if isinstance(value, int) and (32 <= value < 127 or value == 10) else str(value)


def _call(op: ir.Operation, depth: int = 0) -> str:
    texts = [_literal(op.attributes[name]) for name in ("text", "message") if name in op.attributes]
    return (
        f"{op.name.partition('.')[2]}({', '.join([*(_text(each, depth) for each in op.operands), *texts])})"
    )


def _text(value: ir.Value, depth: int = 0) -> str:
    if not isinstance(value, ir.OpResult):
        return "symbol"
    op = value.owner.operation
    if op.name == "xpt.declare":
        return str(op.attributes["name"].value)
    if op.name == "arith.constant":
        return _number(op.attributes["value"].value)
    if op.name in ("xpt.top", "arith.extui"):
        return _text(op.operands[0], depth)
    if op.name == "xpt.pop" or depth > _DEEPEST:
        return "popped" if op.name == "xpt.pop" else "..."
    symbol = _OPERATORS.get(re.sub(r"^arith\.|(?:[su]?i|f)$", "", op.name))
    if op.name.startswith("arith.cmp"):
        symbol = (_PREDICATES if op.name == "arith.cmpi" else _FLOAT_PREDICATES)[
            op.attributes["predicate"].value
        ]
    if not symbol:
        return _call(op, depth + 1)
    text = f" {symbol} ".join(_text(each, depth + 1) for each in op.operands)
    return f"({text})" if depth else text


def _guards(op: ir.Operation) -> Iterator[str]:
    """In the order of the successors."""
    subject = ", ".join(map(_text, op.operands))
    if op.name == "xpt.switch":
        yield from ("else", *(f"{subject} == {_number(each)}" for each in op.attributes["cases"]))
    elif op.name == "xpt.match":
        yield from ("else", *(f"{subject} starts with {_literal(each)}" for each in op.attributes["cases"]))
    elif op.name == "xpt.branch":
        yield from (subject, "else")
    elif op.name == "xpt.goto":
        yield f"ε, symbol = {subject}" if subject else "ε"
    else:
        verb = {"xpt.read": "read", "xpt.peek": "peek at", "xpt.while_input": "more in"}[op.name]
        yield from (f"{verb} {subject}", f"end of {subject}")
