"""Turns a test of a loop variable into bounds, by cutting the loop where the answer changes.

for (j = 0; j < n; j++)                          for (j = 0; j <= i; j++) s += a[i][j];
  s += j <= i ? a[i][j] : a[j][i];       ->      for (; j < n; j++) s += a[j][i];
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from smr.ir.expressions import integer_predicate, is_risky
from smr.ir.nodes import (
    Apart,
    Assume,
    Block,
    Constant,
    Counter,
    If,
    Load,
    Loop,
    Op,
    Statement,
    Unsupported,
)
from smr.ir.polynomial import Polynomial, Select, least
from smr.ir.walk import acts, counters, nodes, polynomials, recounted, with_blocks, writes
from smr.normalise.assumptions import varies
from smr.normalise.inequalities import may_hold
from smr.normalise.integers import MAX_COUNT, Evaluator, is_ordering
from smr.normalise.unswitching import decided

MAX_CUTS = 6


def split_ranges(block: Block) -> tuple[Block, Block] | None:
    """Loops that hold only what the cuts assume, and the nest after them. None if there are no cuts."""
    splitter = _Splitter(block)
    checks: list[Statement] = []
    result = splitter.block(block, [], [], checks)
    return (tuple(checks), result) if splitter.cuts else None


class _Splitter:
    def __init__(self, nest: Block) -> None:
        self._written = writes(nest)
        self.cuts = 0

    def block(
        self, block: Block, outer: list[Loop], limits: list[Polynomial], checks: list[Statement]
    ) -> Block:
        result: list[Statement] = []
        for statement in block:
            if not isinstance(statement, Loop):
                result.append(with_blocks(statement, lambda inner: self.block(inner, outer, limits, checks)))
                continue
            # A loop with a fixed extent is assumed to run.
            known = limits if varies(statement.extent) else [*limits, statement.extent - 1]
            if (parts := self._cut(statement, [*outer, statement], known, checks)) is not None:
                result += self.block(parts, outer, known, checks)
            else:
                counter = Polynomial.of(statement.counter)
                inside = [*limits, counter, statement.extent - counter - 1]
                result.append(
                    replace(statement, body=self.block(statement.body, [*outer, statement], inside, checks))
                )
        return tuple(result)

    def _tests(self, loop: Loop) -> Iterator[tuple[Any, Polynomial, Block]]:
        """Each comparison of indices, with its gap and what that assumes."""
        for node in dict.fromkeys(node for node in nodes(loop.body) if isinstance(node, Select | Op)):
            if isinstance(node, Select):
                if not any(
                    node in each.extent.symbols() for each in nodes(loop.body) if isinstance(each, Loop)
                ):
                    yield node, node.parts[0], ()
            elif node.name == "arith.cmpi" and any(
                each.mentions([loop.counter]) for each in polynomials(node)
            ):
                evaluator = Evaluator([])
                try:
                    yield node, evaluator.gap(node), tuple(evaluator.output)
                except Unsupported:
                    continue

    def _is_fixed(self, gap: Polynomial) -> bool:
        inside = nodes(tuple(symbol for symbol in gap.symbols() if not isinstance(symbol, Counter)))
        return not any(
            is_risky(node)
            or isinstance(node, Counter)
            or (isinstance(node, Load) and node.place in self._written)
            for node in inside
        )

    def _cut(
        self, loop: Loop, path: list[Loop], limits: list[Polynomial], checks: list[Statement]
    ) -> Block | None:
        # What one part stores must also stay apart from what another reads.
        pairs = tuple(each for each in nodes(loop.body) if isinstance(each, Apart))
        if any(each.mentions([loop.counter]) for each in polynomials(pairs)):
            return None
        for test, gap, assumed in self._tests(loop) if self.cuts < MAX_CUTS else ():
            parts = gap.linear_in(lambda symbol: symbol is loop.counter)
            slope = parts[1].get(loop.counter, Polynomial()).constant if parts else None
            if (
                not parts
                or slope not in (1, -1)
                or gap.mentions(counters(loop.body))
                or not self._is_fixed(gap)
            ):
                continue
            root = parts[0] * -slope
            if isinstance(test, Select) or is_ordering(test):
                points, answers = [root + int(slope > 0)], [slope < 0, slope > 0]
            else:
                equal = integer_predicate(test) == "eq"
                points, answers = [root, root + 1], [not equal, equal, not equal]
            ranges = pairwise([Polynomial(), *points, loop.extent])
            made = [
                _part(loop, start, end, decided(loop.body, test, answer), limits)
                for (start, end), answer in zip(ranges, answers, strict=True)
            ]
            if None not in made:
                self.cuts += 1
                checks += [] if varies(loop.extent) else [Assume(loop.extent, 1, MAX_COUNT, conditional=True)]
                for around in reversed(path) if assumed else ():
                    assumed = (replace(around, body=assumed),)
                checks += [If(Constant("1", "i1"), assumed, ())]
                return tuple(statement for part in made for statement in part or ())
        return None


def _part(
    loop: Loop, start: Polynomial, end: Polynomial, body: Block, limits: list[Polynomial]
) -> Block | None:
    """None if the range might start before the loop's."""
    if not acts(body) or not may_hold([], [*limits, end - start - 1]):
        return ()
    if may_hold([], [*limits, -start - 1]):
        return None
    if may_hold([], [*limits, end - loop.extent - 1]):
        end = least(end, loop.extent)
    if end - start == Polynomial.of(1):
        return recounted(body, {loop.counter: start})
    counter = Counter()
    body = recounted(body, {loop.counter: Polynomial.of(counter) + start})
    return (replace(loop, counter=counter, extent=end - start, body=body),)
