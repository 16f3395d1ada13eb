"""Where the values of scalar variables are needed."""

from collections.abc import Callable

from smr.ir.nodes import Block, If, Loop, Statement, Store, Variable
from smr.ir.walk import reads, substituted, with_blocks, writes

Step = Callable[[Block, set[Variable]], Block]
"""Rewrites one block, given the variables whose values neither enter nor leave it."""


def live_before(block: Block, live_after: set[Variable]) -> set[Variable]:
    live = live_after
    for statement in reversed(block):
        if isinstance(statement, Loop | If):
            arms = [statement.body, statement.otherwise if isinstance(statement, If) else ()]
            needed = reads(statement.condition) if isinstance(statement, If) else []
            live = set().union(*(live_before(arm, live) for arm in arms))
        else:
            needed = reads(statement)
            live = live.difference(writes((statement,)))
        live = live | {place for place in needed if isinstance(place, Variable)}
    return live


def _assigned(block: Block) -> set[Variable]:
    return {place for place in writes(block) if isinstance(place, Variable)}


def _results(nest: Block) -> set[Variable]:
    return {variable for variable in _assigned(nest) if variable.live_after}


def _with_inner(
    block: Block, live_after: set[Variable], change: Callable[[Block, set[Variable]], Block]
) -> Block:
    """Applies `change` to the blocks directly inside, with what is live at the end of each."""

    def changed(position: int, statement: Statement) -> Statement:
        if not isinstance(statement, Loop | If):
            return statement
        # What a loop needs on entry, it also needs at the end of its body.
        live = live_before(block[position + isinstance(statement, If) :], live_after)
        return with_blocks(statement, lambda inner: change(inner, live))

    return tuple(changed(position, statement) for position, statement in enumerate(block))


def in_each_block(nest: Block, step: Step) -> Block:
    """Innermost blocks first."""

    def visit(block: Block, live_after: set[Variable]) -> Block:
        block = _with_inner(block, live_after, visit)
        own = {variable for variable in _assigned(block) if variable.local}
        return step(block, own - live_after - live_before(block, set()))

    return visit(nest, _results(nest))


def restarts(statement: Statement, variable: Variable) -> bool:
    """Whether it gives the variable a value that owes nothing to its last one."""
    return (
        isinstance(statement, Store)
        and statement.place is variable
        and variable not in reads(statement.value)
    )


def split_variables(nest: Block) -> Block:
    """Gives each use of a scalar, from an assignment to its last read, a local variable of its own."""

    def split(block: Block, live_after: set[Variable]) -> Block:
        result = list(block)
        for start, statement in enumerate(result):
            variable = statement.place if isinstance(statement, Store) else None
            if not isinstance(variable, Variable) or not restarts(statement, variable):
                continue
            end = next(
                (n for n in range(start + 1, len(result)) if restarts(result[n], variable)), len(result)
            )
            if end < len(result) or variable not in live_after:
                fresh = Variable(variable.name, variable.type, unsigned=variable.unsigned, local=True)
                result[start:end] = substituted(tuple(result[start:end]), variable, fresh)
        return _with_inner(tuple(result), live_after, split)

    return split(nest, _results(nest))
