"""Asks the user's compiler whether a file has errors."""

import os
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from pgc.source import FileError, Location, SourceError
from smr.launcher.arguments import Command
from smr.project.jobs import Job

_MODULE_FOLDER = ("-J", "-module-dir")
# gfortran puts an excerpt between the place and the cause.
_ERROR = re.compile(
    r"^(.+?):(\d+):(?:(\d+)[-\d]*:)?(?: |\n(?:(?:[ \d].*)?\n)*)(?:fatal )?error: (.*)",
    re.MULTILINE | re.IGNORECASE,
)


def compiler_error(output: str, source: str) -> SourceError:
    """The first error in what a compiler has printed."""
    if found := _ERROR.search(output):
        return SourceError(Location(found[1], int(found[2]), max(int(found[3] or 1), 1)), found[4])
    return FileError(Location(source, 1, 1), output.strip().partition("\n")[0])


def first_error(job: Job, modules: Path | None = None) -> SourceError | None:
    """Nothing is written, except Fortran's modules to the folder given for them."""
    command = Command(job.words)
    with TemporaryDirectory(prefix="smr-") as scratch:
        words = [command.compiler, *command.options, "-w", "-fsyntax-only", "-fdiagnostics-color=never"]
        if job.language == "fortran":
            written = [each.words for each in command.arguments if each.flag.startswith(_MODULE_FOLDER)]
            words = [word for word in words[:-1] if not any(word in each for each in written)]
            words += [*(f"-I{each}" for each in command.values(*_MODULE_FOLDER)), f"-J{modules or scratch}"]
        else:
            words += ["-x", job.language]
        try:
            done = subprocess.run(
                [*words, job.source],
                cwd=job.folder,
                env=os.environ | {"LANGUAGE": "en"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        except OSError as error:
            return FileError(Location(job.source, 1, 1), f"cannot run {command.compiler}: {error.strerror}")
    output = os.fsdecode(done.stderr) or f"{command.compiler} ended with status {done.returncode}"
    return compiler_error(output, job.source) if done.returncode else None
