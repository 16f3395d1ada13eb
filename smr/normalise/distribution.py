"""Splits a loop between statements, wherever no later one feeds an earlier one.

for (i ...) {                              for (i ...) y[i] = 0;
  y[i] = 0;                          ->    for (i ...)
  for (j ...) y[i] += a[i][j] * x[j];        for (j ...) y[i] += a[i][j] * x[j];
}
"""

from dataclasses import replace
from functools import cache
from itertools import pairwise, product

from smr.ir.expressions import increments
from smr.ir.nodes import Block, Loop, Statement
from smr.ir.walk import polynomials, with_blocks
from smr.normalise.assumptions import Facts
from smr.normalise.dependence import Needs, never_feeds, together
from smr.normalise.pieces import Piece, for_each_piece, terms_of

MAX_PIECES = 64


def distribute(block: Block, facts: Facts) -> Block:
    result: list[Statement] = []
    for statement in block:
        statement = with_blocks(statement, lambda inner: distribute(inner, facts))
        if isinstance(statement, Loop) and len(statement.body) <= MAX_PIECES:
            result += _split(statement, facts)
        else:
            result.append(statement)
    return tuple(result)


def distribute_sums(block: Block, facts: Facts) -> Block:
    """Gives each term of a reduction a nest of its own. Elsewhere, that would only add passes over memory."""

    def split(piece: Piece) -> list[Piece] | None:
        target = polynomials(piece.store.place)
        reduces = any(not any(each.mentions([counter]) for each in target) for counter in piece.counters)
        return terms_of(piece, facts) if reduces and increments(piece.store) else None

    return for_each_piece(block, split)


def _split(loop: Loop, facts: Facts) -> list[Loop]:
    @cache
    def check(early: int, late: int) -> Needs:
        return never_feeds(loop.body[late], loop.body[early], loop, facts)

    count = len(loop.body)
    cuts = [
        cut
        for cut in range(1, count)
        if facts.grant(together(check(*pair) for pair in product(range(cut), range(cut, count))))
    ]
    return [replace(loop, body=loop.body[a:b]) for a, b in pairwise([0, *cuts, count]) if a < b]
