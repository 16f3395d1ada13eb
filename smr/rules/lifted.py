"""A rule as MLIR, in which its language no longer shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgc.source import Location
from smr.ir.expressions import NO_SIGNED_WRAP
from smr.ir.nodes import Block, Expression, Located, Op, Unsupported, Variable
from smr.ir.polynomial import Polynomial
from smr.ir.walk import nodes, rebuilt, writes
from smr.mlir.writer import Function, Writer
from smr.normalise import NormalForm, normalise
from smr.normalise.assumptions import Injective, Spacing
from smr.normalise.induction import index_variables
from smr.rules.pfa import SourceText


@dataclass(frozen=True)
class LiftedRule:
    name: str
    location: Location
    parameters: tuple[str, ...]
    statements: int
    """At the top level of the source."""
    pattern: str
    """A module with `@smr.pattern`."""
    action: str | None
    """A module with `@smr.condition` and `@smr.replacement`, unless the rule only reports."""
    condition: str
    """As written. With the name, it tells a variant of a rule from another rule."""
    source: SourceText | None = None


def without_locations(block: Block) -> Block:
    """So that variants which differ only in layout have the same text."""
    return rebuilt(block, lambda node: replace(node, location=None) if isinstance(node, Located) else node)


def wrapping(block: Block) -> Block:
    """A rule on signed numbers also matches code that computes with unsigned ones, which wrap."""

    def change(node: object) -> object:
        if isinstance(node, Polynomial):
            return node.substitute({s: Polynomial.of(rebuilt(s, change)) for s in node.symbols()})
        if isinstance(node, Op) and NO_SIGNED_WRAP in node.attributes:
            return replace(node, attributes=())
        return node

    return rebuilt(block, change)


def pattern_form(block: Block, parameters: Sequence[Variable]) -> NormalForm:
    # A parameter that is assigned stands for the caller's variable, unless it only counts or points.
    counting = index_variables(block)
    for parameter in parameters:
        parameter.live_after = not parameter.memref and parameter not in counting
    form = normalise(without_locations(block))
    named = {parameter.name for parameter in parameters}
    for node in nodes(form.body):
        if isinstance(node, Variable) and not node.local and node.name not in named:
            raise Unsupported("it compares pointers into different arrays")
    return replace(form, body=wrapping(form.body))


def assigned_parameters(body: Block, parameters: Sequence[Variable]) -> list[Variable]:
    """The scalars that stand for a variable of the caller, because the pattern writes to them."""
    written = writes(body)
    return [parameter for parameter in parameters if parameter in written]


def pattern_function(form: NormalForm, parameters: Sequence[Variable]) -> Function:
    writer = Writer(form.body, parameters, for_rule=True)
    writer.statements(form.body)
    return writer.function("smr.pattern")


def condition_function(
    form: NormalForm, parameters: Sequence[Variable], tests: Sequence[Expression]
) -> Function:
    writer = Writer((), parameters, assigned_parameters(form.body, parameters), for_rule=True)
    for test in tests:
        writer.require(test)
    # The plugin always tests for empty loops and overlap, and a rule's subscripts never wrap.
    # What else normalising the pattern assumed is left to the condition.
    for assumption in form.assumptions:
        if isinstance(assumption, Injective | Spacing):
            writer.require(assumption)
    return writer.function("smr.condition")
