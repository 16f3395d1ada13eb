"""Moves a test that the nest cannot change out of it, and gives each answer a copy of the nest.

for (...)                                       if (trans) for (...) s += a[k][i];
  s += trans ? a[k][i] : a[i][k];       ->      else       for (...) s += a[i][k];
"""

from collections.abc import Iterator
from typing import Any

from smr.ir.expressions import is_risky
from smr.ir.nodes import Block, Choice, Constant, Expression, If, Op, Statement, While
from smr.ir.polynomial import Polynomial, Select
from smr.ir.walk import BLOCKS, has_calls, nodes, reads, rebuilt, replace, statements
from smr.normalise.induction import assigned_in

MAX_TESTS = 2
_TRUTH = {True: Constant("1", "i1"), False: Constant("0", "i1")}


def unswitch(block: Block) -> Block | None:
    """For the tests in the innermost loops of a nest as it is lifted. None if there are none, or too many."""
    tests = list(dict.fromkeys(_fixed_tests(block)))
    if not 0 < len(tests) <= MAX_TESTS or has_calls(block):
        return None
    for test in tests:
        block = (If(test, decided(block, test, True), decided(block, test, False)),)
    return block


def _fixed_tests(block: Block) -> Iterator[Expression]:
    changing = set(assigned_in(block))
    for loop in statements(block):
        if isinstance(loop, While) and not any(isinstance(each, While) for each in statements(loop.body)):
            for test in (node.condition for node in nodes(loop.body) if isinstance(node, If | Choice)):
                if reads(test) and not changing & set(reads(test)) and not any(map(is_risky, nodes(test))):
                    yield test


def decided(block: Block, test: Select | Expression, answer: bool) -> Block:
    def decide(node: Any) -> Any:
        kind = type(node)
        if kind is Polynomial and isinstance(test, Select):
            return node.substitute({test: test.parts[1 if answer else 2]})
        if kind is type(test) and node == test:
            return _TRUTH[answer]
        if kind is Choice and node.condition in _TRUTH.values():
            return node.then if node.condition == _TRUTH[True] else node.otherwise
        if kind is Op and node.name == "arith.andi" and _TRUTH[False] in node.operands:
            return _TRUTH[False]
        if kind is Op and node.name == "arith.andi" and _TRUTH[True] in node.operands:
            return node.operands[node.operands[0] == _TRUTH[True]]
        if kind in BLOCKS:
            return replace(node, **{name: _taken(getattr(node, name)) for name in BLOCKS[kind]})
        return node

    return _taken(rebuilt(block, decide))


def _taken(block: Block) -> Block:
    result: list[Statement] = []
    for statement in block:
        if isinstance(statement, If) and statement.condition in _TRUTH.values():
            result += statement.body if statement.condition == _TRUTH[True] else statement.otherwise
        else:
            result.append(statement)
    return tuple(result)
