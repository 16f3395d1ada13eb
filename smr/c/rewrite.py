"""Rewrites a preprocessed C file: finds the nests, and puts each one's plan in front of it.

if (guard) { calls, leftover loops } else { the nest, untouched }
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files

from mlir import ir

from smr.c import rows, types
from smr.c.inlining import needs_binding
from smr.c.memory import ELSEWHERE
from smr.c.printer import Patch, guarded, print_plan
from smr.c.program import Program, Statement, symbol_of
from smr.c.syntax import Kind, Node
from smr.ir.nodes import Unsupported
from smr.mlir.plugin import new_context, quoted
from smr.printing.language import indented
from smr.rules.pfa import Automaton, SourceText
from smr.search import Candidate, Match, Nest, search

Edit = tuple[int, int, str]
"""Replaces the bytes in a range."""


@dataclass(frozen=True)
class Rewritten:
    text: bytes | None
    """None if nothing was replaced."""
    matches: list[Match]
    needed_text: list[SourceText]
    """Replacements that are C source, to be preprocessed and appended."""


def rewrite(
    program: Program, automaton: Automaton, link_name: Callable[[str], str] = str, *, readable: bool = False
) -> Rewritten:
    """Patches keep every line's number, unless they are to be `readable` and have lines of their own."""

    program.definitions.kept = automaton.calls
    winners = _winners(program, automaton)
    matches = [match for winner in winners for match in winner.matches if _is_own(match)]
    callees = _Callees(automaton, link_name)
    edits = [
        edit
        for winner in winners
        if any(match.replaced for match in winner.matches) and _can_call(winner, program, automaton)
        for edit in _edits(program, winner, callees.print(winner), readable)
    ]
    if not edits:
        return Rewritten(None, matches, [])
    pieces, position = [], 0
    edits += [] if readable else [_prelude(program, callees)]
    # Where one patch ends and the next begins, the end comes first.
    for start, end, text in sorted(edits, key=lambda edit: (*edit[:2], not edit[2].lstrip().startswith("}"))):
        pieces += [program.text[position:start], os.fsencode(text)]
        position = end
    return Rewritten(b"".join([*pieces, program.text[position:]]), matches, list(callees.texts.values()))


def _winners(program: Program, automaton: Automaton) -> list[Candidate[Statement]]:
    """A nest over row pointers may hold other winners, which serve when its rows do not."""
    over_rows: dict[Statement, Nest] = {}

    def lift(run: Sequence[Statement]) -> Nest:
        if run[0].procedure.instance and any(each.node.kind == Kind.DECL_STMT for each in run):
            raise Unsupported("a declaration in a template cannot move")
        nest = Nest(program.lift(run), run[0].procedure.symbol, may_allocate=True)
        _hoisted_declarations(run)
        if rows.tables_in(nest.block):
            over_rows.update({run[0]: nest} if len(run) == 1 else {})
            raise Unsupported("it reads pointers from memory")
        return nest

    def lifted_over_rows(run: Sequence[Statement]) -> Nest:
        if len(run) > 1 or run[0] not in over_rows or not rows.may_pay(over_rows[run[0]].block):
            raise Unsupported("it needs no table of rows")
        return over_rows[run[0]]

    names = ", ".join(quoted(symbol_of(function)) for function in program.functions)
    sites, context = program.sites(only_loops=automaton.single_loops), new_context()
    defined = f"smr.defined = [{names}]"
    plain = list(filter(_has_own_match, search(sites, lift, automaton, context, defined)))
    found = search(sites, lifted_over_rows, automaton, context, defined) if over_rows else []
    winners = list(plain)
    for outer in filter(_has_own_match, found):
        start, end = _span(outer)
        others = [each for each in plain if each.sites[0].source.procedure is outer.sites[0].source.procedure]
        inside = [each for each in others if start < _span(each)[1] and _span(each)[0] < end]
        if all(start < _span(each)[0] for each in inside) and rows.is_worthwhile(outer, inside):
            winners.append(outer)
    return winners


def _can_call(candidate: Candidate[Statement], program: Program, automaton: Automaton) -> bool:
    """A replacement that is kept as C text is for C only."""
    return not program.unit.is_cxx or not any(
        f"@{symbol}" in str(candidate.plan) for symbol in automaton.texts
    )


def _span(candidate: Candidate[Statement]) -> tuple[int, int]:
    return candidate.sites[0].source.node.start, candidate.sites[-1].source.node.end


def _has_own_match(candidate: Candidate[Statement]) -> bool:
    return any(map(_is_own, candidate.matches))


def _is_own(match: Match) -> bool:
    """An idiom that lies wholly in a called function is that function's business."""
    return match.location != ELSEWHERE


class _Callees:
    """Declares what replacements call under names of our own, which no header can conflict with."""

    def __init__(self, automaton: Automaton, link_name: Callable[[str], str]) -> None:
        self._automaton, self._link_name = automaton, link_name
        self.has_rows = False
        self.prototypes: dict[str, str] = {}
        self.texts: dict[str, SourceText] = {}

    def print(self, candidate: Candidate[Statement]) -> Patch:
        def name(call: ir.Operation) -> str:
            symbol = str(call.attributes["callee"].value)
            return (
                symbol
                if symbol in candidate.function.declarations
                else self._declare(symbol, call, candidate)
            )

        patch = print_plan(candidate.plan, candidate.function.arguments, name)
        self.has_rows |= bool(rows.tables_in(candidate.form.body))
        return patch

    def _declare(self, symbol: str, call: ir.Operation, candidate: Candidate[Statement]) -> str:
        assert candidate.module
        if not re.fullmatch(r"\w+", symbol) or len(
            ir.SymbolTable(candidate.module.operation)[symbol].regions[0].blocks
        ):
            raise Unsupported(f"the MLIR function '{symbol}' cannot be called from C")
        kinds = [str(value.type) for value in call.operands]
        parameters = (
            ", ".join("const void *" if kind == "!llvm.ptr" else types.c_name(kind) for kind in kinds)
            or "void"
        )
        returns = types.c_name(str(call.result.type)) if call.results else "void"
        if symbol in self._automaton.texts:
            if self._automaton.texts[symbol].language != "c":
                raise Unsupported(f"'{symbol}' is kept as text in another language")
            self.texts[symbol] = self._automaton.texts[symbol]
            self.prototypes[symbol] = f"static void {symbol}({parameters});"
            return symbol
        self.prototypes[symbol] = (
            f'extern {returns} smr_{symbol}({parameters}) __asm__("{self._link_name(symbol)}");'
        )
        return f"smr_{symbol}"


def _prelude(program: Program, callees: _Callees) -> Edit:
    """On the line after the opening markers, from which the compiler learns the file's name."""
    headers = ["runtime.h", *["rows.h"] * callees.has_rows, *["members.h"] * program.unit.is_cxx]
    runtime = "".join((files("smr.c") / name).read_text() for name in headers)
    runtime = re.sub(r"/\*.*?\*/", "", runtime, flags=re.DOTALL)
    marker = re.search(rb'^# \d+ "<built-in>".*\n', program.text, re.MULTILINE)
    at = marker.end() if marker else 0
    return at, at, " ".join([*runtime.split(), *callees.prototypes.values()]) + "\n"


def _hoisted_declarations(run: Sequence[Statement]) -> tuple[str, list[Edit]]:
    """Moves the declarations among the statements out of the braces that will surround them.

    Each leaves its declarators behind: `double s = 0, t;` becomes `s = 0, t;`.
    """
    first, last = run[0].node, run[-1].node
    declarations = run[0].procedure.siblings(first, last)
    hoisted, edits = [], []
    for statement in (node for node in declarations if node.kind == Kind.DECL_STMT):
        for declaration in statement.children:
            if (
                declaration.kind != Kind.VAR_DECL
                or types.is_pointer(declaration.type)
                or needs_binding(declaration)
            ):
                raise Unsupported("it declares more than numbers")
            after_name = first.unit.spell(declaration.cursor.location.offset, declaration.end)
            if first.unit.is_cxx and (
                declaration.type.is_const_qualified() or not re.fullmatch(r"\w+\s*(?:=[^{]*)?", after_name)
            ):
                raise Unsupported("a declaration does not read as an assignment")
            name = declaration.cursor.spelling
            earlier = first.unit.spell(first.start, declaration.cursor.location.offset)
            if re.search(rf"\b{re.escape(name)}\b", earlier) or run[0].procedure.scope.is_exposed(
                declaration.cursor
            ):
                raise Unsupported(f"the declaration of '{name}' cannot move")
            hoisted.append(f"{declaration.type.spelling.removeprefix('const ')} {name}; ")
        end = statement.children[0].cursor.location.offset
        specifiers = first.unit.text[statement.start : end]
        if b"(" in specifiers:
            raise Unsupported("a declaration has attributes or parentheses")
        edits.append(
            (
                statement.start,
                end,
                os.fsdecode(b"\n".join(line * line.startswith(b"#") for line in specifiers.split(b"\n"))),
            )
        )
    return "".join(hoisted), edits


def _end_of(node: Node, program: Program) -> int:
    """libclang's ranges stop short of the semicolon after an expression."""
    while node.kind in (Kind.FOR_STMT, Kind.WHILE_STMT, Kind.IF_STMT, Kind.CXX_FOR_RANGE_STMT):
        node = node.children[-1]
    return (
        program.after_gap(node.end) + 1
        if node.kind.is_expression() or node.kind == Kind.DO_STMT
        else node.end
    )


def _may_be_constant(function: Node) -> bool:
    """Whether the compiler itself may run it."""
    head = function.unit.text[function.start : function.children[-1].start]
    return function.kind == Kind.LAMBDA_EXPR or bool(re.search(rb"\bconst(?:expr|eval)\b", head))


def _edits(program: Program, candidate: Candidate[Statement], patch: Patch, readable: bool) -> list[Edit]:
    run = [site.source for site in candidate.sites]
    first = run[0].node
    declarations, edits = _hoisted_declarations(run)
    procedure = run[0].procedure
    conditions = patch.conditions
    if program.unit.is_cxx and _may_be_constant(procedure.node):
        conditions = ["!__builtin_is_constant_evaluated()", *conditions]
    has_rows = bool(rows.tables_in(candidate.form.body))
    if has_rows or procedure.instance or patch.allocations:
        work = patch.work("smr_done = 1;")
        lines = rows.guarded(candidate, conditions, work) if has_rows else guarded(conditions, work)
        if procedure.instance:
            lines = [f"if constexpr ({procedure.instance}) {{", *indented(lines), "}"]
        lines, ending = ["{", *indented(["int smr_done = 0;", *lines, "if (!smr_done) {"])], "} }"
    else:
        lines, ending = [*guarded(conditions, patch.statements)[:-1], "} else {"], "}"
    newline = "\n" + " " * (first.location.column - 1) if readable else " "
    opening, closing = declarations + newline.join([*lines, ""]), newline + ending
    start, end = first.start, _end_of(run[-1].node, program)
    if pragmas := program.pragmas_before(first):
        # A pragma needs its own line, and stays with its loop. The marker takes the new line back.
        start = pragmas[0].start
        opening += f"\n# {program.unit.location_at(start).line}\n"
    return [(start, start, opening), *edits, (end, end, closing)]
