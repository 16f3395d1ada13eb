"""smr fix on Fortran: the fixed source is built with a plain compiler, and must print the same numbers."""

import json
import re
import shutil
from textwrap import dedent

import pytest
from support import CASES, assert_same_numbers, build_rules, eager_rules, need, run, run_traced, write

STRICT = ("-Wall", "-Wextra", "-fcheck=bounds")


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    run("gcc", "-c", CASES / "case.c", "-o", folder / "case.o")
    return folder / "case.o", eager_rules(folder)


class Folder:
    """Sources as they were in `before`, and as smr fix leaves them in `after`."""

    def __init__(self, path, tools, compiler="gfortran"):
        self.before, self.after, self.compiler = path / "before", path / "after", need(compiler)
        self.harness, self.rules = tools
        self.before.mkdir()

    def add(self, name, text):
        data = text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode()
        (self.before / name).write_bytes(data)

    def smr(self, verb, *flags, options=(), status=None):
        command = ["smr", verb, "--pfa", self.rules, *options, ".", "--", *flags]
        return run(*command, cwd=self.after, env={"FC": self.compiler}, status=status)

    def fix(self, *flags, status=0):
        shutil.copytree(self.before, self.after)
        return self.smr("fix", *flags, status=status).stderr

    def build(self, folder, names, flags):
        command = [self.compiler, *flags, *names, self.harness, "-lblas", "-Wl,-z,lazy", "-o", "program"]
        warnings = re.findall(
            r"[wW]arning: .*?(\[-W[\w-]+\])?$", run(*command, cwd=folder).stderr, re.MULTILINE
        )
        return set(warnings), *run_traced(folder / "program")

    def compare(self, names, *flags):
        """Gives the routines that the fixed program called."""
        old_warnings, wanted, _ = self.build(self.before, names.split(), flags)
        warnings, found, called = self.build(self.after, names.split(), flags)
        assert_same_numbers(wanted, found)
        assert warnings <= old_warnings
        return {each.rstrip("_") for each in called if re.fullmatch(r"[sdcz][a-z2]+_|cblas_\w+", each)}


@pytest.fixture
def folder(tmp_path, tools):
    return Folder(tmp_path, tools)


ROUTINES = {
    "plain/gemm_fixed_form.f": {"dgemm"},
    "traps/pure_procedure.f90": {"dgemm"},
    "traps/absent_and_strided.f90": {"daxpy", "dgemm"},
    "traps/variables_that_outlive.f90": {"ddot", "dgemv"},
    "traps/pointer_and_equivalence.f90": set(),
    "traps/legacy_control.f": {"saxpy", "sdot", "sgemv"},
}


def test_cases_keep_their_numbers_and_a_second_run_finds_nothing(folder):
    for case in ROUTINES:
        shutil.copy(CASES / case, folder.before)
    folder.fix()
    assert "Found 0 matches" in folder.smr("scan", status=0).stdout
    for case, routines in ROUTINES.items():
        assert folder.compare(case.partition("/")[2], "-O1", "-Wall", "-Wextra") == routines, case


def test_flang_takes_a_fix_beside_the_users_own_declaration(tmp_path, tools):
    folder = Folder(tmp_path, tools, "flang-22")
    folder.add(
        "own.F90",
        """
        #define ROWS 70
        complex(8) :: a(ROWS, ROWS), x(ROWS), y(ROWS)
        real(8) :: u(ROWS), v(ROWS)
        external :: daxpy
        call filld(u, ROWS, 1); call filld(v, ROWS, 2)
        x = cmplx(u, v, 8); y = 0; a = spread(x**2, 1, ROWS)
        call daxpy(ROWS, 2d0, u, 1, v, 1)
        do i = 1, ROWS
          v(i) = v(i) + &
            3 * u(i)
        end do
        y = y + matmul(conjg(transpose(a)), x)
        call showd([v, real(y), aimag(y)], 3 * ROWS)
        end
        """,
    )
    folder.fix()
    assert {"cblas_daxpy", "zgemv"} <= folder.compare("own.F90")


def test_a_fix_stays_right_in_other_builds(folder):
    folder.add(
        "kinds.F90",
        """
        module kinds
          integer, parameter :: wp = WP, n = COLUMNS
        end module
        """,
    )
    folder.add(
        "main.F90",
        """
        program main
          use kinds
          implicit none
          FAMILY(wp) :: a(ROWS + 1, LOW:n), x(LOW:n), y(ROWS)
          real :: u(90), v(90)
          integer :: i, j
          a = reshape([(sin(real(i, wp)), i = 1, size(a))], shape(a))
          x = a(1, :)**2; y = 1; u = 1; v = 2
          do j = 1, n
            do i = 1, ROWS
              y(i) = y(i) + a(i, j) * x(j)
            end do
          end do
        #ifdef TRACE
          call showi(int(j, 4))
        #endif
          do concurrent (i = 1:n + 40)
            v(i) = v(i) + 0.1 * u(i)
          end do
          call shows([real(y, 4), real(v, 4)], int(ROWS + 90, 4))
        end program
        """,
    )
    settings = {"WP": 8, "ROWS": 70, "COLUMNS": 30, "LOW": 1, "FAMILY": "real"}

    def flags(**changes):
        return [f"-D{name}={value}" for name, value in (settings | changes).items()]

    folder.fix(*flags())
    assert (
        "call dgemv('N', ROWS, n, 1.0_real64, a(1, 1), size(a, 1), x(1)"
        in (folder.after / "main.F90").read_text()
    )
    names = "kinds.F90 main.F90"
    other_sizes = flags(ROWS="20+3", COLUMNS=41, LOW=-2, TRACE=1)
    assert folder.compare(names, *other_sizes, *STRICT, "-std=f2008") == {"dgemv", "saxpy"}
    assert folder.compare(names, *flags(WP=16), "-fdefault-real-8") == set()
    assert folder.compare(names, *flags(FAMILY="complex")) == {"saxpy"}
    assert folder.compare(names, *flags(WP=4), "-fdefault-integer-8") == set()


def test_a_fix_is_right_with_and_without_openmp(folder):
    folder.add(
        "threads.f90",
        """
        real(8) :: x(100), y(100), s
        call filld(x, 100, 1); call filld(y, 100, 2)
        i = 0; s = 0
        !$omp parallel do &
        !$omp reduction(+:s)
        do i = 1, 100
          s = s + x(i) * y(i)
        end do
        !$omp end parallel do
        call showi(i)
        !$omp parallel do
        do k = 1, 100
          y(k) = y(k) + 2 * x(k)
        end do
        !$omp parallel
        !$omp barrier
        !$omp do
        do j = 1, 100
          x(j) = x(j) + 3 * y(j)
        end do
        !$omp end parallel
        call showd([s, x, y], 201)
        end
        """,
    )
    assert "threads.f90:18:1: note" in folder.fix(status=1)
    assert folder.compare("threads.f90") == {"ddot", "daxpy"}
    assert folder.compare("threads.f90", "-fopenmp") == {"daxpy"}


def test_labels_semicolons_and_names_that_are_in_the_way(folder):
    folder.add(
        "odd.f",
        """
        C     Names that a fix would use are the user's here.
              SUBROUTINE ODD(N, VECTOR, Y, USE_BLAS, SIZE)
              DOUBLE PRECISION VECTOR(N, 3), Y(N), USE_BLAS, DDOT, DABS
              INTEGER SIZE
              K = 0
            5 DO 10 I = 1, N                                                    ODD00010
           10 Y(I) = Y(I) + USE_BLAS * VECTOR(I, 1)                             ODD00020
              K = K + 1
              IF (K .LT. SIZE) GO TO 5
              DDOT = 0; DO L = 1, N; DDOT = DDOT + Y(L)**2; END DO; K = L
              DO 20 J = 1, 3
              CALL SHOWI(J)
           20 VECTOR(:, J) = VECTOR(:, J) - 2 * Y
              DO 30 M = 1, N
           30 DDOT = DDOT + DABS(Y(M))
              CALL SHOWD([DDOT], 1); CALL SHOWI(K); CALL SHOWI(M)
              END
              DOUBLE PRECISION A(80, 3), Y(80)
              CALL FILLD(A, 240, 1); CALL FILLD(Y, 80, 2)
              CALL ODD(80, A, Y, 0.5D0, 2); CALL ODD(80, A, A(1, 2), 0.5D0, 1)
              CALL ODD(0, A, Y, 0.5D0, 1); CALL SHOWD([A, Y], 320)
              END
        """,
    )
    assert "Fixed 4 nests" in folder.fix()
    assert folder.compare("odd.f", *STRICT) == {"daxpy", "ddot", "dasum"}
    lines = (folder.after / "odd.f").read_text().splitlines()
    assert [line[72:] for line in lines if line[72:]] == ["ODD00010", "ODD00020"]


AXPY = """\
subroutine add(n, x, y) ! Größe
  real(8) :: x(n), y(n)
  do i = 1, n ! über
    ! é
    y(i) = y(i) + 2 * x(i)
  end do
end subroutine
"""
MAIN = "real(8) :: x(99), y(99)\ncall filld(x, 99, 1); y = 1; call add(99, x, y); call showd(y, 99)\nend"


def test_other_bytes_stay_and_a_later_loop_shares_the_module(folder):
    texts = {
        "windows.f90": b"\xef\xbb\xbf" + (AXPY + MAIN).replace("\n", "\r\n").encode(),
        "latin.f90": (AXPY + MAIN).encode("latin-1"),
    }
    for name, text in texts.items():
        folder.add(name, text)
    folder.fix()
    for name, text in texts.items():
        fixed = (folder.after / name).read_bytes()
        head, nest, tail = re.split(rb"(?s)(  do i.*end do)", text.removeprefix(b"\xef\xbb\xbf"))
        assert head in fixed and fixed.endswith(tail) and fixed[:1] == text[:1].replace(b"s", b"!")
        assert b"    " + nest.replace(b"\n", b"\n    ") in fixed
        assert fixed.count(b"\r\n") == fixed.count(b"\n") * (b"\r" in text)
    run("gfortran", "-fsyntax-only", "latin.f90", cwd=folder.after)  # It leaves a .mod file behind.
    for path in (folder.before / "latin.f90", folder.after / "latin.f90"):
        body = b"  y(1) = dot_product(x, y)\n  y = y - x * y(1) / 7\n  x = y\nend subroutine\nreal"
        path.write_bytes(path.read_bytes().replace(b"end subroutine\nreal", body))
    folder.smr("fix", status=0)
    assert (folder.after / "latin.f90").read_bytes().count(b"end module") == 1
    assert {"daxpy", "ddot", "dcopy"} <= folder.compare("latin.f90", *STRICT, "-std=f2008")


REFUSED = {
    "a preprocessor directive inside": "do i = 1, n\n#ifndef NEVER\ny(i) = y(i) + 2 * x(i)\n#endif\nend do",
    "it uses the macro 'AT'": "#define AT(a) a(i)\ndo i = 1, n\nAT(y) = AT(y) + 2 * AT(x)\nend do",
    "a macro stands for a variable": "#define AT i\ndo i = 1, n\ny(AT) = y(i) + 2 * x(i)\nend do",
    "the attributes of 'z' depend on an '#if'": (
        "#ifdef VIEW\nreal(8), pointer :: z(:)\n#else\nreal(8) :: z(n)\n#endif\nz = z + 2 * x"
    ),
    "it is in an included file": "include 'body.inc'",
    "it calls 'f', which uses a macro": (
        "#define TWO 2\ndo i = 1, n\ny(i) = y(i) + f(x(i))\nend do\n"
        "contains\nreal(8) function f(t)\nreal(8) :: t\nf = TWO * t\nend function"
    ),
    "the project has its own 'dcopy'": "y = x",
}


def test_what_another_build_could_break_is_left_with_a_reason(folder):
    for number, body in enumerate(REFUSED.values()):
        folder.add(f"f{number}.F90", f"subroutine s{number}(n, x, y)\nreal(8) :: x(n), y(n)\n{body}\nend\n")
    folder.add("body.inc", "y = y + 2 * x\n")
    folder.add("own.f90", "subroutine dcopy(x)\nx = 0\nend\n")
    notes = folder.fix(status=1)
    assert [reason for reason in REFUSED if reason not in notes] == []
    assert all(
        each.read_bytes() == (folder.after / each.name).read_bytes() for each in folder.before.iterdir()
    )


RULES = """
decl halve(int(n), double(*x)) {
  for (int i = 0; i < n; i++) x[i] = x[i] / 2;
} = {
  void halve_in_c(int n, double *x);
  halve_in_c(n, x);
}
decl clear(int(n), double(*x)) {
  for (int i = 0; i < n; i++) x[i] = x[i] - x[i];
}
"""


def test_a_users_rules_call_c_or_only_report(folder, tmp_path):
    folder.rules = build_rules(tmp_path, RULES)
    folder.add(
        "rules.f90",
        "real(8) :: x(9)\nx = 3\nx(2:) = x(2:) / 2\nx(:3) = x(:3) - x(:3)\ncall showd(x, 9)\nend\n",
    )
    shutil.copytree(folder.before, folder.after)
    halve, clear = json.loads(folder.smr("scan", options=["--format", "json"]).stdout)["findings"]
    assert halve["calls"] == ["call halve_in_c(size(x) - 1, x(2))"]
    assert (halve["line"], halve["column"], halve["end_column"]) == (3, 1, 18)
    assert (clear["rules"], clear["calls"], clear["line"]) == (["clear"], [], 4)
    folder.smr("fix", status=0)
    source = write(tmp_path / "halve.c", "void halve_in_c(int n, double *x) { while (n--) x[n] = 7; }")
    run("gcc", "-c", source, "-o", tmp_path / "halve.o")
    _, output, _ = folder.build(folder.after, ["rules.f90", tmp_path / "halve.o"], [])
    assert [float(line[2:]) for line in output.splitlines()] == [0, 0, 0, 7, 7, 7, 7, 7, 7]
