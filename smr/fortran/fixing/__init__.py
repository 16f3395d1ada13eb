"""Describes the matches of a Fortran file in the user's words, and fixes the source as it is written."""

from smr.findings import Finding, Span
from smr.fortran.program import Program
from smr.fortran.winners import Winner
from smr.launcher.arguments import Command
from smr.printing.summary import conditions
from smr.rules.pfa import Automaton
from smr.search import Match


def findings(
    program: Program,
    winners: list[Winner],
    matches: list[Match],
    automaton: Automaton,
    command: Command,
    source: str,
    *,
    fixes: bool,
) -> list[Finding]:
    return [
        Finding(
            Span(lifted.nodes[0].head.location, lifted.nodes[-1].last.location),
            tuple(dict.fromkeys(match.rule for match in winner.matches)),
            (),
            conditions(winner),
        )
        for winner, lifted in winners
    ]
