"""Finds the nests of a Fortran file that rules take."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from operator import ge

from smr.fortran.program import Lifted, Program
from smr.fortran.structure import Node
from smr.mlir.literals import quoted
from smr.rules.pfa import Automaton
from smr.search import Candidate, Match, Nest, search
from smr.sites import Site

Winner = tuple[Candidate[Node], Lifted]


# smr-cc asks before it loads what `rewrite` needs, and that asks again.
@lru_cache(maxsize=1)
def find_winners(program: Program, automaton: Automaton) -> tuple[list[Winner], list[Match]]:
    """Those that are worth replacing, and the matches of all."""
    winners = _search(program, program.sites(), automaton, strided=False)
    matches = [match for winner, _ in winners for match in winner.matches]
    return _with_strides(program, list(filter(_pays, winners)), automaton), matches


def _search(
    program: Program, blocks: list[list[Site[Node]]], automaton: Automaton, *, strided: bool
) -> list[Winner]:
    lifted: dict[tuple[Node, ...], Lifted] = {}

    def lift(run: Sequence[Node]) -> Nest:
        lifted[tuple(run)] = program.lift(run, strided=strided)
        return Nest(lifted[tuple(run)].block, program.link_name(run[0]))

    defined = f"smr.defined = [{', '.join(map(quoted, program.defined))}]"
    winners = search(blocks, lift, automaton, attributes=defined)
    return [(each, lifted[tuple(site.source for site in each.sites)]) for each in winners]


def _pays(winner: Winner) -> bool:
    """A `matmul` that no rule took would be left as plain loops, which are slower than the compiler's."""
    found = sorted((match.depth for match in winner[0].matches if match.replaced), reverse=True)
    needed = sorted(winner[1].library_depths, reverse=True)
    return len(found) >= max(len(needed), 1) and all(map(ge, found, needed))


def _with_strides(program: Program, winners: list[Winner], automaton: Automaton) -> list[Winner]:
    """Lets arrays have gaps wherever the same rules still match."""

    def key(winner: Winner) -> object:
        return tuple(winner[1].nodes), *sorted(match.weight for match in winner[0].matches)

    blocks = [
        [replace(site, blocks=[]) for site in each.sites] for each, lifted in winners if lifted.inputs.gaps
    ]
    strided = (
        {key(each): each for each in _search(program, blocks, automaton, strided=True)} if blocks else {}
    )
    return [strided.get(key(each), each) for each in winners]
