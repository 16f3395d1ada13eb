"""Spells a plan as Fortran. Every operation has brackets and every number a kind, so no flag changes them."""

import math
import struct

from mlir import ir

from smr.fortran.operators import ARITHMETIC, COMPARISONS, COMPLEX_FUNCTIONS, INTEGER_FUNCTIONS, LOGICAL, MATH
from smr.ir.expressions import is_float, width
from smr.ir.nodes import Unsupported
from smr.printing.language import View, indented

_TYPES = {
    "i1": "logical",
    "index": "integer(8)",
    "!llvm.ptr": "type(c_ptr)",
    **{f"i{8 * kind}": f"integer({kind})" for kind in (1, 2, 4, 8)},
    **{f"f{8 * kind}": f"real({kind})" for kind in (4, 8)},
    **{f"complex<f{8 * kind}>": f"complex({kind})" for kind in (4, 8)},
}
_BYTES = {name: width(type_) // 8 for type_, name in _TYPES.items() if type_ != "!llvm.ptr"}
_OPERATORS = {f"arith.{name}": operator for operator, names in ARITHMETIC.items() for name in names}
_OPERATORS |= {f"complex.{names[0][:-1]}": operator for operator, names in ARITHMETIC.items()}
_OPERATORS["math.powf"] = "**"
_NEGATIONS = ("arith.negf", "complex.neg")
_LOGICAL = {f"arith.{name}": operator for operator, name in LOGICAL.items()}
_PREDICATES = {name: operator for operator, names in COMPARISONS.items() for name in names}
_FUNCTIONS = {op: name for name, op in MATH.items()}
_FUNCTIONS |= {f"arith.{op}": name for name, op in INTEGER_FUNCTIONS.items()}
_FUNCTIONS |= {op: name for name, op in COMPLEX_FUNCTIONS.items()} | {"complex.re": "real"}
_CASTS = {f"arith.{name}" for name in ("extsi", "index_cast", "trunci", "sitofp", "fptosi", "extf", "truncf")}
_MAY_TRAP = ("memref.load", "arith.divsi", "arith.remsi")


def type_name(type_: str) -> str:
    if type_ not in _TYPES:
        raise Unsupported(f"Fortran has no type for '{type_}'")
    return _TYPES[type_]


def _specific(function: str, number: str) -> str:
    """The copy of a procedure of numbers.f90 for a type such as `real(8)`."""
    return f"{function}_{number.replace('(', '').removesuffix(')')}"


class Fortran:
    def __init__(self) -> None:
        self.declarations = ["logical :: smr_holds"]
        """For the top of the procedure."""

    def type_name(self, type_: str) -> str:
        return type_name(type_)

    def variable(self, name: str, type_: str) -> str:
        return name

    def constant(self, value: float, type_: str) -> str:
        if type_name(type_) == "logical":
            return ".true." if value else ".false."
        kind = width(type_) // 8
        if not is_float(type_):
            lowest = value == -(1 << 8 * kind - 1)
            text = f"{int(value) + 1}_{kind} - 1_{kind}" if lowest else f"{int(value)}_{kind}"
        elif math.isfinite(value):
            text = f"{float(value)!r}_{kind}"
        else:
            bits = int.from_bytes(struct.pack(">f" if kind == 4 else ">d", value), signed=True)
            text = f"transfer({bits}_{kind}, 0.0_{kind})"
        return f"({text})" if text.startswith("-") else text

    def call(self, function: str, arguments: list[str]) -> str:
        return f"{function}({', '.join(arguments)})"

    def comparison(self, predicate: str, left: str, right: str, type_: str) -> str:
        if type_ == "i1" or predicate not in (names[not is_float(type_)] for names in COMPARISONS.values()):
            raise Unsupported(f"Fortran has no '{predicate}' comparison")
        return f"({left} {_PREDICATES[predicate]} {right})"

    def operation(self, op: str, operands: list[str], source: str, target: str, exact: bool) -> str:
        if op == "arith.select":
            return self.call("merge", [*operands[1:], operands[0]])
        if source == "i1" and op == "arith.extui":
            return self.call("merge", [self.constant(1, target), self.constant(0, target), operands[0]])
        if source == "i1" and op in _LOGICAL:
            return f"({operands[0]} {_LOGICAL[op]} {operands[1]})"
        if op == "complex.create":
            return self.call("cmplx", [*operands, str(width(source) // 8)])
        if op == "smr.scale":
            return self.call(_specific("smr_scale", type_name(target)), operands)
        if "i1" in (source, target) or op not in (*_CASTS, *_FUNCTIONS, *_OPERATORS, *_NEGATIONS):
            raise Unsupported(f"'{op}' cannot be written in Fortran")
        if op in _CASTS:
            return self.call("real" if is_float(target) else "int", [operands[0], str(width(target) // 8)])
        if op in _FUNCTIONS:
            return self.call(_FUNCTIONS[op], operands)
        if op in _NEGATIONS:
            return f"(-{operands[0]})"
        left, right = operands
        if (neutral := {"arith.addi": "0_8", "arith.muli": "1_8"}.get(op)) in operands:
            return right if left == neutral else left
        return f"({left} {_OPERATORS[op]} {right})"

    def conjunction(self, conditions: list[str]) -> str:
        return f"({' .and. '.join(conditions)})"

    def choice(self, op: ir.Operation, condition: str, then: str, otherwise: str) -> str:
        if any(inner.name in _MAY_TRAP for arm in op.regions for inner in arm.blocks[0].operations):
            raise Unsupported("Fortran may evaluate both sides of a choice")
        return self.call("merge", [then, otherwise, condition])

    def element(self, view: View[str], position: str) -> str:
        return view.base if view.is_variable else f"{view.base}({position})"

    def pointer(self, view: View[str]) -> str:
        return self.call("c_loc", [self.element(view, view.offset)])

    def element_size(self, view: View[str]) -> str:
        return f"{_BYTES[view.element]}_8"

    def is_measurable(self, reach: str) -> str:
        return self.call("smr_measurable", [reach])

    def _scan(self, function: str, view: View[str], *others: str) -> str:
        array = f"[{view.base}]" if view.is_variable else view.base
        return self.call(_specific(function, view.element), [array, view.offset, *others])

    def is_invertible(self, view: View[str]) -> str:
        if len(view.sizes) > 1:
            raise Unsupported("a condition tests divisors in more than one dimension")
        return self._scan("smr_invertible", view, *(view.sizes + view.strides or ("1_8", "1_8")))

    def is_finite(self, view: View[str], growth: int) -> str:
        layout = ", ".join(part for dimension in view.dimensions() for part in dimension) or "1_8, 1_8"
        return self._scan("smr_finite", view, f"[{layout}]", self.constant(growth, "index"))

    def declaration(self, name: str, type_: str, value: str | None = None) -> list[str]:
        self.declarations.append(f"{type_name(type_)}, target :: {name}")
        return [self.assignment(name, value)] if value else []

    def assignment(self, target: str, value: str) -> str:
        return f"{target} = {value}"

    def call_statement(self, call: str) -> str:
        return f"call {call}"

    def counted_loop(self, counter: str, range_: list[str], type_: str, body: list[str]) -> list[str]:
        if width(type_) != 64:
            raise Unsupported("a loop has a narrow counter")
        start, end, step = range_
        return [f"do {counter} = {start}, {end} - 1, {step}", *indented(body), "end do"]

    def while_loop(self, prelude: list[str], test: str, body: list[str]) -> list[str]:
        return ["do", *indented([*prelude, f"if (.not. {test}) exit", *body]), "end do"]

    def staged(self, conditions: list[str]) -> list[str]:
        """Sets `smr_holds` to their conjunction, since `.and.` may evaluate both its sides."""
        return ["smr_holds = .true.", *(f"if (smr_holds) smr_holds = {each}" for each in conditions)]

    def branch(self, conditions: list[str], then: list[str], otherwise: list[str]) -> list[str]:
        stages, test = (self.staged(conditions), "smr_holds") if conditions[1:] else ([], conditions[0])
        rest = ["else", *indented(otherwise)] if otherwise else []
        return [*stages, f"if ({test}) then", *indented(then), *rest, "end if"]
