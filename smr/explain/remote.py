"""Says in a few words why a nest is near no rule."""

from collections.abc import Callable

from smr.explain.circumstances import flawed_range
from smr.explain.differences import Difference, Target
from smr.explain.shapes import Shape
from smr.explain.sketch import CALL, READ, Sketch, Update
from smr.ir.expressions import is_integer


def _because(reason: str, *subjects: object) -> Difference:
    return Difference(reason, subjects, 0)


def remoteness(sketch: Sketch, blockers: list[Difference], shapes: Callable[[], list[Shape]]) -> Difference:
    """`blockers` are the calls in the nest, and what could not be lifted."""
    blockers = [each for each in blockers if not each.silent]
    if blockers or not sketch.loops:
        return blockers[0] if blockers else _because("it does not repeat")
    if sketch.loops[0].fault:
        return flawed_range(sketch.loops[0])
    over_arrays = (x for x in sketch.updates if x.target.loops or any(each.loops for each in x.value.reads))
    main = max(
        over_arrays, key=lambda x: (not is_integer(x.target.type), len(x.loops), x.value.size), default=None
    )
    if not main:
        return _because("it neither fills an array nor adds one up")
    like = "assignments like these" if sketch.updates[1:] else "an assignment like this one"
    return _foreign(main, shapes()) or _because(f"none has {like}", main.source)


def _foreign(update: Update, shapes: list[Shape]) -> Difference | None:
    assert update.source
    value, target = update.value, Target(update.source)
    known = [each.value for shape in shapes for each in shape.updates]
    types = {type_ for shape in shapes for variant in shape.types for type_ in variant.values()}
    if is_integer(update.target.type) and types and not any(map(is_integer, types)):
        return _because("{0} is an integer, and all rules are for floating-point numbers", target)
    if not value.reads and all(shape.updates[0].value.reads for shape in shapes):
        how = "computes {1} from the loop variables" if value.varies else "sets {1} to a fixed value"
        return _because(f"it only {how}", update.source, target)
    operators = {part.operator for each in known for part in each.parts()} | {
        "+",
        "-",
        "*",
        "/",
        "negate",
        CALL,
    }
    for part in value.parts():
        if part.operands and part.operator not in operators and part.operator.startswith("math."):
            return _because("{function}, which no rule does", part.source, part.operands[0].source)
        if (
            part.operator == READ
            and part.access
            and not part.access.element
            and part.access is not update.target
        ):
            return _because("{0} carries a value from one iteration to the next", part.source)
    if len(value.reads) > max((len(each.reads) for each in known), default=0):
        return _because(
            f"it combines {len(value.reads)} elements in one result, which no rule does", update.source
        )
    return None
