"""The ways in which arithmetic can differ from a rule's, each with its words and its repair."""

from collections.abc import Sequence

from smr.explain import repairs
from smr.explain.differences import GRAVE, PLAIN, SLIGHT, Difference, Target
from smr.explain.flattening import Part, is_negative
from smr.explain.sketch import CALL, COMPARISONS, FIXED, INDEX, PARAMETER, READ, SELECT, Access, Term
from smr.ir.nodes import Load, Store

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
_OTHER_OPERATION = (PLAIN + GRAVE) / 2


def noun(term: Term) -> str:
    if term.operator == FIXED:
        return "another constant" if term.number is None else f"{term.number:g}"
    if term.operator == "negate":
        return noun(term.operands[0])
    return _NOUNS.get(term.operator, term.operator.rpartition(".")[2])


def _removal(part: Part) -> list[repairs.Edit] | None:
    source = part.parent and part.parent.source
    return [(source, repairs.only_operand(1 - part.position))] if source else None


def weight(term: Term, kept: Sequence[Access] = ()) -> float:
    """What it costs to pass over a term."""
    lost = sum(not any(map(each.is_same, kept)) for each in term.reads)
    return max(PLAIN, SLIGHT + SLIGHT * lost + SLIGHT * (term.size > 8))


def not_fixed(found: Term, role: str, edits: list[repairs.Edit] | None) -> Difference:
    reason = f"{{0}} changes within the loop, where the rule has a fixed {role}"
    return Difference(reason, [found.source], weight(found), edits, f"with a fixed {role}")


def overwrites(store: Store | None) -> Difference:
    assert store
    reason = "it overwrites {0}, where the rule adds to it"
    return Difference(reason, [Target(store)], GRAVE, [(store, repairs.accumulating)], "as a sum")


def extra_term(part: Part) -> Difference:
    reason = f"it also {'subtracts' if part.negated else 'adds'} {{0}}, which the rule does not"
    return Difference(reason, [part.term.source], weight(part.term), _removal(part), "without that term")


def sign(found: Part) -> Difference:
    acts, rule = ("subtracts", "adds") if is_negative(found) else ("adds", "subtracts")
    source = found.term.source
    edits = [(source, repairs.applying("negate"))]
    if found.parent and found.position and found.parent.operator == "-":
        edits = [(found.parent.source, repairs.with_operator("+"))]
    return Difference(
        f"it {acts} {{0}}, where the rule {rule} it", [source], PLAIN, edits, "with the other sign"
    )


def division(divisor: Part) -> Difference:
    assert divisor.parent
    return Difference(
        "it divides by {0}, where the rule multiplies",
        [divisor.term.source],
        PLAIN,
        [(divisor.parent.source, repairs.with_operator("*"))],
        "as a product",
        "" if divisor.term.varies else "multiply by the reciprocal, if the result may round differently",
    )


def extra_factor(part: Part, is_scaled: bool) -> Difference:
    if is_scaled and part.term.varies:
        source = part.parent and part.parent.source
        return not_fixed(part.term, "factor", [(source, repairs.fixed_operand(part.position))])
    reason = "it multiplies by {0}, which the rule does not"
    return Difference(reason, [part.term.source], weight(part.term), _removal(part), "without that factor")


def wrapping(wanted: Term, found: Term, position: int, cost: float) -> Difference:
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


def not_applied(wanted: Term, found: Term) -> Difference:
    edits = [(found.source, repairs.applying(wanted.operator))] if len(wanted.operands) == 1 else None
    reason = f"it uses {{0}} as it is, where the rule takes {noun(wanted)} of it"
    return Difference(
        reason, [found.source], _OTHER_OPERATION if edits else GRAVE, edits, f"with {noun(wanted)}"
    )


def other_operator(wanted: Term, found: Term, given: Sequence[Term]) -> Difference:
    acts, rule = "it has {0}", f"has {noun(wanted)}"
    if found.operator in _ACTS and wanted.operator in _VERBS:
        acts, rule = _ACTS[found.operator], f"{_VERBS[wanted.operator]} them"
    return Difference(
        f"{acts}, where the rule {rule}",
        [found.source, *(each.source for each in given)],
        _OTHER_OPERATION,
        None
        if wanted.operator in COMPARISONS.values()
        else [(found.source, repairs.with_operator(wanted.operator))],
        f"with {noun(wanted)} there",
    )
