"""Gives one shape to a triangle in which each row needs the results of others, such as a substitution.

    for (c ...)                                      for (i ...) {
      for (j ...) {                                    for (j < i) for (c ...) x[i][c] -= a[i][j] * x[j][c];
        x[j][c] /= a[j][j];                    ->      for (c ...) x[i][c] /= a[i][i];
        for (i > j) x[i][c] -= a[i][j] * x[j][c];    }
      }

Independent loops move inside, each row gathers rather than scatters, and the shortest row is empty.
"""

from collections.abc import Hashable
from dataclasses import replace

from smr.ir.nodes import Block, Counter, Element, Loop, Statement
from smr.ir.polynomial import Polynomial
from smr.ir.walk import counters, recounted, statements, with_values
from smr.normalise.assumptions import Facts
from smr.normalise.dependence import Move, carries_nothing, keeps_order
from smr.normalise.distribution import distribute
from smr.normalise.pieces import Piece, in_all_blocks


def shape_recurrences(block: Block, facts: Facts) -> Block:
    def shaped(statement: Statement) -> Statement:
        if not isinstance(statement, Loop):
            return statement
        if _is_recurrence(statement, facts):
            statement = _padded(statement, facts)
            return _gathering(statement, facts) or statement
        return _sunk(statement, facts) or statement

    return in_all_blocks(block, lambda inner: tuple(map(shaped, inner)))


def _bounded_by(loop: Loop) -> list[Loop]:
    return [
        each
        for each in statements(loop.body)
        if isinstance(each, Loop) and each.extent.mentions([loop.counter])
    ]


def _is_recurrence(loop: Loop, facts: Facts) -> bool:
    return len(_bounded_by(loop)) == 1 and carries_nothing([loop.counter], loop.body, facts) is None


def _sunk(loop: Loop, facts: Facts) -> Loop | None:
    inner = loop.body[0]
    if (
        len(loop.body) > 1
        or not isinstance(inner, Loop)
        or _bounded_by(loop)
        or not _is_recurrence(inner, facts)
    ):
        return None
    if not facts.grant(carries_nothing([loop.counter], loop.body, facts)):
        return None
    return replace(inner, body=distribute((replace(loop, body=inner.body),), facts), location=loop.location)


def _entered(loop: Loop, facts: Facts) -> Loop:
    for each in statements((loop,)):
        if isinstance(each, Loop):
            facts.enter_loop(each.counter, each.extent)
    return loop


def _padded(loop: Loop, facts: Facts) -> Loop:
    (row,), old, new = _bounded_by(loop), Polynomial.of(loop.counter), Counter()
    if len(loop.body) > 1 or not Piece.of(loop) or row.extent not in (old + 1, loop.extent - old):
        return loop
    body = recounted(loop.body, {loop.counter: Polynomial.of(new) - int(row.extent == old + 1)})
    return _entered(replace(loop, counter=new, extent=loop.extent + 1, body=body), facts)


def _gathering(loop: Loop, facts: Facts) -> Loop | None:
    (row,) = _bounded_by(loop)
    at = next(n for n, statement in enumerate(loop.body) if row.counter in counters((statement,)))
    piece, others = Piece.of(loop.body[at]), loop.body[:at] + loop.body[at + 1 :]
    if (
        not piece
        or not isinstance(target := piece.store.place, Element)
        or not target.address.mentions([row.counter])
    ):
        return None
    if piece.bounds_others(row):
        return None
    outer, inner = Counter(), Counter()
    a, b, r, k = map(Polynomial.of, (loop.counter, row.counter, outer, inner))
    last = loop.extent - 1
    # The new outer and inner counters in the old ones, and the other way round.
    if row.extent == last - a:
        extent, position, ways = r, 0, [((a + b + 1, a), (k, r - k - 1)), ((last - b, a), (k, last - r))]
    elif row.extent == a:
        extent, position = last - r, len(others)
        ways = [((b, a - b - 1), (r + k + 1, r)), ((a - b - 1, b), (r + k + 1, k))]
    else:
        return None
    rest = [each for each in piece.loops if each.counter is not row.counter]
    for (new_outer, new_inner), (old_outer, old_inner) in ways:
        values: dict[Hashable, Polynomial] = {loop.counter: old_outer, row.counter: old_inner}
        if target.address.substitute(values).mentions([inner]):
            continue
        time = [new_outer, 1 if position else -1, new_inner, *(each.counter for each in rest)]
        moves = [Move(piece.store, [a, at, *piece.counters], time)]
        moves += [Move(each, [a, n + (n >= at)], [a, 0, n]) for n, each in enumerate(others)]
        if facts.grant(keeps_order(moves, [loop.counter, *piece.counters], facts)):
            gathered = Piece(
                (replace(row, counter=inner, extent=extent), *rest), with_values(piece.store, values)
            )
            others = recounted(others, {loop.counter: r})
            body = (*others[:position], gathered.statement, *others[position:])
            return _entered(replace(loop, counter=outer, body=body), facts)
    return None
