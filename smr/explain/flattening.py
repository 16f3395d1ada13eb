"""Takes sums and products apart, whatever their brackets."""

from dataclasses import dataclass, replace

from smr.explain.sketch import PARAMETER, Term


@dataclass(eq=False, slots=True)
class Part:
    """An operand of a flattened sum or product."""

    term: Term
    negated: bool = False
    parent: Term | None = None
    position: int = 0


def flattened(part: Part, operator: str, *, deep: bool = True) -> list[Part]:
    term = part.term
    if term.operator == "negate":
        return flattened(replace(part, term=term.operands[0], negated=not part.negated), operator, deep=deep)
    if term.operator not in (("+", "-") if operator == "+" else ("*", "/")):
        return [part]
    parts = []
    for at, operand in enumerate(term.operands):
        inherits = part.negated and (operator == "+" or not at)
        inner = Part(operand, inherits != (term.operator == "-" and at == 1), term, at)
        parts += flattened(inner, operator) if deep and (term.operator, at) != ("/", 1) else [inner]
    return parts


def is_negative(part: Part) -> bool:
    return sum(each.negated for each in flattened(part, "*")) % 2 == 1


def takes_any_factor(term: Term) -> bool:
    """Whether a parameter can take any sign and factors."""
    return any(each.term.operator == PARAMETER for each in flattened(Part(term), "*"))
