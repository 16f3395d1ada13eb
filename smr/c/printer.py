"""Prints a plan as C. Its leaves keep the user's spelling."""

from dataclasses import dataclass
from functools import reduce
from itertools import chain

from mlir import ir

from smr.c import spelling
from smr.c.spelling import POSTFIX, PREFIX, Text, call, constant, infix
from smr.c.types import c_name
from smr.ir.nodes import Unsupported, Variable
from smr.printing.language import View, indented
from smr.printing.plan import Callee, Printer
from smr.printing.saving import is_only_accessed

_ZERO, _ONE = constant(0, "index"), constant(1, "index")


@dataclass(frozen=True)
class Patch:
    conditions: list[str]
    statements: list[str]
    allocations: dict[str, str]
    """The declaration of each pointer to memory that the statements need."""

    def work(self, afterwards: str) -> list[str]:
        """The statements and one more, which run only if the memory can be had."""
        lines = [*self.statements, afterwards]
        for name, declaration in self.allocations.items():
            lines = [declaration, *guarded([name], [*lines, f"__builtin_free({name});"])]
        return lines


def guarded(conditions: list[str], statements: list[str]) -> list[str]:
    *tests, last = conditions or ["1"]
    guard = [*(f"{test} &&" for test in tests), f"{last}) {{"]
    return [f"if ({guard[0]}", *(f"    {test}" for test in guard[1:]), *indented(statements), "}"]


def print_plan(
    function: ir.Operation,
    arguments: list[Variable],
    callee: Callee,
    language: "C | None" = None,
    walker: type[Printer[Text]] = Printer,
) -> Patch:
    language = language or C(arguments)
    printer = walker(language, callee)
    for value, variable in zip(function.regions[0].blocks[0].arguments, arguments, strict=True):
        name = c_name(variable.type, variable.unsigned)
        if isinstance(value.type, ir.MemRefType):
            printer.views[value] = View(
                variable.name,
                name,
                _ZERO,
                is_variable=not variable.memref,
                only_element=variable.only_element,
            )
            if not variable.memref and not variable.homes and is_only_accessed(value):
                printer.private.add(value)
        else:
            printer.texts[value] = language.argument(variable)
    conditions, statements = printer.plan(function)
    counters = [f"long {', '.join(f'{each} = 0' for each in printer.counters)};"] if printer.counters else []
    allocations = {
        each.base: f"{each.element} *{each.base} = ({each.element} *)"
        f"smr_allocate({length}, sizeof({each.element}));"
        for each, length in printer.allocations
    }
    return Patch([condition.within(5) for condition in conditions], counters + statements, allocations)


class C:
    def __init__(self, arguments: list[Variable]) -> None:
        self._pointers = {each.name: each.offset_in for each in arguments if each.offset_in}

    def argument(self, variable: Variable) -> Text:
        name = c_name(variable.type, variable.unsigned)
        return Text(variable.name, name, PREFIX if variable.type == "index" else POSTFIX)

    def constant(self, value: float, type_: str) -> Text:
        return constant(value, type_)

    def comparison(self, predicate: str, left: Text, right: Text, type_: str) -> Text:
        return spelling.comparison(predicate, left, right, type_)

    def operation(self, op: str, operands: list[Text], source: str, target: str, exact: bool) -> Text:
        return spelling.operation(op, operands, source, target, exact)

    def type_name(self, type_: str) -> str:
        return c_name(type_)

    def variable(self, name: str, type_: str) -> Text:
        return Text(name, c_name(type_))

    def call(self, function: str, arguments: list[Text]) -> Text:
        return call(function, arguments, "int")

    def conjunction(self, conditions: list[Text]) -> Text:
        return reduce(lambda left, right: infix(left, "&&", right, "int"), conditions)

    def choice(self, op: ir.Operation, condition: Text, then: Text, otherwise: Text) -> Text:
        return spelling.choice(condition, then, otherwise, str(op.results[0].type))

    def element(self, view: View[Text], position: Text) -> Text:
        if view.is_variable or (view.only_element and position == _ZERO):
            return Text(view.only_element or view.base, view.element)
        return Text(f"{view.base}[{position}]", view.element)

    def pointer(self, view: View[Text]) -> Text:
        if view.is_variable:
            return Text(f"&{view.base}", "", PREFIX)
        start = Text(view.base, "")
        return start if view.offset == _ZERO else infix(start, "+", view.offset, "")

    def element_size(self, view: View[Text]) -> Text:
        return Text(f"sizeof({view.element})", "")

    def is_measurable(self, reach: Text) -> Text:
        return Text(f"{reach}.measurable", "int")

    def _scan(self, function: str, view: View[Text], rank: int, *others: Text) -> Text:
        if len(view.sizes) > rank:
            raise Unsupported(f"a condition tests an array of more than {rank} dimensions")
        shape = [(_ONE, _ZERO)] * (rank - len(view.sizes)) + view.dimensions()
        numbers = constant(1 + ("_Complex" in view.element), "index")
        layout = [self.pointer(view), self.element_size(view), numbers, *chain(*shape)]
        return call(function, [*layout, *others], "int")

    def is_finite(self, view: View[Text], growth: int) -> Text:
        return self._scan("smr_finite", view, 3, constant(growth, "index"))

    def is_invertible(self, view: View[Text]) -> Text:
        return self._scan("smr_invertible", view, 1)

    def declaration(self, name: str, type_: str, value: Text | None = None) -> list[str]:
        """Always with a value, which a constexpr function needs."""
        return [f"const {c_name(type_)} {name} = {value};" if value else f"{c_name(type_)} {name} = 0;"]

    def assignment(self, target: Text, value: Text) -> str:
        if array := self._pointers.get(target.text):
            if array.name == target.text:
                return f"{target} += {value};"
            return f"{target} = (__typeof__({target})){array} + {value.within(PREFIX)};"
        return f"{target} = {value};"

    def call_statement(self, call: Text) -> str:
        return f"{call};"

    def counted_loop(self, counter: str, range_: list[Text], type_: str, body: list[str]) -> list[str]:
        start, end, step = range_
        test = spelling.comparison("slt", Text(counter, "long"), end, type_)
        advance = f"{counter}++" if step == _ONE else f"{counter} += {step}"
        return [f"for ({counter} = {start}; {test}; {advance}) {{", *indented(body), "}"]

    def while_loop(self, prelude: list[str], test: Text, body: list[str]) -> list[str]:
        if not prelude:
            return [f"while ({test}) {{", *indented(body), "}"]
        return ["for (;;) {", *indented([*prelude, f"if (!{test.within(PREFIX)}) break;", *body]), "}"]

    def branch(self, conditions: list[Text], then: list[str], otherwise: list[str]) -> list[str]:
        rest = ["} else {", *indented(otherwise)] if otherwise else []
        return [f"if ({self.conjunction(conditions)}) {{", *indented(then), *rest, "}"]
