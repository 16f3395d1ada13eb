"""Tries inputs in a child process, because a wrong replacement may crash, print, exit or never end."""

import faulthandler
import mmap
import os
import pickle
import resource
import signal
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryFile

from smr.verify.inputs import Geometry, Input
from smr.verify.shape import Unrunnable
from smr.verify.trial import Outcome, Trial, first_line

MAX_SECONDS = 10
"""Of processor time, for one input."""
_NOTE_BYTES = 1 << 20


@dataclass(frozen=True)
class Findings:
    replaced: int = 0
    """On how many inputs the replacement ran."""
    last: Input | None = None
    """The one that failed, if there is a fault."""
    fault: str | None = None
    status: int | None = None
    """If the fault ended the process."""

    @property
    def timed_out(self) -> bool:
        return self.status == -signal.SIGPROF


Run = Callable[[Input, Geometry, Callable[[str], None]], Outcome]
Plan = Callable[[Callable[[], bool]], Iterable[Input]]
"""Gives inputs, and may ask whether the replacement has run yet."""


def _search(trial: Trial, run: Run, plan: Plan, note: Callable[[Findings, str | None], None]) -> None:
    findings = Findings()

    def has_replaced() -> bool:
        return findings.replaced > 0

    for input_ in plan(has_replaced):
        if geometry := trial.geometry(input_):
            signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
            outcome = run(input_, geometry, partial(note, replace(findings, last=input_)))
            findings = Findings(findings.replaced + outcome.replaced, input_, outcome.fault)
            if outcome.fault:
                break
    note(findings, None)


def first_fault(trial: Trial, plan: Plan) -> Findings:
    """Passes over inputs that crash the pattern too, such as an integer divisor of 0."""
    undefined: set[str] = set()

    def remaining(has_replaced: Callable[[], bool]) -> Iterable[Input]:
        # By their text, because a NaN equals nothing.
        return (each for each in plan(has_replaced) if not undefined or repr(each) not in undefined)

    def crashes_pattern(input_: Input) -> bool:
        return _in_child(trial, trial.run_pattern, lambda _: [input_]).status is not None

    while True:
        findings = _in_child(trial, trial.run, remaining)
        if (
            findings.status is None
            or findings.timed_out
            or not findings.last
            or not crashes_pattern(findings.last)
        ):
            return findings
        undefined.add(repr(findings.last))


def _in_child(trial: Trial, run: Run, plan: Plan) -> Findings:
    with mmap.mmap(-1, _NOTE_BYTES) as shared, TemporaryFile(prefix="smr-") as output:

        def note(findings: Findings, running: str | None) -> None:
            """What the parent finds if this is the child's last word."""
            data = pickle.dumps((findings, running))
            shared[: len(data)] = data

        note(Findings(), "test")
        if not (child := os.fork()):
            try:
                faulthandler.disable()
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                for stream in (1, 2):
                    os.dup2(output.fileno(), stream)
                warnings.simplefilter("ignore")  # NumPy's would be taken for the replacement's output.
                _search(trial, run, plan, note)
            except Exception as error:
                os.write(2, repr(error).encode())
                note(Findings(), "test")
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        last_word: tuple[Findings, str | None] = pickle.loads(shared)
        printed = os.pread(output.fileno(), 4096, 0)
    findings, running = last_word
    if running is None:
        return findings
    timed_out = status == -signal.SIGPROF
    ending = f"ends the program with status {status}"
    if status < 0:
        ending = f"runs for over {MAX_SECONDS} s" if timed_out else f"crashes ({signal.strsignal(-status)})"
    fault = f"the {running} {ending}" + (f" after printing {first_line(printed)}" if printed else "")
    if findings.last is None:
        raise Unrunnable(fault)
    return replace(findings, fault=fault, status=status)
