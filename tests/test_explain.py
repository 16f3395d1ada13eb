"""smr scan --explain: the closest rule, the cause, and what is underlined.

Each table becomes one file, which is scanned once. In a row's code, « and » enclose the culprit.
"""

import json
import re

import pytest
from support import need, run, write

GEMM = "for (int i = 0; i < m; i++)\n for (int j = 0; j < n; j++)\n  for (int k = 0; k < p; k++)\n"
EACH = "for (int i = 0; i < n; i++) "

C_HEAD = """\
#include <math.h>
#include <stdio.h>
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ONE 1.0
typedef struct { double x, y; } point;
void log_step(int); double f(double); int limit(int);
static double at(const double *a, int row, int column, int width) { return a[row * width + column]; }
"""
C_WRAPPER = """\
double case{number}(int m, int n, int p, double s, double *A, double *B, double *C, double *x, double *y,
    int *index, int *counts, float *u, float *v, volatile double *w, long double *wide, point *points,
    double **rows) {{
{code}
return s; }}
"""
C = [
    (GEMM + "C[i*n+j] += ONE * «fabs(A[i*p+k])» * B[k*n+j];", "gemm", "applies fabs to 'A[i*p+k]'"),
    (GEMM + "C[i*n+j] += «tanh(at(A, i, k, p) * B[k*n+j])»;", "gemm", "the rule has the plain product"),
    (GEMM + "{ C[i*n+j] += A[i*p+k] * B[k*n+j]; «log_step(k)»; }", "gemm", "calls 'log_step', whose effects"),
    (GEMM + '{ «printf("%d", k)»; C[i*n+j] += A[i*p+k] * B[k*n+j]; }', "gemm", "calls 'printf'"),
    (GEMM + "C[i*n+j] += «f(A[i*p+k])» * B[k*n+j];", "gemm", "calls 'f'"),
    (GEMM + "C[i*n+j] = «MAX(C[i*n+j], A[i*p+k] * B[k*n+j])»;", "gemm", "where the rule has a sum"),
    (GEMM + "C[i*n+j] += «A[i*p+k] - B[k*n+j]»;", "gemm", "where the rule multiplies them"),
    (GEMM + "«C[i*n+j]» = A[i*p+k] * B[k*n+j];", "gemm", "it overwrites 'C[i*n+j]'"),
    (GEMM + "C[i*n+j] += A[i*p+k] * «B[k*n+k]»;", "gemm", "on 'k', where the rule's operand depends on 'j'"),
    (GEMM + "C[i*n+j] += «at(C, i, k, n)» * B[k*n+j];", "gemm", "from the array that it writes"),
    (GEMM + "if («A[i*p+k] != 0») C[i*n+j] += A[i*p+k] * B[k*n+j];", "gemm", "depends on the test"),
    (
        GEMM.replace("for (int k = 0; k < p; k++)", "«for (int k = 0; k < j; k++)»")
        + "C[i*n+j] += A[i*p+k] * B[k*n+j];",
        "gemm",
        "the range of 'k' depends on 'j'",
    ),
    (
        re.sub("< [mnp]", "< 3", GEMM).replace("i < 3", "«i < 3»") + "C[i*3+j] += A[i*3+k] * B[k*3+j];",
        "gemm",
        "3 * 3 * 3 >= 216 is false",
    ),
    (
        EACH
        + "{ double t = y[i];\nfor (int j = 0; j < i; j++) t -= «sin(A[i*n+j])» * y[j];\n"
        + "y[i] = t / A[i*n+i]; }",
        "trsv",
        "applies sin",
    ),
    (
        EACH + "\nfor (int j = 0; j < n; j++) y[i] += «A[2*i*n + 2*j]» * x[j];",
        "gemv",
        "one element at a time",
    ),
    (EACH + "s += x[«index[i]»] * y[i];", "dot", "is read from memory"),
    (EACH + "s += x[«i * i»] * y[i];", "dot", "not linear in 'i'"),
    (EACH + "{ if («x[i] > 1») break; s += x[i] * y[i]; }", "dot", "leaves the loop early"),
    (EACH + "{ s += x[i] * y[i]; «C[i] = s»; }", "dot", "cannot be split off"),
    (EACH + "s += «w[i]» * y[i];", "dot", "'w[i]' is volatile"),
    (EACH + "s += «wide[i]» * y[i];", "dot", "'long double'"),
    (EACH + "s += «points[i].x» * y[i];", "dot", "array of structs"),
    (EACH + "s += «rows[i][2]» * y[i];", "dot", "a pointer for each row"),
    (EACH + "counts[0] += «index[i]» * index[i];", "dot", "32-bit integers"),
    (EACH + "«s» += u[i] * v[i];", "dot", "'s' holds double-precision numbers and 'u[i]' single"),
    (EACH + "u[i] += «s» * v[i];", "axpy", "makes it compute in double precision"),
    (EACH + "x[i] /= «s»;", "scal", "divides by 's'"),
    (EACH + "x[i + 1] = s * «x[i]»;", "scal", "reads 'x[i]' and writes 'x[i + 1]'"),
    (EACH + "{ double t = x[index[i]]; x[«index[i]»] = y[i]; y[i] = t; }", "swap", "read from memory"),
    ("for (int i = 0; i < «limit(n)»; i++) s += x[i] * y[i];", "dot", "its bound 'limit(n)' is a call"),
    ("for (int i = 0; «i < n»; i++) { s += x[i] * y[i]; if (y[i] < 0) n--; }", "dot", "changes 'n'"),
    # Unrolling is no cause, though the sketch differs from the rule's.
    ('for (int i = 0; i < n; i += 2) { s += x[i]*y[i] + x[i+1]*y[i+1]; «puts("")»; }', "dot", "calls 'puts'"),
    ("«#pragma omp parallel»\n{\n#pragma omp for\n" + EACH + "y[i] += s * x[i];\n}", "axpy", "is inside"),
    ("for (int t = 0; t < m; t++) { log_step(t);\n" + EACH + "x[i] /= «s»; }", "scal", "divides"),
    (EACH + "«x[i] = 0»;", None, "only sets 'x[i]' to a fixed value"),
    (EACH + "x[i] = «exp(x[i])»;", None, "applies exp to 'x[i]', which no rule does"),
    (EACH + "«y[i] = x[i] + A[i]»;", None, "none has an assignment like this one"),
    (EACH + '«printf("%g", x[i])»;', None, "calls 'printf'"),
    ("while («s > 1») s /= 2;", None, "how often it runs"),
    ("// smr: ignore\n" + EACH + "x[i] /= s;", None, None),
    ("for (int t = 0; t < m; t++) {\n// smr: ignore\n" + EACH + "x[i] /= s; }", None, None),
    (GEMM + "C[i*n+j] += A[i*p+k] * B[k*n+j];", None, None),
]

CXX_HEAD = """\
extern "C" double sqrt(double);
struct Matrix { int n; double *data; double &operator()(int i, int j) { return data[i * n + j]; } };
struct Hidden { double &operator[](int); };
"""
CXX_WRAPPER = "void case{number}(int m, int n, Matrix &A, Matrix &B, Hidden &h, double *x) {{\n{code}\n}}\n"
CXX = [
    (EACH + "\nfor (int j = 0; j < m; j++) x[i] += «sqrt(A(i, j))» * B(0, j);", "gemv", "sqrt to 'A(i, j)'"),
    (EACH + "x[i] += 2 * «h[i]»;", "axpy", "an operator that cannot be inlined"),
    ("auto halve = [&] { " + EACH + "x[i] /= «3»; }; halve();", "scal", "divides by '3'"),
]

FORTRAN_WRAPPER = """\
subroutine case{number}(m, n, p, s, A, B, C, x, y, idx, u, w, q)
integer :: m, n, p, idx(n)
real(8) :: s, A(m, p), B(p, n), C(m, n), x(n), y(n), f
real :: u(n)
real(8), volatile :: w(n)
real(16) :: q(n)
{code}
end
"""


def do(body, *ranges):
    ranges = ranges or ("i = 1, n",)
    return "".join(f"do {each}\n" for each in ranges) + body + "\nend do" * len(ranges)


JKI = ("j = 1, n", "k = 1, p", "i = 1, m")
FORTRAN = [
    (
        do("C(i, j) = C(i, j) &\n! why\n& + «ABS( A(i, k) )» * B(k, j)", *JKI),
        "gemm",
        "applies ABS to 'A(i, k)'",
    ),
    (do("C(i, j) = C(i, j) + A(i, k) * B(k, j); «print *, 'A(i, k)'»", *JKI), "gemm", "input or output"),
    (do("if («B(k, j) /= 0») C(i, j) = C(i, j) + A(i, k) * B(k, j)", *JKI), "gemm", "depends on the test"),
    ("C = matmul(«abs(A)», B)", "gemm", "applies abs to 'A'"),
    ("«C = C + tanh(matmul(A, B))»", "gemm", "cannot be gathered in the result"),
    (do("s = s + x(«idx(i)») * y(i)"), "dot", "is read from memory"),
    ("s = sum(x(«idx») * y)", "dot", "is read from memory"),
    (do("s = s + «f(x(i))» * y(i)"), "dot", "calls 'f'"),
    (do("«call log_step(i)»\ns = s + x(i) * y(i)"), "dot", "calls 'log_step'"),
    (do("if (x(i) < 0) «exit»\ns = s + x(i) * y(i)"), "dot", "leave the loop early"),
    (do("«s» = s + u(i) * u(i)"), "dot", "'s' holds double-precision numbers"),
    (do("s = s + «w(i)» * y(i)"), "dot", "volatile"),
    (do("s = s + «q(i)» * y(i)"), "dot", "real(16)"),
    ("«do i = 1, 3»\ns = s + x(i) * y(i)\nend do", "dot", "3 >= 64 is false"),
    ("x = x / «s»", "scal", "divides by 's'"),
    (
        "!$omp parallel\nu(1) = 0\n!$omp do\n" + do("y(i) = y(i) + s * x(i)") + "\n!$omp end parallel",
        "axpy",
        "OpenMP",
    ),
    (do("«x(i) = i»"), None, "from the loop variables"),
    ("x = exp(y)", None, None),
    ("! smr: ignore\n" + do("x(i) = x(i) / s"), None, None),
]

RULES = """\
decl clamp(int(n), float(limit, *x)) {
  for (int i = 0; i < n; i++)
    if (x[i] > limit) x[i] = limit;
}

decl distance(int(n), double(*a, *b, sum)) {
  for (int i = 0; i < n; i++)
    sum += (a[i] - b[i]) * (a[i] - b[i]);
}

decl fill(int(n), int(value, *to)) {
  for (int i = 0; i < n; i++)
    to[i] = value;
} if (n > 99) = {
  to[0] = value;
}
"""
OWN = [
    (EACH + "if («fabsf(u[i])» > 1) u[i] = 1;", "clamp", "applies fabsf"),
    (EACH + "s += (x[i] + «y[i]») * (x[i] - y[i]);", "distance", "adds 'y[i]', where the rule subtracts it"),
    (EACH + "s += (x[i] - y[i]) * (x[i] - «A[i]»);", "distance", "reads one element twice"),
    (EACH + "{ double d = x[«index[i]»] - y[i]; s += d * d; }", "distance", "read from memory"),
    (EACH + "«counts[2 * i]» = 7;", "fill", "one element at a time"),
    ("for (int i = 0; «i <= 98»; i++) counts[i] = 7;", "fill", "99 > 99 is false"),
    (EACH + "«x[i] /= s»;", None, "none has an assignment"),
]

TABLES = {
    "a.c": (C_HEAD, C_WRAPPER, C),
    "a.cpp": (CXX_HEAD, CXX_WRAPPER, CXX),
    "a.f90": ("", FORTRAN_WRAPPER, FORTRAN),
    "own.c": (C_HEAD, C_WRAPPER, OWN),
}


def explain(folder, *arguments):
    done = run("smr", "scan", "--explain", "--output-format=json", *arguments, cwd=folder, status=None)
    document = json.loads(done.stdout)
    assert document["errors"] == []
    return document["misses"]


def marked(miss, lines):
    """The culprit's line, as a table has it."""
    place = miss["culprit"]
    line, start, end = lines[place["line"] - 1], place["column"] - 1, place["end_column"] - 1
    return f"{line[:start]}«{line[start:end]}»{line[end:]}"


@pytest.mark.parametrize("name", TABLES)
def test_table(name, tmp_path):
    need({"f90": "gfortran", "cpp": "g++", "c": "gcc"}[name.partition(".")[2]])
    text, wrapper, rows = TABLES[name]
    ranges = []
    for number, (code, _, _) in enumerate(rows):
        first = text.count("\n")
        text += wrapper.format(number=number, code=re.sub("[«»]", "", code))
        ranges.append(range(first + 1, text.count("\n") + 1))
    write(tmp_path / name, text)
    write(tmp_path / "own.pgl", RULES)
    own = ["--rules", "own.pgl", "--select", "clamp,distance,fill"] if rows is OWN else []
    misses = explain(tmp_path, *own, name, "--", "-fopenmp")
    for (code, rule, reason), lines in zip(rows, ranges, strict=True):
        found = [each for each in misses if each["line"] in lines]
        assert len(found) == bool(reason), (code, found)
        for miss in found:
            assert miss["rule"] == rule and reason in miss["reason"], (code, miss)
            shown = [marked(miss, text.splitlines())] if miss["culprit"] else []
            assert shown == [line for line in code.splitlines() if "«" in line], (code, miss)
            # Each has one cause, without which the matcher takes it.
            assert not rule or f"the loop matches '{rule}'" in str(miss["hint"]), (code, miss)


def test_surroundings_and_several_causes(tmp_path):
    axpy = f"(int n, double s, double *x, double *y) {{ {EACH} y[i] += s * x[i]; }}\n"
    both = f"void g(void); void h(int n, double *x, double *s) {{ {EACH} {{ *s += x[i*i] * x[i]; g(); }} }}\n"
    write(tmp_path / "a.c", f"void cblas_daxpy{axpy}void mine{axpy}{both}")
    named, defined, several = explain(tmp_path, "a.c")
    assert named["rule"] == defined["rule"] == "axpy"
    assert "'cblas_daxpy', which has a BLAS name" in named["reason"]
    assert "this file defines 'cblas_daxpy'" in defined["reason"]
    assert "calls 'g'" in several["reason"] and several["hint"].startswith("besides, 'i*i' makes")


def test_fixed_form(tmp_path):
    need("gfortran")
    text = """\
      SUBROUTINE F(N, S, X, Y)
      REAL X(N), Y(N)
      DO 10 I = 1, N
   10 S = S + Y( I )
C     SQRT( X( I ) )
     $    * S QRT( X( I ) )
      END
"""
    write(tmp_path / "a.f", text)
    (miss,) = explain(tmp_path, "a.f")
    assert (miss["line"], miss["rule"]) == (3, "dot")
    assert marked(miss, text.splitlines()) == "     $    * «S QRT( X( I ) )»"
