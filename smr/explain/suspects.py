"""What may block a nest whatever it computes: calls, its procedure, its sizes and its other statements."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from smr.explain import repairs
from smr.explain.alignment import Alignment
from smr.explain.conditions import false_requirement
from smr.explain.differences import GRAVE, PLAIN, SLIGHT, Difference
from smr.explain.reading import Obstacle, Reading
from smr.explain.sketch import Sketch, Update
from smr.ir.nodes import Load
from smr.launcher.blas import is_routine


def obstructed(obstacle: Obstacle) -> Difference:
    return Difference(obstacle.reason, [obstacle.spot], SLIGHT, [], "apart from that")


def surroundings(reading: Reading) -> Iterator[Difference]:
    if is_routine(reading.procedure):
        name = reading.procedure.removesuffix("_")
        reason = f"it is in '{name}', which has a BLAS name and might end up calling itself"
        yield Difference(reason, [None], 2 * GRAVE, [], "in a procedure of another name")
    if obstacle := reading.surrounding():
        yield obstructed(obstacle)


def obstacles(reading: Reading) -> Iterator[Difference]:
    return map(obstructed, reading.obstacles)


def calls(sketch: Sketch, reading: Reading, in_rules: frozenset[str]) -> Iterator[Difference]:
    for call in sketch.calls:
        reason = reading.call_reasons.get(id(call), f"it calls '{call.callee}', whose effects are unknown")
        difference = Difference("{1}", [call, reason], PLAIN, [(call, repairs.fixed)], "without the call")
        yield replace(difference, silent=not call.callee, doubtful=call.callee in in_rules)


def sizes(sketch: Sketch, alignment: Alignment | None) -> Iterator[Difference]:
    constant = [
        each for each in (alignment.updates[0].loops if alignment else sketch.loops) if each.trips is not None
    ]
    if not constant or (alignment and any(each.trips is not None for each in alignment.loops)):
        return
    edits = [edit for each in constant for edit in repairs.free_range(each, with_start=False)]
    shortest = min(constant, key=lambda each: each.trips or 0).source
    assert shortest
    if alignment:
        known = {
            a.parameter: b.trips
            for a, b in alignment.loops.items()
            if a.parameter is not None and b.trips is not None
        }
        failures = [action and false_requirement(action, known) for action in alignment.shape.actions]
        if all(failures):
            reason = f"its constant size fails the rule's condition: {failures[0]} is false"
            yield Difference(reason, [shortest.condition], SLIGHT, edits, "at other sizes")
            return
    reason = "with its constant sizes, the rule's condition can never hold"
    yield Difference(reason, [shortest.condition], SLIGHT, edits, "at other sizes", doubtful=True)


def other_statements(sketch: Sketch, own: Sequence[Update]) -> Iterator[Difference]:
    targets = [each.target for each in own]
    bounds = [each.fault.source for each in sketch.loops if each.fault]
    for update in sketch.updates:
        if not (store := update.source) or update in own or Load(store.place) in bounds:
            continue
        edits: list[repairs.Edit] = [(store, repairs.dropped)]
        if update.finishes not in targets:
            reason = "it shares its loops with {0}, which cannot be split off"
            yield Difference(reason, [store], 0, edits, "without that statement", doubtful=True)
        elif update.finishes and (total := update.finishes.accumulator) and update.value.operands:
            reason = "because of how {0} uses the sum, it cannot be gathered in the result"
            edits = [(store, repairs.storing(total))]
            yield Difference(reason, [store], 0, edits, "with the sum stored as it is", doubtful=True)
