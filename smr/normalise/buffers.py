"""Gives each iteration its own copy of a buffer that it fills before it reads, so that the loop can be split.

    for (i ...) {                              for (i ...) {
      for (j ...) t[j] = f(a[i], j);     ->      for (j ...) all[i][j] = f(a[i], j);
      for (j ...) a[i][j] = t[j];                for (j ...) a[i][j] = all[i][j];
    }                                          }
                                               for (j ...) t[j] = all[n - 1][j];

The copies are allocated, and only if the loop touches a matrix of the same shape.
"""

from dataclasses import replace
from typing import Any

from smr.ir.nodes import Block, Element, Index, Load, Loop, Statement, Store, Variable
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, counters, reads, rebuilt, writes
from smr.normalise.assumptions import Facts, linear_parts, varies
from smr.normalise.pieces import Piece, in_all_blocks


def expand_buffers(block: Block, facts: Facts) -> Block:
    def expanded(statement: Statement) -> Block:
        if isinstance(statement, Loop) and not varies(statement.extent):
            for position, each in enumerate(statement.body):
                piece = Piece.of(each)
                if piece and _fills_a_buffer(piece, statement, statement.body[:position], facts):
                    return _expanded(statement, piece, facts)
        return (statement,)

    return in_all_blocks(block, lambda inner: sum(map(expanded, inner), ()))


def _fills_a_buffer(fill: Piece, loop: Loop, earlier: Block, facts: Facts) -> bool:
    buffer = fill.store.place
    if len(fill.loops) != 1 or varies(length := fill.loops[0].extent) or not isinstance(buffer, Element):
        return False
    if buffer.base in map(base_of, reads((*earlier, fill.store)) + writes(earlier)) or buffer.base.local:
        return False
    inner, start = counters(loop.body), buffer.address - Polynomial.of(fill.counters[0])
    columns = {Polynomial.of(counter) for counter in inner if facts.extents[counter] == length}
    places = [place for place in reads(loop.body) + writes(loop.body) if isinstance(place, Element)]

    def is_matrix(place: Element) -> bool:
        steps = linear_parts(place.address)[1]
        return loop.counter in steps and any(Polynomial.of(counter) in columns for counter in steps)

    return (
        not start.mentions([loop.counter, *inner])
        and all(place.address - start in columns for place in places if place.base is buffer.base)
        and any(map(is_matrix, places))
    )


def _expanded(loop: Loop, fill: Piece, facts: Facts) -> Block:
    buffer, (row,) = fill.store.place, fill.loops
    assert isinstance(buffer, Element)
    start, type_ = buffer.address - Polynomial.of(row.counter), buffer.type
    copies = Variable("copies", type_, f"memref<?x{type_}>", unsigned=buffer.base.unsigned, local=True)
    copies.length = loop.extent * row.extent
    facts.keep_apart([buffer], reads(loop.body) + writes(loop.body))

    def moved(node: Any) -> Any:
        if isinstance(node, Element) and node.base is buffer.base:
            return Element(copies, Index(node.address - start + row.extent * Polynomial.of(loop.counter)))
        return node

    last = Element(copies, Index(copies.length - row.extent + Polynomial.of(row.counter)))
    return rebuilt(loop, moved), replace(row, body=(Store(buffer, Load(last)),))
