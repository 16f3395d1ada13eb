"""Finds the rule that a sketch is closest to, and how they differ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, permutations

from smr.explain.arithmetic import Arithmetic, Fit
from smr.explain.circumstances import range_differences, test_differences
from smr.explain.differences import PLAIN, SLIGHT
from smr.explain.element_types import type_differences
from smr.explain.operands import operand_differences
from smr.explain.reading import Reading
from smr.explain.shapes import Shape
from smr.explain.sketch import CALL, READ, Loop, Sketch, Update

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
    mains = [
        each
        for each in updates
        if len(each.loops) == depth > deeper_than
        and any(read.loops for read in each.value.reads)
        and not (each.finishes and each.value.operator == READ)
    ] or [each for each in updates if len(each.loops) == depth > deeper_than and not each.value.reads]
    things = len(sketch.calls) + sum(not each.surrounds for each in reading.obstacles)
    things += sum(not each.finishes for each in updates)
    found = (
        _aligned(shape, main, updates, reading)
        for shape in shapes
        if len(shape.updates[0].loops) == depth and len(shape.updates) <= len(updates)
        for main in mains
    )
    return max((x for x in found if x and _is_close(x, things)), key=lambda x: x.score, default=None)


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
    budget = min((len(shape.updates[0].loops) + shape.updates[0].value.size) / EVIDENCE_PER_COST, MAX_COST)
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
    if len(rule.loops) != len(code.loops) or abs(len(rule.value.reads) - len(code.value.reads)) > 2:
        return
    arithmetic = Arithmetic(rule, code)
    fits = sorted(islice(arithmetic.fits(rule.value, code.value, budget), 8 * MAX_FITS), key=lambda x: x.cost)
    tests = test_differences(rule, code, arithmetic) if fits else None
    if tests is None:
        return
    orders = list(permutations(code.loops)) if len(code.loops) <= MAX_PERMUTED_LOOPS else [code.loops]
    earlier = list(zip(start.shape.updates, start.updates, strict=False))
    for fit in (each + tests for each in fits[:MAX_FITS] if each.cost <= fits[0].cost + SLIGHT):
        for order in orders:
            loops = dict(zip(rule.loops, order, strict=True))
            differences = [
                *operand_differences(rule, code, fit.pairs, loops, earlier, reading),
                *range_differences(loops),
            ]
            whole = fit + Fit.of(*differences, evidence=0 if earlier else len(loops))
            if whole.cost <= budget:
                yield Alignment(
                    start.shape, (*start.updates, code), {**loops, **start.loops}, start.fit + whole
                )
