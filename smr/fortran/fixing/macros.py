"""Puts the macros of a nest back into its statements, as names that the lifter takes for constants."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

from smr.fortran.constants import evaluate, literal
from smr.fortran.fixing.compilation import Compilation
from smr.fortran.source import Statement
from smr.fortran.structure import NAME, Node
from smr.fortran.symbols import Scope
from smr.fortran.syntax import parse
from smr.ir.nodes import Unsupported

_NUMBER = r"[\d.]+(?:[de][-+]?\d+)?(?:_\w+)?"


@dataclass
class Macro:
    spelling: str
    expansion: str
    is_operand: bool = True
    """Whether each use has the same meaning in brackets, whatever it expands to."""

    def constant(self, scope: Scope) -> tuple[complex, str] | None:
        """Its value and type."""
        with suppress(Unsupported):
            value = evaluate(tree := parse(self.expansion), scope)
            integer = f"i{8 * scope.dialect.integer_kind}"
            return literal(tree, scope) or ((value, integer) if isinstance(value, int) else None)
        return None


class Macros:
    """Of one nest."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self.by_name: dict[str, Macro] = {}
        """No variable can have such a name, in which the lifter sees no case."""

    def restored(self, node: Node) -> Node:
        """A copy."""
        head = self._statement(node.head)
        arms = [
            (head if arm is node.head else self._statement(arm), list(map(self.restored, block)))
            for arm, block in node.arms
        ]
        for declaration in node.declarations:
            check_no_macro(self._compilation, declaration.head, "a declaration in it")
        return replace(node, head=head, arms=arms)

    def _statement(self, statement: Statement) -> Statement:
        if (written := self._compilation.written(statement)) is None:
            raise Unsupported("it comes from a macro")
        words = set(self._compilation.file.words(written.location.line, written.end[0] + 1))
        used = {word.lower(): word for word in sorted(words) if word in self._compilation.macros}
        if twin := next((word for word in words if used.get(word.lower(), word) != word), None):
            raise Unsupported(f"only their case tells '{twin}' from a macro")
        names = "|".join(map(re.escape, used)) or "(?!)"
        pieces = re.split(rf"(?<![\w$%])({names})(?![\w$(%])", written.text)
        pattern = "".join("([^,=:]+?)" if n % 2 else re.escape(each) for n, each in enumerate(pieces))
        if not (found := re.fullmatch(pattern, statement.text)):
            culprit = next((each for name, each in used.items() if name not in pieces[1::2]), None)
            what = f"the macro '{culprit}'" if culprit else "a macro"
            raise Unsupported(f"it uses {what}, which could stand for other code in another build")
        for n, expansion in zip(range(1, len(pieces), 2), found.groups(), strict=True):
            is_operand = pieces[n - 1].endswith((*"(,=:+",)) and pieces[n + 1][:1] in "),:+-"
            pieces[n] = self._name(Macro(used[pieces[n]], expansion), is_operand)
        return replace(statement, text="".join(pieces)) if pieces[1:] else statement

    def _name(self, macro: Macro, is_operand: bool) -> str:
        known = (name for name, each in self.by_name.items() if each.spelling == macro.spelling)
        name = next(known, f"macro${len(self.by_name)}")
        first = self.by_name.setdefault(name, macro)
        is_single = re.fullmatch(rf"{_NUMBER}|{NAME}|\([^()]*\)", macro.expansion)
        if first.expansion != macro.expansion or not (is_operand or is_single):
            raise Unsupported(f"the macro '{macro.spelling}' is not one number")
        first.is_operand &= is_operand
        return name


def check_no_macro(compilation: Compilation, statement: Statement, what: str) -> None:
    written = compilation.written(statement)
    if written is None or written.text != statement.text:
        raise Unsupported(f"{what} uses a macro")
