"""What SMR costs a project, next to gcc in the same run.

    project.py [FOLDER]

FOLDER holds C sources and a Makefile that honours CC; a copy of it is built. By default it is generated.
"""

import os
import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from smr.project.jobs import files_in, plain_jobs
from smr.settings import Settings

SMR, SMR_CC = (str(Path(sys.executable).with_name(name)) for name in ("smr", "smr-cc"))
REPEATS = 5
HEADERS = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
# One in ten is an idiom, and two more are arithmetic on arrays of floats.
C_LOOPS = (
    "for (i = 0; i < n; i++) for (j = 0; j < m; j++) y[i] += a[i * m + j] * x[j];",
    "for (i = 0; i < n; i++) for (j = 0; j < m; j++) a[i * m + j] = a[i * m + j] * x[j] + y[i];",
    "for (i = 1; i < n; i++) y[i] = x[i] > y[i - 1] ? x[i] : expf(y[i - 1]);",
    'for (i = 0; i < n; i++) printf("%d: %g\\n", i, y[i]);',
    "for (i = 0; i < n; i++) counts[counts[i] % m] += i;",
    "for (i = 0; i < n; i++) { j = rand() % m; if (j != i) counts[j] = counts[i]; }",
    "for (i = 0; i < n; i++) for (j = 0; j < m; j++) a[i * m + j] = i - j;",
    "for (i = 0; i < n && counts[i] != m; i++) ; m += i;",
    'while (n > m && scanf("%f", x + n) == 1) n--;',
    "for (i = 1; i < m; i++) counts[i] += counts[i - 1] >> 1;",
)
FORTRAN_LOOPS = (
    "do j = 1, m\ndo i = 1, n\ny(i) = y(i) + a(i, j) * x(j)\nend do\nend do",
    "do i = 2, n\ny(i) = max(x(i), exp(y(i - 1)))\nend do",
    "do i = 1, n\nprint *, i, y(i)\nend do",
    "do i = 2, m\ncounts(i) = counts(i) + counts(i - 1) / 2\nend do",
    "a(:, 1) = x(:n) * y + 1",
)
CXX_HEADERS = "".join(f"#include <{name}>\n" for name in ("algorithm", "iostream", "map", "string", "vector"))


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: int
    """Of the largest process."""


def cost(command: Sequence[object], folder: Path, allowed: Sequence[int] = (0,)) -> Cost:
    quiet, start = subprocess.DEVNULL, time.perf_counter()
    strict = {key: value for key, value in os.environ.items() if key != "MAKEFLAGS"} | {"SMR_STRICT": "1"}
    process = subprocess.Popen(list(map(str, command)), cwd=folder, env=strict, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in allowed:
        sys.exit(f"{' '.join(map(str, command))} ended with status {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss >> 10)


def scan_cost(folder: Path) -> Cost:
    return cost([SMR, "scan", "."], folder, allowed=(0, 1, 2))


def c_function(number: int, loops: Sequence[int]) -> str:
    body = "".join(f"  {C_LOOPS[each % len(C_LOOPS)]}\n" for each in loops)
    head = f"void f{number}(int n, int m, float *a, float *x, float *y, int *counts)"
    return f"{head} {{\n  int i, j;\n{body}}}\n"


def subroutine(number: int, loops: Sequence[int]) -> str:
    body = "".join(f"{FORTRAN_LOOPS[each % len(FORTRAN_LOOPS)]}\n" for each in loops)
    declarations = "integer :: n, m, i, j, counts(m)\nreal :: a(n, m), x(m), y(n)\n"
    return f"subroutine f{number}(n, m, a, x, y, counts)\n{declarations}{body}end\n"


def generate(folder: Path, language: str, files: int, functions: int, loops: int) -> Path:
    """Each file has that many functions, and each function that many loops."""
    folder.mkdir()
    function, suffix, head = (c_function, "c", HEADERS) if language == "C" else (subroutine, "f90", "")
    for file in range(files):
        numbers = range(file * functions, (file + 1) * functions)
        text = "".join(function(each, range(each * loops, (each + 1) * loops)) for each in numbers)
        (folder / f"part{file}.{suffix}").write_text(head + text)
    (folder / "Makefile").write_text("CFLAGS = -O2\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    return folder


def scanning(project: Path) -> None:
    jobs = plain_jobs(files_in([project], Settings())[0], [])
    commands = [
        ["gcc", *job.words[1:], "-O2", "-c", job.source, "-o", os.devnull]
        for job in jobs
        if job.path.suffix == ".c"
    ]
    compiler, scan = sum(cost(each, project, allowed=(0, 1)).cpu for each in commands), scan_cost(project)
    print(f"\n{len(commands)} C files: gcc -O2 takes {compiler:.1f} s of CPU, and smr scan {scan.cpu:.1f} s,")
    print(f"which is {scan.cpu / compiler:.2f} of it ({scan.wall:.1f} s on the clock, {scan.megabytes} MB)")


def single_files(folder: Path) -> None:
    counting = "int f(std::vector<int> &v) { int s = 0; for (int x : v) s += x; std::cout << s; return s; }\n"
    cases = (
        ("gcc", "no_loop.c", HEADERS + c_function(0, [])),
        ("gcc", "other_loops.c", HEADERS + c_function(0, range(3, 10))),
        ("g++", "no_loop.cpp", CXX_HEADERS + "void f(double x) { std::cout << x; }\n"),
        ("g++", "other_loops.cpp", CXX_HEADERS + counting),
        ("gfortran", "no_loop.f90", subroutine(0, [])),
        ("gfortran", "other_loops.f90", subroutine(0, [2, 3])),
    )
    print("\n| No candidate | Compiler, s of CPU | Added CPU | Added on the clock |\n|---|--:|--:|--:|")
    for compiler, name, text in (case for case in cases if shutil.which(case[0])):
        (folder / name).write_text(text)
        plain, launched = (
            [cost([*launcher, compiler, "-O2", "-c", name], folder) for _ in range(REPEATS)]
            for launcher in ([], [SMR_CC])
        )
        cpu, wall = (
            [min(getattr(each, part) for each in runs) for runs in (plain, launched)]
            for part in ("cpu", "wall")
        )
        print(f"| {name} | {cpu[0]:.2f} | {cpu[1] - cpu[0]:.2f} | {wall[1] - wall[0]:.2f} |")


def building(project: Path, folder: Path) -> None:
    print("\n| Build | gcc, s of CPU | Added | gcc, s on the clock | Added |\n|---|--:|--:|--:|--:|")
    for jobs in ("-j1", "-j2"):
        plain, launched = (
            cost(
                ["make", jobs, f"CC={compiler}"],
                shutil.copytree(project, folder / f"build{jobs}{n}", symlinks=True),
            )
            for n, compiler in enumerate(("gcc", f"'{SMR_CC}' gcc"))
        )
        cpu, wall = launched.cpu / plain.cpu - 1, launched.wall / plain.wall - 1
        print(f"| make {jobs} | {plain.cpu:.1f} | {cpu:.0%} | {plain.wall:.1f} | {wall:.0%} |")


def scaling(folder: Path) -> None:
    shapes: dict[str, Callable[[int], tuple[int, int, int]]] = {
        "files": lambda size: (size // 20, 10, 2),
        "functions in a file": lambda size: (1, size // 2, 2),
        "loops in a function": lambda size: (1, 1, size),
    }
    print("\n| smr scan, with more | 200 loops, s of CPU | 2,000 | Ratio | MB |\n|---|--:|--:|--:|--:|")
    for language in ("C", "Fortran") if shutil.which("gfortran") else ("C",):
        for name, shape in shapes.items():
            small, large = (
                scan_cost(generate(folder / f"{language} {name} {size}", language, *shape(size)))
                for size in (200, 2000)
            )
            figures = f"{small.cpu:.1f} | {large.cpu:.1f} | {large.cpu / small.cpu:.1f} | {large.megabytes}"
            print(f"| {name} ({language}) | {figures} |")


def main() -> None:
    parser = ArgumentParser(description="Times smr scan and smr-cc next to gcc.")
    parser.add_argument("folder", nargs="?", type=Path, help="C sources and a Makefile, not yet built")
    given = parser.parse_args().folder
    if given and not (given / "Makefile").is_file():
        parser.error(f"there is no Makefile in {given}")
    with TemporaryDirectory(prefix="smr-") as name:
        folder = Path(name)
        project = given.resolve() if given else generate(folder / "project", "C", 20, 25, 2)
        scanning(project)
        single_files(folder)
        building(project, folder)
        scaling(folder)


if __name__ == "__main__":
    main()
