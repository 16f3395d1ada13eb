"""Visiting and rebuilding nests."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator
from operator import is_
from typing import Any, TypeVar

from smr.ir.nodes import (
    Address,
    Apart,
    Assume,
    Block,
    Call,
    Choice,
    Counter,
    Do,
    Element,
    Expect,
    If,
    Index,
    Load,
    Loop,
    Memref,
    Op,
    Place,
    Point,
    Statement,
    Store,
    Variable,
    While,
    Widened,
)
from smr.ir.polynomial import Ceiling, Polynomial, Select

Node = TypeVar("Node")

_FIELDS: dict[type, tuple[str, ...]] = {
    Element: ("base", "offset"),
    Load: ("place",),
    Address: ("place",),
    Memref: ("base",),
    Op: ("operands",),
    Call: ("operands",),
    Choice: ("condition", "then", "otherwise"),
    Index: ("value",),
    Widened: ("value",),
    Select: ("parts",),
    Ceiling: ("parts",),
    Store: ("value", "place"),
    Point: ("target", "pointer"),
    Do: ("call",),
    If: ("condition", "body", "otherwise"),
    While: ("prelude", "condition", "body"),
    Loop: ("extent", "body"),
    Assume: ("value",),
    Expect: ("value",),
    Apart: ("first", "second"),
}
_BRANCHES = {tuple, *_FIELDS}
BLOCKS: dict[type, tuple[str, ...]] = {
    If: ("body", "otherwise"),
    While: ("prelude", "body"),
    Loop: ("body",),
}
_EVERYTHING, _OUTSIDE_POLYNOMIALS = "_nodes", "_outer_nodes"


def replace(node: Node, **changes: Any) -> Node:
    """`dataclasses.replace` for a node, several times faster."""
    # Only its constructor keeps equal ones one object.
    if isinstance(node, Widened):
        return dataclasses.replace(node, **changes)
    copy, old = object.__new__(type(node)), node.__dict__
    copy.__dict__.update({name: old[name] for name in node.__dataclass_fields__}, **changes)  # type: ignore[attr-defined]
    return copy


def children(node: object) -> list[Any]:
    if isinstance(node, tuple):
        return list(node)
    if isinstance(node, Polynomial):
        return [symbol for symbols, _ in node.ordered_terms() for symbol in symbols]
    return [getattr(node, name) for name in _FIELDS.get(type(node), ())]


def nodes(root: object, below: Callable[[Any], list[Any]] | None = None) -> Iterator[Any]:
    """Everything in `root`, parents first, down to variables and the symbols of polynomials."""
    return _pruned(root, below) if below else iter(_flat(root, _EVERYTHING))


def _pruned(root: object, below: Callable[[Any], list[Any]]) -> Iterator[Any]:
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(below(node))


def _flat(root: Any, memo: str) -> list[Any]:
    """Nodes never change and steps share most of them, so each remembers what is below it."""
    kind, result = type(root), [root]
    if kind in _FIELDS:
        if (below := (known := root.__dict__).get(memo)) is None:
            below = []
            for name in _FIELDS[kind]:
                below += _flat(known[name], memo)
            known[memo] = below
        result += below
    elif kind is tuple or (kind is Polynomial and memo is _EVERYTHING):
        for child in root if kind is tuple else children(root):
            result += _flat(child, memo)
    return result


def _outside_polynomials(root: object, kind: type[Node]) -> list[Node]:
    return [node for node in _flat(root, _OUTSIDE_POLYNOMIALS) if type(node) is kind]


def rebuilt(root: Node, change: Callable[[Any], Any]) -> Node:
    """`root` with `change` applied to each node, children first. Polynomials are leaves."""
    node: Any = root
    if type(node) is tuple:
        items = tuple([rebuilt(item, change) for item in node])
        return root if all(map(is_, items, node)) else items  # type: ignore[return-value]
    for name in _FIELDS.get(type(node), ()):
        old = getattr(root, name)
        # Leaves are most of a tree, and need no call of their own.
        new = rebuilt(old, change) if type(old) in _BRANCHES else change(old)
        if new is not old:
            node = replace(node, **{name: new})
    return change(node)  # type: ignore[no-any-return]


def rebuilt_where(root: Node, is_affected: Callable[[Any], bool], change: Callable[[Any], Any]) -> Node:
    """As `rebuilt`, but keeps the statements of a block in which `change` has nothing to do."""
    if not isinstance(root, tuple):
        return rebuilt(root, change) if is_affected(root) else root
    return tuple([rebuilt(item, change) if is_affected(item) else item for item in root])  # type: ignore[return-value]


def substituted(root: Node, old: object, new: object) -> Node:
    kind = type(old)
    return rebuilt_where(
        root,
        lambda item: old in _outside_polynomials(item, kind),
        lambda node: new if type(node) is kind and node == old else node,
    )


def with_values(root: Node, values: dict[Hashable, Polynomial]) -> Node:
    return rebuilt(root, lambda node: node.substitute(values) if type(node) is Polynomial else node)


def statements(block: Block) -> Iterator[Statement]:
    pending = list(reversed(block))
    while pending:
        yield (statement := pending.pop())
        for name in reversed(BLOCKS.get(type(statement), ())):
            pending += reversed(getattr(statement, name))


def with_blocks(statement: Statement, change: Callable[[Block], Block]) -> Statement:
    if isinstance(statement, If):
        return replace(statement, body=change(statement.body), otherwise=change(statement.otherwise))
    return replace(statement, body=change(statement.body)) if isinstance(statement, Loop) else statement


def recounted(block: Block, values: dict[Hashable, Polynomial]) -> Block:
    """A copy with the given values, whose loops have counters of their own."""
    fresh = {counter: Counter() for counter in counters(block)}
    values = values | {old: Polynomial.of(new) for old, new in fresh.items()}

    def renamed(node: object) -> object:
        if isinstance(node, Loop):
            tiles = tuple(fresh.get(tile, tile) for tile in node.tiles)
            return replace(node, counter=fresh[node.counter], tiles=tiles)
        return node.substitute(values) if isinstance(node, Polynomial) else node

    return rebuilt(block, renamed)


def counters(block: Block) -> list[Counter]:
    return [statement.counter for statement in statements(block) if isinstance(statement, Loop)]


def acts(block: Block) -> bool:
    return any(not isinstance(statement, Assume | Apart | Loop | If) for statement in statements(block))


def polynomials(root: object) -> list[Polynomial]:
    return _outside_polynomials(root, Polynomial)


def reads(root: object) -> list[Place]:
    """Leaves out what subscripts and extents read, which the guard has shown never to change."""
    return [node.place for node in _outside_polynomials(root, Load)]


def writes(block: Block) -> list[Place]:
    return [statement.place for statement in statements(block) if isinstance(statement, Store)]


def base_of(place: Place) -> Variable:
    return place.base if isinstance(place, Element) else place


def has_calls(root: object) -> bool:
    return Call in map(type, _flat(root, _OUTSIDE_POLYNOMIALS))
