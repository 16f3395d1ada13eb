"""Finds the nests of a C or C++ file that rules take."""

from collections.abc import Sequence

from smr.c import rows
from smr.c.memory import ELSEWHERE
from smr.c.program import Program, Statement, symbol_of
from smr.c.surroundings import hoisted_declarations
from smr.c.syntax import Kind
from smr.ir.nodes import Unsupported
from smr.mlir.plugin import new_context, quoted
from smr.rules.pfa import Automaton
from smr.search import Candidate, Match, Nest, search


def find_winners(program: Program, automaton: Automaton) -> list[Candidate[Statement]]:
    """A nest over row pointers may hold other winners, which serve when its rows do not."""
    program.definitions.kept = automaton.calls
    over_rows: dict[Statement, Nest] = {}

    def lift(run: Sequence[Statement]) -> Nest:
        if run[0].procedure.instance and any(each.node.kind == Kind.DECL_STMT for each in run):
            raise Unsupported("a declaration in a template cannot move")
        nest = Nest(program.lift(run), run[0].procedure.symbol, may_allocate=True)
        hoisted_declarations(run)
        if rows.tables_in(nest.block):
            over_rows.update({run[0]: nest} if len(run) == 1 else {})
            raise Unsupported("it reads pointers from memory")
        return nest

    def lifted_over_rows(run: Sequence[Statement]) -> Nest:
        if len(run) > 1 or run[0] not in over_rows or not rows.may_pay(over_rows[run[0]].block):
            raise Unsupported("it needs no table of rows")
        return over_rows[run[0]]

    names = ", ".join(quoted(symbol_of(function)) for function in program.functions)
    sites, context = program.sites(only_loops=automaton.single_loops), new_context()
    defined = f"smr.defined = [{names}]"
    plain = list(filter(_has_own_match, search(sites, lift, automaton, context, defined)))
    found = search(sites, lifted_over_rows, automaton, context, defined) if over_rows else []
    winners = list(plain)
    for outer in filter(_has_own_match, found):
        start, end = _span(outer)
        others = [each for each in plain if each.sites[0].source.procedure is outer.sites[0].source.procedure]
        inside = [each for each in others if start < _span(each)[1] and _span(each)[0] < end]
        if all(start < _span(each)[0] for each in inside) and rows.is_worthwhile(outer, inside):
            winners.append(outer)
    return winners


def can_call(candidate: Candidate[Statement], program: Program, automaton: Automaton) -> bool:
    """A replacement that is kept as C text is for C only."""
    return not program.unit.is_cxx or not any(
        f"@{symbol}" in str(candidate.plan) for symbol in automaton.texts
    )


def _span(candidate: Candidate[Statement]) -> tuple[int, int]:
    return candidate.sites[0].source.node.start, candidate.sites[-1].source.node.end


def _has_own_match(candidate: Candidate[Statement]) -> bool:
    return any(map(is_own, candidate.matches))


def is_own(match: Match) -> bool:
    """An idiom that lies wholly in a called function is that function's business."""
    return match.location != ELSEWHERE
