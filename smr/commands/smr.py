"""smr: one command for each job on rules and sources."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from pgc.command import exit_status


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="smr", description="Build rules, and see code as they do.", allow_abbrev=False
    )
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="COMMAND")

    rules = argparse.ArgumentParser(add_help=False)
    rules.add_argument("patterns", nargs="+", type=Path, metavar="PATTERNS", help=".pgl or .pat files")
    rules.add_argument("--lang", choices=("c", "f90"), default="c", help="of the .pgl files (default: c)")

    build = verbs.add_parser(
        "build", parents=[rules], help="compile .pgl and .pat files into one .pfa", allow_abbrev=False
    )
    build.add_argument(
        "-o", dest="output", type=Path, required=True, metavar="FILE", help="the .pfa to write"
    )
    build.add_argument(
        "--dot", type=Path, metavar="FOLDER", help="also draw the CDGs, DDGs and automata there"
    )

    verbs.add_parser(
        "verify",
        parents=[rules],
        help="test that each replacement computes what its pattern does",
        allow_abbrev=False,
    )

    lift = verbs.add_parser(
        "lift",
        help="print a C or Fortran file's loops as MLIR",
        usage="smr lift FILE [-- COMPILER FLAGS]",
        allow_abbrev=False,
    )
    lift.add_argument(
        "file", type=Path, metavar="FILE", help="preprocessed with $CC or cc, or with $FC or gfortran"
    )

    end = words.index("--") if words[:1] == ["lift"] and "--" in words else len(words)
    options = parser.parse_args(words[:end], argparse.Namespace(flags=words[end + 1 :]))
    return exit_status(lambda: import_module(f"smr.commands.{options.verb}").main(options))
