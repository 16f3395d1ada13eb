"""Times rewritten matrix products against a hand-written BLAS call, gcc, and clang with Polly.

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
from tempfile import TemporaryDirectory

import numpy as np

from smr.launcher.blas import Blas, find_blas

M, N, K = 1000, 1040, 960
LOOPS, CALL = Path(__file__).with_name("gemm_loops.c"), Path(__file__).with_name("gemm_call.c")
SPELLINGS = ("ijk_accumulator", "ijk_arrays", "ikj")
NATIVE = ("-O3", "-march=native")
# The best of many runs is what the code can do; the others also measure the machine's other work.
ROUNDS, PEER_ROUNDS = 100, 4


@dataclass
class Contender:
    compiler: str
    function: str
    library: ctypes.CDLL
    rounds: int
    best: float = math.inf


def load(output: Path, *command: str | Path) -> ctypes.CDLL:
    subprocess.run(
        [*command, f"-DM={M}", f"-DN={N}", f"-DK={K}", "-shared", "-fPIC", "-o", output], check=True
    )
    return ctypes.CDLL(str(output))


def address(library: ctypes.CDLL, symbol: str) -> int | None:
    return ctypes.cast(library[symbol], ctypes.c_void_p).value if hasattr(library, symbol) else None


def describe(library: ctypes.CDLL, blas: Blas) -> str:
    """OpenBLAS names its version, and the kernels that it chose for this CPU."""
    if not address(library, symbol := f"{blas.prefix}openblas_get_config"):
        return " ".join(blas.libraries)
    configuration = library[symbol]
    configuration.restype = ctypes.c_char_p
    return str(configuration().decode())


def build(folder: Path, blas: Blas) -> list[Contender]:
    """The hand-written call comes first."""
    dgemm = blas.symbol("cblas_dgemm")
    call = load(folder / "call.so", "gcc", *NATIVE, f"-DDGEMM={dgemm}", CALL, *blas.link_flags)
    rewritten = load(folder / "smr.so", Path(sys.executable).with_name("smr-cc"), "gcc", *NATIVE, LOOPS)
    if address(rewritten, dgemm) != address(call, dgemm):
        sys.exit("the rewritten loops do not use the BLAS of the hand-written call")
    builds = [("smr-cc gcc", rewritten, ROUNDS)]
    builds.append(("gcc", load(folder / "gcc.so", "gcc", *NATIVE, LOOPS), PEER_ROUNDS))
    if clang := shutil.which("clang-22"):
        polly = load(folder / "polly.so", clang, *NATIVE, "-mllvm", "-polly", LOOPS)
        builds.append(("clang with Polly", polly, PEER_ROUNDS))
    else:
        print("Polly is left out: clang-22 is not installed")
    loops = [Contender(name, each, library, rounds) for name, library, rounds in builds for each in SPELLINGS]
    return [Contender("by hand", "call", call, ROUNDS), *loops]


def race(contenders: list[Contender]) -> None:
    random = np.random.default_rng(0)
    a, b, c = random.uniform(-1, 1, (M, K)), random.uniform(-1, 1, (K, N)), np.empty((M, N))
    expected = np.einsum("ip,pj->ij", a, b)
    arguments = [ctypes.c_void_p(matrix.ctypes.data) for matrix in (a, b, c)]
    for number in range(ROUNDS):
        for contender in (each for each in contenders if number % (ROUNDS // each.rounds) == 0):
            function = contender.library[contender.function]
            c.fill(math.nan)
            start = time.perf_counter()
            function(*arguments)
            contender.best = min(contender.best, time.perf_counter() - start)
            if not np.allclose(c, expected, rtol=0, atol=1e-10):
                sys.exit(f"{contender.function} from {contender.compiler} computes something else")


def main() -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", SMR_STRICT="1")
    if not (blas := find_blas(["gcc"])):
        sys.exit("gcc can link no BLAS library")
    with TemporaryDirectory() as folder:
        contenders = build(Path(folder), blas)
        race(contenders)
    call = contenders[0]
    print(f"{M} x {K} times {K} x {N} doubles, one thread, {' '.join(NATIVE)}")
    print(describe(call.library, blas))
    for each in contenders:
        print(
            f"{each.compiler:17} {each.function:16} {each.best * 1e3:7.1f} ms"
            f" {2 * M * N * K / each.best / 1e9:6.1f} GFLOP/s {each.best / call.best:7.3f} x the call's time"
        )


if __name__ == "__main__":
    main()
