"""The .pfa file, as docs/pfa.md describes it. cpp/Automaton.cpp is its other reader."""

import json
import mmap
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pgc.source import FileError, Location, read_bytes
from smr.installed import installed_file
from smr.sieve import Sieve, sieve_for

VERSION = 1
MAX_FILE_MIB = 1024
BUILT_IN = installed_file("builtin.pfa")
"""Made from blas_idioms/ while the package is built."""
_MAX_HEADER = 256
_BRIEF = re.compile(rb'{"brief":(.*?),"control":')
_FAULTS = (KeyError, IndexError, TypeError, ValueError)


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


def check_output(path: Path) -> None:
    if path.suffix.lower() in (".pgl", ".pat", ".def") and path.exists():
        raise FileError(Location(str(path), 1, 1), "the output would overwrite a rule file")


def encode(document: dict[str, Any]) -> bytes:
    document = {key: value for key, value in document.items() if key != "brief"}
    # The reader reports what is wrong with a document.
    with suppress(*_FAULTS):
        document["brief"] = _brief(document)
    body = json.dumps(document, separators=(",", ":"), sort_keys=True).encode()
    return b"SMR-PFA %d %08x\n%s\n" % (VERSION, zlib.crc32(body), body)


def _brief(document: dict[str, Any]) -> dict[str, Any]:
    """What `Automaton` holds. It comes first in a file, so that the rest need not be parsed."""
    entries = document["entries"]
    longest = max((int(entry["statements"]) for entry in entries), default=1)
    loops = longest == 1 and all(label == "for" for state, label in document["control"] if state == 0)
    strings: list[tuple[str, ...]] = [()]
    for state, label in document["data"]:
        strings.append((*strings[state], label))
    paths = [[strings[state][::2] for state in entry["paths"]] for entry in entries]
    sieve = sieve_for([label for _, label in document["control"]], paths) if loops else Sieve()
    return {
        "longest": longest,
        "single_loops": loops,
        "sources": [action["source"] for entry in entries for action in entry["actions"] if action["source"]],
        "calls": sorted({name for entry in entries for name in re.findall(r"call @(\w+)", entry["pattern"])}),
        "effects": not sieve.needs_pure_loops,
        "branches": sieve.has_branches,
        "operations": None if sieve.operations is None else sorted(sieve.operations),
    }


def _contents(path: Path) -> bytes | mmap.mmap:
    """Every compilation opens megabytes of rules, and copying them would take longer than checking them."""
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_MIB << 20:
            with path.open("rb") as file:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return read_bytes(path, MAX_FILE_MIB)


def _checked_body(path: Path) -> memoryview:
    start, contents = Location(str(path), 1, 1), _contents(path)
    header, end = contents[:_MAX_HEADER].partition(b"\n")[0], len(contents)
    while contents[end - 1 : end].isspace():
        end -= 1
    body = memoryview(contents)[len(header) + 1 : end]
    if not (fields := re.fullmatch(rb"SMR-PFA (\d{1,9})(.*)", header)):
        raise FileError(start, "not a .pfa file; `smr build` makes one from .pgl or .pat files")
    if int(fields[1]) > VERSION:
        raise FileError(
            start,
            f"this .pfa has format version {int(fields[1])}, but this SMR reads up to {VERSION}; upgrade SMR",
        )
    if int(fields[1]) == 0 or fields[2].strip() != b"%08x" % zlib.crc32(body):
        raise FileError(start, "damaged .pfa file: its checksum does not match; build it again")
    return body


def decode(path: Path) -> dict[str, Any]:
    body, start = _checked_body(path), Location(str(path), 1, 1)
    try:
        return dict(json.loads(bytes(body)))
    except (ValueError, TypeError) as error:
        raise FileError(start, f"damaged .pfa file: {error}") from None


@dataclass(frozen=True, eq=False)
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
    sieve: Sieve = field(default_factory=Sieve)

    @staticmethod
    def load(path: Path) -> "Automaton":
        body = _checked_body(path)
        try:
            found = _BRIEF.match(body)
            brief = json.loads(found[1]) if found else _brief(decode(path))
            texts = {each["symbol"]: SourceText(**each) for each in brief["sources"]}
            operations = None if brief["operations"] is None else frozenset(brief["operations"])
            sieve = Sieve(not brief["effects"], brief["branches"], operations)
            return Automaton(
                path, int(brief["longest"]), brief["single_loops"], texts, frozenset(brief["calls"]), sieve
            )
        except _FAULTS as error:
            raise FileError(Location(str(path), 1, 1), f"damaged .pfa file: bad field {error}") from None
