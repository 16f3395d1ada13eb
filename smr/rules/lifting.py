"""Lifts the variants of rules, on all cores if there are many."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import islice
from multiprocessing import get_context

from mlir import ir

from pgc.pat import Rule
from pgc.source import SourceError
from smr.c import rules as c_rules
from smr.mlir import rules as mlir_rules
from smr.mlir.plugin import new_context
from smr.rules.lifted import LiftedRule

BATCH = 1024
MAX_WORKERS = 16
_batch: list[Rule] = []
"""Workers inherit it, because a rule's way back to its source cannot be sent to them."""


@cache
def rule_context() -> ir.Context:
    context = new_context()
    context.allow_unregistered_dialects = True
    return context


def _lift(rule: Rule) -> LiftedRule:
    if rule.condition and not rule.replacement:
        raise SourceError(
            rule.condition.locate(1, 1), "a condition is tested at run time, so it needs a replacement"
        )
    try:
        if rule.language == "c":
            return c_rules.lift_rule(rule)
        if rule.language == "mlir":
            return mlir_rules.lift_rule(rule, rule_context())
        if rule.language in ("f", "f90", "F90"):
            from smr.fortran import rules as fortran_rules  # fparser is slow to import

            return fortran_rules.lift_rule(rule)
    except RecursionError:
        raise SourceError(rule.location, "this rule is nested too deeply") from None
    raise SourceError(rule.location, f"rules must be in C, Fortran or MLIR, not '{rule.language}'")


def _lift_from_batch(position: int) -> LiftedRule:
    return _lift(_batch[position])


def lift_all(rules: Iterator[Rule], *, parallel: bool) -> Iterator[LiftedRule]:
    """In their order."""
    if not parallel:
        yield from map(_lift, rules)
        return
    workers = min(len(os.sched_getaffinity(0)), MAX_WORKERS)
    while batch := list(islice(rules, BATCH)):
        _batch[:] = batch
        ignore_interrupts = (signal.SIGINT, signal.SIG_IGN)
        with ProcessPoolExecutor(workers, get_context("fork"), signal.signal, ignore_interrupts) as pool:
            yield from pool.map(_lift_from_batch, range(len(batch)), chunksize=16)
