"""Lifts rules written in C. Each block is a translation unit whose last function is the wrapper."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from clang.cindex import LinkageKind, TypeKind

from pgc import lexical
from pgc.pat import Code, Rule
from pgc.source import Location, SourceError, read_text
from smr.c import types
from smr.c.calls import ELEMENT_TESTS
from smr.c.lifter import Lifter
from smr.c.rule_globals import Globals
from smr.c.scope import Scope
from smr.c.syntax import Kind, Node, Unit, presumed_location
from smr.ir import nodes as n
from smr.ir.expressions import ZERO, cast, compare, is_complex, is_integer, may_trap, width
from smr.ir.walk import has_calls, nodes, rebuilt, writes
from smr.mlir.writer import Function, Writer, module_text
from smr.normalise import NormalForm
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

_TESTS = "".join(f"\n#define {name.removeprefix('smr_')} {name}\nint {name}();" for name in ELEMENT_TESTS)
_CONDITION = _TESTS + "\nvoid smr_condition({}) {{ if (\n"
_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include.*$", re.MULTILINE)
_WORD = re.compile(rf"{lexical.C_COMMENT}|{lexical.C_LITERAL}|(\w+)")


@dataclass
class _Wrapper:
    """A parsed block, and the way from its positions to those of the rule file."""

    function: Node
    locate: Callable[[Location], Location]
    lifter: Lifter = field(init=False)
    parameters: list[n.Variable] = field(init=False)

    def __post_init__(self) -> None:
        self.body = self.function.children[-1].children
        self.declarations = [child for child in self.function.children if child.kind == Kind.PARM_DECL]
        self.lifter = Lifter(self.body, Scope(self.function))
        if self.function.cursor.result_type.get_canonical().kind != TypeKind.VOID:
            raise self.error("a rule's function must return void; to give a result, assign to a parameter")
        try:
            self.parameters = [self.lifter.inputs.named(each.cursor) for each in self.declarations]
        except n.Unsupported as reason:
            raise self.error(f"parameters must be numbers or pointers to numbers, but {reason}") from None

    def error(self, message: str, where: Location | None = None) -> SourceError:
        return SourceError(self.locate(where or presumed_location(self.function.cursor.location)), message)

    def check_closed(self, lifted: object) -> None:
        for node in nodes(lifted):
            if isinstance(node, n.Variable) and not node.local and node not in self.parameters:
                raise n.Unsupported(f"it uses '{node.name}', which is not a parameter")


def _parse(text: str, folder: Path) -> Unit:
    flags = ["-std=gnu17", "-isystem", str(files("smr.c") / "include"), "-iquote", str(folder)]
    return Unit(text.encode(), [*flags, "-Werror=incompatible-pointer-types", "-D_GNU_SOURCE"], "<rule>")


def _wrapper(text: str, code: Code, folder: Path, lines_before: int = 0) -> _Wrapper:
    def locate(where: Location) -> Location:
        if where.file != "<rule>":
            return where if where.file else code.locate(1, 1)
        column = (
            len(text.split("\n")[where.line - 1].encode()[: where.column - 1].decode(errors="ignore")) + 1
        )
        return code.locate(where.line - lines_before, column)

    unit = _parse(text, folder)
    for error in unit.errors():
        raise SourceError(locate(presumed_location(error.location)), error.spelling)
    functions = [function for function in unit.functions() if function.location.file == "<rule>"]
    if not functions:
        raise SourceError(code.locate(1, 1), "expected a function definition in this block")
    return _Wrapper(functions[-1], locate)


@dataclass(frozen=True)
class _Action:
    replacement: Function
    parameters: list[n.Variable]
    tests: list[n.Expression]
    source: SourceText | None


@lru_cache(maxsize=256)
def _lift_action(
    code: Code,
    condition: Code | None,
    folder: Path,
    includes: tuple[str, ...],
    signature: tuple[str, ...],
    outputs: tuple[bool, ...],
) -> _Action:
    """Variants mostly share their replacements and conditions."""
    wrapper, source = _wrapper(code.text, code, folder), None
    _check_same_parameters(signature, wrapper)
    try:
        function, tests = _lift_replacement(wrapper, outputs)
    except n.Unsupported:
        (function, source), tests = _keep_as_text(wrapper, outputs, folder), []
    if condition:
        headers = [*includes, *_INCLUDE.findall(code.text)]
        tests = lift_condition(condition, folder, headers, signature, wrapper.parameters) + tests
    return _Action(function, wrapper.parameters, tests, source)


def lift_rule(rule: Rule) -> LiftedRule:
    folder = Path(rule.location.file).parent
    pattern = _wrapper(rule.pattern.text, rule.pattern, folder)
    if (outer := Globals.used_by(pattern.function)).declarators:
        code = outer.passed_to(rule.pattern, pattern.function)
        pattern = _wrapper(code.text, code, folder)
        if old := rule.replacement:
            rule = replace(rule, replacement=outer.passed_to(old, _wrapper(old.text, old, folder).function))
    form = _normal_form(pattern)
    action, source = None, None
    if rule.replacement:
        assigned = assigned_parameters(form.body, pattern.parameters)
        outputs = tuple(parameter in assigned for parameter in pattern.parameters)
        includes, signature = (
            tuple(_INCLUDE.findall(rule.pattern.text)),
            tuple(map(_declarator, pattern.declarations)),
        )
        lifted = _lift_action(rule.replacement, rule.condition, folder, includes, signature, outputs)
        tests = _rebased(lifted.tests, lifted.parameters, pattern.parameters)
        action = module_text([condition_function(form, pattern.parameters, tests), lifted.replacement])
        source = lifted.source
    return LiftedRule(
        name=pattern.function.cursor.spelling,
        location=pattern.error("").location,
        parameters=tuple(each.cursor.spelling for each in pattern.declarations),
        statements=sum(each.kind != Kind.DECL_STMT or "=" in each.text for each in pattern.body),
        pattern=module_text([pattern_function(form, pattern.parameters)]),
        action=action,
        condition=rule.condition.text if rule.condition else "",
        source=source,
    )


def _declarator(parameter: Node) -> str:
    type_ = parameter.type
    kind = types.element_of(type_)[0] if types.is_pointer(type_) else types.scalar(type_)
    return (
        f"{types.c_name(kind.type, kind.unsigned)} {'*' * types.is_pointer(type_)}{parameter.cursor.spelling}"
    )


def _lent(block: n.Block) -> list[n.Variable]:
    """The scalars whose address a call is given."""
    places = (node.place for node in nodes(block) if isinstance(node, n.Address))
    return [place for place in places if isinstance(place, n.Variable)]


def _normal_form(pattern: _Wrapper) -> NormalForm:
    try:
        block = pattern.lifter.block(pattern.body)
        pattern.check_closed(block)
        for variable in _lent(block):
            raise n.Unsupported(f"it takes the address of '{variable}'")
        return pattern_form(block, pattern.parameters)
    except n.Unsupported as reason:
        raise pattern.error(f"this pattern cannot be matched: {reason}", reason.location) from None


def _check_same_parameters(signature: Sequence[str], replacement: _Wrapper) -> None:
    found = replacement.declarations
    if len(signature) != len(found):
        raise replacement.error(
            f"the pattern has {len(signature)} parameters, but its replacement has {len(found)}"
        )
    for number, (declarator, parameter) in enumerate(zip(signature, found, strict=True), 1):
        wanted, given = (re.sub(r" ?\w*$", "", each) for each in (declarator, _declarator(parameter)))
        if wanted != given:
            message = f"parameter {number} is '{wanted}' in the pattern, but '{given}' here"
            raise replacement.error(message, parameter.location)


def _rebased(
    tests: list[n.Expression], old: Sequence[n.Variable], new: Sequence[n.Variable]
) -> list[n.Expression]:
    same = dict(zip(old, new, strict=True))

    def rebase(node: object) -> object:
        if isinstance(node, n.Load) and node.type == "index":
            return cast("index_cast", node, "i64")  # C knows an MLIR rule's index as a long
        return same.get(node, node) if isinstance(node, n.Variable) else node

    return list(rebuilt(tuple(tests), rebase))


def lift_condition(
    code: Code, folder: Path, includes: list[str], signature: Sequence[str], parameters: Sequence[n.Variable]
) -> list[n.Expression]:
    """The parts of a condition that `&&` joins, over `parameters`, which `signature` declares in C."""
    return _rebased(*_lift_condition(code, folder, tuple(includes), tuple(signature)), parameters)


@lru_cache(maxsize=256)
def _lift_condition(
    code: Code, folder: Path, includes: tuple[str, ...], signature: tuple[str, ...]
) -> tuple[list[n.Expression], list[n.Variable]]:
    head = "\n".join(includes) + _CONDITION.format(", ".join(signature) or "void")
    wrapper = _wrapper(f"{head}{code.text}\n) {{}} }}", code, folder, head.count("\n"))
    try:
        block = wrapper.lifter.block(wrapper.body)
        wrapper.check_closed(block)
        if len(block) != 1 or has_calls(block) or not isinstance(block[0], n.If):
            raise n.Unsupported("it assigns, or calls a function that is not mathematical")
    except n.Unsupported as reason:
        raise SourceError(code.locate(1, 1), f"this condition cannot be used: {reason}") from None

    def conjuncts(test: n.Expression) -> list[n.Expression]:
        if isinstance(test, n.Choice) and test.otherwise == n.Constant("0", "i1"):
            return conjuncts(test.condition) + conjuncts(test.then)
        return [test]

    return conjuncts(block[0].condition), wrapper.parameters


def _lift_replacement(wrapper: _Wrapper, outputs: Sequence[bool]) -> tuple[Function, list[n.Expression]]:
    """Also gives the tests that the arguments of its calls fit their parameters."""
    block = wrapping(without_locations(wrapper.lifter.block(wrapper.body)))
    wrapper.check_closed(block)
    callees = wrapper.lifter.callees
    for call in (node for node in nodes(block) if isinstance(node, n.Call)):
        external = (
            callees[call.callee].linkage == LinkageKind.EXTERNAL and not callees[call.callee].get_definition()
        )
        # MLIR's integers have no sign, and how a narrow one is passed depends on it.
        # How a complex number is passed depends on the target.
        narrow = any(is_integer(each.type) and width(each.type) < 32 for each in call.operands)
        if not external or narrow or any(is_complex(each.type) for each in (call, *call.operands)):
            raise n.Unsupported("it calls a function that needs its C declaration")

    def portable(node: object) -> object:
        if isinstance(node, n.Call):
            return replace(node, callee=callees[node.callee].mangled_name)
        return node

    by_reference = [
        parameter for parameter, output in zip(wrapper.parameters, outputs, strict=True) if output
    ]
    changed = writes(block) + _lent(block)
    copied = [each for each in wrapper.parameters if each in changed and each not in by_reference]
    copies = {parameter: replace(parameter, local=True) for parameter in copied}
    block = rebuilt(
        block, lambda node: copies.get(node, node) if isinstance(node, n.Variable) else portable(node)
    )
    block = (*(n.Store(copy, n.Load(parameter)) for parameter, copy in copies.items()), *block)
    writer = Writer(block, wrapper.parameters, by_reference, for_rule=True)
    writer.statements(block)
    return writer.function("smr.replacement"), _narrowing_tests(block, by_reference)


def _narrowing_tests(block: n.Block, by_reference: list[n.Variable]) -> list[n.Expression]:
    def is_known_early(node: object) -> bool:
        if isinstance(node, n.Variable):
            return not node.local and not node.memref and node not in by_reference + writes(block)
        return not isinstance(node, n.Call) and not (isinstance(node, n.Op) and may_trap(node))

    arguments = [each for node in nodes(block) if isinstance(node, n.Call) for each in node.operands]
    tests: dict[n.Expression, None] = {}
    for argument in (each for each in arguments if all(map(is_known_early, nodes(each)))):
        if isinstance(argument, n.Op) and argument.name == "arith.trunci":
            (wide,) = argument.operands
            tests[compare("eq", cast("extsi", argument, wide.type), wide)] = None
        elif (
            isinstance(argument, n.Load)
            and isinstance(argument.place, n.Variable)
            and argument.place.unsigned
        ):
            tests[compare("sge", argument, n.Constant("0", argument.type))] = None
    return list(tests)


def _mentioned(wrapper: _Wrapper) -> set[str]:
    """The names that its body may need: also through a macro, under another `#if`, or as an array's bound."""

    def words(node: Node) -> set[str]:
        return set(_WORD.findall(os.fsdecode(node.unit.text[node.start : node.end])))

    body = wrapper.function.children[-1]
    names = words(body) | {
        node.cursor.spelling for node in body.descendants() if node.kind == Kind.DECL_REF_EXPR
    }
    for declaration in reversed(wrapper.declarations):
        if declaration.cursor.spelling in names:
            names |= words(declaration) | set(_WORD.findall(declaration.type.spelling))
    return names


def _keep_as_text(wrapper: _Wrapper, outputs: Sequence[bool], folder: Path) -> tuple[Function, SourceText]:
    """The wrapper becomes a static function of the user's file, and the replacement a call to it."""
    text, function = wrapper.function.unit.text, wrapper.function
    symbol = f"smr_text_{hashlib.sha256(text + bytes(outputs)).hexdigest()[:16]}"
    names = [each.cursor.spelling for each in wrapper.declarations]
    formal, actual, aliases, shim = [], [], [], []
    operands: list[n.Expression] = []
    mentioned = _mentioned(wrapper)
    for name, declaration, parameter, output in zip(
        names, wrapper.declarations, wrapper.parameters, outputs, strict=True
    ):
        if name not in mentioned:
            continue  # The pattern need not use it either, and then it has no value.
        c_type = types.c_name(parameter.type, parameter.unsigned)
        formal.append(f"{c_type} *smr_{name}" if output else declaration.text)
        aliases += [name] * output
        in_memory = output or parameter.memref
        shim.append(f"{'const void *' if in_memory else types.c_name(parameter.type) + ' '}{name}")
        actual.append(f"(void *){name}" if in_memory else name)
        place = n.Element(parameter, ZERO) if parameter.memref else parameter
        operands.append(n.Address(place) if in_memory else n.Load(parameter))

    def inlined(include: re.Match[str]) -> str:
        """A header beside the rule is part of the rule, and travels in the .pfa."""
        name = re.search(r'"(.+)"', include[0])
        if "<cblas.h>" in include[0]:
            return (files("smr.c") / "include" / "cblas.h").read_text()
        return read_text(folder / name[1]) if name and (folder / name[1]).is_file() else include[0]

    body = function.children[-1]
    lines = [
        _INCLUDE.sub(inlined, text[: function.start].decode()),
        *(f"#undef {name}" for name in names),
        f"static void {symbol}_body({', '.join(formal) or 'void'})",
        *(f"#define {name} (*smr_{name})" for name in aliases),
        os.fsdecode(text[body.start : body.end]),
        *(f"#undef {name}" for name in aliases),
        f"static void {symbol}({', '.join(shim) or 'void'}) {{ {symbol}_body({', '.join(actual)}); }}",
    ]
    named = (node.cursor.referenced for node in body.descendants() if node.kind == Kind.DECL_REF_EXPR)
    calls = sorted(
        {each.spelling for each in named if each.kind == Kind.FUNCTION_DECL and not each.get_definition()}
    )
    block = (n.Do(n.Call(symbol, "", tuple(operands))),)
    writer = Writer(
        block,
        wrapper.parameters,
        [p for p, output in zip(wrapper.parameters, outputs, strict=True) if output],
        for_rule=True,
    )
    writer.statements(block)
    return writer.function("smr.replacement"), SourceText("c", symbol, "\n".join(lines) + "\n", calls)
