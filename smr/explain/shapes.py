"""Sketches the automaton's entries, from the same trees that its path strings are made of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, reduce
from pathlib import Path
from typing import Any

from mlir import ir

from smr.explain.inquiry import tolerating_bugs
from smr.explain.sketch import (
    CALL,
    COMPARISONS,
    CONVERSIONS,
    FIXED,
    INDEX,
    OPERATOR_OF,
    PARAMETER,
    READ,
    Access,
    Loop,
    Term,
    Test,
    Update,
)
from smr.ir.polynomial import Polynomial
from smr.mlir.plugin import describe_pattern, shared_context
from smr.rules.pfa import decode

Tree = dict[str, Any]
_COUNTER = re.compile(r"\bi\d+\b")
_TYPED = re.compile(r"\S+ \w+")


@dataclass
class Shape:
    """The entries of a rule that differ only in what a sketch does not show, or in their types."""

    rule: str
    updates: list[Update]
    """The deepest first."""
    actions: list[str | None]
    types: list[dict[str, str]] = field(default_factory=list)
    """For each variant, the element type of each parameter."""


@cache
def shapes_of(pfa: Path) -> list[Shape]:
    context, seen = shared_context(), set()
    shapes: dict[tuple[str, str], Shape] = {}
    for entry in decode(pfa)["entries"]:
        rule = entry["actions"][0]["rule"]
        if (key := (rule, *entry["paths"])) in seen:
            continue
        seen.add(key)
        with tolerating_bugs():
            module = ir.Module.parse(entry["pattern"], context)
            pattern = describe_pattern(ir.SymbolTable(module.operation)["smr.pattern"].operation)
            reader = _Reader()
            updates = sorted(
                reader.updates(pattern["tree"], (), ()), key=lambda each: (-len(each.loops), -each.value.size)
            )
            if updates and updates[0].loops:
                shape = Shape(rule, updates, [action["mlir"] for action in entry["actions"]])
                shapes.setdefault((rule, _outline(updates)), shape).types.append(reader.types)
    return list(shapes.values())


def _outline(updates: list[Update]) -> str:
    def access(place: Access, loops: tuple[Loop, ...]) -> str:
        return f"{place.base}{[each in place.loops for each in loops]}"

    def term(value: Term, loops: tuple[Loop, ...]) -> str:
        operands = sorted(term(each, loops) for each in value.operands)
        return f"{value.operator}{value.number}{value.access and access(value.access, loops)}{operands}"

    return str(
        [(access(each.target, each.loops), term(each.value, each.loops), len(each.tests)) for each in updates]
    )


class _Reader:
    def __init__(self) -> None:
        self.types: dict[str, str] = {}
        self._loops: dict[str, Loop] = {}
        self._locals: dict[str, Term] = {}

    def updates(self, tree: Tree, loops: tuple[Loop, ...], tests: tuple[Test, ...]) -> Iterator[Update]:
        children, label = tree["children"], tree["label"]
        if label.startswith("store "):
            value = self._term(next(each for each in children if each["edge"] == "0"))
            target = self._access(tree)
            if str(target.base).startswith("local") and not any(map(target.is_same, value.reads)):
                self._locals[str(target.base)] = value
            else:
                yield Update(target, value, loops, tests)
        elif label in ("fragment", "loops", "if"):
            loops += self._new_loops([each["detail"] for each in children if each["edge"] == "extent"])
            if label == "if":
                tests += (Test(self._term(next(each for each in children if each["edge"] == "0"))),)
            for child in children:
                yield from self.updates(child, loops, tests)

    def _new_loops(self, ranges: list[str]) -> tuple[Loop, ...]:
        extents = dict(each.split(" < ", 1) for each in ranges)
        self._loops.update((name, Loop()) for name in extents)
        for name, extent in extents.items():
            self._loops[name].follows = self._loops_in(extent)
            self._loops[name].parameter = int(extent[1:]) if re.fullmatch(r"\$\d+", extent) else None
            self._loops[name].trips = int(extent) if extent.isdigit() else None
        return tuple(self._loops[name] for name in extents)

    def _loops_in(self, text: str) -> frozenset[Loop]:
        return frozenset(self._loops[each] for each in _COUNTER.findall(text) if each in self._loops)

    def _access(self, tree: Tree) -> Access:
        base, _, rest = tree["detail"].partition("[")
        self.types[base] = tree["label"].split()[1]
        products = (each.split("*") for each in rest.rpartition("]")[0].split(" + "))
        address = sum(
            (reduce(Polynomial.__mul__, map(self._factor, each)) for each in products), Polynomial()
        )
        return Access(base, address, self.types[base])

    def _factor(self, text: str) -> Polynomial:
        return Polynomial.of(int(text) if re.fullmatch(r"-?\d+", text) else self._loops.get(text, text))

    def _term(self, tree: Tree) -> Term:
        label, detail = tree["label"], tree["detail"]
        name = label.partition(" ")[0]
        if name == "load":
            access = self._access(tree)
            return self._locals.get(str(access.base)) or Term(READ, access=access)
        if not label:
            return Term(INDEX if self._loops_in(detail) and not _TYPED.fullmatch(detail) else PARAMETER)
        if re.fullmatch(r"-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?", name):
            return Term(FIXED, number=float(name))
        operands = tuple(map(self._term, tree["children"]))
        if name in CONVERSIONS:
            return operands[0]
        if name in ("sum", "product"):
            whole = Term("+" if name == "sum" else "*", operands) if operands[1:] else operands[0]
            return Term("negate", (whole,)) if detail == "negated" else whole
        if name.startswith("arith.cmp"):
            return Term(COMPARISONS.get(label.split()[1][-2:], name), operands)
        if name == "result":
            return Term(CALL)
        return Term(OPERATOR_OF.get(name, name), operands) if operands else Term(FIXED)
