"""Lifts rules written in MLIR. Each block is a module whose last public function is the wrapper."""

import re
from dataclasses import dataclass
from pathlib import Path

from mlir import ir
from mlir.passmanager import PassManager

from pgc.pat import Code, Rule
from pgc.source import Location, SourceError
from smr.c import types
from smr.c.rules import lift_condition
from smr.ir.nodes import Unsupported, Variable
from smr.mlir.parsing import parse_module
from smr.mlir.plugin import is_statement, source_location
from smr.mlir.reader import LOOPS, Reader, operations
from smr.mlir.writer import module_text
from smr.normalise import NormalForm, normalise
from smr.rules.lifted import LiftedRule, condition_function, pattern_function, without_locations


@dataclass(frozen=True)
class _Wrapper:
    module: ir.Operation
    function: ir.Operation
    name: str
    location: Location

    @property
    def body(self) -> ir.Block:
        return self.function.regions[0].blocks[0]

    def renamed(self, name: str) -> str:
        """The module's text, with the wrapper called `name`."""
        self.function.attributes["sym_name"] = ir.StringAttr.get(name, self.module.context)
        return str(self.module)


def _wrapper(code: Code, context: ir.Context) -> _Wrapper:
    try:
        module = parse_module(code.text, "<rule>", context).operation
    except SourceError as error:
        raise SourceError(code.locate(error.location.line, error.location.column), error.message) from None
    functions = [
        op
        for op in operations(module.regions[0].blocks[0])
        if op.name == "func.func" and op.regions[0].blocks
    ]
    if not functions:
        raise SourceError(code.locate(1, 1), "expected a func.func with a body in this block")
    function = ([op for op in functions if "sym_visibility" not in op.attributes] or functions)[-1]
    where = source_location(function.location) or Location("", 1, 1)
    location = code.locate(where.line, where.column)
    if len(function.regions[0].blocks) > 1:
        raise SourceError(location, "a rule's function must be one block; use scf for control flow")
    return _Wrapper(module, function, function.attributes["sym_name"].value, location)


def lift_rule(rule: Rule, context: ir.Context) -> LiftedRule:
    pattern = _wrapper(rule.pattern, context)
    *ops, terminator = operations(pattern.body)
    signature = rule.pattern.text.partition(f"@{pattern.name}(")[2]
    spelled = re.findall(r"%([\w$.-]+)\s*:", signature)
    names = [spelled[n] if n < len(spelled) else f"arg{n}" for n in range(len(pattern.body.arguments))]
    reader, form, text = Reader(), NormalForm((), ()), None
    try:
        parameters = [reader.variable(argument) for argument in pattern.body.arguments]
    except Unsupported as reason:
        raise SourceError(pattern.location, f"this pattern cannot be matched: {reason}") from None
    if any(op.name in LOOPS for op in ops):
        try:
            block, results = reader.read(ops, list(terminator.operands))
            for result in results:
                result.local = False
            form = normalise(without_locations(block))
            text = module_text([pattern_function(form, [*parameters, *results])])
        except Unsupported:
            pass  # The plugin knows more ops than the normaliser, and says so if it cannot match these.
    action = None
    if rule.replacement:
        action = _action(rule, _wrapper(rule.replacement, context), pattern, form, parameters, names)
    return LiftedRule(
        name=pattern.name,
        location=pattern.location,
        parameters=tuple(names),
        statements=sum(map(is_statement, ops)),
        pattern=text or pattern.renamed("smr.pattern"),
        action=action,
        condition=rule.condition.text if rule.condition else "",
    )


def _action(
    rule: Rule,
    replacement: _Wrapper,
    pattern: _Wrapper,
    form: NormalForm,
    parameters: list[Variable],
    names: list[str],
) -> str:
    wanted, found = (each.function.attributes["function_type"].value for each in (pattern, replacement))
    if wanted != found:
        raise SourceError(
            replacement.location, f"the pattern has the type {wanted}, but its replacement has {found}"
        )
    tests = []
    if rule.condition:
        known = [
            (name, each)
            for name, each in zip(names, parameters, strict=True)
            if each.type in types.C_NAMES and name.isidentifier()
        ]
        signature = [f"{types.c_name(each.type)} {'*' * bool(each.memref)}{name}" for name, each in known]
        tests = lift_condition(
            rule.condition, Path(rule.location.file).parent, [], signature, [each for _, each in known]
        )
    # Affine ops are valid only where their operands are, and a replacement may land anywhere.
    PassManager.parse("builtin.module(lower-affine)", pattern.module.context).run(replacement.module)
    condition = ir.Operation.parse(
        condition_function(form, parameters, tests).text, context=pattern.module.context
    )
    replacement.module.regions[0].blocks[0].append(condition)
    return replacement.renamed("smr.replacement")
