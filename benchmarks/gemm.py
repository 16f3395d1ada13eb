"""Times rewritten matrix products against a hand-written BLAS call, gcc, and clang with Polly."""

import ctypes
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from racing import NATIVE, REWRITTEN, Contender, K, M, N, compile_all, load, race, use_one_thread

from smr.launcher.blas import Blas, find_blas

LOOPS, CALL = Path(__file__).with_name("gemm_loops.c"), Path(__file__).with_name("gemm_call.c")
SPELLINGS = ("ijk_accumulator", "ijk_arrays", "ikj")
ROUNDS, PEER_ROUNDS = 100, 4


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
    libraries = compile_all(folder, LOOPS)
    if address(libraries[REWRITTEN], dgemm) != address(call, dgemm):
        sys.exit("the rewritten loops do not use the BLAS of the hand-written call")
    loops = [
        Contender(name, each, library, ROUNDS if name == REWRITTEN else PEER_ROUNDS)
        for name, library in libraries.items()
        for each in SPELLINGS
    ]
    return [Contender("by hand", "call", call, ROUNDS), *loops]


def main() -> None:
    use_one_thread()
    if not (blas := find_blas(["gcc"])):
        sys.exit("gcc can link no BLAS library")
    with TemporaryDirectory() as folder:
        contenders = build(Path(folder), blas)
    random = np.random.default_rng(0)
    a, b = random.uniform(-1, 1, (M, K)), random.uniform(-1, 1, (K, N))
    race(contenders, a, b, np.full((M, N), math.nan), np.einsum("ip,pj->ij", a, b))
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
