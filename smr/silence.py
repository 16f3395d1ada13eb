"""The comment `smr: ignore`, which keeps a statement and all that is inside it as they are.

Preprocessing drops comments, so they are read from the files that line markers name.
"""

import os
import re
from functools import lru_cache
from pathlib import Path

from pgc.source import Location

COMMENT = "smr: ignore"
REASON = f"a comment says '{COMMENT}'"
_MARK = re.compile(rb"(?://|/\*|!|^[c*]).*\bsmr:\s*ignore\b", re.IGNORECASE)
_NO_CODE = re.compile(rb"\s*(?://|!|#\s*pragma\b|$)|\s*/\*(?:(?!\*/).)*(?:\*/\s*)?$")
_FIXED_FORM_COMMENT = re.compile(rb"[cC*](?:$|[^\n]*\bsmr:|\s[^=(]*$|-)", re.IGNORECASE)


def is_silenced(location: Location) -> bool:
    """Whether the comment is on this line, or among the comments and pragmas just above it."""
    try:
        status = Path(location.file).stat()
    except (OSError, ValueError):
        return False
    return location.line in _silenced_lines(location.file, status)


@lru_cache(maxsize=256)
def _silenced_lines(file: str, status: os.stat_result) -> frozenset[int]:
    text = Path(file).read_bytes() if Path(file).is_file() else b""
    if b"smr:" not in text.lower():
        return frozenset()
    silenced, pending = set(), False
    for number, line in enumerate(text.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        pending |= bool(_MARK.search(line))
        if pending and not _NO_CODE.match(line) and not _FIXED_FORM_COMMENT.match(line):
            silenced.add(number)
            pending = False
    return frozenset(silenced)
