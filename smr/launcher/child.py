"""Runs a function in a child process, because libclang and MLIR end the process when they fail.

concurrent.futures would do, but importing it takes longer than most searches.
"""

import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from smr.launcher.running import LauncherError

Result = TypeVar("Result")


class Child(Generic[Result]):
    """Leaving its `with` block waits for it."""

    def __init__(self, job: Callable[[], Result]) -> None:
        reading, writing = os.pipe()
        self._pid = os.fork()
        if not self._pid:
            try:
                os.close(reading)
                _answer(job, writing)
            finally:
                os._exit(0)
        os.close(writing)
        self._answer = open(reading, "rb")  # noqa: SIM115, PTH123

    def __enter__(self) -> "Child[Result]":
        return self

    def __exit__(self, *_: object) -> None:
        self._answer.close()
        # Under a parent that ignores SIGCHLD, it waits and then finds nothing.
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)

    def result(self) -> Result:
        """Raises what the job did."""
        try:
            result, error = pickle.load(self._answer)
        except (EOFError, pickle.UnpicklingError):
            raise LauncherError("the search crashed") from None
        if error:
            raise error
        return result  # type: ignore[no-any-return]


def _answer(job: Callable[[], object], descriptor: int) -> None:
    answer: tuple[object, Exception | None]
    try:
        answer = job(), None
    except Exception as error:
        answer = None, error
    with open(descriptor, "wb") as stream:
        pickle.dump(answer, stream)
