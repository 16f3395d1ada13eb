"""Runs the commands, and the programs that they build."""

import math
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from smr.rules.pfa import BUILT_IN, decode, encode

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
TOLERANCE = {"d ": 1e-9, "s ": 2e-3}


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def run(*command, cwd=None, status=0, env=None, stdin=None):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr
    return done


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def build_rules(folder, text, suffix=".pgl"):
    run("smr", "build", write(folder / f"rules{suffix}", text), "-o", folder / "rules.pfa")
    return folder / "rules.pfa"


def markers_in(case):
    """Those that test_fortran_idioms.py checks."""
    return re.findall(r"(?i)showi\((\d+)\) ! (.*)", case.read_text())


def eager_rules(folder):
    """The built-in rules, with those for long vectors applying from 64, so that small data reaches them."""
    document = decode(BUILT_IN)
    for action in (action for entry in document["entries"] for action in entry["actions"]):
        action["mlir"] = action["mlir"].replace("arith.constant 512 : i32", "arith.constant 64 : i32")
    (folder / "eager.pfa").write_bytes(encode(document))
    return folder / "eager.pfa"


def run_traced(program, *arguments):
    """Its output, and the library functions that it really called, which lazy binding shows."""
    log = program.with_name("bindings")
    for earlier in log.parent.glob("bindings.*"):
        earlier.unlink()
    output = run(program, *arguments, env={"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(log)}).stdout
    bindings = "".join(path.read_text(errors="replace") for path in log.parent.glob("bindings.*"))
    # The BLAS's threads write to the log too, and can share a line with the program.
    return output, set(re.findall(rf"binding file {re.escape(str(program))} .*? symbol `(\w+)'", bindings))


def assert_same_numbers(wanted, found):
    assert wanted
    for number, (a, b) in enumerate(zip(wanted.splitlines(), found.splitlines(), strict=True), 1):
        if a != b:
            assert a[:2] == b[:2] and a[:2] in TOLERANCE, f"line {number}: {a} became {b}"
            x, y, tolerance = float(a[2:]), float(b[2:]), TOLERANCE[a[:2]]
            same = math.isclose(x, y, rel_tol=tolerance, abs_tol=tolerance) or (x != x and y != y)
            assert same, f"line {number}: {a} became {b}"


def both_ways(folder, source, *flags, compiler="gcc", pfa=None):
    """The output without and with smr-cc, and what the second program called."""
    harness = CASES / "case.c"
    if "flang" in compiler or "++" in compiler:
        run("gcc", "-c", harness, "-o", harness := folder / "case.o")
    command = [
        need(compiler),
        "-O2",
        *flags,
        f"-I{CASES}",
        source,
        harness,
        "-lm",
        "-Wl,-z,lazy",
        "-o",
    ]
    run(*command, folder / "before", cwd=folder)
    run("smr-cc", "--pfa", pfa or eager_rules(folder), *command, folder / "after", cwd=folder)
    return run(folder / "before").stdout, *run_traced(folder / "after")


def compare(folder, source, *flags, **options):
    """Checks that smr-cc keeps a program's results, and gives the BLAS routines that it called."""
    before, after, called = both_ways(folder, source, *flags, **options)
    assert_same_numbers(before, after)
    routines = (re.search(r"cblas_(?:sc(?=asum)|dz|[sdcz])([a-z2]+)", name) for name in called)
    return {routine[1] for routine in routines if routine}


def product(name="multiply", element="double"):
    """A C function that the built-in gemm matches. Its nest is on lines 2 to 5."""
    return f"""\
void {name}(int m, int n, int k, const {element} *a, const {element} *b, {element} *c) {{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int p = 0; p < k; p++)
                c[i * n + j] += a[i * k + p] * b[p * n + j];
}}
"""


# Whole numbers, so that every order of summing prints the same.
PRODUCT_MAIN = """\
#include <stdio.h>
void multiply(int m, int n, int k, const double *a, const double *b, double *c);
int main(void) {
    static double a[11 * 13], b[13 * 17], c[11 * 17];
    for (int i = 0; i < 13 * 17; i++)
        b[i] = i * 7 % 11, a[i % 143] = i * 5 % 9;
    multiply(11, 17, 13, a, b, c);
    multiply(2, 2, 2, a, b, c);
    for (int i = 0; i < 11 * 17; i++)
        printf("%g\\n", c[i]);
}
"""
