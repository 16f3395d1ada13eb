"""Walks only the work of a plan, for a report. It leaves out guards and fallbacks, and saves no values."""

from collections.abc import Callable

from mlir import ir

from smr.mlir.plugin import is_statement
from smr.printing.integers import op_of
from smr.printing.language import Language, Text
from smr.printing.plan import Callee, Printer


class _OnDemand(dict[ir.Value, Text]):
    def __init__(self, compute: Callable[[ir.Value], None]) -> None:
        self._compute = compute

    def __missing__(self, value: ir.Value) -> Text:
        self._compute(value)
        if value not in self:
            raise KeyError(value)
        return self[value]


class Sketcher(Printer[Text]):
    """Most of a plan's ops serve its guards, so a value is spelled only when a statement needs it."""

    def __init__(self, language: Language[Text], callee: Callee) -> None:
        super().__init__(language, callee)
        self.texts = _OnDemand(self._demand)

    def _demand(self, value: ir.Value) -> None:
        if value not in self.texts and value not in self.views and (op := op_of(value)):
            self._compute(op)

    def _compute(self, op: ir.Operation) -> None:
        for operand in op.operands:
            self._demand(operand)
        super()._compute(op)

    def _guarded(self, op: ir.Operation) -> tuple[list[Text], list[str]]:
        return [], self._block([each.operation for each in op.regions[0].blocks[0].operations])

    def _block(self, ops: list[ir.Operation]) -> list[str]:
        lines = []
        for op in (each for each in ops if each.name != "smr.require" and is_statement(each)):
            for operand in op.operands:
                self._demand(operand)
            lines += self._statement(op)
        return lines
