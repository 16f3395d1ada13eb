"""Rewrites a preprocessed C file: finds the nests, and puts each one's plan in front of it.

if (guard) { calls, leftover loops } else { the nest, untouched }
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files

from mlir import ir

from smr.c import types
from smr.c.printer import Patch, print_plan
from smr.c.program import Program, Statement
from smr.c.syntax import Kind, Node
from smr.ir.nodes import Unsupported
from smr.mlir.plugin import new_context, quoted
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

    def lift(run: Sequence[Statement]) -> Nest:
        block = program.lift(run)
        _hoisted_declarations(run)
        return Nest(block, run[0].procedure.node.cursor.spelling)

    names = ", ".join(quoted(function.cursor.spelling) for function in program.functions)
    sites = program.sites(only_loops=automaton.single_loops)
    winners = search(sites, lift, automaton, new_context(), f"smr.defined = [{names}]")
    matches = [match for winner in winners for match in winner.matches]
    callees = _Callees(automaton, link_name)
    edits = [
        edit
        for winner in winners
        if any(match.replaced for match in winner.matches)
        for edit in _edits(program, winner, callees.print(winner), readable)
    ]
    if not edits:
        return Rewritten(None, matches, [])
    pieces, position = [], 0
    for start, end, text in sorted(
        [*edits, *([] if readable else [_prelude(program, callees)])], key=lambda e: e[:2]
    ):
        pieces += [program.text[position:start], os.fsencode(text)]
        position = end
    return Rewritten(b"".join([*pieces, program.text[position:]]), matches, list(callees.texts.values()))


class _Callees:
    """Declares what replacements call under names of our own, which no header can conflict with."""

    def __init__(self, automaton: Automaton, link_name: Callable[[str], str]) -> None:
        self._automaton, self._link_name = automaton, link_name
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

        return print_plan(candidate.plan, candidate.function.arguments, name)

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
    runtime = re.sub(r"/\*.*?\*/", "", (files("smr.c") / "runtime.h").read_text(), flags=re.DOTALL)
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
            if declaration.kind != Kind.VAR_DECL or types.is_pointer(declaration.type):
                raise Unsupported("it declares more than numbers")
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
    while node.kind in (Kind.FOR_STMT, Kind.WHILE_STMT, Kind.IF_STMT):
        node = node.children[-1]
    return (
        program.after_gap(node.end) + 1
        if node.kind.is_expression() or node.kind == Kind.DO_STMT
        else node.end
    )


def _edits(program: Program, candidate: Candidate[Statement], patch: Patch, readable: bool) -> list[Edit]:
    run = [site.source for site in candidate.sites]
    first = run[0].node
    declarations, edits = _hoisted_declarations(run)
    *tests, last = patch.conditions or ["1"]
    guard = [
        f"{'    ' if number else 'if ('}{test}"
        for number, test in enumerate([*(f"{t} &&" for t in tests), f"{last}) {{"])
    ]
    lines = [*guard, *(f"  {line}" for line in patch.statements), "} else {"]
    newline = "\n" + " " * (first.location.column - 1) if readable else " "
    opening, closing = declarations + newline.join([*lines, ""]), f"{newline}}}"
    start, end = first.start, _end_of(run[-1].node, program)
    if pragmas := program.pragmas_before(first):
        # A pragma needs its own line, and stays with its loop. The marker takes the new line back.
        start = pragmas[0].start
        opening += f"\n# {program.unit.location_at(start).line}\n"
    return [(start, start, opening), *edits, (end, end, closing)]
