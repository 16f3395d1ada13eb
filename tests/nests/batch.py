"""Builds many nests in one file, with and without smr-cc, and tries each."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from nests import c, fortran
from nests.calls import CallLog, build_log
from nests.nest import Nest
from nests.trial import Verdict, trial

NESTS_PER_FILE = 60
ENVIRONMENT = {
    "SMR_STRICT": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "2",
    "OMP_WAIT_POLICY": "passive",
}


@dataclass(frozen=True)
class Tools:
    c: tuple[str, ...] = ("gcc", "-O1", "-fopenmp")
    fortran: tuple[str, ...] = ("gfortran", "-O1", "-ffree-line-length-none")
    launcher: tuple[str, ...] = (str(Path(sys.executable).with_name("smr-cc")),)

    def command(self, source: Path) -> list[str]:
        return [*(self.c if source.suffix == ".c" else self.fortran), source.name]


def write_source(folder: Path, stem: str, nests: list[Nest]) -> Path:
    printer, suffix = (c.source, ".c") if nests[0].language == "c" else (fortran.source, ".f90")
    path = folder / f"{stem}{suffix}"
    path.write_text(printer(nests))
    return path


def _try_file(tools: Tools, log: tuple[Path, list[str]], nests: list[Nest]) -> list[Verdict]:
    os.environ.update(ENVIRONMENT)
    with TemporaryDirectory() as name:
        folder = Path(name)
        command = [
            *tools.command(write_source(folder, "nests", nests)),
            "-w",
            "-shared",
            "-fPIC",
            "-lm",
            "-o",
        ]
        subprocess.run([*command, "original.so"], cwd=folder, check=True)
        built = subprocess.run(
            [*tools.launcher, *command, "rewritten.so"], cwd=folder, capture_output=True, text=True
        )
        if not built.returncode:
            calls = CallLog(*log)
            original, rewritten = (
                ctypes.CDLL(str(folder / each)) for each in ("original.so", "rewritten.so")
            )
            return [trial(nest, original, rewritten, calls) for nest in nests]
    if len(nests) == 1:
        return [Verdict(failure=f"smr-cc failed: {built.stderr.strip()}")]
    half = len(nests) // 2
    return _try_file(tools, log, nests[:half]) + _try_file(tools, log, nests[half:])


def try_all(nests: list[Nest], tools: Tools, jobs: int) -> Iterator[tuple[Nest, Verdict]]:
    files = []
    for language in ("c", "fortran"):
        chosen = [nest for nest in nests if nest.language == language]
        count = -(-len(chosen) // NESTS_PER_FILE)
        files += [chosen[first::count] for first in range(count)]
    with TemporaryDirectory() as folder, ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        results = pool.map(partial(_try_file, tools, build_log(Path(folder))), files)
        for file, verdicts in zip(files, results, strict=True):
            yield from zip(file, verdicts, strict=True)
