"""`make demo` shows a rewrite, and fails when there is none or the results differ."""

import math
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[1] / "examples" / "demo.py"


@pytest.fixture(scope="module")
def demo():
    return runpy.run_path(str(DEMO))


def test_shows_the_loop_the_diff_the_times_and_the_comparison(tmp_path):
    done = subprocess.run([sys.executable, DEMO], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert "sum += a[i * k + p] * b[p * n + j];" in done.stdout
    assert re.search(r"^\+.*cblas_dgemm\(", done.stdout, re.MULTILINE)
    assert len(re.findall(r"layer\.c +\d+\.\d+ s", done.stdout)) == 2
    assert "All 630,000 results agree" in done.stdout


def test_fails_if_nothing_is_rewritten(demo, tmp_path):
    source = tmp_path / "plain.c"
    source.write_text("int main(void) { return 0; }\n")
    with pytest.raises(SystemExit, match=r"Nothing in plain\.c was rewritten"):
        demo["main"](source)


@pytest.mark.parametrize("actual", [[1.0, 2.000001], [1.0, math.nan], [1.0], []])
def test_fails_if_the_results_differ(demo, actual):
    with pytest.raises(SystemExit, match="The programs differ"):
        demo["compare"]([1.0, 2.0], actual)
