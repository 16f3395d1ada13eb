"""Builds one C file with each compiler, and times its functions against one another.

Each contender is a shared library in this process, so all work on the same memory, and those that
call BLAS share one copy of it.
"""

import ctypes
import math
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

M, N, K = 1000, 1040, 960
NATIVE = ("-O3", "-march=native")
LAUNCHER = Path(sys.executable).with_name("smr-cc")
REWRITTEN = "smr-cc gcc"
Matrix = NDArray[np.float64]


@dataclass
class Contender:
    compiler: str
    function: str
    library: ctypes.CDLL
    rounds: int
    # The best run is what the code can do; the others also measure the machine's other work.
    best: float = math.inf


def use_one_thread() -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", SMR_STRICT="1")


def load(output: Path, *command: str | Path) -> ctypes.CDLL:
    subprocess.run(
        [*command, f"-DM={M}", f"-DN={N}", f"-DK={K}", "-shared", "-fPIC", "-o", output], check=True
    )
    return ctypes.CDLL(str(output))


def compile_all(folder: Path, source: Path) -> dict[str, ctypes.CDLL]:
    libraries = {
        REWRITTEN: load(folder / "smr.so", LAUNCHER, "gcc", *NATIVE, source),
        "gcc": load(folder / "gcc.so", "gcc", *NATIVE, source),
    }
    if clang := shutil.which("clang-22"):
        libraries["clang with Polly"] = load(folder / "polly.so", clang, *NATIVE, "-mllvm", "-polly", source)
    else:
        print("Polly is left out: clang-22 is not installed")
    return libraries


def call(contender: Contender, *operands: Matrix) -> float:
    """The seconds that it takes."""
    function = contender.library[contender.function]
    arguments = [ctypes.c_void_p(each.ctypes.data) for each in operands]
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def race(contenders: list[Contender], a: Matrix, b: Matrix, initial: Matrix, expected: Matrix) -> None:
    """The contenders take turns, and every result is checked."""
    rounds, c = max(each.rounds for each in contenders), initial.copy()
    tolerance = 1e-12 * abs(expected).max()
    for number in range(rounds):
        for contender in (each for each in contenders if number % (rounds // each.rounds) == 0):
            c[:] = initial
            contender.best = min(contender.best, call(contender, a, b, c))
            if not np.allclose(c, expected, rtol=0, atol=tolerance):
                sys.exit(f"{contender.function} from {contender.compiler} computes something else")
