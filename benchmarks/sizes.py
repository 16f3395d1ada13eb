"""Times rewritten code against the loop from size 2 upward, where a guard or a call might not pay."""

import ctypes
import math
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

SOURCE = Path(__file__).with_name("sizes.c")
VECTORS = (2, 4, 8, 16, 24, 32, 48, 63, 64, 96, 127, 128, 192, 255, 256, 512, 1024, 4096)
MATRICES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 16, 20, 24, 32, 64, 128)
KERNELS = {"dot": (VECTORS, 1), "axpy": (VECTORS, 1), "gemv": (MATRICES, 2), "gemm": (MATRICES, 3)}
ROUNDS, OPERATIONS_PER_ROUND = 150, 100_000


def load(output: Path, *command: str | Path) -> ctypes.CDLL:
    subprocess.run([*command, SOURCE, "-shared", "-fPIC", "-o", output], check=True)
    library = ctypes.CDLL(str(output))
    library.seconds_per_call.restype = ctypes.c_double
    return library


def nanoseconds(libraries: list[ctypes.CDLL], kernel: str, size: int, calls: int) -> list[float]:
    """The best of many short, alternating runs, whose results must agree."""
    a, b, c = np.random.default_rng(size).uniform(-1, 1, (3, 128 * 128 + 24))
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in (a, b, c)]
    best, results = [math.inf] * len(libraries), {}
    for _ in range(ROUNDS):
        for number, library in enumerate(libraries):
            c.fill(0)
            best[number] = min(
                best[number], library.seconds_per_call(library[kernel], calls, size, *pointers) * 1e9
            )
            results[number] = c.copy()
    if not np.allclose(*results.values()):
        sys.exit(f"the rewritten {kernel} computes something else at size {size}")
    return best


def main() -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", SMR_STRICT="1")
    launcher = Path(sys.executable).with_name("smr-cc")
    for flags in (["-O2"], ["-O3", "-march=native"]):
        with TemporaryDirectory() as folder:
            libraries = [
                load(Path(folder, "loop.so"), "gcc", *flags),
                load(Path(folder, "smr.so"), launcher, "gcc", *flags),
            ]
        print(f"gcc {' '.join(flags)}: rewritten time / loop time; ! marks more than 10% and 10 ns slower")
        for kernel, (sizes, depth) in KERNELS.items():
            cells = []
            for size in sizes:
                loop, rewritten = nanoseconds(
                    libraries, kernel, size, 1 + OPERATIONS_PER_ROUND // (size**depth + 20)
                )
                cells.append(
                    f"{size}: {rewritten / loop:.2f}{'!' * (rewritten > max(1.1 * loop, loop + 10))}"
                )
            print(f"  {kernel:5}", "  ".join(cells))


if __name__ == "__main__":
    main()
