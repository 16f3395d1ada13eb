"""What the rest of a nest's function may do under another setting, and the compiler did not show.

for (i = 0; i < n; i++) ...
assert(i == n);                 /* under NDEBUG, `i` seems to be dead */
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from clang.cindex import Cursor

from smr.c import types
from smr.c.fixing.declarations import read_declaration
from smr.c.fixing.macros import Macro
from smr.c.fixing.nests import WrittenNest
from smr.c.origin import Extent
from smr.c.scope import Scope
from smr.c.syntax import ASSIGNMENTS, Kind
from smr.c.written import Token
from smr.ir.nodes import Unsupported

THREADS = re.compile(rb"^[ \t]*#[ \t]*pragma[ \t]+(?:omp|acc)\b", re.MULTILINE)
_TYPE_WORDS = {"float", "double", "int", "long", "short", "char", "unsigned"}


@dataclass
class Hidden:
    """Names of the nest's variables."""

    mentioned: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    addressed: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)

    def note(self, tokens: list[Token], position: int) -> None:
        name = tokens[position].text
        earlier, before = ([Token("", 0, 0)] * 2 + tokens[max(position - 2, 0) : position])[-2:]
        after = "".join(each.text for each in tokens[position + 1 : position + 2])
        self.mentioned.add(name)
        if {before.text, after} & {"++", "--"} or after in ASSIGNMENTS:
            self.assigned.add(name)
        is_binary = (earlier.is_name and earlier.text != "return") or earlier.text == "]"
        if before.text == "&" and not is_binary and after not in ("[", "->"):
            self.addressed.add(name)
        follows_type = (before.is_name and before.text not in ("return", "else")) or before.text in ("*", "&")
        if follows_type and after in ("=", ";", ",", "["):
            self.declared.add(name)


class CautiousScope(Scope):
    def __init__(self, scope: Scope, hidden: Hidden) -> None:
        vars(self).update(vars(scope))
        self.hidden = hidden

    def is_exposed(self, variable: Cursor) -> bool:
        return variable.spelling in self.hidden.addressed or super().is_exposed(variable)

    def keeps_its_value(self, variable: Cursor) -> bool:
        return variable.spelling not in self.hidden.assigned and super().keeps_its_value(variable)

    def constant_named(self, name: str) -> Cursor | None:
        return None if name in self.hidden.assigned else super().constant_named(name)

    def is_live_after(self, variable: Cursor, start: int, end: int) -> bool:
        return variable.spelling in self.hidden.mentioned or super().is_live_after(variable, start, end)


def hidden_uses(nest: WrittenNest) -> Hidden:
    function, own, passages = function_of(nest), nest.passage.extent, nest.passages
    file, hidden = own.file, Hidden()
    references = (node.variable for node in nest.nodes if node.kind == Kind.DECL_REF_EXPR)
    variables = [each for each in references if each and not nest.declares(each)]
    # Also the bounds of arrays of variable length.
    bounds = {name for each in variables for name in re.findall(r"\[([A-Za-z_]\w*)\]", each.type.spelling)}
    names = {each.spelling for each in variables} | bounds
    others = [each for each in passages.branches(file) if not each.holds(own.start)]
    tokens = file.tokens_in(function.start, function.end)
    for position, token in enumerate(tokens):
        if token.text in names and not own.start <= token.start < own.end:
            piece = passages.origins.piece_of(own.inclusion, file, token.start)
            is_shown = piece and any(each.text == token.text for each in piece.output)
            if not is_shown or any(each.holds(token.start) for each in others):
                hidden.note(tokens, position)
    hidden.mentioned |= names & _uncertainly_dead(nest)
    for variable in set(variables):
        if not types.is_pointer(variable.type.get_canonical()) and read_declaration(variable, nest).has_gaps:
            hidden.mentioned.add(variable.spelling)
            hidden.addressed.add(variable.spelling)
    used = {token.text for token in tokens if not own.start <= token.start < own.end}
    for directive in file.directives_in(0, function.end):
        is_used = directive.name == "define" and not used.isdisjoint(directive.words[1:2])
        if (
            is_used
            and ")" not in directive.words[2:3]
            and any(each.holds(directive.start) for each in others)
        ):
            macro = Macro.parse(directive.tokens[1:])
            for position, token in enumerate(macro.body):
                if token.text in names and token.text not in (macro.parameters or ()):
                    hidden.note(list(macro.body), position)
    return hidden


def _uncertainly_dead(nest: WrittenNest) -> set[str]:
    """Names whose values seem to be overwritten or left behind, by code that another setting may change."""
    function, own, passages = function_of(nest), nest.passage.extent, nest.passages
    file = own.file
    outside = file.tokens_in(function.start, own.start) + file.tokens_in(own.end, function.end)
    for branch in passages.branches(file):
        is_beside = function.start < branch.start < own.start or own.end < branch.start < function.end
        if is_beside and not branch.holds(own.start) and _steers(file.tokens_in(branch.start, branch.end)):
            return {token.text for token in outside}
    pieces = (passages.origins.piece_of(own.inclusion, file, x.start) for x in outside if nest.macro(x.text))
    outputs = (piece.output for piece in pieces if piece)
    return {name.text for output in outputs for name, after in pairwise(output) if after.text == "="}


def _steers(tokens: list[Token]) -> bool:
    """Whether they may repeat or skip other code, unlike whole statements."""
    words = [token.text for token in tokens]
    return bool(words) and (
        "goto" in words or words[-1] not in (";", "}") or words.count("{") != words.count("}")
    )


def check_hidden_overloads(nest: WrittenNest) -> None:
    """In C++, a declaration under an `#if` may take over the calls of a helper."""
    passages, own = nest.passages, nest.passage.extent
    for helper in nest.helpers if passages.program.unit.is_cxx else ():
        name = "".join(re.findall(r"^\w+", helper.cursor.spelling))
        rival = re.compile(rf"\busing namespace\b|(?<!\breturn)(?<!\belse)(?<!->)(?<=[\w*&>:]) {name} [(<[]")
        extent = passages.read(helper.start, helper.end).extent
        for file in {own.file, extent.file}:
            for branch in passages.branches(file):
                holds = any(x.file is file and branch.holds(x.start) for x in (own, extent))
                words = (token.text for token in file.tokens_in(branch.start, branch.end))
                if not holds and rival.search(" ".join(words)):
                    raise Unsupported(f"an #if may declare another '{helper.cursor.spelling}'")


def hidden_macros(nest: WrittenNest) -> list[str]:
    """Names that it relies on, and that only another setting defines, as in `#define double float`."""
    names = _TYPE_WORDS.union(token.text for text in nest.texts for token in text.output)
    return sorted(x for x in names if not nest.macro(x) and nest.passages.is_defined_under_if(x))


def function_of(nest: WrittenNest) -> Extent:
    node = nest.procedure.node
    found = nest.passages.origins.extent(node.start, node.end)
    if not found or found.inclusion is not nest.passage.extent.inclusion:
        raise Unsupported("its function starts or ends in another file")
    return found


def check_hidden_threads(nest: WrittenNest) -> None:
    function = function_of(nest)
    directives = function.file.directives_in(function.start, nest.passage.extent.end)
    written = sum(each.words[:2] in (["pragma", "omp"], ["pragma", "acc"]) for each in directives)
    if written > len(THREADS.findall(nest.passages.program.text, nest.procedure.node.start, nest.end)):
        raise Unsupported(
            "an #if hides an OpenMP or OpenACC directive in its function; try again with -fopenmp"
        )
