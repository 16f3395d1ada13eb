"""Fortran through smr-cc, smr lift and smr build. Whole programs are in tests/cases."""

import pytest
from support import (
    CASES,
    assert_same_numbers,
    both_ways,
    build_rules,
    eager_rules,
    need,
    run,
    run_traced,
    write,
)

from smr.fortran.rewrite import runtime

COMPILERS = ["gfortran", "flang-22"]
DOT = """\
program main
  {head}
  real(8) :: x(100), s
  x = 1; s = 0
  do i = 1, 100
    s = s + x(i) * x(i)
    {body}
  end do
  print '(a, f8.1)', 'd ', s
end program
"""


def smr_cc(folder, compiler, *arguments):
    return run("smr-cc", "--pfa", eager_rules(folder), need(compiler), "-O2", *arguments, cwd=folder)


def is_rewritten(folder, name, *flags):
    done = smr_cc(folder, "gfortran", *flags, "-c", name, "-o", "out.o")
    assert not done.stderr
    return "cblas_" in run("nm", "-u", folder / "out.o").stdout


@pytest.mark.parametrize("compiler", COMPILERS)
def test_modules_and_includes_of_other_files(compiler, tmp_path):
    write(
        tmp_path / "src/kinds.f90",
        """\
module kinds
  use iso_c_binding, only: c_double
  integer, parameter :: wp = c_double, rows = 70
  type :: base
    real(wp), allocatable :: v(:)
  end type
  type, extends(base) :: grid
    class(base), allocatable :: inner
  end type
  real(wp) :: table(0:rows, 3)
  real(wp), pointer :: view(:)
end module
""",
    )
    write(tmp_path / "headers/sizes.inc", "integer, parameter :: n = rows - 1\n")
    write(
        tmp_path / "src/main.F90",
        """\
module work
  use kinds, real_kind => wp
  include 'sizes.inc'
contains
  real(real_kind) function total(g)
    type(grid) :: g
    total = 0
    do i = 1, n
      total = total + g%v(i) * table(i, 2)
    end do
    do i = 1, n
      g%inner%v(i) = g%inner%v(i) + total * view(i)
    end do
  end function
end module
use work
type(grid) :: g
allocate(g%inner, view(n))
g%v = [(i, i = 1, n)]; g%inner%v = g%v; view = 3; table = reshape([(i, i = 1, 213)], [71, 3])
print '(a, f12.1)', 'd ', total(g)
print '(a, f12.1)', 'd ', g%inner%v(n)
end
""",
    )
    (tmp_path / "modules").mkdir()
    flags = ["-Jmodules", "-Iheaders", "-cpp", "-Wl,-z,lazy", "src/kinds.f90", "src/main.F90", "-o"]
    smr_cc(tmp_path, compiler, *flags, "after")
    written = {path.name: path.read_bytes() for path in tmp_path.rglob("*.mod")}
    run(compiler, "-O2", *flags, "before", cwd=tmp_path)
    assert written == {path.name: path.read_bytes() for path in (tmp_path / "modules").iterdir()}
    after, called = run_traced(tmp_path / "after")
    assert_same_numbers(run(tmp_path / "before").stdout, after)
    assert {"cblas_ddot", "cblas_daxpy"} <= {name.removeprefix("scipy_") for name in called}


@pytest.mark.parametrize(
    ("flags", "rewritten"),
    [
        (["-std=f2008", "-pedantic-errors", "-ffree-line-length-70"], True),
        (["-ffpe-trap=invalid"], False),
        (["-fcheck=bounds"], False),
        (["-freal-8-real-16"], False),
    ],
)
def test_flags(flags, rewritten, tmp_path):
    write(tmp_path / "dot.f90", DOT.format(head="", body=""))
    assert is_rewritten(tmp_path, "dot.f90", *flags) == rewritten


@pytest.mark.parametrize("compiler", COMPILERS)
def test_bundled_blas_serves_when_the_system_has_none(compiler, tmp_path):
    refusal = 'case " $* " in *" -lopenblas "*|*" -lblas "*) exit 1;; esac'
    script = f'#!/bin/sh\n{refusal}\nexec {need(compiler)} "$@"\n'
    write(tmp_path / "picky-fc", script).chmod(0o755)
    write(tmp_path / "dot.f90", DOT.format(head="", body=""))
    smr_cc(tmp_path, tmp_path / "picky-fc", "dot.f90", "-Wl,-z,lazy", "-o", "dot")
    output, called = run_traced(tmp_path / "dot")
    assert output.split() == ["d", "100.0"]
    assert "scipy_cblas_ddot" in called


def test_sentinels_count_only_under_openmp(tmp_path):
    write(tmp_path / "dot.f90", DOT.format(head="", body="!$ call random_number(s)"))
    assert is_rewritten(tmp_path, "dot.f90")
    assert not is_rewritten(tmp_path, "dot.f90", "-fopenmp")


def test_a_blas_routine_does_not_call_itself(tmp_path):
    loop = "(x)\nreal(8) x(99)\ndo i = 1, 99\nx(i) = 2 * x(i)\nend do\nend\n"
    write(tmp_path / "own.f90", f"subroutine dscal{loop}subroutine twice{loop}")
    assert not is_rewritten(tmp_path, "own.f90")
    write(tmp_path / "other.f90", f"subroutine twice{loop}")
    assert is_rewritten(tmp_path, "other.f90")


def test_an_unreadable_file_gets_a_note(tmp_path):
    write(tmp_path / "dot.f90", DOT.format(head="real old /1.0/", body=""))
    done = smr_cc(tmp_path, "gfortran", "dot.f90", "-o", "dot")
    assert done.stderr.startswith("dot.f90:2:3: note: smr-cc left this file as it is")
    assert run(tmp_path / "dot").stdout.split() == ["d", "100.0"]


@pytest.mark.parametrize(
    ("head", "body", "flags", "expected"),
    [
        ("", "", [], "dot.f90:5:3: @main_0("),
        ("use absent", "", [], "the module 'absent' cannot be read"),
        ("use ieee_exceptions", "", [], "IEEE module"),
        ("volatile s", "", [], "'s' is declared volatile"),
        ("character z", "z = char(i)", [], "its type is character"),
        ("double precision z", "z = s", ["-fdefault-real-8"], "its type is real(16)"),
        ("include 'absent.h'", "", [], "'absent.h' was not found"),
        ("", "s = f(i)", [], "it calls 'f'"),
        ("", "!$omp barrier", ["-fopenmp"], "OpenMP"),
    ],
)
def test_lift_says_why(head, body, flags, expected, tmp_path):
    need("gfortran")
    write(tmp_path / "dot.f90", DOT.format(head=head, body=body))
    assert expected in run("smr", "lift", "dot.f90", "--", *flags, cwd=tmp_path).stdout


def test_lift_locates_bad_input(tmp_path):
    need("gfortran")
    write(tmp_path / "bad.f90", "program main\n  do i = 1, 3\nend program\n")
    done = run("smr", "lift", "bad.f90", cwd=tmp_path, status=1)
    assert done.stderr.startswith("bad.f90:3:1: error: expected the end of the do")


GEMV = """\
decl gemv(integer(m, n), real(A[m][n], *x, *y)) {
  do j = 1, n
    do i = 1, m
      y(i) = y(i) + A(i, j) * x(j)
    end do
  end do
} if (m >= 2 && all_finite(A)) = {
  external :: sgemv
  call sgemv('No transpose', m, n, 1.0, A(:, 1), m, x, 1, 1.0, y(1), 1)
}
"""
FIXED_FORM_DOT = """\
f {
      SUBROUTINE DOT(N, X, Y, S)
      DOUBLE PRECISION X(N), Y(N), S
      DO 10 I = 1, N
   10 S = S + X(I) * Y(I)
      END
} = {
      SUBROUTINE DOT(N, X, Y, S)
      DOUBLE PRECISION X(N), Y(N), S, DDOT
      S = S + DDOT(N, X, 1, Y, 1)
      END
}
"""


def called_with_rules(folder, case, compiler, pfa):
    before, after, called = both_ways(folder, CASES / case, compiler=compiler, pfa=pfa)
    assert_same_numbers(before, after)
    return {name.removeprefix("scipy_") for name in called}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_rule_in_fortran(compiler, tmp_path):
    run("smr", "build", "--lang", "f90", write(tmp_path / "gemv.pgl", GEMV), "-o", tmp_path / "gemv.pfa")
    assert "sgemv_" in called_with_rules(tmp_path, "plain/gemv.f90", compiler, tmp_path / "gemv.pfa")


@pytest.mark.parametrize(("case", "compiler"), [("plain/dot.f90", "gfortran"), ("plain/dot.c", "gcc")])
def test_a_rule_in_fortran_rewrites_any_language(case, compiler, tmp_path):
    pfa = build_rules(tmp_path, FIXED_FORM_DOT, ".pat")
    assert "ddot_" in called_with_rules(tmp_path, case, compiler, pfa)


@pytest.mark.parametrize(
    ("case", "compiler"), [("plain/dot.f90", "gfortran"), ("wild/old_style_fortran.f", "flang-22")]
)
def test_a_replacement_that_is_kept_as_text(case, compiler, tmp_path):
    text = FIXED_FORM_DOT.replace(
        "S = S + DDOT(N, X, 1, Y, 1)",
        """IF (N < 0) PRINT *, 'It''s a  message that is too long for one',
     &  ' line, in either form'
      S = S + DDOT(N, CSHIFT(X, 1), 1, CSHIFT(Y, 1), 1)""",
    )
    text += text.replace("DOUBLE PRECISION", "REAL").replace("DDOT", "SDOT")
    called = called_with_rules(tmp_path, case, compiler, build_rules(tmp_path, text, ".pat"))
    assert called & {"ddot_", "sdot_"}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "X(I) * Y(I)",
            "X(I) * BETA",
            "rules.pat:2:7: error: this pattern cannot be matched: it uses 'beta'",
        ),
        (
            "Y(N), S, DDOT",
            "Y(N), DDOT",
            "rules.pat:8:7: error: this replacement cannot be used: 's' is real(4)",
        ),
        ("X, 1, Y", "X, 1 +, Y", "rules.pat:8:7: error: this replacement cannot be used: fparser"),
        ("DO 10", "DO 20", "rules.pat:6:7: error: this block cannot be read"),
    ],
)
def test_faults_in_a_rule_are_named(old, new, expected, tmp_path):
    write(tmp_path / "rules.pat", FIXED_FORM_DOT.replace(old, new))
    assert expected in run("smr", "build", "rules.pat", "-o", "rules.pfa", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("compiler", COMPILERS)
def test_names_that_are_not_what_they_seem(compiler, tmp_path):
    module = """\
module own
  real(8) :: shared(100)
  intrinsic :: sqrt
  interface abs
    module procedure shifted
  end interface
  interface sqrt
    module procedure shifted
  end interface
contains
  pure real(8) function shifted(x)
    real(8), intent(in) :: x
    shifted = x + 1000
  end function
end module
"""
    program = """\
use own, only: abs, sqrt, shared, alias => shared
integer(8) :: i
real(8) :: x(100), y(100), z(100)
x = 4; y = 1; shared = [(i, i = 1, 100)]
do i = 1, 100
  y(i) = y(i) + 2 * x(i)
  z(i) = abs(x(i))
end do
do i = 1, 100
  y(i) = y(i) + 2 * x(i)
  z(i) = z(i) + sqrt(x(i))
end do
do j = 1, 3
  do i = 1, 100
    y(i) = y(i) + 2 * x(i)
  end do
  shared(2:100) = alias(1:99)
end do
call inner
print *, sum(y), sum(z), sum(shared), i
contains
  subroutine inner
    real(8) :: w(3)
    data (w(i), i = 1, 3) /1, 2, 3/
    do i = 1, 100
      y(i) = y(i) + w(2) * x(i)
    end do
  end subroutine
end
"""
    for name, text in (("own", module), ("main", program), ("both", module + program)):
        write(tmp_path / f"{name}.f90", text)
    for sources in (["own.f90", "main.f90"], ["both.f90"]):
        run(need(compiler), *sources, "-o", "before", cwd=tmp_path)
        smr_cc(tmp_path, compiler, *sources, "-o", "after")
        assert run(tmp_path / "after").stdout == run(tmp_path / "before").stdout
        assert b"cblas_daxpy" in (tmp_path / "after").read_bytes()


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_scans_of_a_guard(compiler, tmp_path):
    module = "\n".join(runtime(["smr_finite_real4(", "smr_finite_complex8("]))
    write(
        tmp_path / "scans.f90",
        f"""\
module scans
use iso_c_binding
{module}
end module
use scans
integer(8) :: n
real(4), target :: a(5, 4) = 1
complex(8) :: z(5, 4) = (0, 1)
a(3, 2) = transfer(-1, 0.0); z(3, 2) = cmplx(1, a(3, 2), 8); a(2, 4) = tiny(0.0) / 4; z(2, 4) = 0
print *, smr_finite_real4(a, 0_8, [4_8, 5_8, 1_8, 1_8], 1_8)
print *, smr_finite_complex8(z, 0_8, [4_8, 5_8, 1_8, 1_8], 1_8)
print *, smr_finite_real4(a, 0_8, [4_8, 6_8, 4_8, 1_8], -1_8)
print *, smr_finite_complex8(z, 0_8, [3_8, 1_8, 4_8, 5_8], 0_8)
print *, smr_invertible_real4(a, 0_8, 4_8, 6_8)
print *, smr_invertible_complex8(z, 0_8, 4_8, 6_8)
print *, smr_invertible_real4(a, 1_8, 4_8, 5_8)
print *, smr_invertible_complex8(z, 1_8, 4_8, 5_8)
print *, (smr_disjoint(c_loc(a), 4_8, smr_matrix(4_8, 5_8, n, 1_8), c_loc(a(3, 2)), 4_8, &
                       smr_matrix(3_8, 5_8, 3_8, 1_8)), n = 2, 3)
end
""",
    )
    run(need(compiler), "-O2", "scans.f90", "-o", "scans", cwd=tmp_path)
    assert "".join(run(tmp_path / "scans").stdout.split()) == "TTFFTTFFTF"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_submodule_sees_its_parent(compiler, tmp_path):
    write(
        tmp_path / "parent.f90",
        """\
module parent
  use iso_fortran_env, only: wp => real64
  implicit integer (a-h)
  private
  public :: add, count
  integer :: i = 0
  complex(wp) :: factor = (2, 3)
  interface
    module subroutine add(x, y)
      complex(wp) :: x(:), y(:)
    end subroutine
  end interface
contains
  integer function count()
    count = i
  end function
end module
""",
    )
    write(
        tmp_path / "child.f90",
        """\
submodule (parent) child
contains
  module subroutine add(x, y)
    complex(wp) :: x(:), y(:)
    half = 0.5
    do i = 1, size(x)
      y(i) = y(i) + half * factor * x(i)
    end do
  end subroutine
end submodule
use parent
complex(8) :: x(70) = (1, 2), y(70) = 1
call add(x, y)
print '(2f8.1, i3)', sum(y), count()
end
""",
    )
    smr_cc(tmp_path, compiler, "parent.f90", "child.f90", "-Wl,-z,lazy", "-o", "main")
    output, called = run_traced(tmp_path / "main")
    assert output.split() == ["-70.0", "245.0", "71"]
    assert any(name.endswith("cblas_zaxpy") for name in called)
