"""Says in a few words why a nest is near no rule."""

from smr.explain.circumstances import flawed_range
from smr.explain.differences import Difference, Target
from smr.explain.reading import Reading
from smr.explain.shapes import Shape
from smr.explain.sketch import Flaw, Sketch
from smr.ir.expressions import is_integer


def remoteness(
    sketch: Sketch, reading: Reading, blockers: list[Difference], shapes: list[Shape]
) -> Difference:
    uncounted = next((x for x in sketch.loops if x.fault and x.fault.flaw is Flaw.UNCOUNTED), None)
    if uncounted and uncounted is sketch.loops[0]:
        return flawed_range(uncounted)
    # What surrounds a nest is no news if the nest itself is like no rule.
    around = [each.reason for each in reading.obstacles if each.surrounds]
    inside = [
        each for each in blockers if not each.silent and each.subjects[0] and each.subjects[1] not in around
    ]
    if inside or not sketch.loops:
        return (inside or blockers or [Difference("it does not repeat", [], 0)])[0]
    updates = [each for each in sketch.updates if each.source and each.loops]
    main = max(
        updates, key=lambda x: (not is_integer(x.target.type), len(x.loops), x.value.size), default=None
    )
    if not main or not main.source or not (main.target.loops or any(each.loops for each in main.value.reads)):
        return Difference("it walks no array of numbers", [], 0)
    if not main.value.varies:
        return (
            Difference(
                "it sets {1} to a fixed value, which no rule does by itself",
                [main.source, Target(main.source)],
                0,
            )
            if not _fills(shapes)
            else _unlike(main.source)
        )
    rules_have_integers = any(
        is_integer(x) for shape in shapes for types in shape.types for x in types.values()
    )
    if is_integer(main.target.type) and not rules_have_integers:
        return Difference(
            "it computes the integer {0}, and all rules are for floating-point numbers",
            [Target(main.source)],
            0,
        )
    return _unlike(main.source)


def _fills(shapes: list[Shape]) -> bool:
    return any(not any(each.value.varies for each in shape.updates) for shape in shapes)


def _unlike(statement: object) -> Difference:
    return Difference("none has an assignment like this one", [statement], 0)
