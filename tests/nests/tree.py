"""The small language that nests are generated in. Ranges are half-open and subscripts count from 0."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar


class Node:
    pass


class Expression(Node):
    def __add__(self, other: Expression | int) -> Expression:
        """Keeps one constant, at the end, so that `(i - 1) + 1` is `i`."""
        (left, first), (right, second) = split_constant(self), split_constant(_wrap(other))
        base = right if left == ZERO else left if right == ZERO else Op("+", (left, right))
        constant = first + second
        return Int(constant) if base == ZERO else Op("+", (base, Int(constant))) if constant else base

    def __sub__(self, other: Expression | int) -> Expression:
        base, constant = split_constant(_wrap(other))
        return (self if base == ZERO else Op("-", (self, base))) + -constant

    def __mul__(self, other: Expression | int) -> Expression:
        other = _wrap(other)
        if isinstance(self, Int) and isinstance(other, Int):
            return Int(self.value * other.value)
        if ZERO in (self, other):
            return ZERO
        return other if self == ONE else self if other == ONE else Op("*", (self, other))


@dataclass(frozen=True)
class Int(Expression):
    value: int


@dataclass(frozen=True)
class Var(Expression):
    """A `value` has the type of the elements, and a `real` that of their parts."""

    name: str
    kind: Literal["size", "index", "value", "real", "array", "pointer"]
    leading: Var | None = None

    def __getitem__(self, subscripts: Expression | tuple[Expression, ...]) -> Element:
        return Element(self, subscripts if isinstance(subscripts, tuple) else (subscripts,))


@dataclass(frozen=True)
class Op(Expression):
    """An operator or a function."""

    name: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Element(Expression):
    """The last subscript is the contiguous one, in either language."""

    array: Var
    subscripts: tuple[Expression, ...]


@dataclass(frozen=True)
class Assign(Node):
    target: Expression
    value: Expression
    operator: str = ""


@dataclass(frozen=True)
class Loop(Node):
    """It is `ordered` if its direction is part of the idiom."""

    index: Var
    start: Expression
    stop: Expression
    body: Block
    step: Expression = Int(1)
    down: bool = False
    ordered: bool = False
    syntax: str = "for"


@dataclass(frozen=True)
class If(Node):
    condition: Expression
    body: Block


@dataclass(frozen=True)
class Outlined(Node):
    """Statements that are printed as a function of their own."""

    body: Block


Block = tuple[Node, ...]
Tree = TypeVar("Tree", bound=Node | Block)
ZERO, ONE = Int(0), Int(1)


def _wrap(value: Expression | int) -> Expression:
    return Int(value) if isinstance(value, int) else value


def op(name: str, *operands: Expression | int) -> Op:
    return Op(name, tuple(map(_wrap, operands)))


def split_constant(expression: Expression) -> tuple[Expression, int]:
    match expression:
        case Int(value):
            return ZERO, value
        case Op("+", (base, Int(value))):
            return base, value
    return expression, 0


def walk(tree: object) -> Iterator[Node]:
    if isinstance(tree, Node):
        yield tree
        tree = tuple(vars(tree).values())
    if isinstance(tree, tuple):
        for child in tree:
            yield from walk(child)


def loops(tree: Node | Block) -> list[Loop]:
    return [node for node in walk(tree) if isinstance(node, Loop)]


def elements(tree: Node | Block) -> list[Element]:
    return [node for node in walk(tree) if isinstance(node, Element)]


def variables(tree: Node | Block) -> list[Var]:
    return list(dict.fromkeys(node for node in walk(tree) if isinstance(node, Var)))


def targets(tree: Node | Block) -> list[Expression]:
    return [node.target for node in walk(tree) if isinstance(node, Assign)]


def assigned(tree: Node | Block) -> set[Var]:
    return {each for each in targets(tree) if isinstance(each, Var)} | {loop.index for loop in loops(tree)}


def rewrite(tree: Tree, change: Callable[[Node], Node | Block | None]) -> Tree:
    """Replaces the outermost nodes for which `change` gives something. A block is spliced in."""

    def visit(node: Any) -> Any:
        if isinstance(node, tuple):
            results = map(visit, node)
            return tuple(each for new in results for each in (new if isinstance(new, tuple) else (new,)))
        if not isinstance(node, Node):
            return node
        if (changed := change(node)) is not None:
            return changed
        match type(node)(**{name: visit(child) for name, child in vars(node).items()}):
            case Op("+", (left, right)):
                return left + right
            case Op("*", (left, right)):
                return left * right
            case rebuilt:
                return rebuilt

    result: Tree = visit(tree)
    return result


def substitute(tree: Tree, old: Expression, new: Expression) -> Tree:
    return rewrite(tree, lambda node: new if node == old else None)


def exposed(block: Block) -> list[Var]:
    """The variables that must be declared outside the block."""
    found: list[Var] = []
    defined: set[Var] = set()
    for statement in block:
        match statement:
            case Assign(Var() as target, value, ""):
                found += [each for each in variables(value) if each not in defined]
                defined.add(target)
                continue
            case Loop(index, start, stop, body, step):
                read = variables((start, stop, step)) + [each for each in exposed(body) if each != index]
            case If(condition, body):
                read = variables(condition) + exposed(body)
            case Outlined(body):
                read = exposed(body)
            case _:
                read = variables(statement)
        found += [each for each in read if each not in defined]
    return list(dict.fromkeys(found))


def stride(subscript: Expression, index: Var) -> Expression | None:
    """How far a subscript moves when the index grows by 1, if it is linear."""
    match subscript:
        case _ if index not in variables(subscript):
            return ZERO
        case Var():
            return ONE
        case Op("+", (left, right)):
            first, second = stride(left, index), stride(right, index)
            return first and second and first + second
        case Op("*", (left, right)) if index not in variables(right):
            first = stride(left, index)
            return first and first * right
    return None


def band(loop: Loop) -> list[Loop]:
    """The loop and those perfectly nested in it, as far as they could run in any order."""
    found = [loop]
    while not loop.ordered and len(body := found[-1].body) == 1 and isinstance(inner := body[0], Loop):
        if inner.ordered or any(outer.index in variables((inner.start, inner.stop)) for outer in found):
            break
        found.append(inner)
    return found


def nested(headers: list[Loop], body: Block) -> Block:
    for header in reversed(headers):
        body = (replace(header, body=body),)
    return body
