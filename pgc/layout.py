"""Finds where statements start and end, and which tokens are PGL's own rather than the target language's.

`def`, `:`, `|`, `if` and `=` mean something to PGL only outside all brackets, and only in some statements.
"""

from collections.abc import Iterator
from dataclasses import replace

from sly.lex import Token

from pgc import limits
from pgc.lexer import Lexeme, PglLexer
from pgc.source import SourceError, advance

_KEYWORDS = ("import", "def", "type", "decl")
_SYMBOLS = {
    "DEF": {"|": "|"},
    "TYPE": {"|": "|"},
    "DECL": {"if": "WHEN", "=": "="},
}


def tokenize(text: str, file: str, language: str) -> Iterator[Token]:
    """The tokens of a file, with an END after each statement."""
    lexer = PglLexer(text, file, language)
    previous = None
    awaits_colon = False
    length = 0
    for token in lexer.tokenize(text):
        if not lexer.brackets:
            word = token.value.text
            is_keyword = word in _KEYWORDS and not text.startswith("(", token.end)
            if previous and token.value.space.startswith("\n"):
                if is_keyword or not _continues(lexer.statement, previous, token):
                    yield _end_after(previous)
                    lexer.statement, length = "", 0
                token.value = replace(token.value, space=" ")
            if is_keyword and not lexer.statement:
                token.type = lexer.statement = word.upper()
                awaits_colon = word in ("def", "type")
            elif awaits_colon and word == ":":
                token.type, awaits_colon = ":", False
            elif text[token.index - 1] != "\\":
                token.type = _SYMBOLS.get(lexer.statement, {}).get(word, token.type)
        length += 1
        if length > limits.STATEMENT_TOKENS:
            opener = lexer.brackets[0].lexeme if lexer.brackets else token.value
            raise SourceError(
                opener.location, f"a statement has more than {limits.STATEMENT_TOKENS:,} tokens"
            )
        lexer.note(token)
        yield token
        previous = token
    if lexer.brackets:
        opener = lexer.brackets[-1].lexeme
        raise SourceError(opener.location, f"this '{opener.text}' is never closed")
    if previous:
        yield _end_after(previous)


def _continues(statement: str, previous: Token, token: Token) -> bool:
    """Whether the line that `token` starts belongs to the statement before it."""
    if previous.type in (":", "|", "=", "WHEN") or token.value.text in ("|", "{", "$elif", "$else"):
        return True
    return token.value.text in _SYMBOLS.get(statement, {})


def _end_after(previous: Token) -> Token:
    end = Token()
    end.type, end.lineno, end.index, end.end = "END", previous.lineno, previous.end, previous.end
    end.value = Lexeme("", advance(previous.value.location, previous.value.text), "")
    return end
