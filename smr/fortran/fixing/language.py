"""Spells a plan in the user's names, for the place where the nest stands."""

import math
from typing import Any

from mlir import ir

from smr.fortran.fixing import guards, operations
from smr.fortran.fixing.calls import Calls, Reference
from smr.fortran.fixing.guards import FALSE, TRUE, All, indented, spelled
from smr.fortran.fixing.lifting import NamedInputs
from smr.fortran.fixing.memory import Memory, Pointer, counter
from smr.fortran.fixing.operations import Text, term
from smr.fortran.fixing.terms import (
    RISKY,
    Term,
    atoms,
    converted,
    declared_type,
    is_wide,
    number,
    whole,
)
from smr.ir.expressions import is_integer
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial
from smr.printing.language import View
from smr.printing.plan import Printer


class NamedFortran(Memory):
    def __init__(self, inputs: NamedInputs, calls: Calls, facts: list[Polynomial], is_exact: bool) -> None:
        """`facts` hold throughout the work."""
        super().__init__(inputs, is_exact)
        self.calls, self._facts = calls, facts

    def type_name(self, type_: str) -> str:
        return type_

    def variable(self, name: str, type_: str) -> Text:
        if name.startswith("smr_i"):
            self._depth = max(self._depth, depth := int(name.removeprefix("smr_i")) + 1)
            return self._counter(depth - 1) - 1
        return operations.value(Term(self._temporary(name), is_typed=True), type_)

    def constant(self, value: float, type_: str) -> Text:
        if type_ == "i1":
            return TRUE if value else FALSE
        return Polynomial.of(int(value)) if is_integer(type_) else number(value, type_)

    def comparison(self, predicate: str, left: Text, right: Text, type_: str) -> Text:
        return operations.comparison(predicate, left, right, type_, self._inputs.has_sure_types)

    def operation(self, op: str, operands: list[Text], source: str, target: str, exact: bool) -> Text:
        return operations.operation(op, operands, source, target, self._inputs.has_sure_types)

    def conjunction(self, conditions: list[Any]) -> Text:
        return All(tuple(conditions))

    def choice(self, op: ir.Operation, condition: Any, then: Any, otherwise: Text) -> Text:
        if otherwise == FALSE:
            return All((condition, then))
        if any(RISKY in term(each).text for each in (then, otherwise)):
            raise Unsupported("Fortran may evaluate both sides of a choice")
        return operations.selection(condition, then, otherwise, str(op.results[0].type))

    def call(self, function: str, arguments: list[Any]) -> Any:
        match function:
            case "smr_point" | "smr_vector" | "smr_matrix":
                return tuple(zip(arguments[::2], arguments[1::2], strict=True))
            case "smr_along":
                return (*arguments[2], (arguments[0], arguments[1]))
            case "smr_disjoint":
                return self._disjoint(arguments[0], arguments[2], arguments[3], arguments[5])
            case "smr_within":
                return self._within(*arguments)
        return self.calls.spelled(function, list(map(self._argument, arguments)))

    def _argument(self, operand: Any) -> Any:
        return (
            Reference(operand.path, self._spelled(operand), operand.type)
            if isinstance(operand, Pointer)
            else operand
        )

    def declaration(self, name: str, type_: str, value: Text | None = None) -> list[str]:
        self.variables[self._temporary(name)] = declared_type(type_)
        return [] if value is None else [self.assignment(self.variable(name, type_), value)]

    def assignment(self, target: Text, value: Text) -> str:
        source = term(value)
        if isinstance(target, Polynomial) and isinstance(value, Polynomial):
            (atom,) = atoms(target)
            self.calls.note_assignment(atom.text.lstrip(RISKY), value.constant)
            if atom.bits < 64 and (is_wide(value) or atom.bits < 32):
                source = converted(source, f"i{atom.bits}")
            return f"{atom.text} = {source}"
        is_zero = source.constant == 0 and math.copysign(1, source.constant.real) > 0
        return f"{term(target)} = {0 if is_zero and '@' not in term(target).text[:2] else source}"

    def call_statement(self, call: Any) -> str:
        return str(call)

    def counted_loop(self, name: str, range_: list[Any], type_: str, body: list[str]) -> list[str]:
        start, end, step = range_
        limits = [start + 1, end, *[step] * (step.constant != 1)]
        index = counter(int(name.removeprefix("smr_i")))
        return [f"do {index} = {', '.join(whole(each).text for each in limits)}", *indented(body), "end do"]

    def while_loop(self, prelude: list[str], test: Any, body: list[str]) -> list[str]:
        if not prelude:
            return [f"do while ({spelled(test)})", *indented(body), "end do"]
        return ["do", *indented([*prelude, f"if (.not. ({spelled(test)})) exit", *body]), "end do"]

    def branch(self, conditions: list[Any], then: list[str], otherwise: list[str]) -> list[str]:
        if not (stages := guards.stages(conditions, list(self._facts))):
            return then
        lines, test = guards.deciding([([], each) for each in stages])
        rest = ["else", *indented(otherwise)] if otherwise else []
        return [*lines, f"if ({test}) then", *indented(then), *rest, "end if"]


class NamedPrinter(Printer[Any]):
    def __init__(self, language: NamedFortran) -> None:
        super().__init__(language, language.calls.callee)
        self._fortran = language

    def _guarded(self, op: ir.Operation) -> tuple[list[Any], list[str]]:
        conditions, statements = super()._guarded(op)
        return list(map(guards.strengthened, guards.flattened(conditions))), statements

    def _test(self, op: ir.Operation, view: View[Any]) -> Any:
        return self._fortran.is_injective(view) if op.name == "smr.injective" else super()._test(op, view)


class CallPrinter(NamedPrinter):
    """For a scan, which shows no guard and no fallback."""

    def _guarded(self, op: ir.Operation) -> tuple[list[Any], list[str]]:
        return [], self._block([each.operation for each in op.regions[0].blocks[0].operations])

    def _test(self, op: ir.Operation, view: View[Any]) -> Any:
        return TRUE
