"""What can be told from preprocessed C or C++ without parsing it."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from smr.sieve import Sieve

# A pattern that starts with a literal is searched for several times faster.
HAS_LOOP = re.compile(rb"(?:for(?<!\wfor)|while(?<!\wwhile))\b")
_MARKER = re.compile(rb'\n# \d+ "(.*)"([ \d]*)(?=\n)')
# Few files get as far as these, so they are compiled on demand.
_STANDARD = (
    rb"^<|/c\+\+/|/include/(?:[^/]+-linux-[^/]+/)?"
    rb"(?:assert|ctype|errno|fcntl|inttypes|limits|math|pthread|signal|std[\w-]+|strings?|(?:sys/)?time|unistd)\.h$"
)
_FLOATS = rb"[fF]loat|double|[cC]omplex|__b?fp?16|\.\d|\b\d\w*\.|\d[eEpP][-+]?\d"
_DECLARED_NAME = rb"[\s>&*]+(?:class\s+)?(\w+)"
# Of one function, which declares no type, and has only attributes after its parameters.
_PROTOTYPE = (
    rb"extern(?<=\sextern)\s(?:(?!struct|union)\w++[\s*]++)+(?!__attribute)(\w++)\s*+"
    rb"\((?![*(])[^;{}#()]*+\)\s*+(?:__attribute__[^;{}#]*+)?(?=;)"
)
_ONLY_WORDS = bytes(
    each if each < 128 and (chr(each).isalnum() or each == ord("_")) else 32 for each in range(256)
)
_BLANKS = b" " * 10 + b"\n" + b" " * 245
_KEYWORDS = (b"const", b"operator", b"struct", b"class", b"inline", b"constexpr")


def lines_with(word: bytes, pattern: re.Pattern[bytes], text: bytes) -> Iterator[re.Match[bytes]]:
    """The matches at the start of the lines that have the word, which is far quicker than trying all."""
    at = text.find(word)
    while at >= 0:
        if found := pattern.match(text, text.rfind(b"\n", 0, at) + 1):
            yield found
        end = text.find(b"\n", at)
        at = text.find(word, end) if end >= 0 else -1


class _Pieces:
    """The text between line markers."""

    def __init__(self, text: bytes) -> None:
        markers = list(_MARKER.finditer(b"\n" + text))
        # gcc also marks the expansion of a system macro as the system's, under the user's file name.
        users = {each[1] for each in markers if b"3" not in each[2]}
        ends = [*(each.start() for each in markers), len(text)]
        spans = [(each[1], each.end(), end) for each, end in zip(markers, ends[1:], strict=True)]
        self.own = b"".join(
            [text[: ends[0]], *(text[start:end] for name, start, end in spans if name in users)]
        )
        self.system = [(start, end) for name, start, end in spans if name not in users]
        self.included = {b[1] for a, b in pairwise(markers) if a[1] in users and b[1] not in users}
        """The system headers that the user's files include."""


def may_match(text: bytes, sieve: Sieve) -> bool:
    """For rules that are loops. Parsing the system's headers takes far longer than this."""
    pieces = _Pieces(text)
    if not HAS_LOOP.search(pieces.own):
        return False
    if not sieve.needs_floats or re.search(_FLOATS, pieces.own):
        return True
    if not all(re.search(_STANDARD, name) for name in pieces.included):
        return True
    # A type can also be deduced from what a function of the library returns.
    names = {name for each in (b"float", b"double") for name in re.findall(each + _DECLARED_NAME, text)}
    return not names.difference(_KEYWORDS).isdisjoint(_words(pieces.own))


def without_unused_prototypes(text: bytes) -> bytes:
    """Blanks those in C's system headers that nothing else names. They are most of a file."""
    uses, result = Counter(_words(text)), bytearray(text)
    for start, end in _Pieces(text).system:
        for found in re.compile(_PROTOTYPE).finditer(text, start, end):
            if uses[found[1]] == 1:
                result[found.start() : found.end()] = found[0].translate(_BLANKS)
    return bytes(result)


def _words(text: bytes) -> list[bytes]:
    return text.translate(_ONLY_WORDS).split()


def marked_file(name: bytes) -> str:
    """The file that a line marker names between its quotes, where it has C's escapes."""
    return os.fsdecode(name.decode("unicode_escape").encode("latin-1"))
