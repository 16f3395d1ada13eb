"""Lines up the value that a rule computes with the code's, in every way that stays within a budget."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from smr.explain import repairs, slips
from smr.explain.differences import GRAVE, PLAIN, Difference
from smr.explain.flattening import Part, flattened, is_negative, takes_any_factor
from smr.explain.sketch import PARAMETER, READ, SELECT, Access, Term, Update

MAX_OPERANDS = 6


@dataclass(slots=True)
class Fit:
    evidence: float = 0
    """How much of the rule is there."""
    cost: float = 0
    differences: tuple[Difference, ...] = ()
    pairs: tuple[tuple[Access, Term], ...] = ()
    """What the rule reads, and what the code reads in its place."""

    @staticmethod
    def of(*differences: Difference, evidence: float = 0) -> Fit:
        return Fit(evidence, sum(each.cost for each in differences), differences)

    def __add__(self, other: Fit) -> Fit:
        return Fit(
            self.evidence + other.evidence,
            self.cost + other.cost,
            self.differences + other.differences,
            self.pairs + other.pairs,
        )


class Arithmetic:
    def __init__(self, rule: Update, code: Update) -> None:
        self._rule, self._code = rule, code

    def whole(self, budget: float) -> Iterator[Fit]:
        wanted, found = self._rule.value, self._code.value
        start = Fit.of(*self._signs([wanted], [found]), evidence=not wanted.varies)
        return self._each([wanted], [found], start, budget)

    def _signs(self, wanted: Sequence[Term], found: Sequence[Term]) -> Iterator[Difference]:
        for a, b in zip(wanted, found, strict=True):
            if is_negative(Part(a)) != is_negative(Part(b)) and not takes_any_factor(a):
                edits = [(b.source, repairs.applying("negate"))]
                yield Difference(
                    "{0} has the opposite sign in the rule", [b.source], PLAIN, edits, "with the other sign"
                )

    def fits(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        for fit in self._ways(wanted, found, budget):
            if fit.cost <= budget:
                yield fit

    def _ways(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        if budget < 0:
            return
        if wanted.operator in ("+", "-"):
            yield from self._sum(wanted, found, budget)
        elif wanted.operator in ("*", "negate"):
            yield from self._product(wanted, found, budget)
        elif not wanted.operands:
            yield from self._leaf(wanted, found)
        elif wanted.operator == found.operator and len(wanted.operands) == len(found.operands):
            start = Fit.of(*self._signs(wanted.operands, found.operands), evidence=1)
            yield from self._each(wanted.operands, found.operands, start, budget)
            return
        else:
            yield from self._not_applied(wanted, found, budget)
        if budget >= PLAIN and found.operands:
            yield from self._other_operator(wanted, found, budget)
            yield from self._wrapped(wanted, found, budget)

    def _each(
        self, wanted: Sequence[Term], found: Sequence[Term], start: Fit, budget: float
    ) -> Iterator[Fit]:
        if not wanted:
            yield start
            return
        for fit in self.fits(wanted[0], found[0], budget - start.cost):
            yield from self._each(wanted[1:], found[1:], start + fit, budget)

    def _leaf(self, wanted: Term, found: Term) -> Iterator[Fit]:
        if wanted.access and found.operator == READ:
            yield Fit(1, pairs=((wanted.access, found),))
        elif wanted.operator == PARAMETER and found.varies:
            yield Fit.of(slips.not_fixed(found, "value", [(found.source, repairs.fixed)]))
        elif wanted.operator == PARAMETER or (
            wanted.operator == found.operator and wanted.number in (None, found.number)
        ):
            yield Fit()
        elif not found.operands:
            reason = f"it has {{0}}, where the rule has {slips.noun(wanted)}"
            cost = 2 * PLAIN if wanted.varies != found.varies else GRAVE if found.varies else PLAIN
            yield Fit.of(Difference(reason, [found.source], cost))

    def _sum(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        needed = flattened(Part(wanted), "+")
        flat, direct = (flattened(Part(found), "+", deep=deep) for deep in (True, False))
        for given in (flat, direct) if len(direct) == len(needed) < len(flat) else (flat,):
            start, rest = Fit(len(given) > 1), needed
            own = [each for each in needed if self._is_target(each.term, self._rule)]
            if own and not any(map(self._code.target.is_same, found.reads)) and wanted is self._rule.value:
                start, rest = (
                    Fit.of(slips.overwrites(self._code.source)),
                    [each for each in needed if each is not own[0]],
                )
            if len(rest) <= len(given) <= min(len(rest) + budget, MAX_OPERANDS):
                for chosen in permutations(given, len(rest)):
                    extras = [slips.extra_term(each) for each in given if each not in chosen]
                    signs = [
                        slips.sign(b)
                        for a, b in zip(rest, chosen, strict=True)
                        if is_negative(a) != is_negative(b) and not takes_any_factor(a.term)
                    ]
                    fit = start + Fit.of(*extras, *signs)
                    yield from self._each([x.term for x in rest], [x.term for x in chosen], fit, budget)

    @staticmethod
    def _is_target(term: Term, update: Update) -> bool:
        return bool(term.access and term.access.is_same(update.target))

    def _product(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        is_scaled, given = takes_any_factor(wanted), flattened(Part(found), "*")
        needed = [each.term for each in flattened(Part(wanted), "*") if each.term.operator != PARAMETER]
        divisors = [
            each for each in given if each.parent and (each.parent.operator, each.position) == ("/", 1)
        ]
        start = Fit.of(*map(slips.division, divisors), evidence=len(given) > 1)
        if is_scaled and all(each.varies for each in needed):
            given = [each for each in given if each.term.varies]
        if len(needed) <= len(given) <= min(len(needed) + budget, MAX_OPERANDS):
            for chosen in permutations(given, len(needed)):
                extras = [slips.extra_factor(each, is_scaled) for each in given if each not in chosen]
                yield from self._each(needed, [each.term for each in chosen], start + Fit.of(*extras), budget)

    def _not_applied(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        varying = [each for each in wanted.operands if each.varies]
        if len(varying) == 1 and found.operator == READ:
            yield from self._each(varying, [found], Fit.of(slips.not_applied(wanted, found)), budget)

    def _other_operator(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        needed = [each for each in wanted.operands if each.operator != PARAMETER]
        given = found.operands[found.operator == SELECT :]
        both = {wanted.operator, found.operator}
        is_excluded = (
            both <= {"+", "-"} or both <= {"*", "/"} or (wanted.operator == "*" and len(needed) == 1)
        )
        # A nest that scales is not a sum with a slip in it.
        is_excluded |= wanted is self._rule.value and found.operator in ("*", "/")
        if len(needed) != len(given) or is_excluded or "negate" in both or wanted.operator == SELECT:
            return
        difference = slips.other_operator(wanted, found, given)
        for operands in permutations(given) if wanted.operator in ("+", "*") else [given]:
            yield from self._each(needed, operands, Fit.of(difference), budget)

    def _wrapped(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        """The code does one more thing to what the rule has."""
        flattened = {"+": ("+", "-"), "-": ("+", "-"), "*": ("*", "/", "negate")}.get(wanted.operator, ())
        if (
            found.operator in flattened
            or not wanted.varies
            or (wanted.operator == "*" and len(wanted.reads) < 2 and found is not self._code.value)
        ):
            return
        for position, kept in enumerate(found.operands):
            if kept.varies and (found.operator, position) != (SELECT, 0):
                others = Term("", tuple(each for each in found.operands if each is not kept))
                cost = slips.weight(others, kept.reads)
                for fit in self.fits(wanted, kept, budget - cost):
                    yield fit + Fit.of(slips.wrapping(wanted, found, position, cost))
