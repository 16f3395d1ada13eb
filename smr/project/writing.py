"""Replaces files by their fixed texts."""

import os
import stat
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pgc.source import FileError, Location, SourceError, atomic_output, read_bytes
from smr.project.scanning import Report


def written(report: Report) -> Report:
    """The report, with an error in the place of each change that could not be made."""
    failures = {}
    for file, (before, after) in report.changes.items():
        try:
            _write(Path(file), before, after)
        except SourceError as error:
            failures[file] = error
    return replace(
        report,
        findings=[replace(x, fix=None) if x.span.start.file in failures else x for x in report.findings],
        errors=[*report.errors, *failures.values()],
        changes={file: texts for file, texts in report.changes.items() if file not in failures},
    )


def _write(path: Path, before: bytes, after: bytes) -> None:
    start = Location(str(path), 1, 1)
    if read_bytes(path) != before:
        raise FileError(start, "the file changed while it was scanned")
    status = path.stat()
    if not status.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(path, os.W_OK):
        raise FileError(start, "the file is read-only")
    with atomic_output(path) as file:
        file.write(after)
        file.flush()
        os.fsync(file.fileno())
        # Only root can give a file away.
        with suppress(PermissionError):
            os.fchown(file.fileno(), status.st_uid, status.st_gid)
