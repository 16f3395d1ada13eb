"""Spells a plan for people: with the names of options, few casts, and short overlap tests."""

import re
from collections.abc import Collection

from mlir import ir

from smr.c import rows, spelling
from smr.c.fixing.blas import OPTIONS, Naming, Routine, routine_of
from smr.c.fixing.getters import with_member_names
from smr.c.fixing.planning import Plan
from smr.c.printer import C, Patch, print_plan
from smr.c.spelling import POSTFIX, PREFIX, Text
from smr.c.types import c_name
from smr.c.written import with_plain_letters
from smr.ir.nodes import Element, Variable
from smr.ir.walk import writes
from smr.printing.language import View
from smr.printing.plan import Printer
from smr.printing.sketch import Sketcher

_RECAST = re.compile(r"\(\(([\w ]+) \*\)(.*)\)")
_CELL = re.compile(r"\(\(const char \*\)&(.*)\)|\(&(.*)\)|&(.*)")
_UPDATES = {"arith.addf": "+", "arith.subf": "-", "arith.mulf": "*", "arith.divf": "/"}
_INTEGERS = {c_name(f"i{bits}", unsigned) for bits in (8, 16, 32, 64) for unsigned in (False, True)}
_ROWS = "smr_table["


class Wording(C):
    """Casts what is `loose`, so that the code still compiles, unused, when that has another type."""

    def __init__(self, plan: Plan, naming: Naming, loose: Collection[str] = ()) -> None:
        super().__init__(plan.candidate.function.arguments)
        self._plan, self._naming, self._loose = plan, naming, loose
        written = writes(plan.candidate.form.body)
        self._written = {(each.base if isinstance(each, Element) else each).name for each in written}
        self._uncast: dict[Text, Text] = {}
        self._parts: dict[Text, tuple[str, list[Text]]] = {}
        self.routines: dict[str, Routine] = {}
        self.calls: list[str] = []

    def patch(self, walker: type[Printer[Text]] = Printer) -> Patch:
        candidate = self._plan.candidate
        return print_plan(candidate.plan, candidate.function.arguments, self._callee, self, walker)

    def _callee(self, call: ir.Operation) -> str:
        symbol = str(call.attributes["callee"].value)
        if symbol in self._plan.candidate.function.declarations:
            return symbol
        routine = routine_of(call)
        self.routines[routine.name(self._naming)] = routine
        return routine.name(self._naming)

    def _is_loose(self, text: str) -> bool:
        words = re.findall(r"\w+", with_member_names(text, self._plan.symbols.members))
        return _ROWS not in text and any(word in self._loose for word in words)

    def _steadied(self, value: Text) -> Text:
        if not self._is_loose(value.text) or value.text.endswith(".size()") or "SMR_LENGTH" in value.text:
            return value
        self._uncast[cast := Text(f"({value.type}){value.within(PREFIX)}", value.type, PREFIX)] = value
        return cast

    def argument(self, variable: Variable) -> Text:
        return self._steadied(super().argument(variable))

    def element(self, view: View[Text], position: Text) -> Text:
        found = super().element(view, position)
        return self._steadied(found) if found.text in (view.base, view.only_element) else found

    def pointer(self, view: View[Text]) -> Text:
        if view.is_variable or view.element == "signed char":
            return super().pointer(view)
        recast = _RECAST.fullmatch(view.base)
        if not recast and not self._is_loose(view.base):
            return super().pointer(view)
        target = f"{'const ' * (view.base not in self._written)}{view.element} *"
        start = Text(f"({target}){recast[2] if recast else view.base}", "", PREFIX)
        found = start if view.offset.text == "0" else spelling.infix(start, "+", view.offset, "")
        if not recast:
            self._uncast[found] = super().pointer(view)
        return found

    def is_finite(self, view: View[Text], growth: int) -> Text:
        if len(view.sizes) != 1 or growth or "_Complex" in view.element:
            return super().is_finite(view, growth)
        pointer = self.pointer(view)
        start = self._uncast.get(pointer, pointer)
        return Text(f"smr_finite(SMR_REALS({start}, {view.sizes[0]}, {view.strides[0]}))", "int")

    def comparison(self, predicate: str, left: Text, right: Text, type_: str) -> Text:
        # Compilers warn about comparing members of different enumerations.
        if {left.text, right.text} <= self._plan.symbols.enumerators:
            left = Text(f"(int){left}", "int", PREFIX)
        return super().comparison(predicate, left, right, type_)

    def operation(self, op: str, operands: list[Text], source: str, target: str, exact: bool) -> Text:
        # One cast is enough.
        if op in ("arith.sitofp", "arith.extf") and operands[0] in self._uncast:
            return Text(
                f"({c_name(target)}){self._uncast[operands[0]].within(PREFIX)}", c_name(target), PREFIX
            )
        result = super().operation(op, operands, source, target, exact)
        if op in _UPDATES and result not in operands:
            self._parts[result] = _UPDATES[op], operands
        return result

    def declaration(self, name: str, type_: str, value: Text | None = None) -> list[str]:
        return super().declaration(name, type_, value and _converted(value, c_name(type_)))

    def assignment(self, target: Text, value: Text) -> str:
        plain = self._uncast.get(target, target)
        operator, operands = self._parts.get(value, ("", []))
        if operator in _UPDATES.values() and operands[0] == target:
            return f"{plain} {operator}= {operands[1]};"
        return super().assignment(
            plain, value if plain.text in self._pointers else _converted(value, plain.type)
        )

    def call(self, function: str, arguments: list[Text]) -> Text:
        if function == "smr_disjoint":
            arguments = [self._operand(*arguments[:3]), self._operand(*arguments[3:])]
        elif routine := self.routines.get(function):
            arguments = [self._passed(*x, routine) for x in zip(arguments, routine.parameters, strict=True)]
        result = super().call(function, arguments)
        self._parts[result] = function, arguments
        self.calls += [result.text] * bool(function in self.routines or not function.startswith("smr_"))
        return result

    def _passed(self, argument: Text, parameter: str, routine: Routine) -> Text:
        if not parameter.startswith("CBLAS_"):
            return _converted(argument, parameter)
        if argument.text.isdigit() and int(argument.text) in OPTIONS:
            name = OPTIONS[int(argument.text)]
            name = name.replace("Conj", "") if routine.symbol.startswith(("cblas_s", "cblas_d")) else name
            return Text("SMR_" * (self._naming is Naming.ALIASES) + name, "int")
        return (
            Text(f"(enum {parameter}){argument.within(PREFIX)}", "int")
            if self._naming is Naming.THEIRS
            else argument
        )

    def _operand(self, pointer: Text, size: Text, reach: Text) -> Text:
        """Of an overlap test."""
        (shape, numbers), start = self._parts[reach], self._uncast.get(pointer, pointer).text
        cell = _CELL.fullmatch(start) if pointer.precedence >= PREFIX else None
        if cell and (cell[1] or shape == "smr_point"):
            return Text(f"SMR_OBJECT({cell[1] or cell[2] or cell[3]})", "")
        if shape == "smr_vector":
            return Text(f"SMR_VECTOR({start}, {numbers[0]}, {numbers[1]})", "")
        if shape == "smr_matrix" and "1" in (numbers[1].text, numbers[3].text):
            count, step, length, _ = numbers if numbers[3].text == "1" else numbers[2:] + numbers[:2]
            return Text(f"SMR_MATRIX({start}, {count}, {length}, {step})", "")
        return Text(f"{pointer}, {size}, {reach}", "")


def _converted(value: Text, type_: str) -> Text:
    """With a cast where C's own conversion would draw a warning."""
    is_quiet = type_ not in _INTEGERS or value.text.isdigit() or (type_, value.type) == ("long", "int")
    return value if is_quiet else value.cast(type_)


class _Description(Wording):
    """Never compiled, so it needs neither casts nor temporaries."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan, Naming.PLAIN)
        self.values: dict[str, Text] = {}

    def _callee(self, call: ir.Operation) -> str:
        name = super()._callee(call).removeprefix("smr_fix_")
        return "replacement" if name.startswith("smr_text_") else name

    def operation(self, op: str, operands: list[Text], source: str, target: str, exact: bool) -> Text:
        if op in ("arith.trunci", "arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui"):
            return Text(operands[0].text, c_name(target), operands[0].precedence)
        if op == "complex.create":
            real, imaginary = operands
            is_real = imaginary.text.rstrip("f") == "0.0"
            return Text(real.within(POSTFIX) if is_real else f"CMPLX({real}, {imaginary})", c_name(target))
        return super().operation(op, operands, source, target, exact)

    def declaration(self, name: str, type_: str, value: Text | None = None) -> list[str]:
        self.values.update({name: value} if value else {})
        return []

    def assignment(self, target: Text, value: Text) -> str:
        self.values.update({target.text: value} if re.fullmatch(r"smr_\d+", target.text) else {})
        return super().assignment(target, value)

    def call(self, function: str, arguments: list[Text]) -> Text:
        def value(name: re.Match[str]) -> str:
            found = self.values.get(name[0])
            return found.within(POSTFIX if name[0] != name.string else 0) if found else "temporary"

        written_out = [Text(re.sub(r"\bsmr_\d+\b", value, x.text), x.type, x.precedence) for x in arguments]
        return super().call(function, written_out)


def described_calls(plan: Plan) -> tuple[str, ...]:
    """Or, for a replacement that calls nothing, its statements."""
    statements = (wording := _Description(plan)).patch(Sketcher).statements
    text = "\n".join(wording.calls or [each.strip() for each in statements if each.endswith(";")])
    text = with_member_names(text, plan.symbols.members)
    for table in rows.tables_in(plan.candidate.form.body):
        text = text.replace(table.stride.name, f"stride({table.table})").replace(
            f"{_ROWS}{table.number}].start", table.table
        )
    for name, length in plan.symbols.lengths.items():
        text = text.replace(name, str(length))
    text = re.sub(
        r"\((?:(?:unsigned )?(?:long|int)|(?:const )?(?:float|double)(?: _Complex)? \*)\)|__builtin_",
        "",
        text,
    )
    text = re.sub(r"(?<![\w>)\]])\(([\w.]+)\)", r"\1", text.replace("(*this).", "").replace("this->", ""))
    free = iter([name for name in ("i", "j", "k", "l", "p", "q") if not re.search(rf"\b{name}\b", text)])
    for counter in sorted(set(re.findall(r"\bsmr_i\d+\b", text))):
        text = re.sub(rf"\b{counter}\b", next(free, counter), text)
    return tuple(dict.fromkeys(with_plain_letters(text).splitlines()))
