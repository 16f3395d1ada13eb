"""Resolves the marks in a draft: gives the fix's own names, and the user's their spelling and case."""

import re
from collections.abc import Container, Iterable
from itertools import count

from smr.fortran.fixing.compilation import Compilation
from smr.fortran.fixing.macros import Macro
from smr.fortran.fixing.terms import RISKY
from smr.fortran.fixing.written import WORD
from smr.fortran.flow import target
from smr.fortran.source import STRING
from smr.fortran.structure import Node
from smr.fortran.symbols import Scope
from smr.ir.nodes import Unsupported

_TOKEN = re.compile(rf"{STRING}|\d+\.?\d*(?:e[-+]?\d+)?_?|([@~]?)([a-z][\w$]*)")
_KEYWORDS = {"do", "end", "enddo", "continue", "if", "then", "else", "endif", "call"}


def cased(text: str, upper: bool, macros: Container[str]) -> str:
    """Of text in lower case. A word takes the other case where a macro would capture it."""

    def word(token: re.Match[str]) -> str:
        if token[0][0] in "'\"":
            return token[0]
        for each in (token[0].upper(), token[0], token[0].title())[not upper :]:
            if each not in macros:
                return each
        raise Unsupported(f"'{token[0]}' is a macro")

    return _TOKEN.sub(word, text)


def has_upper_keywords(compilation: Compilation, unit: Node) -> bool:
    location = unit.last.location
    words = compilation.file_at(location.file).words(location.line, location.line)
    return next((each for each in words if each.lower().startswith("end")), "").isupper()


class Naming:
    """For one nest, whose words as they are written are `words`."""

    def __init__(
        self,
        compilation: Compilation,
        nest: Node,
        words: list[str],
        macros: dict[str, Macro],
        lines: list[str],
    ) -> None:
        self._macros, self._nest = compilation.macros, nest
        names = [each for each in words if each.lower() not in _KEYWORDS and each not in self._macros]
        self.upper_keywords = has_upper_keywords(compilation, nest.unit)
        self._upper_names = 2 * sum(map(str.isupper, names)) > len(names) and (
            self.upper_keywords or all(map(str.isupper, names))
        )
        self._spellings = {each.lower(): each for each in reversed(names)}
        self._spellings |= {name: macro.spelling for name, macro in macros.items()}
        tokens = [(each[1], each[2]) for line in lines for each in _TOKEN.finditer(line) if each[2]]
        self._users = {word for mark, word in tokens if not mark} | set(map(str.lower, words))
        self._users |= {word for each in macros.values() for word in WORD.findall(each.expansion)}
        self._intrinsics = sorted({word for mark, word in tokens if mark == "~"})
        taken = self._users | {each.name for each in nest.ancestors()}
        self.own: dict[str, str] = {}
        """What each marked name is called."""
        for word in dict.fromkeys(word for mark, word in tokens if mark == "@"):
            choices = re.sub("^(?:blas|call)_", "", word), word
            fresh = (choices[n] if n < 2 else f"{word}{'_' * word[-1].isdigit()}{n}" for n in count())
            self.own[word] = next(each for each in fresh if each not in taken)
            taken.add(self.own[word])

    def hidden_intrinsics(self, scope: Scope, texts: Iterable[str]) -> list[str]:
        """Those that the fix must declare. `texts` are the statements of the nest."""
        text = " ".join(texts)
        hidden = [each for each in self._intrinsics if self._is_hidden(each, scope, f"{each}(" in text)]
        for name in hidden:
            if re.search(rf"(?<![\w%]){name}(?![\w=])|(?:^| )(?:do\d*,?)?{name}=", text):
                raise Unsupported(f"its '{name}' hides an intrinsic that the fix needs")
        return hidden

    def _is_hidden(self, name: str, scope: Scope, is_called: bool) -> bool:
        try:
            symbol = scope.find(name)
        except Unsupported:
            return True
        if symbol:
            return not (scope.is_intrinsic(name) or (symbol.has_only_a_type and is_called))
        bare = re.compile(rf"(?<![\w%]){name}(?![\w(=])|call{name}\b")
        heads = (
            x.head for each in self._nest.ancestors() if each.kind for x in each.executed() if x is not each
        )
        return any(name in head.text and (bare.search(head.text) or target(head) == name) for head in heads)

    def spelled(self, line: str) -> str:
        def word(token: re.Match[str]) -> str:
            if token[1] == "@":
                return cased(self.own[token[2]], self._upper_names, self._macros)
            if not token[1] and token[2] in self._spellings:
                return self._spellings[token[2]]
            return cased(token[2] or token[0], self.upper_keywords, self._macros)

        return _TOKEN.sub(word, line.replace(RISKY, ""))
