"""The macros of a translation unit, and an expansion that remembers which of them made each token.

The compiler's output is what counts: an expansion is used only where it gives the same tokens.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from smr.c.written import Token, logical_lines
from smr.ir.nodes import Unsupported

_DIRECTIVE = re.compile(rb'^[ \t]*#(?:(define|undef) ([^\s(]+)| \d+ ".*"([ \d]*))?.*$', re.MULTILINE)
_UNPREDICTABLE = (
    "__LINE__",
    "__FILE__",
    "__FILE_NAME__",
    "__BASE_FILE__",
    "__COUNTER__",
    "__DATE__",
    "__TIME__",
)
ANY_TOKEN = ""
_MAX_TOKENS = 200_000


def spelled(tokens: Sequence[Token]) -> str:
    """On one line, with a space wherever there was a gap."""
    rest = (" " * (before.end < token.start) + token.text for before, token in pairwise(tokens))
    return "".join([*(token.text for token in tokens[:1]), *rest])


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: tuple[str, ...] | None
    is_variadic: bool
    text: str
    body: tuple[Token, ...] = field(compare=False)
    is_system: bool = field(compare=False)

    @staticmethod
    def parse(tokens: Sequence[Token], is_system: bool = False) -> Macro:
        """From what follows `#define`."""
        name, *body = tokens
        parameters, is_variadic = None, False
        if body and body[0].text == "(" and body[0].start == name.end:
            end = [token.text for token in body].index(")")
            listed, body = "".join(token.text for token in body[1:end]), body[end + 1 :]
            parameters = tuple(x.removesuffix("...") or "__VA_ARGS__" for x in listed.split(",") if x)
            is_variadic = listed.endswith("...")
        return Macro(name.text, parameters, is_variadic, spelled(body), tuple(body), is_system)


Lookup = Callable[[str], Macro | None]


class Macros:
    """A place is the amount of code before it, which is the same with and without definitions."""

    def __init__(self, text: bytes, with_definitions: Callable[[], bytes]) -> None:
        self._text, self._with_definitions = text, with_definitions

    def at(self, offset: int) -> Lookup:
        """Those in force at an offset of the preprocessed text."""
        starts, places = self._places
        position = bisect_right(starts, offset) - 1
        place = places[position] + _amount(self._text[starts[position] : offset])

        def lookup(name: str) -> Macro | None:
            history = self._histories.get(name, [])
            if not (count := bisect_right(history, place, key=lambda event: event[0])):
                return None
            _, line, is_system = history[count - 1]
            return Macro.parse(next(logical_lines(line))[0][2:], is_system) if line else None

        return lookup

    @cached_property
    def _places(self) -> tuple[list[int], list[int]]:
        starts, places = [0], [0]
        for found in _DIRECTIVE.finditer(self._text):
            places.append(places[-1] + _amount(self._text[starts[-1] : found.start()]))
            starts.append(found.end())
        return starts, places

    @cached_property
    def _histories(self) -> dict[str, list[tuple[int, bytes, bool]]]:
        text, place, position, is_system = self._with_definitions(), 0, 0, False
        histories = defaultdict(list)
        for found in _DIRECTIVE.finditer(text):
            place, position = place + _amount(text[position : found.start()]), found.end()
            if found[3] is not None:
                is_system = b"3" in found[3] and b'"<' not in found[0]
            elif found[1]:
                name = (
                    next(logical_lines(found[2]))[0][0].text
                    if b"\\" in found[2]
                    else found[2].decode(errors="replace")
                )
                histories[name].append((place, found[0] * (found[1] == b"define"), is_system))
        return histories


def _amount(code: bytes) -> int:
    return len(code.translate(None, b" \t\r\n"))


@dataclass(eq=False)
class Expansion:
    macro: Macro
    author: Expansion | None
    """The one whose body names the macro."""
    arguments: list[list[str]]
    result: list[str] = field(default_factory=list)
    """Before it is scanned again."""
    output: list[Token] = field(default_factory=list)
    """What is left of it in the preprocessed text."""


@dataclass(frozen=True)
class Made:
    """A token on its way through the preprocessor."""

    text: str
    author: Expansion | None = None
    within: tuple[Expansion, ...] = ()
    spent: frozenset[str] = frozenset()
    """The macros that it can no longer invoke."""


class Expander:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self._steps = lookup, 0
        self.expansions: list[Expansion] = []

    def expand(self, tokens: Iterable[Made]) -> list[Made]:
        pending, done = list(tokens)[::-1], []
        while pending:
            if (steps := self._steps + 1) > _MAX_TOKENS:
                raise Unsupported("its macros expand to too much")
            self._steps, token = steps, pending.pop()
            macro = None if token.text in token.spent else self._lookup(token.text)
            is_called = bool(pending) and pending[-1].text == "("
            if token.text == "_Pragma" and is_called:
                _take_arguments(pending, 1)
            elif not macro or (macro.parameters is not None and not is_called):
                done.append(replace(token, text=ANY_TOKEN) if token.text in _UNPREDICTABLE else token)
            else:
                count = len(macro.parameters or ())
                arguments = [] if macro.parameters is None else _take_arguments(pending, count)
                expansion = Expansion(macro, token.author, [[x.text for x in each] for each in arguments])
                self.expansions.append(expansion)
                result = self._substituted(
                    expansion, dict(zip(macro.parameters or (), arguments, strict=False))
                )
                expansion.result = [each.text for each in result]
                within, spent = (*token.within, expansion), token.spent | {macro.name}
                pending += (
                    Made(x.text, x.author, tuple(dict.fromkeys(within + x.within)), x.spent | spent)
                    for x in reversed(result)
                )
        return done

    def _substituted(self, expansion: Expansion, arguments: dict[str, list[Made]]) -> list[Made]:
        words = [token.text for token in expansion.macro.body]
        result: list[Made] = []
        previous: list[Made] = []
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            if word == "##" or (word == "#" and after in arguments):
                continue
            if word in arguments and before == "#":
                part = [Made(ANY_TOKEN, expansion)]
            elif word in arguments:
                part = arguments[word] if "##" in (before, after) else self.expand(arguments[word])
            else:
                part = [Made(word, expansion)]
            if before == "##" and previous and previous[-1].text == ",":
                # GNU C drops the comma before missing arguments.
                del result[len(result) - (not part) :]
            elif before == "##" and previous and part:
                part = [Made(result.pop().text + part[0].text, expansion), *part[1:]]
            result += part
            previous = part or (previous if before == "##" else [])
        return result


def _take_arguments(pending: list[Made], count: int) -> list[list[Made]]:
    """The last takes any that are left over."""
    arguments: list[list[Made]] = [[]]
    depth = 1
    pending.pop()
    while pending:
        token = pending.pop()
        depth += (token.text == "(") - (token.text == ")")
        if not depth:
            return arguments + [[] for _ in range(count - len(arguments))]
        if token.text == "," and depth == 1 and len(arguments) < count:
            arguments.append([])
        else:
            arguments[-1].append(token)
    raise Unsupported("a macro's arguments go on beyond it")
