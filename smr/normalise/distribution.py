"""Splits a loop between statements, wherever no later one feeds an earlier one.

for (i ...) {                              for (i ...) y[i] = 0;
  y[i] = 0;                          ->    for (i ...)
  for (j ...) y[i] += a[i][j] * x[j];        for (j ...) y[i] += a[i][j] * x[j];
}
"""

from collections import Counter as Multiset
from dataclasses import dataclass, replace
from itertools import pairwise

from smr.ir.expressions import increments
from smr.ir.nodes import Block, Element, If, Index, Loop, Place, Statement, Store, View
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, reads, statements, with_blocks
from smr.normalise.assumptions import Facts, linear_parts, may_be_injective

MAX_PIECES = 32


@dataclass(frozen=True)
class _Access:
    place: Place
    written: bool
    adds: bool = False
    """It only adds to the place, so its order among others that do is free."""


def distribute(block: Block, facts: Facts) -> Block:
    result: list[Statement] = []
    for statement in block:
        statement = with_blocks(statement, lambda inner: distribute(inner, facts))
        if isinstance(statement, Loop) and len(statement.body) <= MAX_PIECES:
            accesses = [_accesses(piece) for piece in statement.body]
            cuts = [
                cut
                for cut in range(1, len(accesses))
                if _split(statement, accesses[:cut], accesses[cut:], facts)
            ]
            spans = pairwise([0, *cuts, len(accesses)])
            result += [replace(statement, body=statement.body[a:b]) for a, b in spans if a < b]
        else:
            result.append(statement)
    return tuple(result)


def _accesses(piece: Statement) -> list[_Access]:
    found = []
    for statement in statements((piece,)):
        if isinstance(statement, Store):
            added = increments(statement)
            found.append(_Access(statement.place, True, adds=added is not None))
            sources = reads(tuple(term for _, term in added) if added else statement.value)
        else:
            sources = reads(statement.condition) if isinstance(statement, If) else []
        found += [_Access(place, False) for place in sources]
    return found


def _split(loop: Loop, before: list[list[_Access]], after: list[list[_Access]], facts: Facts) -> bool:
    """Whether the loop may be cut between the two groups, and if so assumes what that takes."""
    early, late = (dict.fromkeys(access for piece in group for access in piece) for group in (before, after))
    conflicts = [(a, b) for a in early for b in late if a.written or b.written]
    slices = [
        _own_slice(loop, a.place, b.place, facts)
        for a, b in conflicts
        if base_of(a.place) is base_of(b.place) and not (a.adds and b.adds)
    ]
    if None in slices:
        return False
    for view in filter(None, slices):
        facts.assume_injective(view)
    for a, b in conflicts:
        facts.keep_apart([a.place], [b.place])
    return True


def _own_slice(loop: Loop, first: Place, second: Place, facts: Facts) -> View | None:
    """A view that, if injective, shows that two accesses meet only within one iteration of `loop`."""
    if not isinstance(first, Element) or not isinstance(second, Element):
        return None
    inner = [statement.counter for statement in statements(loop.body) if isinstance(statement, Loop)]
    rows = [place.address.substitute(dict.fromkeys(inner, Polynomial())) for place in (first, second)]
    step = linear_parts(rows[0])[1].get(loop.counter)
    shapes = [
        facts.view(Element(place.base, Index(place.address - row))).dimensions
        for place, row in zip((first, second), rows, strict=True)
    ]
    if rows[0] != rows[1] or step is None or Multiset(shapes[0]) != Multiset(shapes[1]):
        return None
    view = View(first.base, facts.view(first).offset, ((facts.bounds[loop.counter], step), *shapes[0]))
    return view if may_be_injective(view) else None
