"""Compares what lies around the arithmetic: the ranges of the loops, and tests."""

from collections.abc import Iterator, Mapping

from smr.explain import repairs
from smr.explain.arithmetic import Arithmetic, Fit
from smr.explain.differences import GRAVE, PLAIN, SLIGHT, Difference, listed, loop_name
from smr.explain.sketch import Flaw, Loop, Test, Update
from smr.ir import nodes as n

_FLAWS = {
    Flaw.MEMORY: "the range of {1} depends on {0}, which is read anew from memory",
    Flaw.OVERWRITTEN: "the loop changes its own bound {0}",
    Flaw.NONLINEAR: "{0} makes the range of {1} not linear in the loop variables",
    Flaw.IRREGULAR: "the loop changes {2}, on which its range depends, and not by a fixed step",
    Flaw.CALL: "its bound {0} is a call, which may give another value each time",
    Flaw.UNCOUNTED: "how often it runs depends on {0}, and is not known when it starts",
}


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
        "the assignment depends on the test {0}, which the rule does not have",
        [test.source],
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
