"""Times rewritten code against the loop from size 2 upward, where a guard or a call might not pay."""

import argparse
import ctypes
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from racing import LAUNCHER, NATIVE, load, use_one_thread

SOURCE = Path(__file__).with_name("sizes.c")
VECTORS = (2, 4, 8, 16, 24, 32, 48, 63, 64, 96, 127, 128, 192, 255, 256, 512, 1024, 4096)
MATRICES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 16, 20, 24, 32, 48, 64, 96, 128)
# The depth of each kernel's loops.
DEPTHS = (
    dict.fromkeys(["dot", "asum", "sum_of_squares", "axpy", "scal", "copy", "swap", "rot"], 1)
    | dict.fromkeys(["gemv", "ger", "symv", "syr", "trmv", "trsv"], 2)
    | dict.fromkeys(["gemm", "symm", "syrk", "syr2k", "trmm", "trsm"], 3)
)
ROUNDS, OPERATIONS_PER_ROUND = 150, 100_000


def operands(kernel: str, size: int, element: np.dtype[Any]) -> NDArray[Any]:
    length = (size if DEPTHS[kernel] == 1 else size * size) + 24
    parts = np.random.default_rng(size).uniform(-1, 1, (3, length * (2 if element.kind == "c" else 1)))
    values = parts.astype(np.finfo(element).dtype).view(element)
    if kernel.startswith("tr"):
        # Nearly the identity, so that it can be applied again and again.
        values[0] *= 1e-4 / size
        values[0, :: size + 1] = 1
    return values


def nanoseconds(libraries: list[ctypes.CDLL], kernel: str, size: int, element: np.dtype[Any]) -> list[float]:
    """The best of many short, alternating runs, whose results must agree."""
    calls = 1 + OPERATIONS_PER_ROUND // (size ** DEPTHS[kernel] + 20)
    initial = operands(kernel, size, element)
    memory = initial.copy()
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in memory]
    best, results = [math.inf] * len(libraries), {}
    for _ in range(ROUNDS):
        for number, library in enumerate(libraries):
            memory[:] = initial
            seconds = library.seconds_per_call(library[kernel], calls, size, *pointers)
            best[number], results[number] = min(best[number], seconds * 1e9), memory.copy()
    tolerance = math.sqrt(np.finfo(element).eps) * abs(results[0]).max()
    if not np.allclose(results[0], results[1], rtol=0, atol=tolerance):
        sys.exit(f"the rewritten {kernel} computes something else at size {size}")
    return best


def build(flags: tuple[str, ...], options: argparse.Namespace) -> list[ctypes.CDLL]:
    """The loops, and the rewritten code."""
    types = [f"-DIS_FLOAT={int(options.float)}", f"-DIS_COMPLEX={int(options.complex)}"]
    command: list[str | Path] = ["gcc", *flags, *types, SOURCE, "-lm"]
    rules = ["--pfa", options.pfa] if options.pfa else []
    with TemporaryDirectory() as folder:
        loops = load(Path(folder, "loop.so"), *command)
        rewritten = load(Path(folder, "smr.so"), LAUNCHER, *rules, *command)
    loops.seconds_per_call.restype = rewritten.seconds_per_call.restype = ctypes.c_double
    return [loops, rewritten]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    default = ["dot", "axpy", "gemv", "gemm"]
    parser.add_argument("kernels", nargs="*", default=default, help=f"any of: {' '.join(DEPTHS)}")
    parser.add_argument("--float", action="store_true", help="single precision")
    parser.add_argument("--complex", action="store_true", help="complex numbers")
    parser.add_argument("--sizes", nargs="+", type=int, help="instead of the usual ones")
    parser.add_argument("--pfa", help="other rules, such as the built-in ones without their size thresholds")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(DEPTHS):
        parser.error(f"no such kernel: {' '.join(unknown)}")
    return options


def main() -> None:
    options = arguments()
    use_one_thread()
    real = np.dtype(np.float32 if options.float else np.float64)
    element = np.promote_types(real, np.complex64) if options.complex else real
    for flags in ("-O2",), NATIVE:
        libraries = build(flags, options)
        print(f"gcc {' '.join(flags)}: rewritten time / loop time; ! marks more than 10% and 10 ns slower")
        for kernel in options.kernels:
            cells = []
            for size in options.sizes or (VECTORS if DEPTHS[kernel] == 1 else MATRICES):
                loop, rewritten = nanoseconds(libraries, kernel, size, element)
                cells.append(
                    f"{size}: {rewritten / loop:.2f}{'!' * (rewritten > max(1.1 * loop, loop + 10))}"
                )
            print(f"  {kernel:5}", "  ".join(cells), flush=True)


if __name__ == "__main__":
    main()
