"""smr-cc --check"""

import re

import pytest
from support import CASES, PRODUCT_MAIN, build_rules, eager_rules, need, product, run, write

WRONG_RULE = """\
decl shift(int(n), double(*x, *y)) {
  for (int i = 0; i < n; i++)
    y[i] = x[i] * x[i] + y[i];
} if (n >= 4) = {
  for (int i = 0; i < n - (n > 6); i++)
    y[i] = x[i] * x[i] + y[i];
}
"""
SQUARES = {
    "gcc": (
        "100% a;b.c",
        """\
#include <stdio.h>
void squares(int n, const double *x, double *y) {
  for (int i = 0; i < n; i++)
    y[i] += x[i] * x[i];
}
int main(void) {
  double x[8] = {1, 2, 3, 4, 5, 6, 7, 8}, y[8] = {0};
  for (int n = 2; n <= 8; n += 2)
    squares(n, x, y);
  printf("%g %g\\n", y[0], y[7]);
}
""",
    ),
    "gfortran": (
        f"{'a long name, ' * 6}é.f",
        """\
      pure subroutine sq(n, x, y)
      real(8), intent(inout) :: x(*), y(*); integer, value :: n
      do i = 1, n
        y(i) = y(i) + x(i) * x(i)
      end do
      end
      interface
        subroutine sq(n, x, y)
        real(8) :: x(*), y(*); integer, value :: n
        end
      end interface
      real(8) :: x(8) = [1, 2, 3, 4, 5, 6, 7, 8], y(8) = 0
      call sq(2, x, y); call sq(4, x, y)
      call sq(6, x, y); call sq(8, x, y)
      print '(i0, 1x, i0)', int(y(1)), int(y(8))
      end
""",
    ),
}
SQUARES["flang-22"] = SQUARES["gfortran"]


@pytest.fixture(scope="module")
def wrong_rule(tmp_path_factory):
    return build_rules(tmp_path_factory.mktemp("rules"), WRONG_RULE)


@pytest.mark.parametrize("compiler", SQUARES)
def test_a_wrong_replacement_is_reported_and_has_no_effect(compiler, wrong_rule, tmp_path):
    name, text = SQUARES[compiler]
    write(tmp_path / name, text)
    run("smr-cc", "--check", "--pfa", wrong_rule, need(compiler), "-O2", name, "-o", "app", cwd=tmp_path)
    done = run(tmp_path / "app")
    assert done.stdout == "4 64\n"
    difference, summary = done.stderr.splitlines()
    assert f"{name}:3:" in difference
    assert "'shift' differs in run 4: the loop gives 64, but the replacement 0 (number 8 " in difference
    assert "replaced in 3 of 4 runs, different in 1," in summary


def test_separate_linking_counts_the_calls(tmp_path):
    write(tmp_path / "smr.toml", "check = true")
    write(tmp_path / "kernel.c", product())
    run("smr-cc", "gcc", "-O2", "-fPIC", "-c", "kernel.c", cwd=tmp_path)
    run("smr-cc", "gcc", "-shared", "kernel.o", "-o", "kernel.so", cwd=tmp_path)
    run("gcc", write(tmp_path / "main.c", PRODUCT_MAIN), tmp_path / "kernel.so", "-o", tmp_path / "app")
    assert run(tmp_path / "app").stderr == (
        "kernel.c:2:5: smr-check: 'gemm': replaced in 1 of 2 runs, different in 0, largest difference 0\n"
    )


@pytest.mark.parametrize("name", ["shared_rows.c", "values_used_afterwards.c", "strided_arguments.f90"])
def test_the_program_prints_exactly_what_the_original_does(name, tmp_path):
    (case,) = CASES.rglob(name)
    command = [
        need("gcc" if name.endswith(".c") else "gfortran"),
        "-O2",
        f"-I{CASES}",
        case,
        CASES / "case.c",
        "-lm",
    ]
    run(*command, "-o", "before", cwd=tmp_path)
    run("smr-cc", "--check", "--pfa", eager_rules(tmp_path), *command, "-o", "after", cwd=tmp_path)
    done = run(tmp_path / "after")
    assert done.stdout == run(tmp_path / "before").stdout
    assert re.search(r"replaced in [1-9].* different in 0", done.stderr) and "differs" not in done.stderr
