"""Simplifies the conditions of a guard. They come in stages, since `.and.` may evaluate both its sides."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod

from smr.fortran.fixing.terms import (
    AND,
    COMPARISON,
    LARGEST,
    NOT,
    RISKY,
    Atom,
    Term,
    atoms,
    called,
    infix,
    resolved,
    typed_whole,
    whole,
)
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial

FLAG = "@use_blas"
LIMIT = "~huge(0_@int32)"


@dataclass(frozen=True)
class Bound:
    """It holds if the value is not negative."""

    value: Polynomial


@dataclass(frozen=True)
class All:
    """Each part is safe to evaluate if those before it hold."""

    parts: tuple["Condition", ...] = ()


@dataclass(frozen=True)
class NotZero:
    """Of a real number. Comparing it for equality would draw a warning."""

    number: Term


@dataclass(frozen=True)
class Apart:
    regions: tuple[str, str]


@dataclass(frozen=True)
class Scan:
    """A test that reads a whole operand."""

    test: Term


Condition = Term | Bound | All | NotZero | Apart | Scan
Step = tuple[list[str], list[Term]]
"""The statements that prepare a stage of a guard, and its tests."""
TRUE, FALSE = All(), Term(".false.")


def at_least(value: Polynomial, least: Polynomial | int) -> Condition:
    margin = resolved(value - least)
    return Bound(margin) if margin.constant is None else TRUE if margin.constant >= 0 else FALSE


def equal(a: Polynomial, b: Polynomial) -> Condition:
    return All((at_least(a, b), at_least(b, a)))


def flattened(conditions: Iterable[Condition]) -> Iterator[Condition]:
    for each in conditions:
        yield from flattened(each.parts) if isinstance(each, All) else [each]


def strengthened(condition: Condition) -> Condition:
    """A guard may also fail for a NaN."""
    if isinstance(condition, NotZero):
        return infix(called("~abs", condition.number), ">", Term("0"), COMPARISON)
    return condition


def relation(value: Polynomial, operator: str = ">=") -> Term:
    """Of a value to zero, with no minus sign on either side."""
    constant = value.terms.get((), 0)
    left, right = (
        Polynomial((symbols, sign * x) for symbols, x in value.terms.items() if symbols and sign * x > 0)
        for sign in (1, -1)
    )
    if not left.terms:
        left, right, operator = right, Polynomial.of(constant), operator.replace(">", "<")
    elif operator == ">=" and constant == -1:
        operator = ">"
    elif constant > 0 and right.terms:
        left += constant
    else:
        right -= constant
    return infix(whole(left, wide=True), operator, whole(right, wide=True), COMPARISON)


def spelled(condition: Condition) -> Term:
    match condition:
        case Bound(value):
            return relation(value)
        case NotZero(number):
            return Term(f".not. ~abs({number}) <= 0", NOT)
        case Apart((first, second)):
            return called("@apart", first, f"[{second}]")
        case Scan(test):
            return test
        case All(parts):
            tests = _joined(list(flattened(parts)))
            if any(RISKY in each.text for each in tests[1:]) and len(stages(parts)) > 1:
                raise Unsupported("Fortran may evaluate both sides of '.and.'")
            return conjunction(tests)
    return condition


def conjunction(tests: Sequence[Term]) -> Term:
    if len(tests) == 1:
        return tests[0]
    return Term(" .and. ".join(each.at(AND) for each in tests) or ".true.", AND)


def _lowest(value: Polynomial, facts: Sequence[Polynomial]) -> int:
    def ends(atom: Atom) -> tuple[int, int]:
        low, high = 0 if atom.is_size else -(1 << atom.bits - 1), (1 << atom.bits - 1) - 1
        for fact in facts:
            if (margin := (fact - Polynomial.of(atom)).constant) is not None:
                low = max(low, -margin)
            if (margin := (fact + Polynomial.of(atom)).constant) is not None:
                high = min(high, margin)
        return low, high

    ranges, total = {atom: ends(atom) for atom in atoms(value)}, 0
    for symbols, factor in value.terms.items():
        extremes = [factor]
        for symbol in symbols:
            assert isinstance(symbol, Atom)
            products = [prod((each, end)) for each in extremes for end in ranges[symbol]]
            extremes = [min(products), max(products)]
        total += min(extremes)
    return total


def _follows(value: Polynomial, facts: Sequence[Polynomial]) -> bool:
    """From the ranges of its symbols, and at most one other fact."""
    related = [each for each in facts if not set(each.symbols()).isdisjoint(value.symbols())]
    return any(_lowest(value - fact, facts) >= 0 for fact in (Polynomial(), *related))


def _needed(conditions: list[Condition], facts: list[Polynomial]) -> list[Condition]:
    """Of one stage, whose bounds are added to the facts."""
    kept = list(dict.fromkeys(conditions))
    for condition in [each for each in kept if isinstance(each, Bound)][::-1]:
        others = [each.value for each in kept if isinstance(each, Bound) and each != condition]
        if _follows(condition.value, facts + others):
            kept.remove(condition)
    facts += [each.value for each in kept if isinstance(each, Bound)]
    return kept


def _joined(conditions: list[Condition]) -> list[Term]:
    """Two bounds may be one equation, and the tests that sizes fit BLAS's integers are one."""
    tests, large, seen = [], [], set()
    for each in conditions:
        if isinstance(each, Bound) and Bound(-each.value) in conditions:
            tests += [relation(each.value, "==")] * (-each.value not in seen)
            seen.add(each.value)
        elif isinstance(each, Bound) and abs(each.value.terms.get((), 0) - LARGEST) < 1 << 16:
            large.append(-each.value + LARGEST)
        else:
            tests.append(spelled(each))
    if large[1:]:
        return [*tests, Term(f"{called('~max', *map(typed_whole, large))} <= {LIMIT}", COMPARISON)]
    return [*tests, *(Term(f"{whole(each, wide=True)} <= {LIMIT}", COMPARISON) for each in large)]


def _grouped(conditions: list[Apart]) -> Iterator[Term]:
    pairs = list({frozenset(each.regions): each.regions for each in conditions}.values())
    while pairs:
        counts = Counter(region for pair in pairs for region in pair)
        chosen = max(counts, key=lambda region: (counts[region], not region.startswith("@scalar")))
        others = sorted(pair[pair[0] == chosen] for pair in pairs if chosen in pair)
        yield called("@apart", chosen, f"[{', '.join(others)}]")
        pairs = [pair for pair in pairs if chosen not in pair]


def _text(condition: Condition) -> str:
    return spelled(condition).text


def stages(
    conditions: Iterable[Condition], facts: list[Polynomial] | None = None, late: Sequence[Term] = ()
) -> list[list[Term]]:
    """Plain arithmetic comes first, and what costs most last. `late` tests go with those for overlap."""
    facts = [] if facts is None else facts
    flat = list(dict.fromkeys(flattened(conditions)))
    tests: list[Condition] = [each for each in flat if not isinstance(each, Apart | Scan)]
    groups: list[list[Condition]] = [[each for each in tests if RISKY not in _text(each)]]
    risks: set[object] = set()
    for each in (each for each in tests if RISKY in _text(each)):
        own = {x for x in atoms(each.value) if RISKY in x.text} if isinstance(each, Bound) else {each}
        groups += [] if own <= risks else [[]]
        groups[-1].append(each)
        risks |= own
    result = [_joined(_needed(group, facts)) for group in groups]
    result.append([*late, *_grouped([each for each in flat if isinstance(each, Apart)])])
    result.append([each.test for each in flat if isinstance(each, Scan)])
    return [each for each in result if each]


def indented(lines: Iterable[str]) -> list[str]:
    """A tab stands for one of the user's steps."""
    return [f"\t{line}" for line in lines]


def deciding(steps: Sequence[Step], threaded: bool | None = None) -> tuple[list[str], str]:
    """The statements and the expression that decide. With `threaded`, OpenMP must be on, or off."""
    if len(steps) <= 1 and threaded is None:
        prelude, tests = steps[0] if steps else ([], [])
        return prelude, conjunction(tests).text
    values = (".false.", ".true.")[:: 1 if threaded else -1]
    lines = [] if threaded is None else [f"{FLAG} = {values[0]}", f"!$ {FLAG} = {values[1]}"]
    for prelude, tests in steps:
        body = [*prelude, f"{FLAG} = {conjunction(tests)}"]
        if not lines:
            lines += body
        elif prelude:
            lines += [f"if ({FLAG}) then", *indented(body), "end if"]
        else:
            lines.append(f"if ({FLAG}) {body[0]}")
    return lines, FLAG
