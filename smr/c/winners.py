"""Finds the nests of a C or C++ file that rules take."""

from collections.abc import Sequence
from functools import lru_cache

from smr.c.inputs import Rows
from smr.c.memory import ELSEWHERE
from smr.c.program import Program, Statement, symbol_of
from smr.c.sifting import sifted_sites
from smr.c.surroundings import hoisted_declarations
from smr.c.syntax import Kind
from smr.ir.nodes import Unsupported
from smr.ir.sifting import may_match
from smr.ir.walk import nodes
from smr.mlir.literals import quoted
from smr.mlir.loading import load_bindings
from smr.rules.pfa import Automaton
from smr.search import Candidate, Match, Nest, search


# smr-cc asks before it loads what `rewrite` needs, and that asks again.
@lru_cache(maxsize=1)
def find_winners(program: Program, automaton: Automaton) -> list[Candidate[Statement]]:
    """A nest over row pointers may hold other winners, which serve when its rows do not."""
    program.definitions.kept = automaton.calls
    over_rows: dict[Statement, Nest] = {}

    def lift(run: Sequence[Statement]) -> Nest:
        if run[0].procedure.instance and any(each.node.kind == Kind.DECL_STMT for each in run):
            raise Unsupported("a declaration in a template cannot move")
        nest = Nest(program.lift(run), run[0].procedure.symbol, may_allocate=True)
        hoisted_declarations(run)
        if any(isinstance(node, Rows) for node in nodes(nest.block)):
            if len(run) == 1 and may_match(nest.block, automaton.sieve):
                over_rows[run[0]] = nest
            raise Unsupported("it reads pointers from memory")
        return nest

    def lifted_over_rows(run: Sequence[Statement]) -> Nest:
        if len(run) > 1 or run[0] not in over_rows or not rows.may_pay(over_rows[run[0]].block):
            raise Unsupported("it needs no table of rows")
        return over_rows[run[0]]

    sites = (
        sifted_sites(program, automaton.sieve) if automaton.single_loops else program.sites(only_loops=False)
    )
    defined = f"smr.defined = [{', '.join(quoted(symbol_of(function)) for function in program.functions)}]"
    plain = list(filter(_has_own_match, search(sites, lift, automaton, attributes=defined)))
    if not over_rows:
        return plain
    load_bindings()
    from smr.c import rows

    found = search(sites, lifted_over_rows, automaton, attributes=defined)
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
