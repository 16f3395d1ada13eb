"""Prints a plan as pure procedures, a guard and the work, and the statements that call them.

Inside them no name is the user's, and every array is flat. Their dummies are targets, so the optimiser
allows for overlap, and their explicit interface makes the compiler check every type that the lifter inferred.
They are recursive so that no flag can make their variables static.
"""

import re
from dataclasses import dataclass, replace

from mlir import ir

from smr.fortran.gaps import Flattened
from smr.fortran.inputs import Inputs
from smr.fortran.spelling import Fortran, type_name
from smr.ir.nodes import Variable
from smr.printing.language import View
from smr.printing.plan import Callee, Printer


@dataclass(frozen=True)
class Patch:
    preparation: list[str]
    conditions: list[str]
    """Each may be evaluated only if those before it hold."""
    call: str
    procedures: list[str]

    def impure(self) -> "Patch":
        """For work that calls a rule's own text, which may do anything."""
        lines = [
            line.replace("pure recursive subroutine", "recursive subroutine") for line in self.procedures
        ]
        return replace(self, procedures=lines)


@dataclass(frozen=True)
class _Dummy:
    name: str
    type: str
    actual: str
    by_value: bool = False
    shape: str = ""

    def declaration(self, written: set[str]) -> str:
        intent = f"target, intent({'inout' if self.actual in written else 'in'})"
        return f"{type_name(self.type)}, {'value' if self.by_value else intent} :: {self.name}{self.shape}"


def _function(name: str, dummies: list[_Dummy], body: list[str]) -> list[str]:
    head = f"pure recursive function {name}({', '.join(each.name for each in dummies)}) result(smr_holds)"
    return [head, *(each.declaration(set()) for each in dummies), *body, "end function"]


def _subroutine(name: str, dummies: list[_Dummy], written: set[str], body: list[str]) -> list[str]:
    head = f"pure recursive subroutine {name}({', '.join(each.name for each in dummies)})"
    return [head, *(each.declaration(written) for each in dummies), *body, "end subroutine"]


def _call(name: str, dummies: list[_Dummy]) -> str:
    return f"{name}({', '.join(each.actual for each in dummies)})"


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
        fresh = _Dummy(f"a{len(by_actual)}", variable.type, variable.name, by_value, "(0:*)" * is_array)
        dummy = by_actual.setdefault((variable.name, by_value), fresh)
        if by_value:
            printer.texts[value] = dummy.name
        else:
            printer.views[value] = View(dummy.name, type_name(dummy.type), "0_8", is_variable=not is_array)
    conditions, statements = printer.plan(function)
    dummies = list(by_actual.values())
    arrays = _flattened(dummies, inputs)
    sizes, conditions = _size_tests(conditions, dummies, inputs)
    inner = f"{name}_flat" if arrays else name
    counters = [f"integer(8) :: {counter}" for counter in printer.counters]
    procedures = [
        *_function(f"{name}_fits", sizes[0], ["logical :: smr_holds", *language.staged(sizes[1])]),
        *_function(f"{inner}_applies", dummies, [*language.declarations, *language.staged(conditions)]),
        *_subroutine(inner, dummies, written, [*language.declarations, *counters, *statements]),
    ]
    guard = dummies
    if arrays:
        guard, dummies, wrappers = _wrappers(name, dummies, arrays, written)
        procedures += wrappers
    tests = [*inputs.preconditions, _call(f"{name}_fits", sizes[0]), _call(f"{name}_applies", guard)]
    return Patch(inputs.preparation, tests, _call(f"call {name}", dummies), procedures)


def _size_tests(
    conditions: list[str], dummies: list[_Dummy], inputs: Inputs
) -> tuple[tuple[list[_Dummy], list[str]], list[str]]:
    """Takes out the plain arithmetic on numbers. A compiler inlines that, so a tiny nest pays little."""
    strides = {stride.name for gaps in inputs.gaps.values() for stride in gaps.strides if stride}
    numbers = {each.name: each for each in dummies if each.by_value and each.actual not in strides}
    words = {each: set(re.findall(r"(?<![\w.])[a-z]\w*|/(?!=)", each)) for each in conditions}
    plain = [each for each in conditions if words[each] <= {*numbers, "int", "real"}]
    used = [dummy for name, dummy in numbers.items() if any(name in words[each] for each in plain)]
    return (used, plain), [each for each in conditions if each not in plain]


def _flattened(dummies: list[_Dummy], inputs: Inputs) -> dict[str, Flattened]:
    """The arrays that may have gaps, and that the plan uses."""
    actuals = {each.actual for each in dummies}
    return {
        path: Flattened(f"g{number}", inputs.named(path).type, gaps)
        for number, (path, gaps) in enumerate(inputs.gaps.items())
        if actuals & {path, *(each.name for each in gaps.strides if each)}
    }


def _wrappers(
    name: str, dummies: list[_Dummy], arrays: dict[str, Flattened], written: set[str]
) -> tuple[list[_Dummy], list[_Dummy], list[str]]:
    """The dummies of a guard and of a subroutine that take arrays as they are, and the text of both."""
    derived = {path: array.flat for path, array in arrays.items()}
    outer, ends = [], []
    for path, array in arrays.items():
        derived |= {each.name: array.stride(axis) for axis, each in enumerate(array.gaps.strides, 1) if each}
        outer.append(_Dummy(array.name, array.type, path, shape=array.shape))
        ends.append(_Dummy(f"{array.name}_first", array.type, array.gaps.first))
        ends.append(_Dummy(f"{array.name}_last", array.type, array.gaps.last))
    outer += [each for each in dummies if each.actual not in derived]
    actuals = ", ".join(derived.get(each.actual, each.name) for each in dummies)
    opening = [line for array in arrays.values() for line in array.declarations()]
    opening += [line for array in arrays.values() for line in array.statements()]
    tests = [
        *(test for array in arrays.values() for test in array.tests()),
        f"{name}_flat_applies({actuals})",
    ]
    guard = _function(
        f"{name}_applies", outer + ends, ["logical :: smr_holds", *opening, *Fortran().staged(tests)]
    )
    return (
        outer + ends,
        outer,
        guard + _subroutine(name, outer, written, [*opening, f"call {name}_flat({actuals})"]),
    )
