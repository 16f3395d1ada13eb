"""Describes the matches of a C or C++ file in the user's words, and fixes the source as it is written."""

from smr.c.printer import print_plan
from smr.c.program import Program, Statement
from smr.c.winners import is_own
from smr.findings import Finding, Span
from smr.launcher.arguments import Command
from smr.printing.summary import conditions
from smr.rules.pfa import Automaton
from smr.search import Candidate


def findings(
    program: Program,
    winners: list[Candidate[Statement]],
    automaton: Automaton,
    command: Command,
    source: str,
    *,
    fixes: bool,
) -> list[Finding]:
    result = []
    for winner in winners:
        first, last = winner.sites[0].source.node, winner.sites[-1].source.node
        rules = tuple(dict.fromkeys(match.rule for match in winner.matches if is_own(match)))
        patch = print_plan(
            winner.plan, winner.function.arguments, lambda call: call.attributes["callee"].value
        )
        calls = tuple(line.strip() for line in patch.statements if "cblas_" in line)
        result.append(
            Finding(
                Span(first.location, program.unit.location_at(last.end)),
                rules,
                calls,
                conditions(winner),
            )
        )
    return result
