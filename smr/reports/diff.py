"""Changes as a patch that `git apply` and `patch -p1` take."""

import difflib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path


def _name(side: bytes, file: str) -> bytes:
    """From the working folder. A file outside it is named from the top of its repository, if it has one."""
    path = Path(file)
    if path.is_absolute():
        path = path.relative_to(next((x for x in path.parents if (x / ".git").exists()), path.anchor))
    name = side + os.fsencode(path)
    quoted = re.sub(rb'[\0-\x1f"\\]', lambda found: b"\\%03o" % found[0][0], name)
    # A tab ends a name that has spaces.
    return b'"%s"' % quoted if quoted != name else name + b"\t" * (b" " in name)


def unified_diff(file: str, before: bytes, after: bytes) -> Iterator[bytes]:
    # Only a line feed ends a line for git.
    old, new = (io.BytesIO(text).readlines() for text in (before, after))
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, _name(b"a/", file), _name(b"b/", file)):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
