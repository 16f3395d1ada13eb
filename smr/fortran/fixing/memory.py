"""Spells the elements that a plan names, and the tests of a guard that are about memory."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

from smr.fortran.fixing import operations
from smr.fortran.fixing.arrays import Layout
from smr.fortran.fixing.guards import All, Apart, Condition, Scan, at_least
from smr.fortran.fixing.lifting import NamedInputs
from smr.fortran.fixing.operations import Text
from smr.fortran.fixing.terms import (
    COMPARISON,
    OR,
    RISKY,
    Atom,
    Term,
    called,
    converted,
    declared_type,
    is_wide,
    kind_name,
    resolved,
    typed_whole,
    whole,
)
from smr.ir.expressions import is_complex, width
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial
from smr.printing.language import View

_COUNTERS = ("ii", "jj", "kk", "ll")
_ONE = Polynomial.of(1)
Dimensions = tuple[tuple[Polynomial, Polynomial], ...]


@dataclass(frozen=True)
class Pointer:
    path: str
    position: Polynomial | None
    """None for a scalar."""
    type: str


def counter(depth: int) -> Polynomial:
    """It counts from 1."""
    name = _COUNTERS[depth] if depth < len(_COUNTERS) else f"ii{depth + 1}"
    return Polynomial.of(Atom(f"@{name}", 64, is_typed=True))


class Memory:
    """A view's `element` is MLIR's type."""

    def __init__(self, inputs: NamedInputs, is_exact: bool) -> None:
        """With `is_exact`, the nest uses the first element of each view."""
        self._inputs, self._is_exact = inputs, is_exact
        self.variables: dict[str, str] = {}
        """Those that the fix may have to declare, with their types."""
        self._depth = 0
        """How many counters the loops may be using."""

    def _counter(self, depth: int) -> Polynomial:
        self.variables[str(counter(depth))] = declared_type("index")
        return counter(depth)

    @staticmethod
    def _temporary(name: str) -> str:
        return name.replace("smr_", "@temp")

    def element(self, view: View[Any], position: Any) -> Text:
        is_temporary = view.base.startswith("smr_") and view.is_variable
        text = self._spelled(Pointer(view.base, None if view.is_variable else position, view.element))
        return operations.value(Term(RISKY + text, is_typed=is_temporary), view.element)

    def pointer(self, view: View[Any]) -> Any:
        return Pointer(view.base, None if view.is_variable else view.offset, view.element)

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
            if step.constant in (1, -1) and other.terms and other.leading[1] > 0:
                tests.append(at_least(other, size))
                continue
            sides = [
                f"~abs({whole(outer, wide=True)}) >= ~abs({whole(length * inner, wide=True)})"
                for (length, inner), (_, outer) in (pair, pair[::-1])
            ]
            tests.append(Term(" .or. ".join(sides), OR))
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
            last = [first + (size - 1) * step] * (step != 0)
            parts = [first, *last, *[Polynomial.of(step)] * (step not in (0, 1))]
            subscripts.append(":".join(whole(each).text for each in parts))
        text = test.format(layout.selected(subscripts))
        text = f"~all({text})" if ranges else text
        for loop in reversed(loops):
            text = f"({text}, {loop})"
        return Scan(Term(f"~all([{text}])" if loops else text))
