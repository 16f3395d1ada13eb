"""The function around a rule's code, in C and Fortran."""

import shutil
import subprocess

import pytest

FORTRAN = """! A comment, isn't it?
// So is this.
type kind: real | double precision | real(real64)
def loop(i, n): do i = 1, n  ! it's closed by the user
def differs(a, b): a != b
decl label($kind(a[m][n], *x, b[2][], s), integer(m, n), character(len=8)(tag)) {
  use iso_fortran_env
  implicit none
  integer :: i
  !$omp simd
  $loop(i,
        n)
    x(i) = a(1, i) + &  ! {
      b(1, i) * s
  end do
  tag = 'it''s \\' // "$}!"
} if ($differs(m, 0) && !(n != 1)) = {
  $if($kind != double precision) { call narrow(x) }
  $else { call wide(x) }
}
"""


@pytest.mark.parametrize(
    ("signature", "parameters"),
    [
        ("", "void"),
        ("$t(a, *b), int(n)", "float a, float *b, int n"),
        ("const $t (*restrict a), unsigned long (n)", "const float *restrict a, unsigned long n"),
        (
            "\n  int(m, n),\n  $t(a[m][n + 1], (*b)[n], c[])\n",
            "int m, int n, float a[m][n + 1], float (*b)[n], float c[]",
        ),
        ("$t(s, a[m][n]), int(k, n, m)", "float s, int m, int n, float a[m][n], int k"),
    ],
)
def test_c_signatures(expand, signature, parameters):
    (rule,) = expand(f"type t: float\ndecl f({signature}) {{ g(); }} = {{ h(); }}")
    assert rule.pattern.text == f"\nvoid f({parameters}) {{\n  g();\n}}\n"
    assert rule.replacement.text == f"\nvoid f({parameters}) {{\n  h();\n}}\n"


def test_includes_move_above_the_wrapper_and_keep_their_branch(expand):
    plain, wide = expand("""type t: int | int64_t
decl f($t(n)) {
  #include "a//b.h" // why
  $if($t == int64_t) {
    #include <stdint.h>
  }
  void g(long);
  #pragma once_more
  g(n);
}""")
    assert plain.pattern.text.startswith('\n#include "a//b.h"\nvoid f(int n) {')
    assert wide.pattern.text.startswith('\n#include "a//b.h"\n#include <stdint.h>\nvoid f(int64_t n) {')
    assert wide.pattern.text.endswith("\n  void g(long);\n  #pragma once_more\n  g(n);\n}\n")


def test_fortran(expand):
    rules = expand(FORTRAN, "f90")
    assert [rule.language for rule in rules] == ["f90"] * 3
    assert ["call wide" in rule.replacement.text for rule in rules] == [False, True, False]
    assert rules[1].condition.text == "m != 0 && !(n != 1)"
    assert rules[1].pattern.text.splitlines()[1:] == [
        "subroutine label(a, x, b, s, m, n, tag)",
        "  use iso_fortran_env",
        "  implicit none",
        "  double precision :: s",
        "  integer :: m",
        "  integer :: n",
        "  character(len=8) :: tag",
        "  double precision :: a(m, n)",
        "  double precision :: x(*)",
        "  double precision :: b(2, *)",
        "  integer :: i",
        "  !$omp simd",
        "  do i = 1, n",
        "    x(i) = a(1, i) + &",
        "      b(1, i) * s",
        "  end do",
        "  tag = 'it''s \\' // \"$}!\"",
        "end subroutine",
    ]


@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_gfortran_accepts_the_wrapper(expand, save):
    for rule in expand(FORTRAN, "f90"):
        subprocess.run(["gfortran", "-fsyntax-only", save(rule.pattern.text, "unit.f90")], check=True)
