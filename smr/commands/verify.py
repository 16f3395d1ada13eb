"""smr verify"""

import os
import re
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import astuple
from multiprocessing import get_context

from tqdm import tqdm

from pgc.source import Location, SourceError, report
from smr.commands.wording import counted
from smr.launcher.blas import is_routine
from smr.rules.build import build
from smr.rules.lifting import MAX_WORKERS
from smr.verify.libraries import file_of
from smr.verify.verdict import Variant, Verdict, verify

_variants: list[Variant] = []
"""Workers inherit it."""


def _verify(position: int) -> Verdict:
    return verify(_variants[position])


def _verdicts(variants: list[Variant]) -> Iterator[Verdict]:
    _variants[:] = variants
    workers = max(min(len(os.sched_getaffinity(0)), MAX_WORKERS, len(variants)), 1)
    pool = ProcessPoolExecutor(workers, get_context("fork"), signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        futures = [pool.submit(_verify, position) for position in range(len(variants))]
        for variant, future in zip(variants, futures, strict=True):
            try:
                yield future.result()
            except (BrokenProcessPool, OSError) as error:
                message = f"testing stopped at this rule or one soon after it: {error}"
                raise SourceError(variant.rule.location, message) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _routines(variant: Variant) -> list[str]:
    return list(filter(is_routine, re.findall(r"func\.func private @(\w+)", variant.action["mlir"])))


def _report(results: list[tuple[Variant, Verdict]]) -> bool:
    """Prints the first problem among the variants of one rule, if it has any."""
    failed = [(number, *result) for number, result in enumerate(results, 1) if result[1].problem]
    for number, variant, verdict in failed[:1]:
        message = f"rule '{variant.rule.name}' {verdict.problem}"
        if len(results) > 1:
            calls = f", which calls {' and '.join(_routines(variant))}" if _routines(variant) else ""
            message += f" (variant {number}{calls}; {len(failed)} of {len(results)} did not pass)"
        report(SourceError(variant.rule.location, message))
    return bool(failed)


def main(options: Namespace) -> int:
    variants = [
        Variant(entry.rules[key], entry, action)
        for entry in build(options.patterns, language=options.lang, interactive=True).entries
        for key, action in entry.actions.items()
        if action["mlir"]
    ]
    # Loads BLAS, once for all the workers.
    libraries = sorted({file for each in variants for name in _routines(each) if (file := file_of(name))})
    rules: dict[tuple[Location, str], list[tuple[Variant, Verdict]]] = {}
    hidden = not sys.stderr.isatty()
    with tqdm(_verdicts(variants), total=len(variants), unit=" variants", disable=hidden, leave=False) as bar:
        for variant, verdict in zip(variants, bar, strict=True):
            rules.setdefault((variant.rule.location, variant.rule.name), []).append((variant, verdict))
    failed = sum(_report(rules[key]) for key in sorted(rules, key=lambda key: astuple(key[0])))
    runs = sum(verdict.replaced for results in rules.values() for _, verdict in results)
    print(
        f"{len(rules) - failed:,} of {counted(len(rules), 'rule', 'rules')} passed "
        f"({counted(len(variants), 'variant', 'variants')}, {counted(runs, 'input', 'inputs')} compared)",
        *(f"BLAS: {file}" for file in libraries),
        sep="\n",
        file=sys.stderr,
    )
    return int(failed > 0)
