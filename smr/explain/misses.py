"""Chooses the loops to speak of, and turns what is found out about each into a miss."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from smr.explain import suspects
from smr.explain.alignment import Alignment, closest
from smr.explain.differences import PLAIN, Difference, spot_of, worded
from smr.explain.inquiry import Inquiry, Proof, Verdict, answer, examine
from smr.explain.reading import Nest, Obstacle, Reading
from smr.explain.remote import remoteness
from smr.explain.shapes import Shape, shapes_of
from smr.explain.sketch import Sketch
from smr.explain.tracing import sketch_of
from smr.findings import Miss
from smr.ir.nodes import Unsupported
from smr.ir.walk import statements
from smr.normalise import normalise
from smr.normalise.induction import MAX_STATEMENTS
from smr.rules.pfa import Automaton

MAX_BLIND_SUSPECTS = 3


@dataclass(eq=False)
class _Case:
    nest: Nest
    reading: Reading
    sketch: Sketch
    alignment: Alignment | None


def misses(nests: Sequence[Nest], automaton: Automaton, defined: Collection[str]) -> list[Miss]:
    """`defined` are the symbols of the file's procedures."""
    if not nests:
        return []
    explainer = _Explainer(automaton, shapes_of(automaton.path), defined)
    cases = [case for nest in nests for case in explainer.cases(nest)]
    return list(filter(None, answer([explainer.explain(case) for case in cases], automaton)))


@dataclass
class _Explainer:
    automaton: Automaton
    shapes: list[Shape]
    defined: Collection[str]

    def cases(self, nest: Nest) -> list[_Case]:
        """The nest itself, unless the loops in it are more telling."""
        inner = [case for each in nest.inner for case in self.cases(each)]
        deepest = max((len(each.updates[0].loops) for each in self.shapes), default=0)
        if nest.has_silenced or (nest.is_taken and nest.matched_depth >= deepest):
            return inner
        own = self._case(nest)
        scores = [each.alignment.score for each in inner if each.alignment]
        if own.alignment and all(own.alignment.score >= each for each in scores):
            # What the other loops in it are close to is still worth knowing.
            around = {each.source.location for x in own.alignment.updates for each in x.loops if each.source}
            return [
                own,
                *(each for each in inner if each.alignment and each.nest.lifted_location not in around),
            ]
        if (
            scores
            or nest.matched_depth
            or nest.is_implied
            or (len(nest.inner) > 1 and _only_repeats(own.sketch))
        ):
            return inner
        return [replace(own, alignment=None)]

    def _case(self, nest: Nest) -> _Case:
        reading = nest.read()
        if sum(1 for _ in statements(reading.block)) > MAX_STATEMENTS:
            reading.block = ()
            reading.obstruct(f"it has more than {MAX_STATEMENTS} statements", None)
        sketch = sketch_of(reading.block)
        return _Case(nest, reading, sketch, closest(sketch, reading, self.shapes, nest.matched_depth))

    def explain(self, case: _Case) -> Inquiry[Miss | None]:
        reading, sketch, alignment = case.reading, case.sketch, case.alignment
        blockers = [*suspects.obstacles(reading), *suspects.calls(sketch, reading, self.automaton.calls)]
        if not alignment:
            return (yield from self._explain_remote(case, blockers))
        own = [*alignment.fit.differences, *suspects.sizes(sketch, alignment)]
        everything = [*_merged(blockers, own), *suspects.other_statements(sketch, alignment.updates)]
        verdict = yield from examine(reading.block, everything, alignment.depth)
        if not verdict.proof and case.nest.matched_depth:
            return None
        return self._miss(case, verdict, alignment.shape.rule, alignment.depth)

    def _explain_remote(self, case: _Case, blockers: list[Difference]) -> Inquiry[Miss | None]:
        """A sketch does not see through tiles or unrolling, but the matcher does."""
        reading, sketch = case.reading, case.sketch
        everything = [*blockers, *suspects.sizes(sketch, None)]
        computes = any(len(each.value.reads) > 1 and each.loops for each in sketch.updates)
        if computes and 0 < len(everything) <= MAX_BLIND_SUSPECTS:
            verdict = yield from examine(
                reading.block, everything, max(len(x.loops) for x in sketch.updates) // 2
            )
            if verdict.proof and verdict.causes:
                return self._miss(case, verdict, verdict.proof.rule, verdict.proof.depth)
        cause = remoteness(sketch, reading, blockers, self.shapes)
        return _worded(case, None, cause, None)

    def _miss(self, case: _Case, verdict: Verdict, rule: str, depth: int) -> Miss | None:
        reading, proof = case.reading, verdict.proof
        causes = sorted((each for each in verdict.causes if not each.silent), key=lambda each: -each.cost)
        if proof and (refusal := self._own_routine(proof) or reading.caveat(depth, not causes)):
            causes.append(suspects.obstructed(refusal))
        if not causes:
            return _worded(case, rule, _last_resort(case), None) if not proof else None
        first, *others = causes
        reasons = [worded(each.reason, each.subjects, reading) for each in causes]
        further = list(dict.fromkeys(each for each in reasons if each != reasons[0]))
        hint = None
        if further:
            hint = f"besides, {further[0]}" + f" (and {len(further) - 1} more)" * (len(further) > 1)
        elif proof:
            hint = "; ".join(filter(None, (f"{first.change}, the loop matches '{proof.rule}'", first.advice)))
        return _worded(case, proof.rule if proof else rule, first, hint)

    def _own_routine(self, proof: Proof) -> Obstacle | None:
        for callee in re.findall(r"call @(\w+)", proof.plan):
            routine = callee.removeprefix("cblas_").removesuffix("_")
            for name in (callee, f"cblas_{routine}", f"{routine}_"):
                if name in self.defined:
                    return Obstacle(
                        f"this file defines '{name.removesuffix('_')}' itself, so a call would not reach the library",
                        None,
                    )
        return None


def _merged(blockers: list[Difference], own: list[Difference]) -> list[Difference]:
    """A call within the arithmetic is best described as a call, and best repaired as arithmetic."""
    parts = {id(each.subjects[0]): each for each in own if each.subjects}
    result = []
    for blocker in blockers:
        part = parts.get(id(blocker.subjects[0]))
        if part and part.cost >= PLAIN:
            own = [each for each in own if each is not part]
            blocker = replace(blocker, edits=part.edits, cost=part.cost)
        result.append(replace(blocker, silent=True) if part in own else blocker)
    return result + own


def _only_repeats(sketch: Sketch) -> bool:
    """As a loop over time steps or files does."""
    return not sketch.loops or not any(sketch.loops[0] in each.target.loops for each in sketch.updates)


def _last_resort(case: _Case) -> Difference:
    assert case.alignment
    reason = "its loops and statements cannot be brought into the rule's order"
    try:
        normalise(case.reading.block)
    except Unsupported as refusal:
        reason = str(refusal)
    return Difference("{1}", [case.alignment.updates[0].source, reason], 0)


def _worded(case: _Case, rule: str | None, cause: Difference, hint: str | None) -> Miss:
    spot = spot_of(cause.subjects[0], case.reading) if cause.subjects else None
    reason = worded(cause.reason, cause.subjects, case.reading)
    return Miss(case.nest.location, rule, reason, spot.span if spot else None, hint)
