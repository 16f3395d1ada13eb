"""Compares the types that a nest computes in with those of a rule's variants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from smr.explain.arithmetic import Fit
from smr.explain.differences import GRAVE, PLAIN, SLIGHT, Difference, Target, listed
from smr.explain.reading import Reading
from smr.explain.shapes import Shape
from smr.explain.sketch import Term, Update
from smr.ir.expressions import is_complex, is_float, is_integer, part_of

_PRECISIONS = {"f32": "single precision", "f64": "double precision"}


@dataclass(frozen=True)
class _Operand:
    parameter: str
    type: str
    subject: object
    is_input: bool


def _name(type_: str) -> str:
    """In words that suit every language."""
    if is_integer(type_):
        return "integers" if type_ == "index" else f"{type_[1:]}-bit integers"
    return "complex " * is_complex(type_) + _PRECISIONS.get(part_of(type_), part_of(type_))


def _values(type_: str) -> str:
    return _name(type_) if is_integer(type_) else f"{_name(type_).replace(' pre', '-pre')} numbers"


def type_differences(
    shape: Shape, updates: Sequence[Update], fit: Fit, reading: Reading
) -> Iterator[Difference]:
    pairs = list(zip(shape.updates, updates, strict=True))
    operands = [
        _Operand(str(a.target.base), b.target.type, Target(b.source), False) for a, b in pairs if b.source
    ]
    results = {each.parameter for each in operands}
    operands += [
        _Operand(str(a.base), b.access.type, b.source, str(a.base) not in results)
        for a, b in fit.pairs
        if b.access
    ]
    # An accumulator is often wider than its terms, so the inputs say best which variant is meant.
    variant = max(
        shape.types,
        key=lambda types: sum(1 + 2 * x.is_input for x in operands if types[x.parameter] == x.type),
    )
    first, *others = set(variant.values())
    new_type = None if others or is_integer(first) else first
    repair = Difference(
        "", [], 0, [] if new_type else None, f"in {_name(first)} throughout", new_type=new_type
    )
    odd = [each for each in operands if variant[each.parameter] != each.type]
    if reading.guessed_types:
        yield replace(repair, edits=[], silent=True)
    elif len(odd) == len(operands):
        culprit = next((each for each in odd if each.is_input), odd[0])
        is_alike = is_complex(culprit.type) == is_complex(first)
        known = (types[culprit.parameter] for types in shape.types)
        wanted = listed((_name(each) for each in known if is_complex(each) == is_complex(first)), "or")
        if is_integer(culprit.type) and not is_integer(first):
            wanted = "floating-point numbers"
        cost = 2 * GRAVE if not is_alike else SLIGHT if is_float(culprit.type) and is_float(first) else PLAIN
        reason = f"{{0}} holds {_values(culprit.type)}, where the rule has {wanted}"
        yield replace(repair, reason=reason, subjects=[culprit.subject], cost=cost)
    elif odd:
        culprit, usual = odd[0], next(each for each in operands if each not in odd)
        wanted = f"{_name(variant[culprit.parameter])} there" if others else "one type for both"
        both = f"{{0}} holds {_values(culprit.type)} and {{1}} {_values(usual.type)}"
        reason = f"{both}, where the rule has {wanted}"
        cost = SLIGHT if is_float(culprit.type) else PLAIN
        yield replace(repair, reason=reason, subjects=[culprit.subject, usual.subject], cost=cost)
    elif new_type and (
        parts := [x for each in updates for x in each.value.parts() if _is_converted(x, new_type)]
    ):
        yield _conversion(parts, fit, replace(repair, doubtful=True))


def _is_converted(term: Term, type_: str) -> bool:
    sources = filter(None, (term.source, *term.conversions))
    return term.varies and any(each.type not in (type_, "i1") for each in sources)


def _conversion(parts: list[Term], fit: Fit, repair: Difference) -> Difference:
    """`parts` are computed in or converted to another type than that of the arrays, outermost first."""
    computed = [each for each in parts if each.source and each.source.type != repair.new_type]
    whole, rule = (computed or parts)[-1], "where the rule has one type throughout"
    if not computed or not whole.source:
        reason = f"{{0}} is converted to {_name(whole.conversions[0].type)}, {rule}"
        return replace(repair, reason=reason, subjects=[whole.source])
    type_ = whole.source.type
    for operand in whole.operands if whole.operator in "+-*/" else ():
        if not operand.varies and not operand.conversions:
            return replace(
                repair, reason=f"{{0}} makes it compute in {_name(type_)}, {rule}", subjects=[operand.source]
            )
    # Taking out a function also takes out its conversions.
    goes_too = any(each.subjects and each.subjects[0] is whole.source for each in fit.differences)
    reason = f"{{0}} is computed in {_name(type_)}, {rule}"
    return replace(repair, reason=reason, subjects=[whole.source], silent=goes_too)
