"""smr-cc: a compiler launcher that rewrites idioms on the way.

The user's command always runs first, as it is, so its diagnostics, dependency files and status are
the real ones. Meanwhile a child process looks for idioms. If it finds any, a second, quiet run
replaces the output with that of the patched text.
"""

import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from pgc.source import FileError, Location, SourceError, report
from smr.launcher.arguments import Command
from smr.launcher.blas import find_blas
from smr.launcher.running import LauncherError, run_quietly

if TYPE_CHECKING:
    from smr.launcher.patching import Outcome

SECONDS_PER_FILE = 300
USAGE = """\
usage: smr-cc [--pfa FILE] COMPILER ARGS...

Runs gcc, g++, clang, gfortran or flang, replacing idioms on the way, and adds BLAS when it links.

  --pfa FILE    use these rules, from `smr build`, instead of the built-in ones
  SMR_STRICT=1  fail if smr-cc itself does, instead of warning and compiling the original
"""


def main() -> int:
    words, pfa = sys.argv[1:], None
    if words[:1] == ["--pfa"] and len(words) > 1:
        pfa, words = Path(words[1]), words[2:]
    elif words and words[0].startswith("--pfa="):
        pfa, words = Path(words[0].removeprefix("--pfa=")), words[1:]
    if not words or words[0].startswith("-"):
        asked = words[:1] in (["-h"], ["--help"])
        print(USAGE, end="", file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    try:
        return _launch(words, pfa)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _start(command: list[str]) -> "subprocess.Popen[bytes]":
    try:
        # make's jobserver reaches the compiler through inherited descriptors.
        return subprocess.Popen(command, close_fds=False)
    except OSError as error:
        print(f"smr-cc: error: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


def _status(process: "subprocess.Popen[bytes]") -> int:
    status = process.wait()
    return status if status >= 0 else 128 - status


def _launch(words: list[str], pfa: Path | None) -> int:
    libraries: list[str] = []
    try:
        command = Command(words)
        if command.links and (blas := find_blas(command.target_command)):
            libraries = blas.link_flags
        sources = command.sources
    except (OSError, ValueError) as error:
        return _status(_start(words)) or _own_failure(error, "smr-cc")
    original = _start(words + libraries)
    if not sources:
        return _status(original)
    # A Fortran file may use a module that this very command writes.
    if len(sources) > 1 and any(each.is_fortran for each in command.arguments) and _status(original):
        return _status(original)
    try:
        # In a child, because libclang and MLIR end the process when they fail.
        with (
            TemporaryDirectory(prefix="smr-") as folder,
            ProcessPoolExecutor(1, get_context("fork")) as child,
        ):
            search = child.submit(_search, command, pfa, Path(folder))
            if status := _status(original):
                return status
            _finish(command, search.result(), libraries, words)
    except Exception as error:
        return _status(original) or _own_failure(error, command.arguments[sources[0]].words[0])
    return 0


def _search(command: Command, pfa: Path | None, folder: Path) -> "Outcome":
    from smr.launcher.patching import patch_sources

    def give_up(*_: object) -> None:
        raise LauncherError(f"the search took more than {SECONDS_PER_FILE} s for a file")

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(SECONDS_PER_FILE * len(command.sources))
    try:
        return patch_sources(command, pfa, folder)
    except SourceError:
        raise
    except Exception as error:
        # Not every library's exceptions can travel to the parent.
        raise LauncherError(str(error) or type(error).__name__) from None
    finally:
        signal.alarm(0)


def _finish(command: Command, outcome: "Outcome", libraries: list[str], words: list[str]) -> None:
    for note in outcome.notes:
        report(note, "note")
    for location, rule in outcome.reports:
        report(SourceError(location or Location("<unknown>", 1, 1), f"matches rule '{rule}'"), "remark")
    if not outcome.patched:
        return
    try:
        run_quietly(command.with_patches(outcome.patched) + libraries)
    except (LauncherError, OSError) as error:
        # The failed run has taken the first run's output with it.
        run_quietly(words + libraries)
        raise LauncherError(f"the rewritten code does not build:\n{error}") from None


def _own_failure(error: Exception, source: str) -> int:
    strict = os.environ.get("SMR_STRICT", "0") not in ("", "0")
    location = error.location if isinstance(error, SourceError) else Location(source, 1, 1)
    cause = error.message if isinstance(error, SourceError) else str(error) or type(error).__name__
    report(
        FileError(location, f"smr-cc compiled the original, because: {cause}"),
        "error" if strict else "warning",
    )
    return int(strict)
