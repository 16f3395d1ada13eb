"""Says why a loop did not match. docs/explain.md describes what a user reads.

A loop is lifted tolerantly (`reading`) and sketched (`tracing`), and so is each entry of the automaton
(`shapes`). Lining them up (`alignment`) gives the closest rule and a list of differences, each with an
edit that takes it out (`repairs`). The real matcher then says which of them matter (`inquiry`).
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from smr.c.program import Program as CProgram
    from smr.c.program import Statement
    from smr.findings import Miss
    from smr.fortran.program import Program as FortranProgram
    from smr.fortran.winners import Winner
    from smr.rules.pfa import Automaton
    from smr.search import Candidate


# Neither language waits for the other's parser to load.
def c_misses(program: CProgram, winners: list[Candidate[Statement]], automaton: Automaton) -> list[Miss]:
    from smr.c.program import symbol_of
    from smr.explain.c_nests import CNests
    from smr.explain.misses import misses

    return misses(CNests(program, winners).nests(), automaton, set(map(symbol_of, program.functions)))


def fortran_misses(program: FortranProgram, winners: list[Winner], automaton: Automaton) -> list[Miss]:
    from smr.explain.fortran_nests import FortranNests
    from smr.explain.misses import misses

    return misses(FortranNests(program, winners).nests(), automaton, program.defined)
