"""Lines up the value that a rule computes with the code's, in every way that stays within a budget."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from smr.explain import repairs
from smr.explain.differences import GRAVE, PLAIN, SLIGHT, Difference, Target
from smr.explain.sketch import CALL, COMPARISONS, FIXED, INDEX, PARAMETER, READ, SELECT, Access, Term, Update
from smr.ir.nodes import Load

_VERBS = {"+": "adds", "-": "subtracts", "*": "multiplies", "/": "divides"}
_ACTS = {
    "+": "it adds {2} to {1}",
    "-": "it subtracts {2} from {1}",
    "*": "it multiplies {1} by {2}",
    "/": "it divides {1} by {2}",
}
_NOUNS = {
    "+": "a sum",
    "*": "a product",
    "/": "a quotient",
    "math.absf": "the absolute value",
    "math.powf": "a power",
    "arith.maxnumf": "the maximum",
    "arith.minnumf": "the minimum",
    "complex.conj": "the conjugate",
    "complex.re": "the real part",
    "complex.im": "the imaginary part",
    SELECT: "a choice",
    **{each: f"a test with {each}" for each in COMPARISONS.values()},
    READ: "an array element",
    PARAMETER: "a fixed value",
    INDEX: "a loop variable",
    CALL: "a call",
}
MAX_OPERANDS = 6
_OTHER_OPERATION = (PLAIN + GRAVE) / 2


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


@dataclass(eq=False, slots=True)
class _Part:
    """An operand of a flattened sum or product."""

    term: Term
    negated: bool = False
    parent: Term | None = None
    position: int = 0


def _parts(part: _Part, operator: str, *, deep: bool = True) -> list[_Part]:
    term = part.term
    if term.operator == "negate":
        return _parts(replace(part, term=term.operands[0], negated=not part.negated), operator, deep=deep)
    if term.operator not in (("+", "-") if operator == "+" else ("*", "/")):
        return [part]
    parts = []
    for at, operand in enumerate(term.operands):
        inherits = part.negated and (operator == "+" or not at)
        inner = _Part(operand, inherits != (term.operator == "-" and at == 1), term, at)
        parts += _parts(inner, operator) if deep and (term.operator, at) != ("/", 1) else [inner]
    return parts


def _is_negative(part: _Part) -> bool:
    return sum(each.negated for each in _parts(part, "*")) % 2 == 1


def _noun(term: Term) -> str:
    if term.operator == FIXED:
        return "another constant" if term.number is None else f"{term.number:g}"
    if term.operator == "negate":
        return _noun(term.operands[0])
    return _NOUNS.get(term.operator, term.operator.rpartition(".")[2])


def _is_scaled(term: Term) -> bool:
    """Whether a parameter can take any sign and factors."""
    return any(each.term.operator == PARAMETER for each in _parts(_Part(term), "*"))


def _removal(part: _Part) -> list[repairs.Edit] | None:
    source = part.parent and part.parent.source
    return [(source, repairs.only_operand(1 - part.position))] if source else None


def _weight(term: Term, kept: Sequence[Access] = ()) -> float:
    """What it costs to pass over a term."""
    lost = sum(not any(map(each.is_same, kept)) for each in term.reads)
    return max(PLAIN, SLIGHT + SLIGHT * lost + SLIGHT * (term.size > 8))


class Arithmetic:
    def __init__(self, rule: Update, code: Update) -> None:
        self._rule, self._code = rule, code

    def whole(self, budget: float) -> Iterator[Fit]:
        wanted, found = self._rule.value, self._code.value
        start = Fit.of(*self._signs([wanted], [found]), evidence=not wanted.varies)
        return self._each([wanted], [found], start, budget)

    def _signs(self, wanted: Sequence[Term], found: Sequence[Term]) -> Iterator[Difference]:
        for a, b in zip(wanted, found, strict=True):
            if _is_negative(_Part(a)) != _is_negative(_Part(b)) and not _is_scaled(a):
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
            yield Fit.of(self._not_fixed(found, "value", [(found.source, repairs.fixed)]))
        elif wanted.operator == PARAMETER or (
            wanted.operator == found.operator and wanted.number in (None, found.number)
        ):
            yield Fit()
        elif not found.operands:
            reason = f"it has {{0}}, where the rule has {_noun(wanted)}"
            cost = 2 * PLAIN if wanted.varies != found.varies else GRAVE if found.varies else PLAIN
            yield Fit.of(Difference(reason, [found.source], cost))

    @staticmethod
    def _not_fixed(found: Term, role: str, edits: list[repairs.Edit] | None) -> Difference:
        reason = f"{{0}} changes within the loop, where the rule has a fixed {role}"
        return Difference(reason, [found.source], _weight(found), edits, f"with a fixed {role}")

    def _sum(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        needed = _parts(_Part(wanted), "+")
        flat, direct = (_parts(_Part(found), "+", deep=deep) for deep in (True, False))
        for given in (flat, direct) if len(direct) == len(needed) < len(flat) else (flat,):
            start, rest = Fit(len(given) > 1), needed
            own = [each for each in needed if self._is_target(each.term, self._rule)]
            if own and not any(map(self._code.target.is_same, found.reads)) and wanted is self._rule.value:
                start, rest = Fit.of(self._overwrites()), [each for each in needed if each is not own[0]]
            if len(rest) <= len(given) <= min(len(rest) + budget, MAX_OPERANDS):
                for chosen in permutations(given, len(rest)):
                    extras = [self._extra_term(each) for each in given if each not in chosen]
                    signs = [
                        self._sign(a, b)
                        for a, b in zip(rest, chosen, strict=True)
                        if _is_negative(a) != _is_negative(b) and not _is_scaled(a.term)
                    ]
                    fit = start + Fit.of(*extras, *signs)
                    yield from self._each([x.term for x in rest], [x.term for x in chosen], fit, budget)

    @staticmethod
    def _is_target(term: Term, update: Update) -> bool:
        return bool(term.access and term.access.is_same(update.target))

    def _overwrites(self) -> Difference:
        store = self._code.source
        assert store
        reason = "it overwrites {0}, where the rule adds to it"
        return Difference(reason, [Target(store)], GRAVE, [(store, repairs.accumulating)], "as a sum")

    @staticmethod
    def _extra_term(part: _Part) -> Difference:
        reason = f"it also {'subtracts' if part.negated else 'adds'} {{0}}, which the rule does not"
        return Difference(reason, [part.term.source], _weight(part.term), _removal(part), "without that term")

    @staticmethod
    def _sign(wanted: _Part, found: _Part) -> Difference:
        acts, rule = ("subtracts", "adds") if _is_negative(found) else ("adds", "subtracts")
        source = found.term.source
        edits = [(source, repairs.applying("negate"))]
        if found.parent and found.position and found.parent.operator == "-":
            edits = [(found.parent.source, repairs.with_operator("+"))]
        return Difference(
            f"it {acts} {{0}}, where the rule {rule} it", [source], PLAIN, edits, "with the other sign"
        )

    def _product(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        is_scaled, given = _is_scaled(wanted), _parts(_Part(found), "*")
        needed = [each.term for each in _parts(_Part(wanted), "*") if each.term.operator != PARAMETER]
        divisors = [
            each for each in given if each.parent and (each.parent.operator, each.position) == ("/", 1)
        ]
        start = Fit.of(*map(self._division, divisors), evidence=len(given) > 1)
        if is_scaled and all(each.varies for each in needed):
            given = [each for each in given if each.term.varies]
        if len(needed) <= len(given) <= min(len(needed) + budget, MAX_OPERANDS):
            for chosen in permutations(given, len(needed)):
                extras = [self._extra_factor(each, is_scaled) for each in given if each not in chosen]
                yield from self._each(needed, [each.term for each in chosen], start + Fit.of(*extras), budget)

    @staticmethod
    def _division(divisor: _Part) -> Difference:
        assert divisor.parent
        return Difference(
            "it divides by {0}, where the rule multiplies",
            [divisor.term.source],
            PLAIN,
            [(divisor.parent.source, repairs.with_operator("*"))],
            "as a product",
            "" if divisor.term.varies else "multiply by the reciprocal, if the result may round differently",
        )

    def _extra_factor(self, part: _Part, is_scaled: bool) -> Difference:
        if is_scaled and part.term.varies:
            source = part.parent and part.parent.source
            return self._not_fixed(part.term, "factor", [(source, repairs.fixed_operand(part.position))])
        reason = "it multiplies by {0}, which the rule does not"
        return Difference(
            reason, [part.term.source], _weight(part.term), _removal(part), "without that factor"
        )

    def _not_applied(self, wanted: Term, found: Term, budget: float) -> Iterator[Fit]:
        varying = [each for each in wanted.operands if each.varies]
        if len(varying) == 1 and found.operator == READ:
            edits = [(found.source, repairs.applying(wanted.operator))] if len(wanted.operands) == 1 else None
            reason = f"it uses {{0}} as it is, where the rule takes {_noun(wanted)} of it"
            difference = Difference(
                reason, [found.source], _OTHER_OPERATION if edits else GRAVE, edits, f"with {_noun(wanted)}"
            )
            yield from self._each(varying, [found], Fit.of(difference), budget)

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
        acts, rule = "it has {0}", f"has {_noun(wanted)}"
        if found.operator in _ACTS and wanted.operator in _VERBS:
            acts, rule = _ACTS[found.operator], f"{_VERBS[wanted.operator]} them"
        difference = Difference(
            f"{acts}, where the rule {rule}",
            [found.source, *(each.source for each in given)],
            _OTHER_OPERATION,
            None
            if wanted.operator in COMPARISONS.values()
            else [(found.source, repairs.with_operator(wanted.operator))],
            f"with {_noun(wanted)} there",
        )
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
                cost = _weight(others, kept.reads)
                for fit in self.fits(wanted, kept, budget - cost):
                    yield fit + Fit.of(self._wrapping(wanted, found, position, cost))

    @staticmethod
    def _wrapping(wanted: Term, found: Term, position: int, cost: float) -> Difference:
        plain = {READ: "element", "*": "product", "+": "sum"}.get(wanted.operator, "value")
        kept, edits = found.operands[position].source, [(found.source, repairs.only_operand(position))]
        if found.operator in _ACTS:
            operands = found.operands[:: -1 if position and found.operator in "+*" else 1]
            acts, subjects = _ACTS[found.operator], [found.source, *(each.source for each in operands)]
        elif isinstance(found.source, Load):
            acts, subjects, edits = (
                "the value of {0} depends on a test",
                [found.source],
                [(found.source, lambda _: kept)],
            )
        else:
            acts, subjects = "{function}", [found.source, kept]
        return Difference(
            f"{acts}, where the rule has the plain {plain}", subjects, cost, edits, f"with the plain {plain}"
        )
