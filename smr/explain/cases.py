"""Chooses the loops to speak of: those that are closest to a rule, and else the outermost."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from smr.explain.alignment import Alignment, closest
from smr.explain.inquiry import tolerating_bugs
from smr.explain.reading import Nest, Reading
from smr.explain.shapes import Shape
from smr.explain.sketch import Sketch
from smr.explain.tracing import sketch_of
from smr.ir.walk import statements
from smr.normalise.induction import MAX_STATEMENTS

TOO_COMPLICATED = "it is too complicated to analyse"


@dataclass(eq=False)
class Case:
    nest: Nest
    inner: list["Case"]
    alignment: Alignment | None = None
    runners_up: list["Case"] = field(default_factory=list)
    """The loops in it that are close to a rule too, in case its own closeness does not bear out."""

    @staticmethod
    def of(nest: Nest) -> "Case":
        return Case(nest, list(map(Case.of, nest.inner)))

    @cached_property
    def reading(self) -> Reading:
        reason = TOO_COMPLICATED
        with tolerating_bugs():
            reading = self.nest.read()
            if sum(1 for _ in statements(reading.block)) <= MAX_STATEMENTS:
                return reading
            reason = f"it has more than {MAX_STATEMENTS} statements"
        (reading := Reading("")).obstruct(reason, None)
        return reading

    @cached_property
    def sketch(self) -> Sketch:
        with tolerating_bugs():
            return sketch_of(self.reading.block)
        self.reading.obstruct(TOO_COMPLICATED, None)
        return Sketch()

    @cached_property
    def height(self) -> int:
        return 1 + max((each.height for each in self.inner), default=0)


def chosen(outermost: Case, shapes: Callable[[], list[Shape]]) -> list[Case]:
    close = _close(outermost, shapes)
    return [*close, *_remote(outermost, close)]


def _close(case: Case, shapes: Callable[[], list[Shape]]) -> list[Case]:
    inner, nest = [found for each in case.inner for found in _close(each, shapes)], case.nest
    deepest = max((len(each.updates[0].loops) for each in shapes()), default=0)
    if nest.has_silenced or case.height > deepest or nest.matched_depth >= deepest:
        return inner
    with tolerating_bugs():
        found = closest(case.sketch, case.reading, shapes(), nest.matched_depth)
        if found and all(each.alignment and each.alignment.score <= found.score for each in inner):
            case.alignment = found
            # What the other loops in it are close to is still worth knowing.
            own = {loop.source.location for each in found.updates for loop in each.loops if loop.source}
            case.runners_up = [each for each in inner if each.nest.lifted_location in own]
            return [case, *(each for each in inner if each not in case.runners_up)]
    return inner


def _remote(case: Case, close: list[Case]) -> Iterator[Case]:
    nest = case.nest
    if case in close or nest.is_taken or nest.is_implied:
        return
    if nest.matched_depth or nest.has_silenced or _holds(case, close) or _only_repeats(case):
        for each in case.inner:
            yield from _remote(each, close)
    else:
        yield case


def _holds(case: Case, others: list[Case]) -> bool:
    return any(each in others or _holds(each, others) for each in case.inner)


def _only_repeats(case: Case) -> bool:
    """As a loop over time steps or files does, around several nests."""
    return len(case.inner) > 1 and not any(
        x.loops and x.loops[0] in x.target.loops for x in case.sketch.updates
    )
