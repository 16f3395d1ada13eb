"""Turns what is found out about each loop into a miss."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

from smr.explain import suspects
from smr.explain.alignment import Alignment
from smr.explain.cases import TOO_COMPLICATED, Case, chosen
from smr.explain.differences import GRAVE, PLAIN, Difference, spot_of, worded
from smr.explain.inquiry import Inquiry, Proof, Verdict, answer, examine, tolerating_bugs
from smr.explain.reading import Nest, Obstacle
from smr.explain.remote import remoteness
from smr.explain.shapes import shapes_of
from smr.findings import Miss
from smr.ir.nodes import Unsupported
from smr.launcher.blas import is_routine
from smr.normalise import normalise
from smr.rules.pfa import Automaton

MAX_BLIND_SUSPECTS = 3
MAX_CAUSES_BESIDE_MATCH = 2


def misses(nests: Sequence[Nest], automaton: Automaton, defined: Collection[str]) -> list[Miss]:
    """`defined` are the symbols of the file's procedures."""
    explainer, shapes = _Explainer(automaton, defined), partial(shapes_of, automaton.path)
    cases = [case for nest in nests for case in chosen(Case.of(nest), shapes)]
    return [miss for found in answer(list(map(explainer.explain, cases)), automaton) for miss in found]


@dataclass
class _Explainer:
    automaton: Automaton
    defined: Collection[str]

    def explain(self, case: Case) -> Inquiry[list[Miss]]:
        with tolerating_bugs():
            calls = list(suspects.calls(case.sketch, case.reading, self.automaton.calls))
            if case.alignment and (found := (yield from self._close(case, case.alignment, calls))):
                return [found]
            result = []
            for each in case.runners_up:
                result += yield from self.explain(each)
            if result or case.nest.matched_depth or case.nest.is_implied:
                return result
            return [(yield from self._remote(case, calls))]
        return [Miss(case.nest.location, None, TOO_COMPLICATED)]

    def _close(self, case: Case, alignment: Alignment, calls: list[Difference]) -> Inquiry[Miss | None]:
        everything = [
            *suspects.obstacles(case.reading),
            *suspects.surroundings(case.reading),
            *_merged(calls, list(alignment.fit.differences)),
            *suspects.sizes(case.sketch, alignment),
            *suspects.other_statements(case.sketch, alignment.updates),
        ]
        verdict = yield from self._examine(case, everything, alignment.depth)
        if verdict.proof:
            # Beside a match, only a narrow miss is worth the reader's time.
            is_narrow = sum(not each.silent for each in verdict.causes) <= MAX_CAUSES_BESIDE_MATCH
            return (
                self._miss(case, verdict, verdict.proof.rule)
                if is_narrow or not case.nest.matched_depth
                else None
            )
        if case.nest.matched_depth or case.runners_up or alignment.fit.cost > GRAVE:
            return None
        miss = self._miss(case, verdict, alignment.shape.rule)
        # A sketch does not show in which order several statements read and write.
        return miss or (_last_resort(case, alignment) if len(alignment.updates) == 1 else None)

    def _remote(self, case: Case, calls: list[Difference]) -> Inquiry[Miss]:
        """A sketch does not see through tiles or unrolling, but the matcher does."""
        reading, sketch = case.reading, case.sketch
        blockers = [*calls, *suspects.obstacles(reading)]
        # A copy or a fill beside a call is no news.
        working = (each for each in sketch.updates if len(each.value.reads) > bool(blockers))
        depth = max((len(each.loops) for each in working), default=0)
        if depth and len(blockers) <= MAX_BLIND_SUSPECTS:
            everything = [*blockers, *suspects.surroundings(reading), *suspects.sizes(sketch, None)]
            if everything or self._may_match(case):
                verdict = yield from self._examine(case, everything, (depth + 1) // 2)
                if verdict.proof and (miss := self._miss(case, verdict, verdict.proof.rule)):
                    return miss
        return _worded(case, None, remoteness(sketch, blockers, partial(shapes_of, self.automaton.path)))

    def _miss(self, case: Case, verdict: Verdict, rule: str) -> Miss | None:
        reading, proof = case.reading, verdict.proof
        causes = sorted((each for each in verdict.causes if not each.silent), key=lambda each: -each.cost)
        if proof and (refusal := self._own_routine(case, proof) or reading.caveat(proof.depth, not causes)):
            causes.append(suspects.obstructed(refusal))
        if not causes:
            return None
        _, *others = dict.fromkeys(worded(each.reason, each.subjects, reading) for each in causes)
        first, hint = causes[0], None
        if others:
            hint = f"besides, {others[0]}" + f" (and {len(others) - 1} more)" * (len(others) > 1)
        elif proof:
            hint = "; ".join(filter(None, (f"{first.change}, the loop matches '{rule}'", first.advice)))
        return _worded(case, rule, first, hint)

    def _examine(self, case: Case, everything: list[Difference], depth: int) -> Inquiry[Verdict]:
        # A temporary that is used twice differs twice.
        distinct = {(each.reason, *map(id, each.subjects[:1])): each for each in everything}
        return examine(case.reading.block, list(distinct.values()), depth, may_match=self._may_match(case))

    def _may_match(self, case: Case) -> bool:
        return any(map(is_routine, self.defined)) or bool(case.reading.caveat(1, True))

    def _own_routine(self, case: Case, proof: Proof) -> Obstacle | None:
        for callee in re.findall(r"call @(\w+)", proof.plan):
            routine = callee.removeprefix("cblas_").removesuffix("_")
            for name in (callee, f"cblas_{routine}", f"{routine}_") if is_routine(callee) else [callee]:
                if name in self.defined and not is_routine(case.reading.procedure):
                    own = name.removesuffix("_")
                    return Obstacle(f"this file defines '{own}' itself, and that may do anything", None)
        return None


def _merged(calls: list[Difference], own: list[Difference]) -> list[Difference]:
    """A call within the arithmetic is best described as a call, and best repaired as arithmetic."""
    result = list(own)
    for call in calls:
        part = next((each for each in result if each.subjects and each.subjects[0] is call.subjects[0]), None)
        if not part:
            result.append(call)
        elif part.cost >= PLAIN:
            result[result.index(part)] = replace(call, edits=part.edits, cost=part.cost, change=part.change)
        elif part.edits is not None:
            result[result.index(part)] = replace(part, edits=[*(call.edits or ()), *part.edits])
    return result


def _last_resort(case: Case, alignment: Alignment) -> Miss:
    """The sketch shows no difference that matters, and yet the nest does not match."""
    reason = "it could not be rearranged into the form that the rule has"
    try:
        normalise(case.reading.block)
    except Unsupported as refusal:
        reason = str(refusal)
    return _worded(case, alignment.shape.rule, Difference("{1}", [alignment.updates[0].source, reason], 0))


def _worded(case: Case, rule: str | None, cause: Difference, hint: str | None = None) -> Miss:
    spot = spot_of(cause.subjects[0], case.reading) if cause.subjects else None
    reason = worded(cause.reason, cause.subjects, case.reading)
    return Miss(case.nest.location, rule, reason, spot.span if spot else None, hint)
