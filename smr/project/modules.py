"""Compiles the interfaces of a project's Fortran modules, so that it need not have been built."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from smr.launcher.arguments import FIXED_FORM_SUFFIXES, Command
from smr.launcher.blas import is_routine
from smr.project.jobs import Job
from smr.project.syntax_check import first_error

_DEFINITION = re.compile(rb"^\W*?(?:module\s+|submodule\s*\(.*\)\s*)(\w+)\s*(?:[!;]|$)", re.MULTILINE)
_USE = re.compile(
    rb"(?:^|;)\s*(?:use\b[ \t]*(?:,\s*\w+\s*)?(?:::)?|submodule\s*\((?:\s*\w+\s*:)?)\s*(\w+)", re.MULTILINE
)
_SCOPE = re.compile(
    rb"^[ \t\d]*(?:(end)[ \t]*(?:interface|(?:sub)?module)\b"
    rb"|((?:abstract[ \t]+)?interface\b(?![ \t]*[=(])|module[ \t]+\w+[ \t\r]*(?:!|$)|submodule[ \t]*\()"
    rb"|(?!end|c\s|\*)[\w \t*(=)]*?\b(?:subroutine|function)[ \t]+(\w+))",
    re.MULTILINE,
)
_INCLUDE = re.compile(rb"""^[ \t]*#?[ \t]*include[ \t]*["'<](?:[^"'>\n]*/)?([^"'>\n]+)""", re.MULTILINE)
_FREE_CONTINUATION = re.compile(
    rb"^([^!\n]*)&[ \t\r]*(?:!.*)?\n(?:[ \t\r]*(?:!.*)?\n)*(?:[ \t]*&)?", re.MULTILINE
)
_FIXED_CONTINUATION = re.compile(rb"\r?\n {5}[^\s0]")
_ROUTINES, _INCLUDED, _REPEATED = "routines.txt", "included.txt", "repeated.txt"


def _joined(path: Path) -> bytes:
    """In lower case, with each continued statement on one line."""
    text = path.read_bytes().lower()
    if path.suffix.lower() in FIXED_FORM_SUFFIXES:
        text = _FIXED_CONTINUATION.sub(b"", text)
    return _FREE_CONTINUATION.sub(rb"\1", text)


def _external_procedures(text: bytes) -> Iterator[bytes]:
    depth = 0
    for ends, starts, name in _SCOPE.findall(text):
        depth = max(depth + bool(starts) - bool(ends), 0)
        yield from [name] * bool(name and not depth)


def _write_listing(path: Path, names: Iterable[str | Path]) -> None:
    path.write_bytes(b"\0".join(map(os.fsencode, names)))


def _listed(command: Command, listing: str) -> set[str]:
    """What `with_modules` found out about the project of one of its jobs."""
    paths = (Path(folder, listing) for folder in command.values("-I")[:1])
    return {name for each in paths if each.is_file() for name in os.fsdecode(each.read_bytes()).split("\0")}


def defined_routines(command: Command) -> set[str]:
    """The BLAS routines that the project defines itself."""
    return _listed(command, _ROUTINES)


def included_files(command: Command) -> set[str]:
    """The sources that an `include` may name, in any build."""
    return _listed(command, _INCLUDED)


def repeated_files(command: Command) -> set[str]:
    """The sources that have several jobs."""
    return _listed(command, _REPEATED)


def with_modules(jobs: Sequence[Job], folder: Path, workers: int) -> list[Job]:
    """The same jobs, which also look for modules in `folder`."""
    jobs = [
        replace(job, words=(job.words[0], f"-I{folder}", *job.words[1:]))
        if job.language == "fortran"
        else job
        for job in jobs
    ]
    texts = {
        job: _joined(job.path) for job in jobs if job.language == "fortran" and os.access(job.path, os.R_OK)
    }
    routines = {name.decode() for text in texts.values() for name in _external_procedures(text)}
    included = {os.fsdecode(name) for text in texts.values() for name in _INCLUDE.findall(text)}
    counts = Counter(job.path for job in jobs if job in texts)
    _write_listing(folder / _ROUTINES, (each for each in routines if is_routine(f"{each}_")))
    _write_listing(folder / _INCLUDED, (each for each in counts if each.name.lower() in included))
    _write_listing(folder / _REPEATED, (each for each, count in counts.items() if count > 1))
    definers: dict[bytes, list[Job]] = {}
    for job, text in texts.items():
        for name in set(_DEFINITION.findall(text)):
            definers.setdefault(name, []).append(job)
    # A module that two files define could be taken from the wrong one.
    clashing = {name for name, found in definers.items() if len({job.path for job in found}) > 1}
    needs = {
        job: {definers[name][0] for name in _USE.findall(text) if name in definers and name not in clashing}
        - {job}
        for job, text in texts.items()
    }
    needed = set().union(*needs.values())
    order = TopologicalSorter({job: needs[job] for job in needed})
    with suppress(CycleError):
        order.prepare()
    # Errors are reported when the files are scanned.
    with ThreadPoolExecutor(workers) as pool:
        while ready := order.get_ready():
            list(pool.map(lambda job: first_error(job, folder), ready))
            order.done(*ready)
            for name in clashing:
                (folder / f"{os.fsdecode(name)}.mod").unlink(missing_ok=True)
    return jobs
