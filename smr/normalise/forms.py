"""The order of the steps, and the normal forms that they give."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from smr.ir.nodes import Block, Unsupported
from smr.ir.walk import counters, has_calls
from smr.normalise.accumulators import accumulate_in_place
from smr.normalise.assumptions import Assumption, Facts
from smr.normalise.buffers import expand_buffers
from smr.normalise.distribution import distribute, distribute_sums
from smr.normalise.induction import Counted, count_loops
from smr.normalise.joining import join_pieces
from smr.normalise.last_values import recompute_last_value
from smr.normalise.loop_order import order_loops
from smr.normalise.partial_sums import join_partial_sums
from smr.normalise.precision import narrow_arithmetic
from smr.normalise.ranges import split_ranges
from smr.normalise.recurrences import shape_recurrences
from smr.normalise.scalars import split_variables
from smr.normalise.temporaries import forward_temporaries
from smr.normalise.tiles import collapse, is_tiled, mark_tiles, only_checks, only_work, tile_counters, untile
from smr.normalise.triangles import orient_triangles
from smr.normalise.unswitching import unswitch
from smr.normalise.views import establish_views


@dataclass(frozen=True)
class NormalForm:
    body: Block
    assumptions: tuple[Assumption, ...]
    """In an order in which each is safe to evaluate if those before it hold."""
    merged: int = 0
    """How many loops of the source have become part of others."""
    allocates: bool = False


@dataclass(frozen=True)
class _Draft:
    body: Block
    epilogue: Block
    facts: Facts

    def form(self) -> NormalForm:
        return NormalForm(self.body + self.epilogue, tuple(self.facts.assumptions), self.facts.merged)


def normalise(block: Block, *, restructure: bool = True) -> NormalForm:
    """The first normal form. Without `restructure`, only loops and subscripts are normalised.

    Raises Unsupported.
    """
    counted = count_loops(block)
    if not restructure and not is_tiled(counted.body):
        return _with_views(counted).form()
    return _ordered(_in_pieces(counted))


def normal_forms(block: Block, *, may_allocate: bool = False) -> list[NormalForm]:
    forms: list[NormalForm] = []
    for variant in filter(None, (block, unswitch(block))):
        with suppress(Unsupported):
            counted = count_loops(variant)
            with suppress(Unsupported):
                forms.extend(_regroupings(_in_pieces(counted), may_allocate))
            if not has_calls(counted.body) and (split := split_ranges(only_work(counted.body))):
                forms.extend(_regroupings(_in_pieces(counted, *split), may_allocate))
    return forms


def _with_views(counted: Counted) -> _Draft:
    facts = Facts()
    block = establish_views(counted.body + counted.epilogue, counted.assigned, facts)
    cut = len(block) - len(counted.epilogue)
    return _Draft(block[:cut], block[cut:], facts)


def _in_pieces(counted: Counted, checks: Block = (), work: Block | None = None) -> _Draft:
    """`work` stands for the body, if its ranges have been split on the given `checks`."""
    tiled = is_tiled(work or counted.body)
    if tiled or work is not None:
        work = mark_tiles(only_work(counted.body) if work is None else work)
        counted = replace(counted, body=only_checks(counted.body + checks) + work)
    draft = _with_views(counted)
    facts, block = draft.facts, split_variables(narrow_arithmetic(draft.body))
    facts.merged += tiled * len(counters(block))
    if not has_calls(block):
        block = forward_temporaries(block, facts)
        while freed := recompute_last_value(block, facts):
            block = forward_temporaries(split_variables(freed), facts)
        block = distribute(accumulate_in_place(join_partial_sums(block), facts), facts)
    elif tiled:
        raise Unsupported("a tiled nest has a call in it")
    return replace(draft, body=untile(block, tile_counters(draft.body), facts) if tiled else block)


def _ordered(draft: _Draft) -> NormalForm:
    block, facts = draft.body, draft.facts.copy()
    if not has_calls(block):
        for step in (shape_recurrences, orient_triangles, order_loops):
            block = step(block, facts)
    return replace(draft, body=block, facts=facts).form()


def _regroupings(draft: _Draft, may_allocate: bool) -> Iterator[NormalForm]:
    yield _ordered(draft)
    if has_calls(draft.body):
        return
    if joined := join_pieces(draft.body, facts := draft.facts.copy()):
        yield _ordered(draft := replace(draft, body=joined, facts=facts))
    facts = draft.facts.copy()
    if (block := collapse(distribute_sums(draft.body, facts), facts)) != draft.body:
        yield _ordered(replace(draft, body=block, facts=facts))
    facts = draft.facts.copy()
    if may_allocate and (block := expand_buffers(draft.body, facts)) != draft.body:
        form = _ordered(replace(draft, body=distribute(block, facts), facts=facts))
        yield replace(form, allocates=True)
