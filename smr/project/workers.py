"""Runs jobs on all cores, in processes of their own, because libclang and MLIR end one when they fail."""

import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from multiprocessing import get_context, parent_process
from threading import Thread

from pgc.source import FileError, Location
from smr.launcher.running import SECONDS_PER_FILE, collect_rarely
from smr.project.analysis import Analysis, Request, analyse
from smr.project.jobs import Job

# Each holds a few hundred MB at most.
MAX_WORKERS = 16
# MLIR and libclang keep some memory for every file.
JOBS_PER_WORKER = 200


def default_workers() -> int:
    return min(len(os.sched_getaffinity(0)), MAX_WORKERS)


def _failed(job: Job, cause: str) -> Analysis:
    error = FileError(Location(str(job.path), 1, 1), f"SMR failed on this file: {cause}")
    return Analysis(job, files={str(job.path)}, error=error)


def _prepare() -> None:
    collect_rarely()
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """If that is killed, a worker would wait for ever, and keep the user's pipes open."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(job: Job, request: Request) -> Analysis:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The default action also ends native code.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(SECONDS_PER_FILE)
    try:
        return analyse(job, request)
    except RecursionError:
        return _failed(job, "it is nested too deeply")
    except Exception as error:
        return _failed(job, f"{type(error).__name__}: {error}")
    finally:
        signal.alarm(0)


def _size(job: Job) -> int:
    try:
        return job.path.stat().st_size
    except OSError:
        return 0


def run_all(jobs: Sequence[Job], request: Request, workers: int) -> Iterator[Analysis]:
    """As they end. Each worker has a pool to itself, so that a crash costs one job."""
    waiting = deque(sorted(jobs, key=_size, reverse=True))
    running: dict[Future[Analysis], tuple[Job, ProcessPoolExecutor, int]] = {}

    def start(pool: ProcessPoolExecutor | None, served: int) -> None:
        if pool and (not waiting or not served % JOBS_PER_WORKER):
            pool.shutdown()
            pool = None
        if waiting:
            job, pool = waiting.popleft(), pool or ProcessPoolExecutor(1, get_context("fork"), _prepare)
            running[pool.submit(_run, job, request)] = job, pool, served + 1

    try:
        for _ in range(workers):
            start(None, 0)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool, served = running.pop(future)
                try:
                    result = future.result()
                except BrokenExecutor:
                    result, served = _failed(job, f"it crashed, or took over {SECONDS_PER_FILE} s"), 0
                start(pool, served)
                yield result
    finally:
        for _, pool, _ in running.values():
            pool.shutdown(wait=False, cancel_futures=True)
