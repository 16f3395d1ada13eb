"""Times the standard xPTLang programs against a library on one thread, and a scalar C loop."""

import argparse
import ctypes
import json
import math
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
from racing import load
from transducer_pipe import measure_pipe
from transducer_workloads import PARAMETERS, WORKLOADS, Array

import xpt

SOURCES = [Path(__file__).with_name(name) for name in ("transducers.c", "transducer_queries.c")]
SCALAR = ("-O2", "-fno-tree-vectorize")
RATIOS = ("1 / library", "1 / C", "2 / 1")
Clock = Callable[[], float]


class Stream(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("bytes", ctypes.c_size_t))


def compile_loops() -> ctypes.CDLL:
    macros = [
        f"-D{program.upper()}_{name.upper()}={json.dumps(value)}"
        for program, parameters in PARAMETERS.items()
        for name, value in parameters.items()
    ]
    with TemporaryDirectory() as folder:
        return load(Path(folder) / "loops.so", "gcc", *SCALAR, *macros, *SOURCES)


def run_loop(loops: ctypes.CDLL, name: str, inputs: Sequence[Array], like: Sequence[Array]) -> list[Array]:
    # Pages that are not written cost nothing.
    outputs = [np.empty(each.size + 8 * inputs[0].size, each.dtype) for each in like]
    sources, sinks = (
        (Stream * len(arrays))(*(Stream(each.ctypes.data, each.nbytes) for each in arrays))
        for arrays in (inputs, outputs)
    )
    function = loops[name]
    function.restype = ctypes.c_bool
    if not function(sources, sinks):
        sys.exit(f"the C loop refuses the input of {name}")
    return [each[: sink.bytes // each.itemsize] for each, sink in zip(outputs, sinks, strict=True)]


def agree(actual: Array, expected: Array) -> bool:
    if actual.shape != expected.shape or expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    return np.allclose(actual, expected, rtol=1e-12, atol=0, equal_nan=True)


def measure(name: str, loops: ctypes.CDLL, size: int, rounds: int, clock: Clock) -> list[float]:
    """Prints a row, and gives its RATIOS."""
    work = WORKLOADS[name](np.random.default_rng(0), size)
    expected = work.run_library()
    start = clock()
    transducer = xpt.compile(name, **PARAMETERS.get(name, {}))
    compiling = clock() - start
    contenders: dict[str, Callable[[], Sequence[Array]]] = {
        work.library: work.run_library,
        "C": partial(run_loop, loops, name, work.inputs, expected),
        "xpt on one thread": lambda: transducer.run(*work.inputs, threads=1).outputs,
        "xpt on two threads": lambda: transducer.run(*work.inputs, threads=2).outputs,
    }
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(rounds):
        for contender, run in contenders.items():
            start = clock()
            outputs = run()
            best[contender] = min(best[contender], clock() - start)
            if not all(agree(*pair) for pair in zip(outputs, expected, strict=True)):
                sys.exit(f"{name} from {contender} computes something else")
            del outputs
    speeds = [sum(each.nbytes for each in work.inputs) / seconds / 1e9 for seconds in best.values()]
    library, loop, one, two = speeds
    ratios = [one / library, one / loop, two / one]
    print(f"{name:18} {work.library:9}", *(f"{x:11.2f}" for x in (*speeds, *ratios, compiling)), flush=True)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", default=list(WORKLOADS), help=f"any of: {' '.join(WORKLOADS)}")
    add("--megabytes", type=int, default=128, help="the larger of a program's input and output")
    add("--rounds", type=int, default=5, help="runs of each contender; the best counts")
    add("--cpu-time", action="store_true", help="for a busy machine; it hides what threads gain")
    add(
        "--pipe",
        nargs="?",
        type=float,
        const=10,
        metavar="GB",
        help="instead, send 10 GB, or this, through `xpt run csv_query`, and report its peak memory",
    )
    options = parser.parse_args()
    if unknown := set(options.programs) - set(WORKLOADS):
        parser.error(f"no such program: {' '.join(unknown)}")
    if options.pipe:
        return measure_pipe(options.pipe)
    loops, clock = compile_loops(), time.process_time if options.cpu_time else time.perf_counter
    print(f"GB/s of input; C is gcc {' '.join(SCALAR)}; 1 and 2 are xpt's threads")
    print(f"{'':28}", *(f"{x:>11}" for x in ("library", "C", "xpt 1", "xpt 2", *RATIOS, "compile, s")))
    rows = [measure(x, loops, options.megabytes * 10**6, options.rounds, clock) for x in options.programs]
    print(f"{'geometric mean':76}", *(f"{geometric_mean(each):11.2f}" for each in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
