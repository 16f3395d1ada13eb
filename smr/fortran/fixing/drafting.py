"""Turns a plan into the statements of a fix: those that decide, and those that do the work."""

import re
from dataclasses import dataclass
from itertools import chain

from smr.fortran.declarations import names_in
from smr.fortran.fixing import guards
from smr.fortran.fixing.blas import Wrapper
from smr.fortran.fixing.calls import Calls
from smr.fortran.fixing.doubts import Doubt
from smr.fortran.fixing.guards import FLAG, Apart, Bound, Condition, Scan, Step, at_least
from smr.fortran.fixing.language import CallPrinter, NamedFortran, NamedPrinter
from smr.fortran.fixing.lifting import NamedInputs
from smr.fortran.fixing.operations import value
from smr.fortran.fixing.pins import Pins
from smr.fortran.fixing.terms import LARGEST, PRIMARY, RISKY, SUM, Atom, Term, declared_type
from smr.fortran.source import outline
from smr.fortran.structure import Node
from smr.ir.expressions import is_integer, width
from smr.ir.nodes import If, Loop
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, statements, writes
from smr.normalise.assumptions import varies
from smr.printing.language import View
from smr.search import Candidate

_MARKED = re.compile(r"@\w+")


@dataclass(frozen=True)
class Draft:
    preparation: list[str]
    steps: list[Step]
    work: list[str]
    variables: dict[str, str]
    """Its own, with their types."""
    wrappers: dict[str, Wrapper]

    @property
    def lines(self) -> list[str]:
        return [*self.preparation, *(str(x) for each in self.steps for x in chain(*each)), *self.work]

    @property
    def calls(self) -> list[str]:
        return [x.strip() for x in self.work if any(f"@{name}(" in x for name in self.wrappers)]


def _printed(
    winner: Candidate[Node],
    inputs: NamedInputs,
    facts: list[Polynomial],
    taken: set[str],
    kind: type[NamedPrinter] = NamedPrinter,
) -> tuple[NamedFortran, list[Condition], list[str]]:
    written = {base_of(place).name for place in writes(winner.form.body)}
    language = NamedFortran(inputs, Calls(written, taken), facts, _is_box(winner))
    printer = kind(language)
    assert winner.plan
    for argument, variable in zip(
        winner.plan.regions[0].blocks[0].arguments, winner.function.arguments, strict=True
    ):
        name, type_ = variable.name, variable.type
        if str(argument.type).startswith("memref"):
            is_array = bool(variable.memref) and not variable.only_element
            printer.views[argument] = View(name, type_, Polynomial(), is_variable=not is_array)
        elif variable in inputs.values:
            printer.texts[argument] = inputs.values[variable]
        elif name in inputs.macros and is_integer(type_):
            printer.texts[argument] = Polynomial.of(Atom(name, width(type_), SUM))
        else:
            printer.texts[argument] = value(Term(name, SUM if name in inputs.macros else PRIMARY), type_)
    return language, *printer.plan(winner.plan)


def _is_box(winner: Candidate[Node]) -> bool:
    """Whether the nest touches every element of each view."""
    return not any(
        isinstance(each, If) or (isinstance(each, Loop) and varies(each.extent))
        for each in statements(winner.form.body)
    )


def _forwarded(lines: list[str], addressed: set[str]) -> list[str]:
    """Without the temporaries that only carry a value into the next statement, or a constant into calls."""
    for temporary in reversed(dict.fromkeys(re.findall(r"@temp\d+", " ".join(lines)))):
        pattern = re.compile(rf"\??{temporary}\b")
        first, *users = (n for n, line in enumerate(lines) for _ in pattern.findall(line))
        target, _, source = lines[first].lstrip("\t").partition(" = ")
        if target.lstrip(RISKY) != temporary or temporary in addressed:
            continue
        if not users:
            lines = lines if "@call_" in source else [*lines[:first], *lines[first + 1 :]]
            continue
        margin = lines[first][: lines[first].index(target)]
        is_argument = all(re.match(rf"\t*call @blas_.*[( ]{temporary}[,)]", lines[n]) for n in users)
        is_operand = re.fullmatch(r"[?@\w$%]+(?:\(\))?", outline(source)) and re.match(
            rf"{margin}(?:call @blas_|[?@\w$%]+(?:\(.*\))? = ).*{temporary}\b", lines[users[0]]
        )
        is_constant = not re.search(r"\?|@(?!real\d|int\d)", source)
        if (users == [first + 1] and (is_operand or is_argument)) or (is_constant and is_argument):
            lines = [pattern.sub(source, line) for n, line in enumerate(lines) if n != first]
    return lines


def _inquiries(inputs: NamedInputs) -> list[list[Term]]:
    """In stages. A test waits for the earlier ones about any variable that it names."""
    stages: list[list[Term]] = [[]]
    depths: dict[str, int] = {}
    for text in inputs.preconditions:
        if found := re.match(r"~\w+\(([\w$]+)", text):
            depth = max((depths[name] + 1 for name in names_in(text) if name in depths), default=0)
            depths[found[1]] = depth
            stages += [[] for _ in range(depth + 1 - len(stages))]
            stages[depth].append(Term(text))
    return [each for each in stages if each]


def _fits(inputs: NamedInputs, text: str, used: set[str]) -> list[Term]:
    """Bounds are asked for as default integers. If they are declared with such, those keep their kind."""
    wide = []
    for path, layout in inputs.layouts.items():
        asked = [name for name in ("size", "lbound") if re.search(rf"~{name}\({re.escape(path)}[,)]", text)]
        symbol = inputs.symbol(path)
        bounds = ",".join(str(each or "") for axis in symbol.declared for each in axis)
        names, owner = names_in(bounds), symbol.owner
        is_declared = "assumed-shape" not in symbol.attributes and inputs.doubt(path) < Doubt.LAYOUT
        is_plain = not re.search(r"[(%]|\d_|\d{9}", bounds) and names.isdisjoint(inputs.macros)
        if not asked:
            continue
        if (
            is_declared
            and is_plain
            and owner
            and all(_is_narrow(inputs, x) and owner.find(x) is inputs.scope.find(x) for x in names)
        ):
            inputs.types |= dict.fromkeys(sorted(names), "i32")
            used |= names
            continue
        if "size" in asked and "assumed-size" in symbol.attributes:
            wide += [f"~size({path}, {axis}, @int64)" for axis in range(1, len(layout.lowers))]
        elif "size" in asked:
            wide.append(f"~shape({path}, @int64)")
        wide += [f"~abs(~lbound({path}, kind=@int64))"] * ("lbound" in asked)
    listed = wide[0] if len(wide) == 1 and "~size" not in wide[0] else f"[{', '.join(wide)}]"
    return [Term(f"~all({listed} <= {guards.LIMIT})")] * bool(wide)


def _is_narrow(inputs: NamedInputs, name: str) -> bool:
    symbol = inputs.meaning(name).symbol
    type_ = symbol.type or (symbol.owner and symbol.owner.implicit_type(name))
    return type_ == "i32" and not symbol.bounds and abs(symbol.value or 0) < LARGEST


def draft(winner: Candidate[Node], inputs: NamedInputs, pins: Pins | None, taken: set[str]) -> Draft:
    """Without pins, only its calls count. `taken` are the names that cannot be given an interface."""
    language, conditions, work = _printed(winner, inputs, [], taken, NamedPrinter if pins else CallPrinter)
    if pins is None:
        return Draft([], [], _forwarded(work, language.calls.addressed), {}, language.calls.wrappers)
    strides = [each for found in inputs.measured.values() for each in found]
    types = list(pins.types())
    conditions += [guards.equal(a, b) for a, b in inputs.equal] + [at_least(each, 1) for each in strides]
    used = {each.name for each in winner.function.arguments}
    touched = used if _is_box(winner) else set()
    conditions += [at_least(each, 0) for path, _, margins in types if path not in touched for each in margins]
    for layout in map(inputs.layouts.__getitem__, inputs.measured):
        conditions += [at_least(layout.extent(axis), 1) for axis in range(len(layout.lowers))]
    conditions = list(guards.flattened(conditions))

    def is_plain(condition: Condition) -> bool:
        text = "" if isinstance(condition, Apart | Scan) else guards.spelled(condition).text
        return bool(text) and RISKY not in text and set(_MARKED.findall(text)).isdisjoint(map(str, strides))

    facts: list[Polynomial] = []
    plain = guards.stages(filter(is_plain, conditions), facts)
    others = guards.stages([x for x in conditions if not is_plain(x)], facts, [test for _, test, _ in types])
    lasting = [each for each in facts if RISKY not in guards.spelled(Bound(each)).text]
    language, _, work = (
        _printed(winner, inputs, lasting, taken) if any("if (" in x for x in work) else (language, [], work)
    )
    work, measuring = _forwarded(work, language.calls.addressed), inputs.measuring()
    fits = _fits(
        inputs, " ".join([*work, *measuring, *(x.text for each in plain + others for x in each)]), used
    )
    opening = [*_inquiries(inputs), [*fits, *(test for stage in plain for test in stage)]]
    opening[0] = pins.constant(used) + opening[0]
    steps = [(list[str](), tests) for tests in opening if tests]
    steps += [(measuring * (n == 0), tests) for n, tests in enumerate(others)]
    variables = {
        FLAG: "logical",
        **dict.fromkeys(map(str, strides), declared_type("index")),
        **language.variables,
    }
    return Draft(inputs.preparation, steps, work, variables, language.calls.wrappers)
