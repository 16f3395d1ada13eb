"""Gives the loops over a triangle one shape, if its points may be visited in any order.

A triangle can be walked from three corners, along two edges each, in rows that grow or shrink.
The walk that is chosen has no empty row, and follows the rows of the matrix that the triangle is in.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import permutations, product

from smr.ir.nodes import Block, Counter, Loop, Statement
from smr.ir.polynomial import Polynomial
from smr.ir.walk import with_values
from smr.normalise.assumptions import Facts, varies
from smr.normalise.dependence import commute
from smr.normalise.loop_order import steps_of
from smr.normalise.pieces import Piece, for_each_piece, in_all_blocks

Point = tuple[Polynomial, ...]
"""Three numbers that are not negative, and whose sum is one less than the triangle's size."""


@dataclass(frozen=True)
class Triangle:
    piece: Piece
    rows: Loop
    row: Loop
    size: Polynomial

    @staticmethod
    def of(piece: Piece) -> "Triangle | None":
        sloped = [loop for loop in piece.loops if loop.extent.mentions(piece.counters)]
        outer = [loop for loop in piece.loops if piece.bounds_others(loop)]
        if len(sloped) != 1 or len(outer) != 1 or varies(outer[0].extent):
            return None
        (row,), (rows,) = sloped, outer
        counter = Polynomial.of(rows.counter)
        for shortest in (
            (row.extent - counter).constant,
            (row.extent - (rows.extent - counter - 1)).constant,
        ):
            if shortest is not None and shortest <= 1:
                return Triangle(piece, rows, row, rows.extent + shortest - 1)
        return None

    def _counters_at(self, point: Point) -> dict[Hashable, Polynomial]:
        along, across, _ = point
        grows = self.row.extent.terms[(self.rows.counter,)] > 0
        return {
            self.row.counter: along,
            self.rows.counter: along + across + self.rows.extent - self.size if grows else across,
        }

    def _walked(self, rows: Loop, row: Loop | None, point: Point) -> Piece:
        """The piece with other loops, in whose counters `point` is written."""
        loops = (
            rows if loop is self.rows else row if loop is self.row else loop for loop in self.piece.loops
        )
        return Piece(tuple(filter(None, loops)), with_values(self.piece.store, self._counters_at(point)))

    def borders(self) -> Iterator[tuple[int, Piece]]:
        """The lines just outside each edge, in both directions."""
        line = replace(self.rows, counter=Counter(), extent=self.size + 1)
        step = Polynomial.of(line.counter)
        for edge, ends in product(range(3), permutations((step, self.size - step))):
            yield edge, self._walked(line, None, (*ends[:edge], Polynomial.of(-1), *ends[edge:]))

    def best_walk(self, facts: Facts, outside: int | None = None) -> Piece:
        """With `outside`, of the triangle that has one more line beyond that edge."""
        size = self.size + int(outside is not None)
        outer, inner = Counter(), Counter()
        a, b = Polynomial.of(outer), Polynomial.of(inner)
        walks = [
            (extent, tuple(each - int(edge == outside) for edge, each in enumerate(corner)))
            for extent, point in ((a + 1, (b, a - b, size - a - 1)), (size - a, (b, a, size - a - b - 1)))
            for corner in permutations(point)
        ]
        old_steps = steps_of(self.piece.store)

        def cost(walk: tuple[Polynomial, Point]) -> tuple[int, ...]:
            values = self._counters_at(walk[1]).items()
            pairs = [
                [
                    sum(
                        (steps[old] * value.terms.get((new,), 0) for old, value in values if old in steps),
                        Polynomial(),
                    )
                    for new in (outer, inner)
                ]
                for steps in old_steps
            ]
            # A vector has one of these strides equal to 0, or the two equal in size.
            matrices = [b.constant == 1 for a, b in pairs if a.terms and b.terms and a not in (b, -b)]
            backwards = sum(step.leading[1] < 0 for pair in pairs for step in pair if step.terms)
            return -sum(matrices), backwards, sum(len(step.terms) for pair in pairs for step in pair)

        extent, point = min(walks, key=cost)
        facts.enter_loop(outer, size)
        facts.enter_loop(inner, extent)
        rows, row = (
            replace(self.rows, counter=outer, extent=size),
            replace(self.row, counter=inner, extent=extent),
        )
        return self._walked(rows, row, point)


def orient_triangles(block: Block, facts: Facts) -> Block:
    def oriented(piece: Piece) -> list[Piece] | None:
        triangle = Triangle.of(piece)
        return [triangle.best_walk(facts)] if triangle and facts.grant(piece.in_any_order(facts)) else None

    return in_all_blocks(for_each_piece(block, oriented), lambda inner: _larger_first(inner, facts))


def _larger_first(block: Block, facts: Facts) -> Block:
    """Of two triangles that make up a square, the one with the diagonal."""
    result: list[Statement] = list(block)
    for position in range(1, len(result)):
        pair = first, second = result[position - 1 : position + 1]
        early, late = ((piece := Piece.of(each)) and Triangle.of(piece) for each in pair)
        if (
            early
            and late
            and late.size == early.size + 1
            and facts.grant(commute((first,), (second,), facts))
        ):
            result[position - 1 : position + 1] = second, first
    return tuple(result)
