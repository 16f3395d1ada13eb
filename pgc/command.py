"""What all the commands share: how they end, and where their output goes."""

import os
import signal
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from pgc.source import FileError, Location, SourceError, atomic_output, report


def exit_status(job: Callable[[], int | None]) -> int:
    try:
        return job() or 0
    except SourceError as error:
        if isinstance(error.__cause__, BrokenPipeError):
            return 128 + signal.SIGPIPE
        report(error)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def write_output(path: Path | None, chunks: Iterable[bytes]) -> None:
    """To standard output if `path` is None or `-`."""
    if path is None or path == Path("-"):
        _write_stdout(chunks)
    else:
        with atomic_output(path) as file:
            file.writelines(chunks)


def _write_stdout(chunks: Iterable[bytes]) -> None:
    stdout = Location("<stdout>", 1, 1)
    if sys.stdout is None:
        raise FileError(stdout, "cannot write: it is closed")
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise FileError(stdout, f"cannot write: {error.strerror}") from error
