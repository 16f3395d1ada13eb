"""Removes scalars that only give a name to a value.

left = scale * a[i];
for (j ...) c[j] += left * b[j];     ->     for (j ...) c[j] += scale * a[i] * b[j];
"""

from smr.ir.nodes import Block, Expression, If, Load, Loop, Statement, Store, Variable
from smr.ir.walk import base_of, nodes, reads, substituted, with_blocks, writes
from smr.normalise.assumptions import Facts

MAX_EXPRESSION_NODES = 1500


def split_variables(block: Block) -> Block:
    """Gives each use of a scalar, from an assignment to its last read, a local variable of its own."""
    return _split(
        block, {place for place in writes(block) if isinstance(place, Variable) and place.live_after}
    )


def _live_before(block: Block, live: set[Variable]) -> set[Variable]:
    for statement in reversed(block):
        if isinstance(statement, Loop | If):
            arms = [statement.body, getattr(statement, "otherwise", ())]
            needed = reads(statement.condition) if isinstance(statement, If) else []
            live = set().union(*(_live_before(arm, live) for arm in arms))
        else:
            needed = reads(statement)
            live = live - {getattr(statement, "place", None)}
        live = live | {place for place in needed if isinstance(place, Variable)}
    return live


def _split(block: Block, live_after: set[Variable]) -> Block:
    result = list(block)
    for start, statement in enumerate(result):
        if not isinstance(statement, Store) or not isinstance(variable := statement.place, Variable):
            continue
        # An update such as `x = x + y` belongs to the use that it continues.
        if variable in reads(statement.value):
            continue
        ends = (end for end in range(start + 1, len(result)) if _restarts(result[end], variable))
        end = next(ends, len(result))
        if end < len(result) or variable not in live_after:
            fresh = Variable(
                variable.name, variable.type, unsigned=variable.unsigned, local=True, scratch=True
            )
            result[start:end] = substituted(tuple(result[start:end]), variable, fresh)
    for position, statement in enumerate(result):
        if isinstance(statement, Loop | If):
            # What a loop reads on entry is live at the end of its body too.
            live = _live_before(tuple(result[position + (not isinstance(statement, Loop)) :]), live_after)
            result[position] = with_blocks(statement, lambda inner, live=live: _split(inner, live))  # type: ignore[misc]
    return tuple(result)


def _restarts(statement: Statement, variable: Variable) -> bool:
    return (
        isinstance(statement, Store)
        and statement.place is variable
        and variable not in reads(statement.value)
    )


def forward_temporaries(block: Block, facts: Facts) -> Block:
    """Needs `split_variables` first, so that all of a temporary's reads follow it in its block."""
    result: list[Statement] = []
    rest = [with_blocks(statement, lambda inner: forward_temporaries(inner, facts)) for statement in block]
    while rest:
        statement = rest.pop(0)
        if (forwarded := _forwarded(statement, tuple(rest), facts)) is None:
            result.append(statement)
        else:
            rest = list(forwarded)
    return tuple(result)


def _forwarded(definition: Statement, rest: Block, facts: Facts) -> Block | None:
    """`rest` with the defined value written out at each use, if that is the same program."""
    if not isinstance(definition, Store) or not isinstance(variable := definition.place, Variable):
        return None
    if not variable.scratch or variable in reads(definition.value):
        return None
    # The use ends where a straight-line update such as `t = t * 2` takes over.
    updates = [position for position, statement in enumerate(rest) if variable in writes((statement,))]
    if updates and not isinstance(rest[updates[0]], Store):
        return None
    span = rest[: updates[0] + 1] if updates else rest
    users = [position for position, statement in enumerate(span) if variable in reads(statement)]
    if not users:
        return rest
    span = span[: users[-1] + 1]
    # A store evaluates its value before it writes.
    passed = writes(span[:-1] if isinstance(span[-1], Store) else span)
    sources = reads(definition.value)
    if {base_of(place) for place in passed} & {base_of(place) for place in sources}:
        return None
    if _size(definition.value) * reads(span).count(variable) > MAX_EXPRESSION_NODES:
        return None
    facts.keep_apart(passed, sources)
    return substituted(span, Load(variable), definition.value) + rest[len(span) :]


def _size(expression: Expression) -> int:
    return sum(1 for _ in nodes(expression))
