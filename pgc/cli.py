"""The `pgc` command."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from pgc.command import exit_status, write_output
from pgc.source import FileError, Location, report


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    return exit_status(lambda: _run(options.file, options.lang, options.output, options.count))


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
        write_output(None, [f"{program.count()}\n".encode()])
        return
    program.check()
    if output and os.path.realpath(output) in program.files:
        raise FileError(Location(str(output), 1, 1), "the output would overwrite an input")
    write_output(output, program.pat())
