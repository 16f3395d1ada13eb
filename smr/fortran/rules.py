"""Lifts rules written in Fortran. Each block holds one subroutine, the wrapper."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pgc.pat import Code, Rule
from pgc.source import Location, SourceError
from smr.c.inputs import array_type
from smr.c.rules import lift_condition
from smr.c.types import c_name
from smr.fortran.calls import ReplacementLifter, RuleLifter
from smr.fortran.inputs import Inputs, Meaning
from smr.fortran.scopes import Scopes
from smr.fortran.sections import ORIGIN, Array
from smr.fortran.source import Dialect, Source, Unreadable, bracketed, split
from smr.fortran.spelling import type_name
from smr.fortran.structure import NAME, program_units
from smr.fortran.symbols import Symbol
from smr.fortran.verbatim import keep_as_text
from smr.ir.nodes import Block, Element, Unsupported, Variable
from smr.ir.walk import nodes, writes
from smr.mlir.writer import Function, Writer, module_text
from smr.rules.lifted import (
    LiftedRule,
    assigned_parameters,
    condition_function,
    pattern_form,
    pattern_function,
    without_locations,
    wrapping,
)
from smr.rules.pfa import SourceText


class _RuleInputs(Inputs):
    """A rule's arrays have the bounds that it declares, and all but its parameters is local."""

    def _layout(self, path: str, base: Variable) -> Array:
        return RuleLifter(self).declared_layout(Element(base, ORIGIN))

    def _scalar_variable(self, path: str, type_: str, symbol: Symbol) -> Variable:
        return Variable(path, type_, wraps=False, local="dummy" not in symbol.attributes)

    def _array_variable(self, path: str, type_: str, symbol: Symbol) -> Variable:
        if "dummy" not in symbol.attributes or "assumed-shape" in symbol.attributes:
            raise Unsupported(f"the array '{path}' must be a parameter of explicit shape or assumed size")
        return Variable(path, type_, array_type(type_, anywhere=True))


class _Wrapper:
    def __init__(self, code: Code, language: str) -> None:
        self._code, self.location = code, code.locate(1, 1)
        dialect = Dialect(fixed=True, line_length=72) if language == "f" else Dialect()
        with self.located("this block cannot be read"):
            units = program_units(Source(code.text.encode(), Path("<rule>"), dialect).statements)
            if not units or units[-1].kind != "subroutine":
                raise Unsupported("expected a subroutine")
            self.unit, self._is_alone = units[-1], len(units) == 1 and not units[-1].procedures
            self.location = self._locate(self.unit.head.location)
            self.scope = Scopes(units, dialect).inside(self.unit)
            self.inputs = _RuleInputs(self.scope, self._meaning, self.scope.is_intrinsic, set())
            names = split(bracketed(self.unit.head.text)[0]) if "(" in self.unit.head.text else []
            self.parameters = [self.inputs.named(name) for name in names if name]

    def _meaning(self, name: str) -> Meaning:
        if not re.fullmatch(NAME, name):
            raise Unsupported(f"'{name}' is not a name")
        return Meaning(self.scope.find(name) or Symbol(owner=self.scope), True, lambda: False)

    def _locate(self, where: Location | None) -> Location:
        return self._code.locate(where.line, where.column) if where else self.location

    @contextmanager
    def located(self, problem: str) -> Iterator[None]:
        try:
            yield
        except (Unsupported, Unreadable) as reason:
            message = reason.message if isinstance(reason, Unreadable) else reason
            raise SourceError(self._locate(reason.location), f"{problem}: {message}") from None

    def lifted(self, lifter: type[RuleLifter]) -> Block:
        return lifter(self.inputs).block(self.unit.arms[0][1])

    def as_text(self) -> tuple[Block, SourceText]:
        if not self._is_alone:
            raise Unsupported("it must be kept as text, and so cannot have other program units")
        return keep_as_text(self._code.text, self.scope.dialect.fixed, self.parameters)

    def checked(self, block: Block) -> Block:
        for variable in (node for node in nodes(block) if isinstance(node, Variable)):
            if variable not in (writes(block) if variable.local else self.parameters):
                raise Unsupported(f"it uses '{variable}', which is not a parameter and has no value")
        return without_locations(block)

    def c_signature(self) -> list[str]:
        """For the condition, which is C, and so names the parameters as the subroutine's header does."""
        header = self._code.text[self._code.text.lower().find(f"{self.unit.name}") :].partition("(")[2]
        spelled = {name.lower(): name for name in reversed(re.findall(NAME, header, re.IGNORECASE))}
        return [
            f"{c_name(each.type)} {'*' * bool(each.memref)}{spelled.get(each.name, each.name)}"
            for each in self.parameters
        ]


def lift_rule(rule: Rule) -> LiftedRule:
    pattern = _Wrapper(rule.pattern, rule.language)
    with pattern.located("this pattern cannot be matched"):
        form = pattern_form(pattern.checked(pattern.lifted(RuleLifter)), pattern.parameters)
    action, source = None, None
    if rule.replacement:
        assigned = assigned_parameters(form.body, pattern.parameters)
        function, source = _replacement(
            _Wrapper(rule.replacement, rule.language), pattern.parameters, assigned
        )
        tests = []
        if rule.condition:
            folder = Path(rule.location.file).parent
            tests = lift_condition(rule.condition, folder, [], pattern.c_signature(), pattern.parameters)
        action = module_text([condition_function(form, pattern.parameters, tests), function])
    return LiftedRule(
        name=pattern.unit.name,
        location=pattern.location,
        parameters=tuple(each.name for each in pattern.parameters),
        statements=len(pattern.unit.arms[0][1]),
        pattern=module_text([pattern_function(form, pattern.parameters)]),
        action=action,
        condition=rule.condition.text if rule.condition else "",
        source=source,
    )


def _described(parameter: Variable) -> str:
    return f"{'an array of ' * bool(parameter.memref)}{type_name(parameter.type)}"


def _replacement(
    wrapper: _Wrapper, wanted: list[Variable], assigned: list[Variable]
) -> tuple[Function, SourceText | None]:
    found = wrapper.parameters
    with wrapper.located("this replacement cannot be used"):
        if len(wanted) != len(found):
            raise Unsupported(f"it has {len(found)} parameters, but the pattern has {len(wanted)}")
        for a, b in zip(wanted, found, strict=True):
            if _described(a) != _described(b):
                raise Unsupported(f"'{b}' is {_described(b)}, but {_described(a)} in the pattern")
            b.live_after = a in assigned
        outputs = [each for each in found if each.live_after]
        try:
            block, source = wrapper.lifted(ReplacementLifter), None
        except Unsupported:
            block, source = wrapper.as_text()
        block = wrapping(wrapper.checked(block))
        for parameter in assigned_parameters(block, found):
            if parameter not in outputs:
                raise Unsupported(f"it assigns to '{parameter}', which the pattern only reads")
        writer = Writer(block, found, outputs, for_rule=True)
        writer.statements(block)
    return writer.function("smr.replacement"), source
