"""Asks the user's compiler whether a file has errors, and what such a file includes."""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pgc.source import FileError, Location, SourceError, read_bytes
from smr.launcher.arguments import Command
from smr.project.jobs import Job

_MODULE_FOLDER = ("-J", "-module-dir")
# gfortran puts an excerpt between the place and the cause.
_ERROR = re.compile(
    r"^(.+?):(\d+):(?:(\d+)[-\d]*:)?(?: |\n(?:(?:[ \d].*)?\n)*)(?:fatal )?error: (.*)",
    re.MULTILINE | re.IGNORECASE,
)
_CLANG_SUMMARY = re.compile(r"\d errors? generated\.$", re.MULTILINE)


def compiler_error(output: str, source: str) -> SourceError:
    """The first error in what a compiler has printed."""
    if found := _ERROR.search(output):
        return SourceError(Location(found[1], int(found[2]), max(int(found[3] or 1), 1)), found[4])
    return FileError(Location(source, 1, 1), output.strip().partition("\n")[0])


def first_error(job: Job, modules: Path | None = None, *, strict: bool = False) -> SourceError | None:
    """Nothing is written, except Fortran's modules to the folder given for them.

    If `strict`, warnings count where the flags make them errors.
    """
    command = Command(job.words)
    with TemporaryDirectory(prefix="smr-") as scratch:
        words = [
            command.compiler,
            *command.options,
            *["-w"] * (not strict),
            "-fsyntax-only",
            "-fdiagnostics-color=never",
        ]
        if job.language == "fortran":
            written = [each.words for each in command.arguments if each.flag.startswith(_MODULE_FOLDER)]
            words = [word for word in words[:-1] if not any(word in each for each in written)]
            words += [*(f"-I{each}" for each in command.values(*_MODULE_FOLDER)), f"-J{modules or scratch}"]
        else:
            # Otherwise gcc's columns count a tab as up to 8.
            words += ["-ftabstop=1", "-x", job.language]
        try:
            done = _run([*words, job.source], job)
        except OSError as error:
            return FileError(Location(job.source, 1, 1), f"cannot run {command.compiler}: {error.strerror}")
    output = os.fsdecode(done.stderr) or f"{command.compiler} ended with status {done.returncode}"
    if not done.returncode:
        return None
    first = compiler_error(output, job.source)
    return _in_characters(first, job) if _CLANG_SUMMARY.search(output) else first


def _in_characters(error: SourceError, job: Job) -> SourceError:
    """clang's columns count bytes."""
    place = error.location
    with suppress(SourceError, IndexError):
        before = read_bytes(job.folder / place.file).splitlines()[place.line - 1][: place.column - 1]
        place = replace(place, column=len(before.decode("utf-8-sig", "surrogateescape")) + 1)
    return type(error)(place, error.message)


def included_files(job: Job) -> set[str]:
    """Of a C or C++ file, even if it has errors or some of its headers are missing."""
    try:
        words = Command(job.words).preprocessing("-M", "-MG", job.source, language=job.language)
        rule = os.fsdecode(_run(words, job).stdout).replace("\\\n", " ").replace("$$", "$")
    except OSError:
        return set()
    return {re.sub(r"\\([ #])", r"\1", name) for name in re.findall(r"(?:\\ |\S)+", rule)}


def _run(words: list[str], job: Job) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        words,
        cwd=job.folder,
        env=os.environ | {"LANGUAGE": "en"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
