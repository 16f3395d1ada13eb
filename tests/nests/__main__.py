"""Generates loop nests, runs each with and without smr-cc, and fails if any result differs."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from tqdm import tqdm

from nests import report, reproducer
from nests.batch import Tools, try_all, write_source
from nests.generate import generate
from nests.idioms import IDIOMS


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m nests", description=__doc__)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--idiom", action="append", choices=IDIOMS, help="only this one; may be repeated")
    parser.add_argument("--language", action="append", choices=["c", "fortran"])
    parser.add_argument("--cc", type=shlex.split, default=Tools.c, help="the C compiler and its flags")
    parser.add_argument("--fc", type=shlex.split, default=Tools.fortran, help="the same for Fortran")
    parser.add_argument("--pfa", type=Path, help="rules to use instead of the built-in ones")
    parser.add_argument(
        "--failures", type=Path, default=Path("build/nests"), help="where to save reproducers"
    )
    parser.add_argument("--missed", type=Path, help="where to save the idioms that were not found")
    options = parser.parse_args()
    rules = ("--pfa", str(options.pfa.resolve())) if options.pfa else ()
    tools = Tools(tuple(options.cc), tuple(options.fc), Tools.launcher + rules)
    nests = [
        generate(options.seed, number, options.idiom, options.language) for number in range(options.count)
    ]
    results = []
    for nest, verdict in tqdm(try_all(nests, tools, options.jobs), total=len(nests), disable=None):
        results.append((nest, verdict))
        stem = f"seed{options.seed}_{nest.name}_{nest.idiom}"
        if verdict.failure:
            reproducer.save(options.failures / stem, nest, verdict, tools)
            where = f" on input '{verdict.kind}'" if verdict.kind else ""
            tqdm.write(f"{options.failures / stem}: {nest.description}\n  {verdict.failure}{where}")
        elif options.missed and not nest.mutation and not report.is_found(nest, verdict):
            options.missed.mkdir(parents=True, exist_ok=True)
            write_source(options.missed, stem, [nest])
    print(report.summary(results))
    return int(any(verdict.failure for _, verdict in results))


if __name__ == "__main__":
    sys.exit(main())
