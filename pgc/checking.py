"""Checks that variants are valid C or Fortran, and finds the PGL to blame for one that is not.

A parser stops near a fault, but often in the next piece of PGL. So each expansion and argument there is
swapped for valid code in turn, innermost first; the one whose absence cures the fault caused it.
"""

from pgc import limits
from pgc.forest import Argument, Body, Choice, Family, Type, size_of
from pgc.grammar import Fault, Grammar
from pgc.rendering import Rendering, Span
from pgc.sampling import covering_picks
from pgc.source import Location, SourceError

_SUSPECTS = 40
_SIBLINGS = 2
_PARSE_OVERHEAD = 500  # in characters
_QUOTED_CHARACTERS = 100


def check_family(family: Family, language: str) -> None:
    grammar = _grammar(language)
    _check(family.pattern, "pattern", family, grammar)
    if family.condition:
        from pgc.c_grammar import C_CONDITION

        _check(family.condition, "condition", family, C_CONDITION)
    if family.replacement:
        _check(family.replacement, "replacement", family, grammar)


def _grammar(language: str) -> Grammar:
    # Importing either parser takes longer than most runs.
    if language == "c":
        from pgc.c_grammar import C

        return C
    from pgc.fortran_grammar import FORTRAN

    return FORTRAN


def _check(body: Body, part: str, family: Family, grammar: Grammar) -> None:
    budget = limits.Budget(limits.CHECKED_CHARACTERS, "checking every alternative takes too many characters")
    cost = size_of(body) + _PARSE_OVERHEAD
    samples = []
    for picks in covering_picks(body, family):
        budget.spend(cost, family.location)
        samples.append(picks)
    for picks in samples:
        variant = Rendering(body, picks)
        if fault := grammar.find_fault(variant.text):
            location, cause = _blame(variant, fault, grammar)
            message = f"the {part} of '{family.name}' is not valid {grammar.name}{cause}: {fault.message}"
            raise SourceError(location, message + _excerpt(variant.text, fault.focus))


def _excerpt(text: str, offset: int) -> str:
    start = max(text.rfind("\n", 0, offset) + 1, offset - _QUOTED_CHARACTERS // 2)
    line = text[start : start + _QUOTED_CHARACTERS].partition("\n")[0].strip()
    return f" in `{line}`" if line else ""


def _blame(variant: Rendering, fault: Fault, grammar: Grammar) -> tuple[Location, str]:
    suspects = {
        _author(span): span for span in variant.spans if span.start < fault.end and span.end > fault.start
    }
    line = variant.text.count("\n", 0, fault.end)
    for author, span in sorted(suspects.items(), key=lambda item: item[1].fork.depth)[:_SUSPECTS]:
        for stand_in in _stand_ins(span, variant, grammar):
            patched = _swap(variant, author, stand_in)
            remaining = grammar.find_fault(patched)
            if remaining is None or patched.count("\n", 0, remaining.start) > line:
                return author, _describe(span)
    if fault.in_statement:
        # The expansions are sound, so the fault lies in the code that uses them.
        for span in reversed(variant.spans):
            if isinstance(span.fork, Choice) and span.start <= fault.focus < span.end <= fault.end:
                return span.fork.location, ""
    return variant.origin(fault.focus), ""


def _author(span: Span) -> Location:
    """Where the text of a span is written."""
    return span.fork.origins[span.taken] if isinstance(span.fork, Choice | Type) else span.fork.location


def _describe(span: Span) -> str:
    if isinstance(span.fork, Choice):
        return f" with this alternative of '${span.fork.name}', used at {span.fork.location}"
    return f" with this value of '${span.fork.name}'" if isinstance(span.fork, Type) else ""


def _stand_ins(span: Span, variant: Rendering, grammar: Grammar) -> list[str]:
    fork = span.fork
    if not isinstance(fork, Choice | Type):
        return [grammar.expression] if isinstance(fork, Argument) else []
    others = [body for index, body in enumerate(fork.bodies) if index != span.taken][:_SIBLINGS]
    siblings = [Rendering(body, variant.picks).text for body in others]
    return siblings + (
        [grammar.type] if isinstance(fork, Type) else [grammar.expression, *grammar.statements]
    )


def _swap(variant: Rendering, author: Location, stand_in: str) -> str:
    """The variant with `stand_in` for all text from `author`, and later lines where they were."""
    pieces, done = [], 0
    for span in sorted(variant.spans, key=lambda span: (span.start, -span.end)):
        if span.start >= done and _author(span) == author:
            lost_lines = variant.text.count("\n", span.start, span.end) - stand_in.count("\n")
            pieces += [variant.text[done : span.start], stand_in, "\n" * lost_lines]
            done = span.end
    return "".join(pieces) + variant.text[done:]
