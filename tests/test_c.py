"""What is understood in C and C++, beyond what one run of a case shows."""

import re
import signal
from collections import defaultdict

import pytest
from support import CASES, assert_same_numbers, both_ways, build_rules, compare, run, write

from smr.c.rewrite import rewrite
from smr.launcher.arguments import Command
from smr.launcher.patching import read_program
from smr.rules.pfa import BUILT_IN, Automaton


def replaced_lines(path, *flags):
    language = "c" if path.suffix == ".c" else "c++"
    program = read_program(Command(["gcc", f"-I{CASES}", *flags]), str(path), language)
    found = defaultdict(list)
    automaton = Automaton.load(BUILT_IN)
    for match in rewrite(program, automaton).matches:
        found[match.location.line].append(match.rule)
    return found


@pytest.mark.parametrize(
    "name", ["through_functions.c", "classes_and_templates.cpp", "checked_accessors.cpp", "row_pointers.cpp"]
)
def test_each_marked_loop_is_replaced(name):
    path = CASES / "wild" / name
    lines = enumerate(path.read_text().splitlines(), 1)
    marks = {
        number: mark[1].split() for number, line in lines if (mark := re.search(r"\S +// ([a-z ]+)$", line))
    }
    assert replaced_lines(path, *["-std=c++20"] * name.endswith("pp")) == marks


CALLER = """\
{attribute} int step(int i) {{ return i; }}
double dot(const double *x) {{
  double total = 0;
  for (int i = 0; i < 100; i++) total += x[step(i)] * x[i];
  return total;
}}
{later}
"""


@pytest.mark.parametrize(
    ("attribute", "later", "flags", "is_final"),
    [
        ("", "", [], True),
        ("static", "", ["-fPIC"], True),
        ("", "", ["-fPIC", "-fvisibility=hidden"], True),
        ("", "", ["-fPIC"], False),
        ("__attribute__((weak))", "", [], False),
        ("", "#pragma weak step", [], False),
        ("", "int step(int) __attribute__((weak));", [], False),
    ],
)
def test_only_a_final_definition_is_inlined(tmp_path, attribute, later, flags, is_final):
    source = write(tmp_path / "caller.c", CALLER.format(attribute=attribute, later=later))
    assert replaced_lines(source, *flags) == ({4: ["dot"]} if is_final else {})


OVERRUN = """\
#include <vector>
template <class T> T dot(const std::vector<T> &x, unsigned long n) {
  T total = 0;
  for (unsigned long i = 0; i < n; i++) total += x[i] * x[i];
  return total;
}
int main(int count, char **) { return dot(std::vector<double>(99, 1), 98 + count) != 99; }
"""


@pytest.mark.parametrize(
    ("flag", "standard"), [("-D_GLIBCXX_ASSERTIONS", "-std=c++11"), ("-D_GLIBCXX_DEBUG", "-std=c++98")]
)
def test_a_checked_build_still_checks(tmp_path, flag, standard):
    source = write(tmp_path / "overrun.cc", OVERRUN)
    run("smr-cc", "g++", flag, standard, "-pedantic-errors", source, "-o", program := tmp_path / "overrun")
    assert (b"cblas_ddot" in program.read_bytes()) == ("ASSERTIONS" in flag)
    run(program)
    run(program, "one too many", status=-signal.SIGABRT)


COUNTING_MALLOC = """\
#include "case.h"
#include <stdio.h>
void *__real_malloc(unsigned long);
static volatile long asked, refuse;
void *__wrap_malloc(unsigned long bytes) { asked += bytes; return refuse ? 0 : __real_malloc(bytes); }
static void multiply(int n, double **a, double **b, double **c) {
  int i, j, p;
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++)
      for (p = 0; p < n + 3; p++) c[i][j] += a[i][p] * b[p][j];
}
int main(void) {
  double *rows[123], *block = doubles(130 * 50, 1);
  int trial, r;
  for (trial = 0; trial < 3; trial++) {
    for (r = 0; r < 123; r++) rows[r] = block + r * 50 + (trial ? r % 3 : 0);
    asked = 0, refuse = trial == 2;
    multiply(40, rows, rows + 80, rows + 40);
    printf("bytes %ld\\n", asked);
    show_doubles(block, 130 * 50);
  }
  return 0;
}
"""


def test_rows_are_copied_only_if_uneven_and_memory_allows(tmp_path):
    source = write(tmp_path / "rows.c", COUNTING_MALLOC)
    before, after, called = both_ways(tmp_path, source, "-Wl,--wrap=malloc")
    assert any(name.endswith("dgemm") for name in called)
    assert_same_numbers(*(re.sub(r"bytes.*\n", "", output) for output in (before, after)))
    even, uneven, refused = map(int, re.findall(r"bytes (\d+)", after))
    operands = 8 * (40 * 40 + 2 * 40 * 43)
    assert even == 0
    assert operands <= uneven == refused < 1.2 * operands


def test_a_users_rule_applies_to_row_pointers(tmp_path):
    rule = """
    decl product(int(m, n, k, lda, ldb, ldc), double(*a, *b, *c)) {
      for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int p = 0; p < k; p++)
        c[i * ldc + j] += a[i * lda + p] * b[p * ldb + j];
    } = {
      #include <cblas.h>
      for (int i = 0; i < m; i++)
        cblas_dgemv(CblasRowMajor, CblasTrans, k, n, 1, b, ldb, a + i * lda, 1, 1, c + i * ldc, 1);
    }
    """
    source = write(tmp_path / "rows.c", re.sub(r".*(?:_malloc|printf).*\n", "", COUNTING_MALLOC))
    assert compare(tmp_path, source, compiler="clang-22", pfa=build_rules(tmp_path, rule)) == {"gemv"}
