"""Makes one accumulator of several whose values are only added together in the end.

even = odd = 0;                                       even = 0;
for (...) { even += x[i]; odd += x[i + 1]; }    ->    for (...) { even += x[i]; even += x[i + 1]; }
c = even + odd;                                       c = even;
"""

from dataclasses import replace
from itertools import permutations
from typing import Any

from smr.ir.expressions import addends, adding, increments, is_zero, total
from smr.ir.nodes import Block, Load, Op, Store, Variable
from smr.ir.walk import nodes, reads, rebuilt, substituted, writes
from smr.normalise.scalars import in_each_block, restarts


def join_partial_sums(nest: Block) -> Block:
    def joined(block: Block, own: set[Variable]) -> Block:
        for position, statement in enumerate(block):
            for whole in nodes(statement.value) if isinstance(statement, Store) else ():
                terms = addends(whole) if isinstance(whole, Op) else []
                sums = [
                    (sign, term.place)
                    for sign, term in terms
                    if isinstance(term, Load) and isinstance(term.place, Variable)
                ]
                for (sign, kept), (other_sign, dropped) in permutations(sums, 2):
                    if sign == other_sign and dropped in own and kept is not dropped:
                        rest = total([term for term in terms if term != (sign, Load(dropped))])
                        end = substituted(statement, whole, rest)
                        if result := _joined(block, position, end, kept, dropped, own):
                            return joined(result, own)
        return block

    return in_each_block(nest, joined)


def _joined(
    block: Block, position: int, end: Any, kept: Variable, dropped: Variable, own: set[Variable]
) -> Block | None:
    first = next(n for n, statement in enumerate(block) if dropped in reads(statement) + writes((statement,)))
    start, middle, after = block[first], block[first + 1 : position], block[position + 1 :]
    if first == position or not isinstance(start, Store) or not restarts(start, dropped):
        return None
    others = rebuilt(middle, lambda node: _without_self(node, (kept, dropped)))
    if (
        dropped not in writes(middle)
        or {kept, dropped} & {*reads(others), *writes(others), *reads(start.value)}
        or [reads(block[position]).count(each) for each in (kept, dropped)] != [1, 1]
        or dropped in reads(after) + writes((end, *after))
        or not (end.place is kept or (kept in own and kept not in reads(after)))
    ):
        return None
    opening = () if is_zero(start.value) else (adding(replace(start, place=kept), [(False, start.value)]),)
    closing = () if end.value == Load(end.place) else (end,)
    return (*block[:first], *opening, *substituted(middle, dropped, kept), *closing, *after)


def _without_self(node: Any, sums: tuple[Variable, ...]) -> Any:
    """An increment of one of the sums, as a store of only what it adds, to somewhere else."""
    if isinstance(node, Store) and node.place in sums and (added := increments(node)):
        return Store(Variable("added", node.place.type), total(added))
    return node
