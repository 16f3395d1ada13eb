"""PAT, the format of single rules: `tag { pattern } if (condition) = { replacement }`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pgc import lexical
from pgc.source import Location, SourceError, advance, line_range, read_text


@dataclass(frozen=True)
class Code:
    """A piece of a rule that remembers where each of its characters was written."""

    text: str
    origin: Callable[[int], Location] = field(compare=False, repr=False)  # of an offset into `text`

    def locate(self, line: int, column: int) -> Location:
        """Where the user wrote this 1-based position of `text`, or the nearest one that exists."""
        start, end = line_range(self.text, line)
        return self.origin(min(start + max(column - 1, 0), end))


@dataclass(frozen=True)
class Rule:
    language: str
    pattern: Code
    condition: Code | None
    replacement: Code | None
    location: Location


def _brackets_outside(*opaque: str) -> re.Pattern[str]:
    return re.compile("|".join(("[{}()]", *opaque)))


_C = (lexical.C_COMMENT, lexical.C_LITERAL, lexical.C_DIGIT_SEPARATORS)
_FREE_FORM = _brackets_outside(lexical.FORTRAN_COMMENT, lexical.FORTRAN_LITERAL)
_SCANNERS = {
    "c": _brackets_outside(*_C),
    "cpp": _brackets_outside(lexical.CPP_RAW_STRING, *_C),
    "f": _brackets_outside(
        lexical.FIXED_FORM_COMMENT,
        lexical.FIXED_FORM_CONTINUATION,
        lexical.FORTRAN_COMMENT,
        lexical.FIXED_FORM_LITERAL,
    ),
    "f90": _FREE_FORM,
    "F90": _FREE_FORM,
    "mlir": _brackets_outside(lexical.MLIR_COMMENT, lexical.MLIR_LITERAL),
}
_GAP = re.compile(r"(?:\s+|(?://|[#!]).*|/\*(?s:.*?)\*/)*+")
_WORD = re.compile(r"\w[\w+]{0,39}|/\*|.|\Z")


def read_pat(path: Path) -> Iterator[Rule]:
    """The rules of a PAT file, in order."""
    reader = _Reader(read_text(path), str(path))
    while reader.peek():
        yield reader.rule()


def opening(language: str) -> str:
    """The PAT text before a pattern."""
    return f"{language} {{"


def closing(condition: Code | None, replacement: Code | None) -> str:
    """The PAT text after a pattern."""
    guard = f" if ({condition.text})" if condition else ""
    rewrite = f" = {{{replacement.text}}}" if replacement else ""
    return f"}}{guard}{rewrite}\n\n"


def _origin(start: Location, text: str, offset: int) -> Location:
    return advance(start, text[:offset])


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._offset = 0
        self._location = Location(file, 1, 1)

    def rule(self) -> Rule:
        tag, location = self.peek(), self._location
        language = "c" if tag == "C" else tag
        if language not in _SCANNERS:
            raise self._expected(f"a language tag ({', '.join(_SCANNERS)})")
        self._accept(tag)
        pattern = self._enclosed("{", "}", language)
        condition = self._enclosed("(", ")", "c") if self._accept("if") else None
        replacement = self._enclosed("{", "}", language) if self._accept("=") else None
        if self.peek() == "{":
            raise self._expected("'=' before the replacement")
        return Rule(language, pattern, condition, replacement, location)

    def peek(self) -> str:
        """Skip to the next word or symbol, which is empty at the end of the file."""
        self._move_to(self._end_of(_GAP))
        return self._text[self._offset : self._end_of(_WORD)]

    def _end_of(self, expression: re.Pattern[str]) -> int:
        match = expression.match(self._text, self._offset)
        return match.end() if match else self._offset

    def _accept(self, word: str) -> bool:
        found = self.peek() == word
        if found:
            self._move_to(self._offset + len(word))
        return found

    def _move_to(self, offset: int) -> None:
        self._location = advance(self._location, self._text[self._offset : offset])
        self._offset = offset

    def _enclosed(self, opener: str, closer: str, language: str) -> Code:
        if self.peek() != opener:
            raise self._expected(f"'{opener}'")
        depth = 0
        for match in _SCANNERS[language].finditer(self._text, self._offset):
            depth += (match[0] == opener) - (match[0] == closer)
            if depth == 0:
                text = self._text[self._offset + 1 : match.start()]
                if not text.strip():
                    raise SourceError(self._location, f"there is nothing between '{opener}' and '{closer}'")
                code = Code(text, partial(_origin, advance(self._location, opener), text))
                self._move_to(match.end())
                return code
        raise SourceError(self._location, f"this '{opener}' is never closed")

    def _expected(self, what: str) -> SourceError:
        found = self.peek()
        if found == "/*":
            return SourceError(self._location, "this comment is never closed")
        return SourceError(
            self._location, f"expected {what}, found {repr(found) if found else 'the end of the file'}"
        )
