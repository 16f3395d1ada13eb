"""The .pfa file, as docs/pfa.md describes it. cpp/Automaton.cpp is its other reader."""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from pgc.source import FileError, Location, read_bytes

VERSION = 1
MAX_FILE_MIB = 1024
BUILT_IN = Path(str(files("smr") / "builtin.pfa"))
"""Made from blas_idioms/ while the package is built."""


@dataclass(frozen=True)
class SourceText:
    """A replacement that could not be lifted: the definition of `symbol`."""

    language: str
    symbol: str
    text: str
    calls: list[str]
    """The functions that it leaves to the linker."""


class Trie:
    """Strings with shared prefixes. State 0 is the start, and the n-th edge leads to state n."""

    def __init__(self) -> None:
        self.edges: dict[tuple[int, str], int] = {}

    def add(self, string: Iterable[str]) -> int:
        state = 0
        for label in string:
            state = self.edges.setdefault((state, label), len(self.edges) + 1)
        return state


def encode(document: dict[str, Any]) -> bytes:
    body = json.dumps(document, separators=(",", ":"), sort_keys=True).encode()
    return b"SMR-PFA %d %08x\n%s\n" % (VERSION, zlib.crc32(body), body)


def decode(path: Path) -> dict[str, Any]:
    start = Location(str(path), 1, 1)
    header, _, body = read_bytes(path, MAX_FILE_MIB).rstrip().partition(b"\n")
    if not (fields := re.fullmatch(rb"SMR-PFA (\d{1,9})(.*)", header)):
        raise FileError(start, "not a .pfa file; `smr build` makes one from .pgl or .pat files")
    if int(fields[1]) > VERSION:
        raise FileError(
            start,
            f"this .pfa has format version {int(fields[1])}, but this SMR reads up to {VERSION}; upgrade SMR",
        )
    if int(fields[1]) == 0 or fields[2].strip() != b"%08x" % zlib.crc32(body):
        raise FileError(start, "damaged .pfa file: its checksum does not match; build it again")
    try:
        return dict(json.loads(body))
    except (ValueError, TypeError) as error:
        raise FileError(start, f"damaged .pfa file: {error}") from None


@dataclass(frozen=True)
class Automaton:
    """What the Python side needs to know of a .pfa file. The plugin does the matching."""

    path: Path
    longest: int
    """The most top-level statements in a rule."""
    single_loops: bool
    """Every rule is one loop nest."""
    texts: dict[str, SourceText]
    calls: frozenset[str]
    """The functions that patterns call."""

    @staticmethod
    def load(path: Path) -> "Automaton":
        document = decode(path)
        try:
            entries = document["entries"]
            actions = [action for entry in entries for action in entry["actions"]]
            texts = [SourceText(**action["source"]) for action in actions if action["source"]]
            longest = max((int(entry["statements"]) for entry in entries), default=1)
            loops = all(label == "for" for state, label in document["control"] if state == 0)
            calls = frozenset(
                name for entry in entries for name in re.findall(r"call @(\w+)", entry["pattern"])
            )
        except (KeyError, TypeError, ValueError) as error:
            raise FileError(Location(str(path), 1, 1), f"damaged .pfa file: bad field {error}") from None
        return Automaton(path, longest, loops and longest == 1, {text.symbol: text for text in texts}, calls)
