"""Compares what lies around the arithmetic: the ranges of the loops, tests, and element types."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from smr.explain import repairs
from smr.explain.arithmetic import Arithmetic, Fit
from smr.explain.differences import GRAVE, PLAIN, SLIGHT, Difference, Target, listed, loop_name
from smr.explain.reading import Reading
from smr.explain.shapes import Shape
from smr.explain.sketch import Flaw, Loop, Test, Update
from smr.ir import nodes as n
from smr.ir.expressions import is_complex, is_float, is_integer, part_of

_FLAWS = {
    Flaw.MEMORY: "the range of {1} depends on {0}, which is read anew from memory",
    Flaw.OVERWRITTEN: "the loop changes its own bound {0}",
    Flaw.NONLINEAR: "{0} makes the range of {1} not linear in the loop variables",
    Flaw.IRREGULAR: "the loop changes {2}, on which its range depends, and not by a fixed step",
    Flaw.CALL: "its bound {0} is a call, which may give another value each time",
    Flaw.UNCOUNTED: "it runs until {0} decides, so its number of iterations is not known beforehand",
}
_PRECISIONS = {"f32": "single-precision", "f64": "double-precision"}


def type_name(type_: str) -> str:
    """In words that suit every language."""
    if is_integer(type_):
        return "integer" if type_ in ("i32", "index") else f"{type_[1:]}-bit integer"
    return _PRECISIONS.get(part_of(type_), part_of(type_)) + " complex" * is_complex(type_)


def flawed_range(loop: Loop) -> Difference:
    fault = loop.fault
    assert fault and loop.source
    culprit = loop.source.condition if isinstance(fault.source, n.Variable) else fault.source
    return Difference(
        _FLAWS[fault.flaw],
        [culprit, loop_name(loop), fault.source],
        SLIGHT if loop.variable else 2 * PLAIN,
        repairs.free_range(loop, with_start=True) or None,
        "with a fixed range",
        "if the bound does not change, compute it before the loop" * (fault.flaw is Flaw.CALL),
    )


def range_differences(loops: Mapping[Loop, Loop]) -> Iterator[Difference]:
    # A triangle may be walked by rows or by columns.
    wanted = {frozenset((loops[a], loops[b])) for a in loops for b in a.follows if b in loops}
    found = {frozenset((a, b)) for a in loops.values() for b in a.follows}
    for own, loop in loops.items():
        assert loop.source
        others = [each for each in loop.follows if frozenset((loop, each)) not in wanted]
        if loop.fault:
            yield flawed_range(loop)
        elif others:
            reason = "the range of {1} depends on {2}, where the rule's loop has a fixed range"
            subjects = [loop.source, loop_name(loop), listed(sorted(map(loop_name, others)))]
            edits = repairs.free_range(loop, with_start=True) or None
            yield Difference(reason, subjects, SLIGHT, edits, "with a fixed range")
        elif any(frozenset((loop, loops[each])) not in found for each in own.follows if each in loops):
            yield Difference(
                "{1} has a fixed range, where the rule has a triangle", [loop.source, loop_name(loop)], GRAVE
            )
        elif own.trips is not None and own.trips != loop.trips:
            yield Difference(
                f"the rule is for exactly {own.trips} iterations of {{1}}",
                [loop.source, loop_name(loop)],
                SLIGHT,
            )


def _unconditional(test: Test) -> Difference:
    assert test.source
    holds = test.holds

    def taken(branch: n.If) -> n.Block:
        return branch.body if holds else branch.otherwise

    return Difference(
        f"the assignment happens only {'if' if holds else 'unless'} {{0}} holds, and the rule has no such test",
        [test.source.condition],
        SLIGHT if test.condition.varies else SLIGHT / 2,
        [(test.source, taken)],
        "without the test",
        doubtful=not test.condition.reads,
    )


def test_differences(rule: Update, code: Update, arithmetic: Arithmetic) -> Fit | None:
    """None if the rule has a test that the code has nothing like."""
    result, left = Fit(), list(code.tests)
    for wanted in rule.tests:
        ways = (
            (fit, test) for test in left for fit in arithmetic.fits(wanted.condition, test.condition, PLAIN)
        )
        if not (best := min(ways, key=lambda way: way[0].cost, default=None)):
            return None
        result += best[0]
        left.remove(best[1])
    return result + Fit.of(*map(_unconditional, left))


def type_differences(
    shape: Shape, updates: Sequence[Update], fit: Fit, reading: Reading
) -> Iterator[Difference]:
    operands: list[tuple[str, str, object]] = [
        (str(rule.target.base), code.target.type, Target(code.source))
        for rule, code in zip(shape.updates, updates, strict=True)
        if code.source
    ]
    operands += [
        (str(wanted.base), term.access.type, term.source) for wanted, term in fit.pairs if term.access
    ]
    # The inputs say best which variant is meant.
    variant = max(
        shape.types,
        key=lambda types: sum(
            (types.get(base) == type_) * (1 + 2 * (base != operands[0][0])) for base, type_, _ in operands
        ),
    )
    uniform = next(iter(variant.values())) if len(set(variant.values())) == 1 else None
    new_type = uniform if uniform and not is_integer(uniform) else None
    repair = Difference(
        "",
        [],
        SLIGHT,
        [] if new_type else None,
        f"in {type_name(uniform or 'f64').replace('-', ' ')} throughout",
        new_type=new_type,
    )
    odd = [each for each in operands if variant.get(each[0], each[1]) != each[1]]
    if reading.guessed_types:
        yield replace(repair, cost=0, edits=[], silent=True)
    elif odd and len(odd) < len(operands):
        base, type_, subject = odd[0]
        _, usual, other = next(each for each in operands if each not in odd)
        rule = "one type for both" if uniform else f"{type_name(variant[base])} values there"
        reason = f"{{0}} holds {type_name(type_)} values and {{1}} {type_name(usual)} ones, where the rule has {rule}"
        yield replace(
            repair, reason=reason, subjects=[subject, other], cost=SLIGHT if is_float(type_) else PLAIN
        )
    elif odd:
        base, type_, subject = odd[-1]
        known = listed(
            (
                type_name(types[base])
                for types in shape.types
                if not is_complex(types[base]) or is_complex(variant[base])
            ),
            "or",
        )
        reason = f"{{0}} holds {type_name(type_)} values, where the rule has {known} ones"
        yield replace(
            repair,
            reason=reason,
            subjects=[subject],
            cost=PLAIN if is_complex(type_) == is_complex(variant[base]) else 2 * GRAVE,
        )
    elif new_type:
        yield from _conversions(updates, fit, replace(repair, cost=0, doubtful=True))


def _conversions(updates: Sequence[Update], fit: Fit, repair: Difference) -> Iterator[Difference]:
    for update in updates:
        for term in update.value.parts():
            if term.varies and (
                other := next((x for x in term.conversions if x.type != repair.new_type), None)
            ):
                wider = (
                    each
                    for each in update.value.parts()
                    if not each.varies and each.source and each.source.type == other.type
                )
                cause = next(wider, None)
                reason = "{0} makes it compute" if cause else "it converts {0} to compute"
                yield replace(
                    repair,
                    reason=f"{reason} with {type_name(other.type)} values, where the rule has one type throughout",
                    subjects=[(cause or term).source],
                    silent=not cause
                    and any(not each.doubtful and each.cost >= PLAIN for each in fit.differences),
                )
                return
