"""Removes scalars that only give a name to a value.

    left = scale * a[i];
    for (j ...) c[j] += left * b[j];     ->     for (j ...) c[j] += scale * a[i] * b[j];

That is legal if nothing that the value reads is written before its last use.
"""

from dataclasses import replace

from smr.ir.nodes import Block, Element, Expression, Load, Statement, Store, Variable
from smr.ir.walk import nodes, reads, substituted, writes
from smr.normalise.assumptions import Facts
from smr.normalise.dependence import untouched
from smr.normalise.scalars import in_each_block

MAX_EXPRESSION_NODES = 1500


def forward_temporaries(nest: Block, facts: Facts) -> Block:
    def forward(rest: Block, own: set[Variable]) -> Block:
        result: list[Statement] = []
        while rest:
            statement, rest = rest[0], rest[1:]
            forwarded = _forwarded(statement, rest, own, facts)
            if forwarded is None and (stored := _through_memory(statement, rest, own, facts)):
                rest = stored
            elif forwarded is None:
                result.append(statement)
            else:
                rest = forwarded
        return tuple(result)

    return in_each_block(nest, forward)


def _forwarded(definition: Statement, rest: Block, own: set[Variable], facts: Facts) -> Block | None:
    """`rest` with the defined value written out at each use, if that is the same program."""
    if not isinstance(definition, Store) or not isinstance(variable := definition.place, Variable):
        return None
    if variable not in own or variable in reads(definition.value):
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
    if _size(definition.value) * reads(span).count(variable) > MAX_EXPRESSION_NODES:
        return None
    if not facts.grant(untouched(reads(definition.value), passed, span, facts)):
        return None
    return substituted(span, Load(variable), definition.value) + rest[len(span) :]


def _through_memory(definition: Statement, rest: Block, own: set[Variable], facts: Facts) -> Block | None:
    """After `t = x[j] / d; x[j] = t;` the element can stand for the scalar, as long as it keeps its value."""
    match (definition, *rest[:1]):
        case (Store(Variable() as variable, value), Store(Element() as element, Load(source)) as copy) if (
            source is variable and variable in own and variable not in writes(rest)
        ):
            users = [position for position, statement in enumerate(rest) if variable in reads(statement)]
            span = rest[1 : users[-1] + 1]
            if element.type != "i8" and facts.grant(untouched([element], writes(span), span, facts)):
                renamed = substituted(span, Load(variable), Load(element))
                return (replace(copy, value=value), *renamed, *rest[users[-1] + 1 :])
    return None


def _size(expression: Expression) -> int:
    return sum(1 for _ in nodes(expression))
