"""Says why a loop did not match."""

from smr.c.program import Program as CProgram
from smr.c.program import Statement
from smr.findings import Miss
from smr.fortran.program import Program as FortranProgram
from smr.fortran.winners import Winner
from smr.rules.pfa import Automaton
from smr.search import Candidate


def c_misses(program: CProgram, winners: list[Candidate[Statement]], automaton: Automaton) -> list[Miss]:
    raise NotImplementedError


def fortran_misses(program: FortranProgram, winners: list[Winner], automaton: Automaton) -> list[Miss]:
    raise NotImplementedError
