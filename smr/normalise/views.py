"""Checks that each access is a strided view that can be computed before the nest starts.

Bounds, strides and base pointers are evaluated once, in the guard. That is right if the nest does
not overwrite them, and safe if the nest would have evaluated them too.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from smr.ir.expressions import ZERO, binary, compare, is_risky
from smr.ir.nodes import (
    Apart,
    Assume,
    Block,
    Choice,
    Counter,
    Element,
    Expression,
    If,
    Index,
    Load,
    Loop,
    Statement,
    Unsupported,
    Variable,
    Widened,
)
from smr.ir.polynomial import Compound, Polynomial, Select
from smr.ir.walk import acts, base_of, children, has_calls, nodes, rebuilt, statements, writes
from smr.normalise.assumptions import Facts, varies
from smr.normalise.induction import Placeholder

MAX_LOOP_DEPTH = 12


def establish_views(block: Block, assigned: list[Variable], facts: Facts) -> Block:
    if any(isinstance(node, Compound) for node in nodes(block)):
        block = rebuilt(block, _made_plain)
    everything = list(nodes(block))
    symbols = list(dict.fromkeys(node for node in everything if isinstance(node, Widened)))
    _check_symbols_are_fixed(block, everything, symbols)
    _check_safe_to_evaluate_early(block, everything, symbols)
    later: list[Loop | Assume] = []
    result = _collect_assumptions(block, facts, later, certain=True, depth=0)
    for statement in later:
        _assume(statement, facts)
    _protect_inputs(result, everything, symbols, assigned, facts)
    for pair in (node for node in everything if isinstance(node, Apart)):
        facts.assume_disjoint(facts.view(pair.first), facts.view(pair.second))
    return result


def _made_plain(node: Any) -> Any:
    return _plain(node) if isinstance(node, Polynomial) else node


def _plain(value: Polynomial) -> Polynomial:
    """With expressions for compound symbols. One that follows the loops is refused later."""
    symbols: dict[Hashable, Polynomial] = {}
    for symbol in value.symbols():
        if isinstance(symbol, Widened) and (inner := rebuilt(symbol, _made_plain)) != symbol:
            symbols[symbol] = Polynomial.of(inner)
        if not isinstance(symbol, Compound):
            continue
        first, second, *others = map(_plain, symbol.parts)
        expression: Expression = binary("divsi", Index(first + second - 1), Index(second))
        if isinstance(symbol, Select):
            expression = Choice(compare("sgt", Index(first), ZERO), Index(second), Index(others[0]))
        symbols[symbol] = Polynomial.of(Widened(expression, False))
    return value.substitute(symbols)


def _check_symbols_are_fixed(block: Block, everything: list[Any], symbols: list[Widened]) -> None:
    written = {base_of(place) for place in writes(block)}
    for node in nodes(tuple(symbols)):
        if isinstance(node, Counter | Placeholder) or (
            isinstance(node, Load) and base_of(node.place) in written
        ):
            raise Unsupported("a subscript or bound is not linear in the loop variables")
    for node in everything:
        if isinstance(node, Placeholder):
            raise Unsupported(f"'{node.variable}' does not change by a fixed step")


def _always_evaluated(node: Any) -> list[Any]:
    if isinstance(node, Choice | If):
        return [node.condition]
    if isinstance(node, Loop) and varies(node.extent):
        return [node.extent]
    return [] if isinstance(node, Assume) and node.conditional else children(node)


def _check_safe_to_evaluate_early(block: Block, everything: list[Any], symbols: list[Widened]) -> None:
    early = [node for node in everything if isinstance(node, Variable) and node.may_trap]
    early += filter(is_risky, nodes(tuple(symbols)))
    if early and not set(early) <= set(nodes(block, _always_evaluated)):
        raise Unsupported("a pointer or bound is read only under a condition")
    in_memory = early or any(isinstance(node, Variable) and node.homes for node in everything)
    acting = [statement for statement in statements(block) if not isinstance(statement, Assume)]
    if in_memory and len(acting) > 1 and has_calls(block):
        raise Unsupported("a call might change a variable that the loop reads")


def _assume(statement: Loop | Assume, facts: Facts) -> None:
    if isinstance(statement, Assume):
        facts.assume_within(statement.value, statement.low, statement.high)
    else:
        facts.assume_positive(facts.bounds[statement.counter])


def _collect_assumptions(
    block: Block, facts: Facts, later: list[Loop | Assume], certain: bool, depth: int
) -> Block:
    """Those about code that may not run wait until the loops that do run are known to."""
    if depth > MAX_LOOP_DEPTH:
        raise Unsupported(f"it nests more than {MAX_LOOP_DEPTH} loops")
    result: list[Statement] = []
    for statement in block:
        if isinstance(statement, Loop):
            facts.enter_loop(statement.counter, statement.extent)
        if isinstance(statement, Loop | Assume):
            if certain and not getattr(statement, "conditional", False):
                _assume(statement, facts)
            else:
                later.append(statement)
        if isinstance(statement, Loop):
            runs = certain and not varies(statement.extent)
            statement = replace(
                statement, body=_collect_assumptions(statement.body, facts, later, runs, depth + 1)
            )
        elif isinstance(statement, If):
            body, otherwise = (
                _collect_assumptions(arm, facts, later, False, depth)
                for arm in (statement.body, statement.otherwise)
            )
            statement = replace(statement, body=body, otherwise=otherwise)
        if acts((statement,)) or has_calls(statement):
            result.append(statement)
    return tuple(result)


def _protect_inputs(
    block: Block, everything: list[Any], symbols: list[Widened], assigned: list[Variable], facts: Facts
) -> None:
    """Assumes that no store changes an input, and that no access sees a variable that changes."""
    touched = [facts.view(node) for node in dict.fromkeys(n for n in everything if isinstance(n, Element))]
    written = [facts.view(place) for place in writes(block) if isinstance(place, Element)]
    inputs = [home for node in everything if isinstance(node, Variable) for home in node.homes]
    inputs += [facts.view(node) for node in nodes(tuple(symbols)) if isinstance(node, Element)]
    for view in dict.fromkeys(written):
        for home in dict.fromkeys(inputs):
            facts.assume_disjoint(view, home)
    for variable in assigned:
        for home in variable.homes:
            for view in dict.fromkeys(touched + inputs):
                if view not in variable.homes:
                    facts.assume_disjoint(home, view)
