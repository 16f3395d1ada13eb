"""What can be told from preprocessed C or C++ without parsing it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from smr.sieve import Sieve

# A pattern that starts with a literal is searched for several times faster.
HAS_LOOP = re.compile(rb"(?:for(?<!\wfor)|while(?<!\wwhile))\b")
_MARKER = re.compile(rb'\n# \d+ "(.*)"([ \d]*)(?=\n)')
_STANDARD = re.compile(
    rb"^<|/c\+\+/|/include/(?:[^/]+-linux-[^/]+/)?"
    rb"(?:assert|ctype|errno|fcntl|inttypes|limits|math|pthread|signal|std[\w-]+|strings?|(?:sys/)?time|unistd)\.h$"
)
_FLOATS = re.compile(rb"[fF]loat|double|[cC]omplex|__b?fp?16|\.\d|\b\d\w*\.|\d[eEpP][-+]?\d")
_DECLARED_AS_FLOATS = [re.compile(rb"%s[\s>&*]+(?:class\s+)?(\w+)" % name) for name in (b"float", b"double")]
_KEYWORDS = (b"const", b"operator", b"struct", b"class", b"inline", b"constexpr")


def lines_with(word: bytes, pattern: re.Pattern[bytes], text: bytes) -> Iterator[re.Match[bytes]]:
    """The matches at the start of the lines that have the word, which is far quicker than trying all."""
    at = text.find(word)
    while at >= 0:
        if found := pattern.match(text, text.rfind(b"\n", 0, at) + 1):
            yield found
        end = text.find(b"\n", at)
        at = text.find(word, end) if end >= 0 else -1


def may_match(text: bytes, sieve: Sieve) -> bool:
    """For rules that are loops. Parsing the system's headers takes far longer than this."""
    own, system, is_standard = _parts(text)
    if not HAS_LOOP.search(own):
        return False
    if not sieve.needs_floats or not is_standard or _FLOATS.search(own):
        return True
    # A type can also be deduced from what a function of the library returns.
    names = {name for pattern in _DECLARED_AS_FLOATS for name in pattern.findall(system)}
    return not names.difference(_KEYWORDS).isdisjoint(re.findall(rb"\w+", own))


def _parts(text: bytes) -> tuple[bytes, bytes, bool]:
    """The user's text, that of system headers, and whether the user includes only standard ones."""
    first, *rest = _MARKER.split(b"\n" + text)
    names, flags, pieces = rest[::3], rest[1::3], rest[2::3]
    # gcc also marks the expansion of a system macro as the system's, under the user's file name.
    users = {name for name, flag in zip(names, flags, strict=True) if b"3" not in flag}
    own = [piece for name, piece in zip(names, pieces, strict=True) if name in users]
    system = [piece for name, piece in zip(names, pieces, strict=True) if name not in users]
    included = (name for outer, name in pairwise(names) if outer in users and name not in users)
    return b"".join([first, *own]), b"".join(system), all(map(_STANDARD.search, included))
