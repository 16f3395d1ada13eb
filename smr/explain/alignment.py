"""Finds the rule that a sketch is closest to, and how they differ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, permutations

from smr.explain.arithmetic import Arithmetic, Fit
from smr.explain.circumstances import range_differences, test_differences
from smr.explain.differences import PLAIN, SLIGHT, Difference
from smr.explain.element_types import type_differences
from smr.explain.operands import operand_differences
from smr.explain.reading import Reading
from smr.explain.shapes import Shape
from smr.explain.sketch import CALL, READ, Loop, Sketch, Update
from smr.ir.expressions import is_complex

MAX_UPDATES = 24
MAX_FITS = 12
MAX_COST = 2.5
MAX_PERMUTED_LOOPS = 4
EVIDENCE_PER_COST = 3
"""A nest is close to a rule if what they share outweighs their differences this many times."""
_BYSTANDER = SLIGHT / 2


@dataclass(frozen=True)
class Alignment:
    shape: Shape
    updates: tuple[Update, ...]
    """Of the code, for each of the rule's."""
    loops: Mapping[Loop, Loop]
    """The code's, by the rule's."""
    fit: Fit

    @property
    def depth(self) -> int:
        return len(self.updates[0].loops)

    @property
    def score(self) -> float:
        return self.fit.evidence + self.depth - 2 * self.fit.cost


def closest(sketch: Sketch, reading: Reading, shapes: list[Shape], deeper_than: int) -> Alignment | None:
    updates = sorted((each for each in sketch.updates if each.loops), key=lambda each: -len(each.loops))
    updates = updates[:MAX_UPDATES]
    depth = len(updates[0].loops) if updates else 0
    mains = [each for each in updates if len(each.loops) == depth > deeper_than and _walks_an_array(each)]
    things = len(sketch.calls) + len(reading.obstacles)
    things += sum(not each.finishes for each in updates)
    found = (
        _aligned(shape, main, updates, reading)
        for shape in shapes
        if len(shape.updates[0].loops) == depth and len(shape.updates) <= len(updates)
        for main in mains
        if _may_fit(shape, main)
    )
    return max((x for x in found if x and _is_close(x, things)), key=lambda x: x.score, default=None)


def _walks_an_array(update: Update) -> bool:
    only_stores_a_sum = update.finishes and update.value.operator == READ
    return not only_stores_a_sum and any(each.loops for each in update.value.reads or [update.target])


def _is_triangular(update: Update) -> bool:
    return any(each.follows for each in update.loops)


def _may_fit(shape: Shape, code: Update) -> bool:
    """A quick test, which most pairs fail."""
    wanted, found = shape.updates[0].value, code.value
    return (
        -1 <= len(found.reads) - len(wanted.reads) <= 2
        and len(wanted.functions - found.functions) <= 1
        and (not shape.updates[1:] or _is_triangular(shape.updates[0]) == _is_triangular(code))
        and bool(code.target.loops) >= bool(shape.updates[0].target.loops)
        and any(
            is_complex(types[str(shape.updates[0].target.base)]) == is_complex(code.target.type)
            for types in shape.types
        )
    )


def _is_close(alignment: Alignment, things: int) -> bool:
    """The more `things` a nest does, the less one statement says about it."""
    own_calls = sum(part.operator == CALL for each in alignment.updates for part in each.value.parts())
    others = max(things - len(alignment.updates) - own_calls, 0)
    fit = alignment.fit
    doubt = min(others * _BYSTANDER, PLAIN) if fit.evidence > EVIDENCE_PER_COST else others * SLIGHT
    return EVIDENCE_PER_COST * (fit.cost + doubt) <= fit.evidence and (
        fit.evidence >= EVIDENCE_PER_COST or not others
    )


def _aligned(shape: Shape, main: Update, updates: list[Update], reading: Reading) -> Alignment | None:
    """The rule's other statements each take the best one that is left."""
    result: Alignment | None = Alignment(shape, (), {}, Fit())
    terms = (
        term for each in shape.updates for term in (each.value, *(test.condition for test in each.tests))
    )
    size = len(shape.updates[0].loops) + sum(each.size for each in terms)
    budget = min(size / EVIDENCE_PER_COST, MAX_COST)
    for position in range(len(shape.updates)):
        assert result
        candidates = [each for each in updates if each not in result.updates] if position else [main]
        ways = (
            way for each in candidates for way in _extended(result, each, budget - result.fit.cost, reading)
        )
        if not (result := max(ways, key=lambda each: each.score, default=None)):
            return None
    assert result
    return replace(
        result, fit=result.fit + Fit.of(*type_differences(shape, result.updates, result.fit, reading))
    )


def _extended(start: Alignment, code: Update, budget: float, reading: Reading) -> Iterator[Alignment]:
    rule = start.shape.updates[len(start.updates)]
    if len(rule.loops) != len(code.loops):
        return
    arithmetic = Arithmetic(rule, code)
    fits = sorted(islice(arithmetic.whole(budget), 8 * MAX_FITS), key=lambda x: x.cost)
    tests = test_differences(rule, code, arithmetic) if fits else None
    if tests is None:
        return
    orders = list(permutations(code.loops)) if len(code.loops) <= MAX_PERMUTED_LOOPS else [code.loops]
    earlier = list(zip(start.shape.updates, start.updates, strict=False))
    fits = [each + tests for each in fits[:MAX_FITS] if each.cost <= fits[0].cost + SLIGHT]
    for order in orders:
        loops = dict(zip(rule.loops, order, strict=True))
        ranges = Fit.of(*range_differences(loops), evidence=0 if earlier else len(loops))
        for fit in (each + ranges for each in fits):
            if whole := _within(
                fit, operand_differences(rule, code, fit.pairs, loops, earlier, reading), budget
            ):
                budget = min(budget, whole.cost + SLIGHT)
                yield Alignment(
                    start.shape, (*start.updates, code), {**loops, **start.loops}, start.fit + whole
                )


def _within(fit: Fit, differences: Iterator[Difference], budget: float) -> Fit | None:
    """Stops looking for differences once they cost too much."""
    while fit.cost <= budget:
        if (difference := next(differences, None)) is None:
            return fit
        fit += Fit.of(difference)
    return None
