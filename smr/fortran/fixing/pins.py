"""The tests that keep a fix right in another build. They hold what the plan took from this one."""

import re
from collections.abc import Iterator

from smr.fortran.declarations import names_in
from smr.fortran.fixing.compilation import Compilation
from smr.fortran.fixing.doubts import Doubt, Doubts
from smr.fortran.fixing.lifting import NamedInputs, Relifted
from smr.fortran.fixing.macros import check_no_macro
from smr.fortran.fixing.terms import COMPARISON, SUM, Term, called, infix, kind_name, number
from smr.fortran.flow import mentions
from smr.fortran.inlining import Helper
from smr.fortran.source import Statement, bracketed, split
from smr.fortran.structure import NAME, Node
from smr.fortran.symbols import Scope, type_of
from smr.ir.expressions import is_complex, is_integer, part_of, width
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial

_TAKES_CONSTANTS = re.compile(r"(?<![\w%])(?:real|int|integer|cmplx|sum|spread|size|[lu]bound)\(")
_KIND_SUFFIX = re.compile(rf"(?<![\w$])([\d.]+)(?:[de][-+]?\d+)?_({NAME})")
_DEFAULT_REAL = re.compile(r"(?<![\w$])(\d+\.(?![a-df-z]|e[a-z])\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?(?![\w$])")
_DEFAULT_KIND = re.compile(r"(?<![\w%])(?:float|sngl|cmplx|real)\(")
_INTRINSIC_KIND = re.compile(r"(?:real|int)\d+|c_\w+")


def _selectors(text: str) -> Iterator[str]:
    """The names that give kinds and axes, which the lifter evaluates."""
    yield from (name for digits, name in _KIND_SUFFIX.findall(text) if digits.strip("0."))
    for call in _TAKES_CONSTANTS.finditer(text):
        arguments = split(bracketed(text[call.start() :])[0])
        skipped = {"cmplx(": 2, "integer(": 0}.get(call[0], 1)
        for position, argument in enumerate(arguments):
            is_copies = call[0] == "spread(" and position == 2 and not argument.startswith("dim=")
            if argument.startswith(("kind=", "dim=")) or (position >= skipped and not is_copies):
                yield from names_in(re.sub(r"^(?:kind|dim)=", "", argument))


def _has_default_real(text: str) -> bool:
    calls = (split(bracketed(text[each.start() :])[0]) for each in _DEFAULT_KIND.finditer(text))
    kinds = (each[0] for each in _DEFAULT_KIND.finditer(text))
    return any(digits.strip("0.") for digits in _DEFAULT_REAL.findall(text)) or any(
        len(arguments) < (3 if name == "cmplx(" else 2) and not arguments[-1].startswith("kind=")
        for name, arguments in zip(kinds, calls, strict=True)
    )


def _statements(node: Node) -> Iterator[Statement]:
    for each in node.executed():
        yield from (each.head, *(head for head, _ in each.arms[1:]), *(x.head for x in each.declarations))


class Pins:
    def __init__(self, compilation: Compilation, nodes: list[Node], lifted: Relifted, doubts: Doubts) -> None:
        self._compilation, self._doubts = compilation, doubts
        self._inputs: NamedInputs = lifted.inputs
        self._default_real = False
        statements = [each for node in nodes for each in _statements(node)]
        for statement in statements + self._formulas(nodes[0].unit, statements):
            self._default_real |= _has_default_real(statement.text) or statement.text.startswith("real::")
            for name in _selectors(statement.text):
                self._pin(name, self._inputs.scope)
        for declaration in (x for node in nodes for each in node.executed() for x in each.declarations):
            self._pin_all(declaration.head, self._inputs.scope)
        for helper in {each.node: each for each in lifted.helpers}.values():
            self._inlined(helper)

    def _formulas(self, unit: Node, statements: list[Statement]) -> list[Statement]:
        """The statement functions that they use."""
        names, found = set().union(*map(mentions, statements)), []
        for head in (x.head for each in unit.ancestors() for x in reversed(each.arms[0][1]) if not x.kind):
            name = head.text.partition("(")[0]
            symbol = self._inputs.scope.find(name) if name in names else None
            if symbol and symbol.formula:
                self._check_is_fixed(head, head, f"the statement function '{name}'")
                check_no_macro(self._compilation, head, f"the statement function '{name}'")
                names |= mentions(head)
                found.append(head)
                for each in (name, *symbol.formula.dummies):
                    self._pin_declaration(each, unit)
        return found

    def _pin_declaration(self, name: str, unit: Node) -> None:
        """Of a name that `kind` cannot be asked about."""
        self._default_real |= self._inputs.scope.implicit_type(name) == "f32"
        for head in (each.head for each in unit.declarations):
            if head.text.startswith("implicit") or re.search(rf"{re.escape(name)}(?:,|$)", head.text):
                check_no_macro(self._compilation, head, f"the declaration of '{name}'")
                self._default_real |= head.text.startswith(("real", "complex")) and "(" not in head.text[:8]
                for selector in re.findall(r"(?:real|complex)\((.*?)\)", head.text):
                    for each in names_in(selector):
                        self._pin(each, self._inputs.scope)

    def _check_is_fixed(self, first: Statement, last: Statement, what: str) -> None:
        if self._compilation.is_included(first) or self._doubts.conditional(first, last):
            raise Unsupported(f"{what} could be another one in another build")

    def _inlined(self, helper: Helper) -> None:
        what = f"it calls '{helper.node.name}', which"
        self._check_is_fixed(helper.node.head, helper.node.last, what)
        for statement in _statements(helper.node):
            check_no_macro(self._compilation, statement, what)
            self._pin_all(statement, helper.scope)
        self._default_real |= any(each.type is None for each in helper.scope.symbols.values()) or any(
            helper.scope.find(name) is None and helper.scope.implicit_type(name) in ("f32", "complex<f32>")
            for name in filter(None, (re.match(rf"({NAME})=|", x.text)[1] for x in _statements(helper.node)))  # type: ignore[index]
        )

    def _pin_all(self, statement: Statement, scope: Scope) -> None:
        text = statement.text
        is_declaration = re.match(r"(?:pure|elemental|recursive|implicit)*(?:real|complex)(\*|\(|)", text)
        self._default_real |= not is_declaration[1] if is_declaration else _has_default_real(text)
        for name in mentions(statement):
            self._pin(name, scope)

    def _pin(self, name: str, scope: Scope) -> None:
        """If it is a named constant, or a variable whose kind is asked for."""
        symbol, inputs = scope.find(name), self._inputs
        if symbol is None or (symbol.owner is None and not symbol.origin and _INTRINSIC_KIND.fullmatch(name)):
            return
        here = inputs.scope.find(name)
        is_visible = here is not None and here.is_same(symbol)
        if symbol.value is None:
            if is_visible and scope is inputs.scope and isinstance(symbol.type, str) and not symbol.formula:
                inputs.types[name] = str(type_of(symbol, name))
        elif is_visible:
            inputs.folded[name] = symbol.value
        elif symbol.owner is not scope and (symbol.owner or symbol.origin):
            raise Unsupported(
                f"it calls a procedure that uses the constant '{name}', which cannot be named here"
            )

    def constant(self, used: set[str]) -> list[Term]:
        """`used` are the variables of the plan. The kind of any other integer does not matter."""
        inputs, kinds = self._inputs, dict[str, list[str]]()
        for path, type_ in inputs.types.items():
            is_sure = inputs.doubt(path) == Doubt.KIND
            if type_ != "i1" and (path in used if is_integer(type_) else is_sure):
                kinds.setdefault(kind_name(type_), []).append(f"~kind({path})")
        if self._default_real:
            kinds.setdefault(kind_name(f"f{8 * inputs.scope.dialect.real_kind}"), []).append("~kind(1.0)")
        tests = [
            Term(f"~all([{', '.join(each)}] == {kind})")
            if each[1:]
            else Term(f"{each[0]} == {kind}", COMPARISON)
            for kind, each in sorted(kinds.items(), reverse=True)
        ]
        return tests + [self._has_value(name, value) for name, value in inputs.folded.items()]

    def _has_value(self, name: str, value: complex) -> Term:
        if isinstance(value, int):
            return Term(f"{name} == {value}{'_@int64' * (abs(value) >= 1 << 31)}", COMPARISON)
        type_ = str(type_of(self._inputs.meaning(name).symbol, name))
        difference = infix(Term(name), "-", number(value, type_), SUM) if value else name
        return Term(f"~abs({difference}) <= 0", COMPARISON)

    def types(self) -> Iterator[tuple[str, Term, list[Polynomial]]]:
        """For what the preprocessor could give another type. No margin of a test may be negative."""
        inputs = self._inputs
        for path, type_ in inputs.types.items():
            if not is_integer(type_) and inputs.doubt(path) > Doubt.KIND:
                function = f"@is_{'complex' if is_complex(type_) else 'real'}{width(part_of(type_))}"
                if layout := inputs.layouts.get(path):
                    yield path, called(function, layout.element(Polynomial())), layout.margins(Polynomial())
                elif inputs.symbol(path).bounds:
                    yield path, Term(f"~kind({path}) == {kind_name(type_)}", COMPARISON), []
                else:
                    yield path, called(function, path), []
