"""The rules that the settings ask for, as one .pfa file."""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pgc.command import write_output
from pgc.source import FileError, Location, read_bytes
from smr.rules.pfa import BUILT_IN, MAX_FILE_MIB, Trie, decode, encode
from smr.settings import Settings

KEPT_DAYS = 30
Document = dict[str, Any]


def selected(settings: Settings) -> Path:
    """Building rules takes seconds, so the result is kept in the user's cache folder."""
    base = settings.pfa or BUILT_IN
    if not (settings.select or settings.ignore or settings.rules):
        return base
    from filelock import FileLock
    from platformdirs import user_cache_path

    folder = user_cache_path("smr")
    path = folder / f"{_key(settings, base)}.pfa"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Under `make -j`, one compilation builds and the others wait.
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_output(path, [encode(_document(settings, base))])
                _prune(folder)
            path.touch()
    except OSError as error:
        message = f"cannot keep the selected rules here: {error.strerror}; set XDG_CACHE_HOME"
        raise FileError(Location(str(folder), 1, 1), message) from None
    return path


def _key(settings: Settings, base: Path) -> str:
    import hashlib  # most compilations do not get here

    # The built-in automaton is made anew whenever SMR itself changes.
    installed = BUILT_IN.stat()
    digest = hashlib.sha256(repr((settings.select, settings.ignore, installed.st_mtime_ns)).encode())
    for path in [base] * (base != BUILT_IN) + [each for rules in settings.rules for each in _inputs(rules)]:
        digest.update(os.fsencode(path.name) + hashlib.sha256(read_bytes(path, MAX_FILE_MIB)).digest())
    return digest.hexdigest()[:32]


def _inputs(path: Path) -> list[Path]:
    """A rule file, what it imports, and the headers that it includes with quotes."""
    if path.suffix.lower() == ".pfa":
        return [path]
    files = [path]
    if path.suffix.lower() == ".pgl":
        from pgc.library import Library

        files = sorted(map(Path, Library(path, "c").files))
    for file in files:
        names = re.findall(rb'#\s*include\s*"([^"\n\0]+)"', read_bytes(file))
        headers = (folder / os.fsdecode(name) for name in names for folder in (file.parent, path.parent))
        files += dict.fromkeys(
            each.resolve() for each in headers if each.is_file() and each.resolve() not in files
        )
    return files


def _prune(folder: Path) -> None:
    for path in folder.glob("*.pfa"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > KEPT_DAYS * 86400:
                path.unlink()
                path.with_suffix(".lock").unlink()


def _document(settings: Settings, base: Path) -> Document:
    from smr.rules.build import build

    documents = [
        decode(path) if path.suffix.lower() == ".pfa" else build([path]).document for path in settings.rules
    ]
    documents.append(decode(base))
    names = sorted({action["rule"] for each in documents for e in each["entries"] for action in e["actions"]})
    wanted = _matching(names, settings.select) if settings.select else set(names)
    return _joined(documents, wanted - _matching(names, settings.ignore))


class UnknownRule(FileError):
    """A name that selects nothing is surely a slip."""


def _matching(names: list[str], patterns: Sequence[str]) -> set[str]:
    found = set()
    for pattern in patterns:
        if not (matches := [name for name in names if fnmatchcase(name, pattern)]):
            message = f"no rule is named '{pattern}'; there are {', '.join(names)}"
            raise UnknownRule(Location("<settings>", 1, 1), message)
        found.update(matches)
    return found


def _strings(edges: list[tuple[int, str]]) -> list[tuple[str, ...]]:
    """For each state of a trie, the string that leads to it."""
    strings: list[tuple[str, ...]] = [()]
    for state, label in edges:
        strings.append((*strings[state], label))
    return strings


def _joined(documents: list[Document], wanted: set[str]) -> Document:
    control, data, entries = Trie(), Trie(), []
    for document in documents:
        controls, paths = _strings(document["control"]), _strings(document["data"])
        for entry in document["entries"]:
            if actions := [action for action in entry["actions"] if action["rule"] in wanted]:
                states = sorted(data.add(paths[state]) for state in entry["paths"])
                start = control.add(controls[entry["control"]])
                entries.append(entry | {"control": start, "paths": states, "actions": actions})
    return {"control": list(control.edges), "data": list(data.edges), "entries": entries}
