"""Spells a plan in the user's names, for the place where the nest stands."""

import math
from collections.abc import Container
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from mlir import ir

from smr.fortran.fixing import blas, guards, operations
from smr.fortran.fixing.arrays import Layout
from smr.fortran.fixing.guards import FALSE, TRUE, All, Apart, Condition, Scan, at_least, indented, spelled
from smr.fortran.fixing.lifting import NamedInputs
from smr.fortran.fixing.operations import Text, term
from smr.fortran.fixing.terms import (
    COMPARISON,
    OR,
    RISKY,
    Atom,
    Term,
    atoms,
    called,
    converted,
    declared_type,
    infix,
    is_wide,
    kind_name,
    number,
    resolved,
    typed_whole,
    whole,
)
from smr.ir.expressions import is_complex, is_integer, width
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial
from smr.launcher.blas import is_routine
from smr.printing.language import View
from smr.printing.plan import Printer

_COUNTERS = ("ii", "jj", "kk", "ll")
_ONE = Polynomial.of(1)
Dimensions = tuple[tuple[Polynomial, Polynomial], ...]


@dataclass(frozen=True)
class Pointer:
    path: str
    position: Polynomial | None
    """None for a scalar."""


def counter(depth: int) -> Polynomial:
    """It counts from 1."""
    name = _COUNTERS[depth] if depth < len(_COUNTERS) else f"ii{depth + 1}"
    return Polynomial.of(Atom(f"@{name}", 64, is_typed=True))


class NamedFortran:
    """A view's `element` is MLIR's type."""

    def __init__(
        self,
        inputs: NamedInputs,
        written: set[str],
        facts: list[Polynomial],
        is_exact: bool,
        taken: Container[str],
    ) -> None:
        """`facts` hold throughout the work. With `is_exact`, the nest uses the first element of each view."""
        self._inputs, self._written, self._facts, self._is_exact = inputs, written, facts, is_exact
        self._taken = taken
        self.variables: dict[str, str] = {}
        """Those that the fix may have to declare, with their types."""
        self.wrappers: dict[str, blas.Wrapper] = {}
        self.addressed: set[str] = set()
        """The temporaries whose addresses matter."""
        self._callee: ir.Operation | None = None
        self._depth = 0

    def type_name(self, type_: str) -> str:
        return type_

    def variable(self, name: str, type_: str) -> Text:
        if name.startswith("smr_i"):
            self._depth = max(self._depth, depth := int(name.removeprefix("smr_i")) + 1)
            return self._counter(depth - 1) - 1
        return operations.value(Term(self._temporary(name), is_typed=True), type_)

    def _counter(self, depth: int) -> Polynomial:
        self.variables[str(counter(depth))] = declared_type("index")
        return counter(depth)

    @staticmethod
    def _temporary(name: str) -> str:
        return name.replace("smr_", "@temp")

    def constant(self, value: float, type_: str) -> Text:
        if type_ == "i1":
            return TRUE if value else FALSE
        return Polynomial.of(int(value)) if is_integer(type_) else number(value, type_)

    def comparison(self, predicate: str, left: Text, right: Text, type_: str) -> Text:
        return operations.comparison(predicate, left, right, type_, self._inputs.has_sure_types)

    def operation(self, op: str, operands: list[Text], source: str, target: str, exact: bool) -> Text:
        return operations.operation(op, operands, source, target, self._inputs.has_sure_types)

    def conjunction(self, conditions: list[Any]) -> Text:
        return All(tuple(conditions))

    def choice(self, op: ir.Operation, condition: Any, then: Any, otherwise: Text) -> Text:
        if otherwise == FALSE:
            return All((condition, then))
        if any(RISKY in term(each).text for each in (then, otherwise)):
            raise Unsupported("Fortran may evaluate both sides of a choice")
        return operations.selection(condition, then, otherwise, str(op.results[0].type))

    def element(self, view: View[Any], position: Any) -> Text:
        is_temporary = view.base.startswith("smr_") and view.is_variable
        text = self._spelled(Pointer(view.base, None if view.is_variable else position))
        return operations.value(Term(RISKY + text, is_typed=is_temporary), view.element)

    def pointer(self, view: View[Any]) -> Any:
        return Pointer(view.base, None if view.is_variable else view.offset)

    def _layout(self, path: str) -> Layout:
        if path not in self._inputs.layouts:
            raise Unsupported("it would need a temporary array")
        return self._inputs.layouts[path]

    def _spelled(self, pointer: Pointer) -> str:
        if pointer.position is None:
            return self._temporary(pointer.path) if pointer.path.startswith("smr_") else pointer.path
        return self._layout(pointer.path).element(pointer.position)

    def _exists(self, pointer: Pointer) -> list[Condition]:
        """A build that checks subscripts would stop at an element outside its array."""
        if self._is_exact or pointer.position is None:
            return []
        return [at_least(each, 0) for each in self._layout(pointer.path).margins(pointer.position)]

    def element_size(self, view: View[Any]) -> Text:
        return Polynomial.of(width(view.element) // 8)

    def is_measurable(self, reach: Any) -> Text:
        return All(tuple(at_least(size, 1) for size, _ in reach))

    def call(self, function: str, arguments: list[Any]) -> Any:
        match function:
            case "smr_point" | "smr_vector" | "smr_matrix":
                return tuple(zip(arguments[::2], arguments[1::2], strict=True))
            case "smr_along":
                return (*arguments[2], (arguments[0], arguments[1]))
            case "smr_disjoint":
                return self._disjoint(arguments[0], arguments[2], arguments[3], arguments[5])
            case "smr_within":
                return self._within(*arguments)
        return self._routine(function, arguments)

    def _disjoint(self, a: Pointer, a_reach: Dimensions, b: Pointer, b_reach: Dimensions) -> Condition:
        sizes = [at_least(size, 1) for size, _ in a_reach + b_reach]
        if a.path != b.path and any(x.path.startswith("smr_") or self._inputs.is_own(x.path) for x in (a, b)):
            return All(tuple(sizes))
        return All(
            (*self._exists(a), *self._exists(b), Apart((self._region(a, a_reach), self._region(b, b_reach))))
        )

    def _region(self, start: Pointer, reach: Dimensions) -> str:
        pairs = sorted(
            ((whole(size).text, whole(step).text) for size, step in reach), key=lambda x: (x[1] != "1", x)
        )
        first = self._spelled(start)
        if pairs[1:] and pairs[0][1] == "1":
            region, pairs = called("@matrix", first, pairs[0][0], *pairs[1]), pairs[2:]
        else:
            region, pairs = (
                called("@vector", first, *pairs[0]) if pairs else called("@scalar", first),
                pairs[1:],
            )
        for pair in pairs:
            region = called("@repeated", region, *pair)
        return region.text

    @staticmethod
    def _within(low: Polynomial, high: Polynomial, start: Polynomial, reach: Dimensions) -> Condition:
        steps = [resolved(step).constant for _, step in reach]
        if any(step is None or abs(step) > 1 << 16 for step in steps) or any(is_wide(x) for x, _ in reach):
            lists = (f"[{', '.join(typed_whole(each[part]).text for each in reach)}]" for part in (0, 1))
            return called("@within", *map(typed_whole, (low, high, start)), *lists)
        ends = [start, start]
        for (size, _), step in zip(reach, steps, strict=True):
            ends[(step or 0) > 0] += (size - 1) * (step or 0)
        return All(
            (*(at_least(size, 1) for size, _ in reach), at_least(ends[0], low), at_least(high, ends[1]))
        )

    def is_injective(self, view: View[Any]) -> Condition:
        dimensions = [(resolved(size), resolved(step)) for size, step in view.dimensions()]
        tests = [at_least(size, 1) for size, _ in dimensions]
        tests += [operations.comparison("ne", step, Polynomial(), "index") for _, step in dimensions]
        for pair in combinations(dimensions, 2):
            (size, step), (_, other) = sorted(pair, key=lambda each: each[1].constant not in (1, -1))
            if step.constant in (1, -1) and (other.constant or other.leading[1] if other.terms else 0) > 0:
                tests.append(at_least(other, size))
            else:
                sides = [
                    infix(
                        called("~abs", whole(b[1], wide=True)),
                        ">=",
                        called("~abs", whole(a[0] * a[1], wide=True)),
                        COMPARISON,
                    )
                    for a, b in (pair, pair[::-1])
                ]
                tests.append(infix(sides[0], ".or.", sides[1], OR))
        return All(tuple(tests))

    def is_finite(self, view: View[Any], growth: int) -> Text:
        function, type_ = (
            ("@has_finite_parts", "complex<f64>") if is_complex(view.element) else ("@is_finite", "f64")
        )
        return self._scan(view, growth, f"{function}({converted(Term('{}'), type_)})")

    def is_invertible(self, view: View[Any]) -> Text:
        return self._scan(view, 0, f"~abs({{}}) >= 2 * ~tiny(0.0_{kind_name(view.element)})")

    def _scan(self, view: View[Any], growth: int, test: str) -> Condition:
        """Of a section as far as there is one, and with implied loops over the rest."""
        dimensions = view.dimensions()
        if not dimensions or view.is_variable:
            return Scan(Term(test.format(self._spelled(self.pointer(view))), COMPARISON))
        layout, position = self._layout(view.base), view.offset
        loops: list[str] = []
        ranges: dict[int, tuple[Polynomial, int]] = {}
        outer = Polynomial()
        for depth, (size, stride) in enumerate(dimensions):
            size += outer * growth
            moving = [(axis, resolved(x).constant) for axis, x in enumerate(layout.steps(stride)) if x.terms]
            axis, step = moving[0] if len(moving) == 1 else (0, None)
            if step and axis not in ranges and not (growth and depth < len(dimensions) - 1):
                ranges[axis] = size, step
            else:
                index = self._counter(self._depth + depth)
                outer, position = index - 1, position + stride * (index - 1)
                loops.append(f"{index} = 1, {whole(size)}")
        subscripts = []
        for axis, first in enumerate(layout.subscripts(position)):
            size, step = ranges.get(axis, (_ONE, 0))
            parts = [first, first + (size - 1) * step, Polynomial.of(step)][
                : 1 + (step != 0) + (step not in (0, 1))
            ]
            subscripts.append(":".join(whole(each).text for each in parts))
        text = test.format(layout.selected(subscripts))
        text = f"~all({text})" if ranges else text
        for loop in reversed(loops):
            text = f"({text}, {loop})"
        return Scan(Term(f"~all([{text}])" if loops else text))

    def callee(self, op: ir.Operation) -> str:
        self._callee = op
        return str(op.attributes["callee"].value)

    def _routine(self, symbol: str, operands: list[Any]) -> Any:
        assert self._callee is not None
        result = str(self._callee.results[0].type) if self._callee.results else ""
        arguments = [
            self._argument(x, str(y.type)) for x, y in zip(operands, self._callee.operands, strict=True)
        ]
        if found := blas.translated(symbol, arguments, result, self._taken):
            wrapper, texts, target = found
        else:
            wrapper = blas.foreign(symbol, arguments, result, is_pure=is_routine(symbol))
            texts, target = [each.text for each in arguments], None
        if not wrapper.is_fortran:
            self.addressed.update(each.text for each in arguments if each.type == blas.ADDRESS)
        if self.wrappers.setdefault(wrapper.name, wrapper) != wrapper:
            raise Unsupported(f"it would call '{symbol}' in two ways")
        call = called(f"@{wrapper.name}", *texts, is_typed=True)
        return (
            operations.value(call, result) if result else f"{target} = {call}" if target else f"call {call}"
        )

    def _argument(self, operand: Any, type_: str) -> blas.Argument:
        if isinstance(operand, Pointer):
            is_written = operand.path in self._written or operand.path.startswith("smr_")
            return blas.Argument(self._spelled(operand), type_, is_written=is_written)
        constant = resolved(operand).constant if isinstance(operand, Polynomial) else None
        return blas.Argument(term(operand).text, type_, constant)

    def declaration(self, name: str, type_: str, value: Text | None = None) -> list[str]:
        self.variables[self._temporary(name)] = declared_type(type_)
        return [] if value is None else [self.assignment(self.variable(name, type_), value)]

    def assignment(self, target: Text, value: Text) -> str:
        source = term(value)
        if isinstance(target, Polynomial) and isinstance(value, Polynomial):
            (atom,) = atoms(target)
            if atom.bits < 64 and (is_wide(value) or atom.bits < 32):
                source = converted(source, f"i{atom.bits}")
            return f"{atom.text} = {source}"
        is_zero = source.constant == 0 and math.copysign(1, source.constant.real) > 0
        return f"{term(target)} = {0 if is_zero and '@' not in term(target).text[:2] else source}"

    def call_statement(self, call: Any) -> str:
        return str(call)

    def counted_loop(self, name: str, range_: list[Any], type_: str, body: list[str]) -> list[str]:
        start, end, step = range_
        limits = [start + 1, end, *[step] * (step != _ONE)]
        index = counter(int(name.removeprefix("smr_i")))
        return [f"do {index} = {', '.join(whole(each).text for each in limits)}", *indented(body), "end do"]

    def while_loop(self, prelude: list[str], test: Any, body: list[str]) -> list[str]:
        if not prelude:
            return [f"do while ({spelled(test)})", *indented(body), "end do"]
        return ["do", *indented([*prelude, f"if (.not. ({spelled(test)})) exit", *body]), "end do"]

    def branch(self, conditions: list[Any], then: list[str], otherwise: list[str]) -> list[str]:
        if not (stages := guards.stages(conditions, list(self._facts))):
            return then
        lines, test = guards.deciding([([], each) for each in stages])
        rest = ["else", *indented(otherwise)] if otherwise else []
        return [*lines, f"if ({test}) then", *indented(then), *rest, "end if"]


class NamedPrinter(Printer[Any]):
    def __init__(self, language: NamedFortran) -> None:
        super().__init__(language, language.callee)
        self._fortran = language

    def _guarded(self, op: ir.Operation) -> tuple[list[Any], list[str]]:
        conditions, statements = super()._guarded(op)
        return list(map(guards.strengthened, guards.flattened(conditions))), statements

    def _test(self, op: ir.Operation, view: View[Any]) -> Any:
        return self._fortran.is_injective(view) if op.name == "smr.injective" else super()._test(op, view)


class CallPrinter(NamedPrinter):
    """For a scan, which shows no guard and no fallback."""

    def _guarded(self, op: ir.Operation) -> tuple[list[Any], list[str]]:
        return [], self._block([each.operation for each in op.regions[0].blocks[0].operations])

    def _test(self, op: ir.Operation, view: View[Any]) -> Any:
        return TRUE
