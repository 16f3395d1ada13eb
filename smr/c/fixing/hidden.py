"""What the rest of a nest's function may do under another setting, and the compiler did not show.

for (i = 0; i < n; i++) ...
assert(i == n);                 /* under NDEBUG, `i` seems to be dead */
"""

import re
from dataclasses import dataclass, field

from clang.cindex import Cursor

from smr.c.fixing.macros import Macro
from smr.c.fixing.nests import WrittenNest
from smr.c.origin import Extent
from smr.c.scope import Scope
from smr.c.syntax import ASSIGNMENTS, Kind
from smr.c.written import Token
from smr.ir.nodes import Unsupported

THREADS = re.compile(rb"^[ \t]*#[ \t]*pragma[ \t]+(?:omp|acc)\b", re.MULTILINE)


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
