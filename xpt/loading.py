"""Finds a program, by its path or by the name of a standard one, and checks it."""

import os
from collections.abc import Mapping
from pathlib import Path

from pgc.source import FileError, Location, decode_text, read_text
from xpt import limits
from xpt.checking import Parameter, check
from xpt.model import Program
from xpt.names import suggestion
from xpt.parser import parse

STANDARD = Path(__file__).with_name("programs")


def standard_programs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(STANDARD.glob("*.xpt"))}


def from_text(
    text: str, file: str = "<program>", parameters: Mapping[str, Parameter] | None = None
) -> Program:
    clean = decode_text(text.encode(errors="surrogatepass"), file)
    return check(parse(clean, file), file, parameters or {})


def load(program: str | os.PathLike[str], parameters: Mapping[str, Parameter]) -> Program:
    """A name means the standard program, whatever the working folder holds."""
    standard = standard_programs()
    path = standard.get(program, Path(program)) if isinstance(program, str) else Path(program)
    if not path.suffix and not os.path.lexists(path):
        hint = suggestion(str(path), standard) or f"; the standard programs are {', '.join(standard)}"
        raise FileError(Location(str(path), 1, 1), f"there is no such file or program{hint}")
    return from_text(read_text(path, limits.FILE_MIB), str(path), parameters)
