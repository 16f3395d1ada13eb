"""Removes spelling from a nest, so that few rules match many programs.

Rules and code go through the same steps. A step that cannot prove itself legal records what it
assumes, and the guard tests that before the normal form runs.
"""

from dataclasses import dataclass

from smr.ir.nodes import Block
from smr.ir.walk import has_calls
from smr.normalise.accumulators import accumulate_in_place
from smr.normalise.assumptions import Assumption, Facts
from smr.normalise.distribution import distribute
from smr.normalise.induction import count_loops
from smr.normalise.loop_order import order_loops
from smr.normalise.precision import narrow_arithmetic
from smr.normalise.scalars import split_variables
from smr.normalise.temporaries import forward_temporaries
from smr.normalise.views import establish_views


@dataclass(frozen=True)
class NormalForm:
    body: Block
    assumptions: tuple[Assumption, ...]
    """In an order in which each is safe to evaluate if those before it hold."""


def normalise(block: Block, *, restructure: bool = True) -> NormalForm:
    """Without `restructure`, only loops and subscripts are normalised. Raises Unsupported."""
    facts = Facts()
    block = establish_views(*count_loops(block), facts)
    if restructure:
        block = split_variables(narrow_arithmetic(block))
        if not has_calls(block):
            for step in (forward_temporaries, accumulate_in_place, distribute, order_loops):
                block = step(block, facts)
    return NormalForm(block, tuple(facts.assumptions))


def normal_forms(block: Block) -> list[NormalForm]:
    return [normalise(block)]
