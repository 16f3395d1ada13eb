"""Joins a loop over tiles with the loop that walks one.

    for (t = 0; t < n; t += T)
      for (j ...)                                   for (j ...)
        for (i = t; i < min(t + T, n); i++)   ->      for (i = 0; i < n; i++)

First the inner loop is only marked, and stands for its whole range, which makes the nest rectangular
for the steps in between. The outer loop goes once distribution has made the nest perfect.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial, reduce
from itertools import permutations
from typing import Any

from smr.ir.nodes import Apart, Assume, Block, Constant, Counter, If, Loop, Statement, Unsupported
from smr.ir.polynomial import Ceiling, Polynomial, Select, least
from smr.ir.walk import (
    acts,
    counters,
    has_calls,
    nodes,
    polynomials,
    rebuilt,
    statements,
    with_blocks,
    with_values,
)
from smr.normalise.assumptions import Facts, varies
from smr.normalise.integers import MAX_COUNT, MAX_STEP
from smr.normalise.pieces import Piece, for_each_piece, in_all_blocks

MAX_CASES = 64


def _choices(value: Polynomial) -> list[Select]:
    return [each for each in value.symbols() if isinstance(each, Select) and varies(Polynomial.of(each))]


def is_tiled(block: Block) -> bool:
    return any(isinstance(each, Loop) and _choices(each.extent) for each in statements(block))


def _cases(value: Polynomial, *, only_least: bool = False) -> list[Polynomial]:
    """The values that it chooses among. With `only_least`, it is the least of them."""
    done, pending = [], [value]
    while pending:
        value = pending.pop()
        if not (choices := _choices(value)):
            done.append(value)
            continue
        test, then, otherwise = choices[0].parts
        parts = value.linear_in(choices[:1].__contains__) if only_least else None
        sign = parts[1][choices[0]].constant if parts else None
        if only_least and (sign not in (1, -1) or (test - (otherwise - then) * sign).constant not in (0, 1)):
            raise Unsupported("a loop bound is not linear in the loop variables")
        pending += [value.substitute({choices[0]: each}) for each in (then, otherwise)]
        if len(done) + len(pending) > MAX_CASES:
            raise Unsupported("a loop bound is too complicated")
    return list(dict.fromkeys(done))


def _whole_tiles(value: Polynomial) -> Polynomial:
    """A fixed bound on an extent that is cut short in the last tile."""
    counts: dict[Hashable, Polynomial] = {
        each: Ceiling((_whole_tiles(each.parts[0]), each.parts[1])).folded()
        for each in value.symbols()
        if isinstance(each, Ceiling) and _choices(each.parts[0])
    }
    return min(_cases(value.substitute(counts), only_least=True), key=varies)


def only_checks(block: Block) -> Block:
    """The loops with what they assume, in at least all their iterations, and no work."""
    result: list[Statement] = []
    for statement in block:
        if isinstance(statement, Assume):
            cases = _cases(statement.value)
            conditional = statement.conditional or len(cases) > 1
            result += [replace(statement, value=case, conditional=conditional) for case in cases]
        elif isinstance(statement, Loop):
            if _whole_tiles(statement.extent) != statement.extent:
                # What follows takes the loop to run, as it does in the first tile if in any.
                ends = _cases(statement.extent, only_least=True)
                origin: dict[Hashable, Polynomial] = {
                    each: Polynomial() for each in nodes(statement.extent) if isinstance(each, Counter)
                }
                result += [Assume(end.substitute(origin), 1, MAX_COUNT) for end in ends]
            result.append(
                replace(statement, extent=_whole_tiles(statement.extent), body=only_checks(statement.body))
            )
        elif isinstance(statement, If):
            result.append(If(Constant("1", "i1"), only_checks(statement.body + statement.otherwise), ()))
    return tuple(result)


def only_work(block: Block) -> Block:
    """An `Apart` stays, so that it speaks of whole ranges rather than of whole tiles.

    So does what is assumed of fixed values, on which the safety of evaluating the next bound may rest.
    """

    def stays(statement: Statement) -> bool:
        if isinstance(statement, Assume):
            return not varies(statement.value)
        inside = statements((statement,))
        return acts((statement,)) or has_calls(statement) or any(isinstance(each, Apart) for each in inside)

    return in_all_blocks(block, lambda inner: tuple(filter(stays, inner)))


def mark_tiles(block: Block) -> Block:
    """`block` has no checks, and gets those that the marks need."""
    checks: list[Assume] = []
    sizes: dict[Counter, Polynomial] = {}

    def marked(block: Block, outer: list[Loop]) -> Block:
        result = []
        for statement in block:
            path = [*outer, statement] if isinstance(statement, Loop) else outer
            statement = with_blocks(statement, partial(marked, outer=path))
            while isinstance(statement, Loop) and _choices(statement.extent):
                statement = _widened(statement, outer, sizes, checks)
            result.append(statement)
        return tuple(result)

    block = marked(block, [])
    tiles = tile_counters(block)

    def bounded(node: Any) -> Any:
        if not isinstance(node, Loop) or node.counter not in tiles:
            return node
        *before, inner = node.body
        if (
            isinstance(inner, Loop)
            and inner.tiles[:1] == (node.counter,)
            and all(isinstance(each, Assume) for each in before)
        ):
            body = (*before, *inner.body)
            return replace(inner, tiles=inner.tiles[1:], body=body, location=node.location)
        return replace(node, extent=_whole_tiles(node.extent))

    return (*checks, *rebuilt(block, bounded))


def tile_counters(block: Block) -> set[Counter]:
    return {tile for each in statements(block) if isinstance(each, Loop) for tile in each.tiles}


def _widened(loop: Loop, outer: list[Loop], sizes: dict[Counter, Polynomial], checks: list[Assume]) -> Loop:
    ends = _cases(loop.extent, only_least=True)
    tiles = next(
        (each for each in reversed(outer) if any(end.mentions([each.counter]) for end in ends)), None
    )
    limits = [end for end in ends if tiles and not end.mentions([tiles.counter])]
    if not tiles or len(limits) != 1 or varies(size := limits[0]):
        raise Unsupported("a loop bound is not linear in the loop variables")
    start, counter = size * Polynomial.of(tiles.counter), Counter()
    ends = [end + start for end in ends if end != size]
    body = with_values(loop.body, {loop.counter: Polynomial.of(counter) - start})
    if (
        sizes.setdefault(tiles.counter, size) != size
        or tiles.counter in tile_counters(body)
        or any(each.mentions([tiles.counter]) for each in (*ends, *polynomials(body)))
    ):
        raise Unsupported("its tiles are not all treated alike")
    checks.append(Assume(size, 1, MAX_STEP, conditional=True))
    ends += _where_tiles_end(tiles.extent, size, ends, checks)
    return replace(
        loop, counter=counter, extent=reduce(least, ends), body=body, tiles=(*loop.tiles, tiles.counter)
    )


def _where_tiles_end(
    count: Polynomial, size: Polynomial, ends: list[Polynomial], checks: list[Assume]
) -> list[Polynomial]:
    """The limits that the number of tiles puts on the whole range, besides `ends`."""
    ceiling = next(iter(count.symbols()), None)
    if isinstance(ceiling, Ceiling) and count == Polynomial.of(ceiling) and ceiling.parts[1] == size:
        others = [end for end in _cases(ceiling.parts[0], only_least=True) if end not in ends]
        if all(end.constant and size.constant and end.constant % size.constant == 0 for end in others):
            return others
    if varies(count):
        raise Unsupported("its tiles do not cover a range")
    checks.append(Assume(count, 0, MAX_STEP, conditional=True))
    if len(ends) > 1 or varies(ends[0]):
        return [count * size]
    checks.append(Assume(count * size - ends[0], 0, MAX_COUNT, conditional=True))
    return []


def untile(block: Block, tiles: set[Counter], facts: Facts) -> Block:
    def joined(piece: Piece) -> list[Piece] | None:
        walked = {tile for loop in piece.loops for tile in loop.tiles}
        if not walked or not walked <= set(piece.counters) or not facts.grant(piece.in_any_order(facts)):
            return None
        # A temporary may have brought the number of the tile in since the marks were made.
        if any(map(piece.uses, walked)):
            return None
        loops = (replace(loop, tiles=()) for loop in piece.loops if loop.counter not in walked)
        return [replace(piece, loops=tuple(loops))]

    block = for_each_piece(block, joined)
    if tiles & set(counters(block)):
        raise Unsupported("its tiles cannot be joined")
    return block


def collapse(block: Block, facts: Facts) -> Block:
    """Makes one loop of two that only ever appear as `i * n + j`, where `j` runs to `n`."""

    def collapsed(piece: Piece) -> list[Piece] | None:
        for outer, inner in permutations(piece.loops, 2):
            if (
                varies(outer.extent)
                or varies(inner.extent)
                or piece.bounds_others(outer)
                or piece.bounds_others(inner)
            ):
                continue
            whole = replace(inner, counter=Counter(), extent=outer.extent * inner.extent)
            position = Polynomial.of(whole.counter) - inner.extent * Polynomial.of(outer.counter)
            result = piece.with_loop(inner, whole, position)
            if result.uses(outer.counter) or not piece.uses(outer.counter):
                continue
            if facts.grant(piece.in_any_order(facts)):
                facts.enter_loop(whole.counter, whole.extent)
                facts.merged += 1
                result = result.with_loop(outer, None, Polynomial())
                return collapsed(result) or [result]
        return None

    return for_each_piece(block, collapsed)
