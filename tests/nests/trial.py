"""Runs one nest both ways on all its inputs, and judges the results by the contract."""

import ctypes
import signal
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing import get_context
from multiprocessing.connection import Connection

import numpy as np

from nests.calls import CallLog
from nests.inputs import Input, Memory, inputs
from nests.nest import Nest

SECONDS_PER_NEST = 60


@dataclass
class Verdict:
    """`routines` were called on the first input. `kind` is that of the input that failed."""

    routines: set[str] = field(default_factory=set)
    failure: str | None = None
    kind: str | None = None
    runs: int = 0
    overflows: int = 0


def run(library: ctypes.CDLL, nest: Nest, given: Input, memory: Memory) -> Memory:
    memory = memory.copy()
    addresses = (memory.ctypes.data + offset * memory.itemsize for offset in (0, *given.offsets))
    library[nest.name]((ctypes.c_int * len(given.sizes))(*given.sizes), *map(ctypes.c_void_p, addresses))
    return memory


def rounding_error(library: ctypes.CDLL, nest: Nest, given: Input, wanted: Memory) -> Memory:
    """A bound for each element: far more than it moves when the input is off in its last bits.

    Most results are exact, but those of solves and of overlapping operands need not be.
    """
    numbers, limits = np.random.default_rng(0), np.finfo(wanted.dtype)
    moved = np.zeros(len(wanted))
    for _ in range(4):
        # Part by part, because a complex product would make NaN of an infinity.
        parts = given.memory.view(limits.dtype)
        noise = 1 + 16 * limits.eps * numbers.uniform(-1, 1, len(parts))
        result = run(library, nest, given, (parts * noise).astype(limits.dtype).view(wanted.dtype))
        moved = np.fmax(moved, abs(result - wanted))
    bound: Memory = 32 * np.fmax(moved, limits.eps * abs(wanted)) + np.sqrt(limits.tiny)
    return bound


def _judge(nest: Nest, original: ctypes.CDLL, rewritten: ctypes.CDLL, log: CallLog, pipe: Connection) -> None:
    """Sends the verdict that stands if the process dies in its next step."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(SECONDS_PER_NEST)
    np.seterr(all="ignore")
    verdict = Verdict()
    for given in inputs(nest):
        pipe.send(replace(verdict, failure="the original crashed or hung", kind=given.kind))
        wanted = run(original, nest, given, given.memory)
        pipe.send(replace(verdict, failure="the rewritten nest crashed or hung", kind=given.kind))
        found = run(rewritten, nest, given, given.memory)
        verdict.routines = verdict.routines if verdict.runs else log.routines()
        verdict.runs += 1
        finite = np.isfinite(wanted)
        wrong = (finite != np.isfinite(found)) | (finite & (wanted != found))
        if wrong.any():
            wrong &= ~(finite & (abs(wanted - found) <= rounding_error(original, nest, given, wanted)))
        # Whether an intermediate value overflows may change, and so then may all that follows.
        if wrong.any() and abs(wanted[finite]).max() > np.finfo(wanted.dtype).max ** 0.75:
            verdict.overflows += 1
        elif wrong.any():
            first = wrong.argmax()
            verdict.kind = given.kind
            verdict.failure = (
                f"{wrong.sum()} elements differ; number {first} was {wanted[first]} and is {found[first]}"
            )
            break
    pipe.send(verdict)


def trial(nest: Nest, original: ctypes.CDLL, rewritten: ctypes.CDLL, log: CallLog) -> Verdict:
    """In a process of its own, so that a crash is a verdict too."""
    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_judge, args=(nest, original, rewritten, log, sender))
    child.start()
    sender.close()
    verdict = Verdict(failure="no input could be made")
    with receiver, suppress(EOFError):
        while True:
            verdict = receiver.recv()
    child.join()
    return verdict
