"""Reads compile_commands.json."""

import json
import os
import shlex
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from pgc.source import FileError, Location, SourceError, read_text
from smr.launcher.arguments import Command
from smr.project.jobs import Job, without_launcher
from smr.settings import real_path

FILE_NAME = "compile_commands.json"


def database_jobs(path: Path, flags: Sequence[str]) -> tuple[list[Job], list[SourceError]]:
    """`path` is the file or its folder. Entries in other languages are passed over."""
    path = path / FILE_NAME if os.path.isdir(path) else path  # noqa: PTH112 (as in jobs.py)
    start = Location(str(path), 1, 1)
    try:
        entries = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise SourceError(Location(str(path), error.lineno, error.colno), f"not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise FileError(start, "it is nested too deeply, or a number in it is too long") from None
    if not isinstance(entries, list):
        raise FileError(start, "expected a list of commands")
    jobs = []
    errors: list[SourceError] = []
    for number, entry in enumerate(entries, 1):
        try:
            if job := _job(entry, path.absolute().parent, flags):
                jobs.append(job)
        except (OSError, ValueError) as error:
            errors.append(FileError(start, f"entry {number}: {error}"))
    return jobs, errors


def _job(entry: object, base: Path, flags: Sequence[str]) -> Job | None:
    if not isinstance(entry, dict) or not all(isinstance(entry.get(x), str) for x in ("directory", "file")):
        raise ValueError("expected an object with 'directory' and 'file'")
    words = entry.get("arguments")
    if words is None and isinstance(entry.get("command"), str):
        words = shlex.split(entry["command"])
    if not isinstance(words, list) or not words or not all(isinstance(word, str) for word in words):
        raise ValueError("expected 'command', or a list of 'arguments'")
    folder = base / entry["directory"]
    path = real_path(folder / entry["file"])
    # Response files are named from there.
    with chdir(folder):
        command = Command(without_launcher(words))
    inputs = [each for each in command.arguments if each.language]
    source = next((each for each in inputs if real_path(folder / each.words[0]) == path), None)
    if missing := next((each.words[0][1:] for each in inputs if each.words[0].startswith("@")), None):
        raise ValueError(f"the response file {missing} is missing; Ninja keeps those with '-d keeprsp'")
    if source is None:
        raise ValueError(f"its command does not compile {entry['file']}")
    language = "fortran" if source.is_fortran else command.dialect(source)
    words = [command.compiler, *command.options, *flags]
    return Job(path, source.words[0], language, tuple(words), folder) if language else None
