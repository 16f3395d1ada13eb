"""Cuts PGL into tokens.

White space and comments are not tokens: each token carries the space before it. What starts a comment
depends on the language and on the open brackets, so the lexer keeps track of those.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass

from sly import Lexer
from sly.lex import Token

from pgc import lexical, limits
from pgc.source import Location, SourceError

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_C_COMMENT = re.compile(lexical.C_COMMENT)
_C_LITERAL = re.compile(lexical.C_LITERAL)
_FORTRAN_LITERAL = re.compile(lexical.FORTRAN_LITERAL)
_REST_OF_LINE = re.compile(r".*")
_OPENMP_SENTINEL = re.compile(r"!\$omp\b.*", re.IGNORECASE)
_INCLUDE = re.compile(r"""#[ \t]*include[ \t]*(?:<[^>\n]+>|"[^"\n]+")""")
_DIRECTIVE = re.compile(r"#[ \t]*(?:pragma|define|undef|(?:el)?if(?:n?def)?|else|endif|error|warning|line)\b")


@dataclass(frozen=True, slots=True)
class Lexeme:
    text: str
    location: Location
    space: str


@dataclass(frozen=True)
class _Bracket:
    lexeme: Lexeme
    follows: str  # the type of the token before it


class PglLexer(Lexer):
    tokens = {"NAME", "STRING", "TEXT", "INCLUDE", "CALL", "REFERENCE", "IF", "ELIF", "ELSE", "COMPARE"}

    def __init__(self, text: str, file: str, language: str) -> None:
        self._file = file
        self._language = language
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._space = "\n"
        self._previous = ""
        self._in_directive = False
        self.brackets: list[_Bracket] = []
        self.statement = ""  # the keyword of the statement being read

    def locate(self, offset: int) -> Location:
        line = bisect_right(self._line_starts, offset)
        return Location(self._file, line, offset - self._line_starts[line - 1] + 1)

    def note(self, token: Token) -> None:
        """Take in a token whose type is final, before the next one is read."""
        if token.type in _CLOSERS:
            self.brackets.append(_Bracket(token.value, self._previous))
            limits.check_nesting(len(self.brackets), token.value.location)
        elif token.type in _CLOSERS.values():
            if not self.brackets:
                raise SourceError(token.value.location, f"this '{token.type}' closes nothing")
            opener = self.brackets.pop().lexeme
            if _CLOSERS[opener.text] != token.type:
                closer = f"'{token.type}' on line {token.value.location.line}"
                raise SourceError(opener.location, f"this '{opener.text}' is not closed before the {closer}")
        self._previous = token.type

    @_(r"\s+")
    def space(self, token: Token) -> None:
        if "\n" in token.value:
            self._space = token.value[token.value.rindex("\n") :]
            self._in_directive = False
        else:
            self._space += token.value

    @_(r"\\[ \t]*\n[ \t]*")
    def continuation(self, token: Token) -> None:
        self._space = self._space or " "

    @_(r"//|/\*")
    def slashes(self, token: Token) -> Token | None:
        if not self._in_c() and (self.brackets or not self._starts_line()):
            return self._emit(token, "TEXT")
        comment = self._extend(token, _C_COMMENT)
        if comment.startswith("/*") and not comment[2:].endswith("*/"):
            raise SourceError(self.locate(token.index), "this comment is never closed")
        self._space = self._space or " "
        return None

    @_(r"==|!=(?!=)")
    def comparison(self, token: Token) -> Token | None:
        if self.brackets and self.brackets[-1].follows in ("IF", "ELIF"):
            return self._emit(token, "COMPARE")
        # A definition in a Fortran file may be meant for a condition, which is C.
        if token.value == "==" or (self.statement == "DEF" and not self._starts_line()):
            return self._emit(token, "TEXT")
        return self.exclamation_mark(token)

    @_(r"!")
    def exclamation_mark(self, token: Token) -> Token | None:
        if self._in_c():
            return self._emit(token, "TEXT")
        comment = self._extend(token, _REST_OF_LINE)
        is_directive = self.brackets and self._starts_line() and _OPENMP_SENTINEL.match(comment)
        return self._emit(token, "TEXT") if is_directive else None

    @_(r"\#")
    def number_sign(self, token: Token) -> Token | None:
        if not any(bracket.lexeme.text == "{" for bracket in self.brackets):
            self._extend(token, _REST_OF_LINE)
            return None
        if self._extend(token, _INCLUDE) != "#":
            return self._emit(token, "INCLUDE")
        if not self._in_directive and self._extend(token, _DIRECTIVE) == "#":
            comment = "//" if self._in_c() else "!"
            message = f"not a preprocessor directive; between braces a comment starts with '{comment}'"
            raise SourceError(self.locate(token.index), message)
        self._in_directive = True
        return self._emit(token, "TEXT")

    @_(r"[\"']")
    def quote(self, token: Token) -> Token:
        literal = self._extend(token, _C_LITERAL if self._in_c() else _FORTRAN_LITERAL)
        unescaped = re.sub(r"\\.", "", literal) if self._in_c() else literal
        if len(unescaped) < 2 or unescaped[-1] != literal[0]:
            raise SourceError(self.locate(token.index), "this quotation mark is never closed")
        return self._emit(token, "STRING")

    @_(r"\$(?:if|elif|else)\b")
    def keyword(self, token: Token) -> Token:
        return self._emit(token, token.value[1:].upper())

    @_(r"\$[^\W\d]\w*+(?=[ \t]*\()")
    def CALL(self, token: Token) -> Token:
        return self._emit(token, "CALL")

    @_(r"\$[^\W\d]\w*")
    def REFERENCE(self, token: Token) -> Token:
        return self._emit(token, "REFERENCE")

    @_(r"[^\W\d]\w*")
    def NAME(self, token: Token) -> Token:
        return self._emit(token, "NAME")

    @_(r"\\[|$!]")
    def escape(self, token: Token) -> Token:
        token.value, token.index = token.value[1], token.index + 1
        return self._emit(token, "TEXT")

    @_(r"[][(){},]")
    def punctuation(self, token: Token) -> Token:
        return self._emit(token, token.value)

    # A number takes its suffix along (`1.f`), but not a Fortran operator (`1.eq.n`).
    @_(r"\d\w*(?:\.(?![A-Za-z]+\.)\w*)?", r"\|[|=]", r"[^$\x00-\x1f\x7f]")
    def TEXT(self, token: Token) -> Token:
        return self._emit(token, "TEXT")

    def error(self, token: Token) -> None:
        character = token.value[0]
        message = f"unexpected character {character!r}"
        if character == "$":
            message = "expected a name after '$'; write '\\$' for the character itself"
        raise SourceError(self.locate(token.index), message)

    def _in_c(self) -> bool:
        return self._language == "c" or (bool(self.brackets) and self.brackets[0].follows == "WHEN")

    def _starts_line(self) -> bool:
        return self._space.startswith("\n")

    def _extend(self, token: Token, expression: re.Pattern[str]) -> str:
        """Let a token of which only the start has matched cover all of `expression`, if that matches."""
        if match := expression.match(self.text, token.index):
            token.value, self.index = match[0], match.end()
        return str(token.value)

    def _emit(self, token: Token, kind: str) -> Token:
        token.type = kind
        token.value = Lexeme(token.value, self.locate(token.index), self._space)
        self._space = ""
        return token
