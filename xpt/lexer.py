"""Cuts xPTLang into tokens, and turns indentation into INDENT and DEDENT."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sly import Lexer
from sly.lex import Token

from pgc.source import Location, SourceError
from xpt import limits


@dataclass(frozen=True)
class Lexeme:
    text: str
    location: Location


class XptLexer(Lexer):
    tokens = {
        "NAME", "NUMBER", "CHARACTER", "STRING", "NEWLINE", "UPDATE", "SHIFT", "ORDER", "EQUALITY", "AND",
        "OR", "IF", "COND", "ELSE", "CASE", "WHILE", "BREAK", "MATCH", "WHILE_INPUT",
    }  # fmt: skip
    literals = set("()[],:=+-*/%&|^~!?")
    ignore = " \t\f"
    ignore_comment = r"\#.*"

    NEWLINE = r"\n"
    STRING = r'"(?:\\.|[^"\\\n])*"'
    CHARACTER = r"'(?:\\.|[^'\\\n])*'"
    NUMBER = r"0[xX]\w*|\d(?:[eE][-+]\d|[\w.])*"
    NAME = r"(?:if-(?:source|match|ahead)|while-input|at-end)\b|[^\W\d]\w*"
    UPDATE = r"(?:[-+*/%&|^]|<<|>>)="
    SHIFT = r"<<|>>"
    ORDER = r"[<>]=?"
    EQUALITY = r"[=!]="
    AND = r"&&"
    OR = r"\|\|"

    def error(self, token: Token) -> Token:
        token.value = token.value[0]
        self.index += 1
        return token


KEYWORDS = {
    "if": "IF", "if-source": "IF", "cond": "COND", "else": "ELSE", "case": "CASE", "while": "WHILE",
    "break": "BREAK", "if-match": "MATCH", "if-ahead": "MATCH", "while-input": "WHILE_INPUT",
}  # fmt: skip


def _made(kind: str, text: str, location: Location) -> Token:
    token = Token()
    token.type, token.value = kind, Lexeme(text, location)
    token.lineno = token.index = token.end = 0
    return token


def _lines(text: str, file: str) -> Iterator[tuple[str, list[Token]]]:
    """Each with its indentation. Inside brackets, a line goes on."""
    number, start, count, margin = 1, 0, 0, ""
    line: list[Token] = []
    brackets: list[Lexeme] = []
    for found in XptLexer().tokenize(text + "\n"):
        where = Location(file, number, found.index - start + 1)
        if (count := count + (found.type != "NEWLINE")) > limits.TOKENS:
            raise SourceError(where, f"the program has more than {limits.TOKENS:,} tokens")
        if found.type == "ERROR":
            is_quote = found.value in "'\""
            raise SourceError(
                where, "this quote is not closed" if is_quote else f"unexpected {found.value!r}"
            )
        if found.type != "NEWLINE":
            margin = margin if line else text[start : found.index].replace("\f", "")
            line.append(_made(KEYWORDS.get(found.value, found.type), found.value, where))
            if found.type in ("(", "["):
                brackets.append(line[-1].value)
            elif found.type in (")", "]") and brackets:
                brackets.pop()
            continue
        number, start = number + 1, found.index + 1
        if line and not brackets:
            yield margin, [*line, _made("NEWLINE", "", where)]
            line = []
    if brackets:
        raise SourceError(brackets[-1].location, f"this '{brackets[-1].text}' is not closed")


def tokenize(text: str, file: str) -> Iterator[Token]:
    margins, end = [""], Location(file, 1, 1)
    for margin, line in _lines(text, file):
        where, end = line[0].value.location, line[-1].value.location
        if margin != margins[-1] and margin.startswith(margins[-1]):
            margins.append(margin)
            if len(margins) > limits.NESTING + 1:
                raise SourceError(where, f"blocks are nested more than {limits.NESTING} levels deep")
            yield _made("INDENT", "", where)
        elif margin not in margins:
            is_mixed = len(set(re.findall(r"[ \t]", margin + margins[-1]))) > 1
            cause = "mixes tabs and spaces in another way than" if is_mixed else "lines up with none of"
            raise SourceError(where, f"this indentation {cause} the lines above")
        while margin != margins[-1]:
            margins.pop()
            yield _made("DEDENT", "", where)
        yield from line
    yield from (_made("DEDENT", "", end) for _ in margins[1:])
    yield _made("END", "", end)
