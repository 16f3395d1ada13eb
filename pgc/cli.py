"""The `pgc` command."""

import argparse
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from pgc.source import FileError, Location, SourceError, atomic_output, report


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    try:
        _run(options.file, options.lang, options.output, options.count)
    except SourceError as error:
        if isinstance(error.__cause__, BrokenPipeError):
            return 128 + signal.SIGPIPE
        report(error)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pgc", description="Expand the declarations of a PGL file into PAT rules.", allow_abbrev=False
    )
    parser.add_argument("file", type=Path, help="the PGL file")
    parser.add_argument(
        "--lang", choices=("c", "f90"), default="c", help="the language of the rules (default: c)"
    )
    result = parser.add_mutually_exclusive_group()
    result.add_argument(
        "-o", dest="output", type=Path, metavar="FILE", help="write here instead of to stdout"
    )
    result.add_argument("--count", action="store_true", help="only print the number of variants")
    return parser


def _run(source: Path, language: str, output: Path | None, only_count: bool) -> None:
    from pgc.expand import Program

    program = Program(source, language)
    for warning in program.warnings:
        report(warning, "warning")
    if only_count:
        _print([f"{program.count()}\n".encode()])
        return
    program.check()
    if output is None or output == Path("-"):
        _print(program.pat())
    elif os.path.realpath(output) in program.files:
        raise FileError(Location(str(output), 1, 1), "the output would overwrite an input")
    else:
        with atomic_output(output) as file:
            file.writelines(program.pat())


def _print(chunks: Iterable[bytes]) -> None:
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
