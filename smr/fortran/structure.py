"""Nests statements into program units and constructs, by their keywords alone.

That is fast, and lets fparser read only the statements that a loop depends on.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from smr.fortran.source import Statement, Unreadable

NAME = r"[a-z][\w$]*"
TYPE = r"(?:integer|real|doubleprecision|doublecomplex|complex|logical|character|byte|(?:type|class)(?=\())"
PREFIX = r"(?:pure|impure|elemental|recursive|non_recursive|module)"
ASSIGNMENT = re.compile(rf"{NAME}(?:\(\)|\[\]|%{NAME})*=[^,]*")
UNITS = ("program", "module", "submodule", "blockdata", "subroutine", "function", "procedure")
_PROCEDURE = re.compile(
    rf"(?:{PREFIX}|{TYPE}(?:\*\d+|\*?\(\))?)*?(subroutine|function)({NAME})(?:\(\)(?:result\(\)|bind\(\))*)?"
)
_OTHER_UNIT = re.compile(rf"(program|module|submodule|blockdata)(?:\(\))?({NAME}|)")
_CONSTRUCT = re.compile(
    rf"(do)(?:\d*,?(?:while\(\)|concurrent\(\).*|{NAME}=.*,.*)?)|(if)\(\)then|(select)(?:case|type|rank)\(\)"
    r"|(associate|where|forall)\(\)|(block|critical)(?:\(\))?|change(team)\(\)"
)
_DEFINITION = re.compile(
    rf"(?:abstract)?(interface).*|(enum),.*|(type)(?:,.*::|::|(?!is\(\)))({NAME})(?:\(\))?"
)
_ARM = re.compile(r"else.*|(?:case|rank|typeis|classis)\(\).*|(?:case|rank|class)default.*")
_DECLARATION = re.compile(
    rf"{TYPE}|use|import|implicit|parameter|dimension|codimension|common|equivalence|data|save|namelist|entry"
    r"|allocatable|pointer|target|volatile|asynchronous|optional|value|intent|contiguous|protected|bind"
    r"|external|intrinsic|procedure|public|private|include|automatic|static|record|generic"
)


@dataclass(eq=False)
class Node:
    """A statement, or with `kind` a unit, definition or construct, which `head` opens."""

    head: Statement
    last: Statement
    parent: Node | None
    kind: str = ""
    name: str = ""
    arms: list[tuple[Statement, list[Node]]] = field(default_factory=list)
    """Its executable statements, under the head and under each `else` or `case`."""
    declarations: list[Node] = field(default_factory=list)
    procedures: list[Node] = field(default_factory=list)
    has_header: bool = True
    """A main program needs none, and `head` is then its first statement."""
    has_threadprivate: bool = False

    def ancestors(self) -> Iterator[Node]:
        """From itself outwards."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    @property
    def unit(self) -> Node:
        return next(node for node in self.ancestors() if node.kind in UNITS)

    @property
    def must_be_pure(self) -> bool:
        """Whether what it calls must. It errs towards yes."""
        heads = (each.head.outline for each in self.ancestors() if each.kind and each is not self)
        return any(
            re.search(r"(?:pure|elemental).*(?:subroutine|function)|concurrent\(|^moduleprocedure", each)
            for each in heads
        )

    def executed(self) -> Iterator[Node]:
        """Itself, and the executable statements in it."""
        yield self
        for _, block in self.arms:
            for node in block:
                yield from node.executed()


def unnamed(text: str) -> str:
    """A statement without its construct name."""
    return re.sub(rf"^{NAME}:(?!:)", "", text)


def program_units(statements: list[Statement]) -> list[Node]:
    parser = _Parser()
    for statement in statements:
        parser.add(statement)
    if parser.open:
        raise Unreadable(parser.open.head.location, f"this {parser.open.kind} has no end")
    return parser.units


class _Parser:
    def __init__(self) -> None:
        self.units: list[Node] = []
        self.open: Node | None = None
        self._past_contains: set[Node] = set()

    def _enter(self, statement: Statement, kind: str, name: str, siblings: list[Node]) -> Node:
        self.open = Node(statement, statement, self.open, kind, name, [(statement, [])])
        siblings.append(self.open)
        return self.open

    def add(self, statement: Statement) -> None:
        outline, node = unnamed(statement.outline), self.open
        if node is None:
            if header := _OTHER_UNIT.fullmatch(outline) or _PROCEDURE.fullmatch(outline):
                self._enter(statement, header[1], header[2], self.units)
                return
            node = self._enter(statement, "program", "main", self.units)
            node.has_header = False
        if any(each.startswith("threadprivate") for each in statement.closing + statement.opening):
            next(each for each in node.ancestors() if each.kind in (*UNITS, "block")).has_threadprivate = True
        if ASSIGNMENT.fullmatch(outline):
            node.arms[-1][1].append(Node(statement, statement, node))
        elif outline.startswith("end") and not outline.startswith("endfile"):
            if not (outline.startswith(f"end{node.kind}") or (outline == "end" and node.kind in UNITS)):
                raise Unreadable(statement.location, f"expected the end of the {node.kind}")
            node.last, self.open = statement, node.parent
        elif node.kind in ("type", "enum"):
            node.declarations.append(Node(statement, statement, node))
        elif node.kind == "interface" or node in self._past_contains:
            self._add_procedure(statement, node)
        else:
            self._add_to_body(statement, outline, node)
        while self.open and self.open.kind == "do" and _ends_at(self.open, statement):
            self.open.last, self.open = statement, self.open.parent

    def _add_procedure(self, statement: Statement, node: Node) -> None:
        separate = node.kind != "interface" and re.fullmatch(rf"module(procedure)({NAME})", statement.outline)
        if node.kind == "interface" and statement.outline.startswith(("moduleprocedure", "procedure")):
            return node.declarations.append(Node(statement, statement, node))
        if not (header := separate or _PROCEDURE.fullmatch(statement.outline)):
            raise Unreadable(statement.location, "expected a procedure")
        self._enter(statement, header[1], header[2], node.procedures)

    def _add_to_body(self, statement: Statement, outline: str, node: Node) -> None:
        if outline == "contains":
            self._past_contains.add(node)
        elif construct := _CONSTRUCT.fullmatch(outline):
            self._enter(statement, construct[construct.lastindex or 0], "", node.arms[-1][1])
        elif _ARM.fullmatch(outline):
            node.arms.append((statement, []))
        elif definition := _DEFINITION.fullmatch(outline):
            kind = definition[1] or definition[2] or definition[3]
            name = definition[4] or outline.partition("interface")[2]
            self._enter(statement, kind, name, node.declarations)
        elif _DECLARATION.match(outline):
            owner = next(each for each in node.ancestors() if each.kind in (*UNITS, "block"))
            owner.declarations.append(Node(statement, statement, owner))
            # Among executable statements, it must keep its neighbours from being lifted as one run.
            if node.arms[-1][1]:
                node.arms[-1][1].append(Node(statement, statement, node))
        else:
            node.arms[-1][1].append(Node(statement, statement, node))


def _ends_at(loop: Node, statement: Statement) -> bool:
    label = re.match(r"do(\d+)", unnamed(loop.head.text))
    return label is not None and int(label[1]) == statement.label
