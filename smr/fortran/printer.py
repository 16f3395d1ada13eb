"""Prints a plan as two pure procedures, a guard and the work, and the statements that call them.

Inside them no name is the user's, and every array is flat. Their dummies are targets, so the optimiser
allows for overlap, and their explicit interface makes the compiler check every type that the lifter inferred.
"""

from dataclasses import dataclass

from mlir import ir

from smr.fortran.inputs import Inputs
from smr.fortran.spelling import Fortran, type_name
from smr.ir.expressions import width
from smr.ir.nodes import Variable
from smr.printing.language import View
from smr.printing.plan import Callee, Printer


@dataclass(frozen=True)
class Patch:
    conditions: list[str]
    """Each may be evaluated only if those before it hold."""
    call: str
    procedures: list[str]


@dataclass(frozen=True)
class _Dummy:
    name: str
    type: str
    actual: str
    by_value: bool = False
    is_array: bool = False

    def declaration(self, written: set[str]) -> str:
        intent = f"target, intent({'inout' if self.actual in written else 'in'})"
        passing = "value" if self.by_value else intent
        return f"{type_name(self.type)}, {passing} :: {self.name}{'(0:*)' * self.is_array}"


def print_plan(
    function: ir.Operation,
    arguments: list[Variable],
    inputs: Inputs,
    written: set[str],
    callee: Callee,
    name: str,
) -> Patch:
    language = Fortran()
    printer = Printer(language, callee)
    # A scalar and the view of its home are one dummy.
    by_actual: dict[tuple[str, bool], _Dummy] = {}
    for value, variable in zip(function.regions[0].blocks[0].arguments, arguments, strict=True):
        by_value = not isinstance(value.type, ir.MemRefType)
        is_array = bool(variable.memref) and not variable.only_element
        fresh = _Dummy(f"a{len(by_actual)}", variable.type, variable.name, by_value, is_array)
        dummy = by_actual.setdefault((variable.name, by_value), fresh)
        if by_value:
            printer.texts[value] = dummy.name
        else:
            printer.views[value] = View(dummy.name, type_name(dummy.type), "0_8", is_variable=not is_array)
    conditions, statements = printer.plan(function)
    dummies = list(by_actual.values())
    ends, in_place = _ends(dummies, inputs)
    counters = [f"integer(8) :: {counter}" for counter in printer.counters]
    guard = [
        f"pure function {name}_applies({', '.join(each.name for each in dummies + ends)}) result(smr_holds)",
        *(each.declaration(set()) for each in dummies + ends),
        *language.declarations,
        *language.staged(in_place + conditions),
        "end function",
    ]
    work = [
        f"pure subroutine {name}({', '.join(each.name for each in dummies)})",
        *(each.declaration(written) for each in dummies),
        *language.declarations,
        *counters,
        *statements,
        "end subroutine",
    ]
    applies = language.call(f"{name}_applies", [each.actual for each in dummies + ends])
    call = language.call(f"call {name}", [each.actual for each in dummies])
    return Patch([*inputs.preconditions, applies], call, guard + work)


def _ends(dummies: list[_Dummy], inputs: Inputs) -> tuple[list[_Dummy], list[str]]:
    """Tests that arrays have arrived as themselves: in a packed copy, no overlap would show."""
    ends, tests = [], []
    for array in (each for each in dummies if each.is_array and each.actual in inputs.ends):
        first, last, count = inputs.ends[array.actual]
        name, size = array.name, width(array.type) // 8
        ends += [_Dummy(f"{name}_first", array.type, first), _Dummy(f"{name}_last", array.type, last)]
        ends.append(_Dummy(f"{name}_count", "index", count, by_value=True))
        tests += [
            f"smr_distance(c_loc({name}(0)), c_loc({name}_first)) == 0",
            f"smr_distance(c_loc({name}(0)), c_loc({name}_last)) == ({name}_count - 1) * {size}",
        ]
    return ends, tests
