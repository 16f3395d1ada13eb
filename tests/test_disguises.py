"""Each kernel in disguises/ must keep its results on all inputs, and call its routine on the first."""

import re
import subprocess

import numpy as np
import pytest
from support import ROOT, eager_rules, run, run_traced

FOLDER = ROOT / "tests" / "disguises"


@pytest.mark.parametrize("name", ["triangles", "blocking", "walks"])
def test_kernels(name, tmp_path):
    source = FOLDER / f"{name}.c"
    run("gcc", "-O1", "-c", FOLDER / "main.c", cwd=tmp_path)
    command = ["gcc", "-O1", source, "main.o", "-rdynamic", "-Wl,-z,lazy", "-lm", "-o"]
    run(*command, "before", cwd=tmp_path)
    run("smr-cc", "--pfa", eager_rules(tmp_path), *command, "after", cwd=tmp_path)
    wrong, missed = [], []
    for kernel, routine in re.findall(r"^KERNEL\((\w+), (\w+)\)", source.read_text(), re.MULTILINE):
        before, after = (
            np.frombuffer(subprocess.check_output([tmp_path / program, kernel]))
            for program in ("before", "after")
        )
        finite = np.isfinite(before)
        same = np.allclose(before[finite], after[finite], rtol=1e-9, atol=1e-12)
        if not same or np.isfinite(after[~finite]).any():
            wrong.append(kernel)
        called = run_traced(tmp_path / "after", kernel, "first")[1]
        if routine != "any" and not any(symbol.endswith(f"cblas_d{routine}") for symbol in called):
            missed.append(kernel)
    assert (wrong, missed) == ([], [])
