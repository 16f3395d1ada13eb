"""`smr fix` on C and C++: fixed programs are built with a plain compiler, and run."""

import json
import re
import shutil

import pytest
from support import CASES, ROOT, assert_same_numbers, build_rules, eager_rules, need, run, run_traced, write

SAMPLES = ROOT / "tests" / "fixing"
STRICT = ("-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror")
SELECTED_CASES = (
    "traps/statement_position.c",
    "traps/values_used_afterwards.c",
    "wild/gemm_openmp.c",
    "wild/gram_lower.c",
)
DOT = "for (i = 0; i < n; i++) s += x[i] * y[i];"
AXPY = "void {}(int n, const double *x, double *y) {{\n  for (int i = 0; i < n; i++) y[i] += 2 * x[i];\n}}\n"
SCAL = "void {}(int n, float *x) {{\n  for (int i = 0; i < n; i++) x[i] *= 2;\n}}\n"


def function(body, before=""):
    head = "double f(int n, double *x, double *y) {\n  double s = 0;\n  int i;"
    return f"{before}\n{head}\n{body}\n  return s;\n}}\n"


REFUSED = {
    "body.c": (function("  DOT(x, y);", f"#define DOT(x, y) {DOT[:-1]}"), "comes from a macro"),
    "argument.c": (function(f"  TIMED({DOT})", "#define TIMED(code) code"), "comes from a macro"),
    "half.c": (
        function(
            "#if 1\n  for (i = 0; i < n; i++)\n#else\n  for (i = 1; i < n; i++)\n#endif\n s += x[i] * y[i];"
        ),
        "only a part",
    ),
    "worksharing.c": (function(f"#pragma omp for\n  {DOT}"), "OpenMP"),
    "hidden.c": (function(f"#ifdef _OPENMP\n#pragma omp for\n#endif\n  {DOT}"), "hides an OpenMP"),
    "pragma.c": (function(f"  SHARED\n  {DOT}", "#define SHARED"), "may be a pragma"),
    "parted.c": (function(f"  SHARED\n#if 0\n#endif\n  {DOT}", "#define SHARED"), "may be a pragma"),
    "collapse.c": (
        function(
            f"  COLLAPSE\n  for (int r = 0; r < 9; r++) {DOT.replace('x[i]', 'x[r * r + i]')}",
            "#define COLLAPSE",
        ),
        "a loop around it may be a pragma",
    ),
    "overload.cpp": (
        function(
            DOT.replace("x[i]", "x[at(i)]"),
            "static int at(long i) { return i; }\n#if WIDE\nstatic int at(int i) { return 2 * i; }\n#endif",
        ),
        "may declare another 'at'",
    ),
    "else.c": (
        function("  for (i = 0; i < n; i++) if (n > 9) s += x[i] * y[i];\n#ifdef X\n else s++;\n#endif"),
        "may hide an 'else'",
    ),
    "generated.c": (function(f"  {DOT}", '#line 7 "grammar.y"'), "generated from grammar.y"),
    "helper.c": (
        function(DOT.replace("x[i]", "x[at(i)]"), "#ifndef WIDE\nstatic int at(int i) { return i; }\n#endif"),
        "'at', which depends on an #if",
    ),
    "redefined.c": (
        function(
            DOT.replace("x[i]", "x[at(i)]"),
            "#define STEP 2\nstatic int at(int i) { return STEP * i; }\n#undef STEP\n#define STEP 3",
        ),
        "'STEP', which has changed",
    ),
    "twice.h": (
        "T NAME(int n, T *x, T *y) {\n  T s = 0;\n  int i;\n  " + DOT + "\n  return s;\n}\n",
        "more than once",
    ),
    "twice.c": (
        '#define T double\n#define NAME f\n#include "twice.h"\n#undef T\n#undef NAME\n'
        '#define T int\n#define NAME g\n#include "twice.h"\n',
        None,
    ),
    "private.cpp": (
        "class V { double *p; public: double &operator[](int i) { return p[i]; } };\n"
        "void f(V &v, int n) { for (int i = 0; i < n; i++) v[i] *= 2; }\n",
        "'p', which is private",
    ),
}
TABS = """/* größe */
«
»
double f(int n, double *x)
{
\tdouble s = 0;
\tint i;
«\t/* smr: ignore (dot: does the work of the fallback below) */
\tif (sizeof(double) == 8 && n >= 64) {
\t\ts += cblas_ddot(n, x, 1, x, 1);
\t} else {
\t»\tfor (i = 0; i < n; i++) {
«\t»\t\t/* é */

«\t»\t\ts += x[i] * x[i];
«\t»\t} // è
«\t}
»\treturn s;
}"""
BRACES = """#include <math.h>
«

»float f(int n, float *x, float s)
{
   if (s < 1)
«   {
      /* smr: ignore (asum: does the work of the fallback below) */
      if (sizeof(float) == 4 && n >= 64)
      {
         s += cblas_sasum(n, x, 1);
      }
      else
      {
   »      for (int i = 0; i < n; i++)
«   »      {
«   »         s += fabsf(x[i]);
«   »      }
«      }
   }
»   return s;
}
"""


def versions(text, newline="\n", start=b""):
    """Without and with what is between guillemets, which a fix adds."""
    both = re.sub("«[^»]*»", "", text), re.sub("[«»]", "", text)
    return [start + each.replace("\n", newline).encode("latin-1") for each in both]


LAYOUTS = {"tabs.c": versions(TABS, "\r\n", b"\xef\xbb\xbf"), "braces.c": versions(BRACES)}
SHARED = {
    "one.h": "#ifndef ONE_H\n#define ONE_H\nstatic " + AXPY.format("one") + "#endif\n",
    "two.h": "#pragma once\nstatic " + AXPY.format("two"),
    "three.c": '#include "case.h"\n#include "one.h"\n'
    + '#ifdef WITH_CBLAS\n#include <cblas.h>\n#endif\n#include "two.h"\n'
    + AXPY.format("three")
    + "int main(void) {\n  double *x = doubles(99, 1), *y = doubles(99, 2);\n"
    "  one(99, x, y), two(99, y, x), three(99, x, y), show_doubles(y, 99);\n}\n",
    "four.cpp": '#include "one.h"\nvoid four(double *x) { one(99, x, x + 99); }\n',
    "sized.h": SCAL.format("sized").replace("i < n", "i < SIZE"),
    "small.c": '#define SIZE 100\n#include "sized.h"\n',
    "large.c": '#define SIZE 900\n#include "sized.h"\n',
    "own.c": "#include <cblas.h>\n" + AXPY.format("own"),
}


class Project:
    """All samples before and after one `smr fix`."""

    def __init__(self, folder):
        self.folder, self.before, self.after = folder, folder / "before", folder / "after"
        shutil.copytree(SAMPLES, self.before)
        for case in SELECTED_CASES:
            shutil.copy(CASES / case, self.before)
        for name, text in (SHARED | {name: text for name, (text, _) in REFUSED.items()}).items():
            write(self.before / name, text)
        for name, (data, _) in LAYOUTS.items():
            (self.before / name).write_bytes(data)
        shutil.copytree(self.before, self.after)
        self.rules = eager_rules(folder)
        run("gcc", "-c", CASES / "case.c", "-o", folder / "case.o")
        done = self.smr("fix", cwd=self.after)
        self.messages = done.stdout + done.stderr

    def smr(self, *words, cwd):
        return run("smr", *words, "--pfa", self.rules, "--", f"-I{CASES}", "-DNDEBUG", cwd=cwd, status=None)

    def build(self, source, *flags, compiler=None):
        compiler = need(compiler or ("g++" if source.suffix == ".cpp" else "gcc"))
        program, libraries = source.with_suffix(""), ("-lm", "-lblas", "-Wl,-z,lazy")
        run(compiler, *flags, f"-I{CASES}", source, self.folder / "case.o", *libraries, "-o", program)
        return program

    def calls(self, name, *flags, compiler=None):
        """The routines that the fixed program runs. It must print what the original does."""
        wanted = run(self.build(self.before / name, *flags, compiler=compiler)).stdout
        found, called = run_traced(self.build(self.after / name, *flags, compiler=compiler))
        assert_same_numbers(wanted, found)
        return {each.removeprefix("cblas_") for each in called if each.startswith("cblas_")}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("fix"))


ALL = {"dgemm", "dgemv", "dger", "saxpy", "ddot", "sscal", "sgemv", "dasum"}


@pytest.mark.parametrize(
    ("flags", "lost"),
    [
        ("-std=c89 -O2", ""),
        ("-DN=93 -DTRACE", ""),
        ("-DN=30+40", "dgemm dgemv sscal"),
        ("-DREAL=float -DCOLUMNS", "dgemm dgemv"),
        ("-DREAL=int -DOTHER", "dgemm saxpy ddot"),
        ("-DINDEX=size_t", "dgemm"),
    ],
)
def test_a_fixed_file_stays_right_under_other_settings(project, flags, lost):
    assert project.calls("settings.c", *STRICT, *flags.split()) == ALL - set(lost.split())


def test_clang_takes_what_was_fixed_with_gcc(project):
    assert project.calls("settings.c", *STRICT, "-std=c89", compiler="clang-22") == ALL
    run(
        "clang-22", "-fsyntax-only", *STRICT, "-DREAL=long double", f"-I{CASES}", project.after / "settings.c"
    )


@pytest.mark.parametrize(
    ("name", "compiler", "flags", "calls"),
    [
        ("unseen.c", "g++", "", {"ddot", "dscal"}),
        ("unseen.c", "gcc", "-DOTHER", {"dscal"}),
        ("gaps.cpp", "g++", "", {"ddot", "dscal", "daxpy"}),
        ("gaps.cpp", "g++", "-DOTHER -std=c++11", set()),
    ],
)
def test_code_that_only_other_settings_compile(project, name, compiler, flags, calls):
    assert project.calls(name, *STRICT, *flags.split(), compiler=compiler) == calls


def test_loops_in_awkward_places(project):
    flags = (*STRICT, "-std=c89", "-Wconversion", "-Wno-dangling-else", "-Wno-misleading-indentation")
    assert project.calls("positions.c", *flags) == {"ddot", "dscal", "daxpy", "dasum", "dgemv", "dgemm"}
    assert re.search(r"else \{\n#pragma GCC unroll 2\n", (project.after / "positions.c").read_text())


@pytest.mark.parametrize(
    ("flag", "calls"), [("-DSIZE=80", {"dgemv", "dscal", "sdot", "ddot"}), ("-DREAL=long", {"sdot", "ddot"})]
)
def test_classes_templates_and_lambdas(project, flag, calls):
    assert project.calls("classes.cpp", *STRICT, flag) == calls


@pytest.mark.parametrize("case", SELECTED_CASES)
def test_cases(project, case):
    expected, flags = (CASES / case).read_text().splitlines()[:2]
    calls = project.calls(case.partition("/")[2], *flags.partition("flags:")[2].split())
    assert calls
    for family in set(expected.partition("expect:")[2].split()) - {"same"}:
        assert any(re.fullmatch(f".({family})", each) for each in calls)


@pytest.mark.parametrize("name", [name for name, (_, why) in REFUSED.items() if why])
def test_what_cannot_be_fixed_safely_is_left_with_a_reason(project, name):
    assert (project.after / name).read_bytes() == (project.before / name).read_bytes()
    assert re.search(rf"^{re.escape(name)}:.*{re.escape(REFUSED[name][1])}", project.messages, re.MULTILINE)


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_and_all_other_bytes_are_kept(project, name):
    fixed = (project.after / name).read_bytes()
    assert re.sub(rb"/\* Added by.*added\. \*/\r?\n", b"", fixed, flags=re.DOTALL) == LAYOUTS[name][1]
    assert fixed.count(b"\r\n") in (0, fixed.count(b"\n"))


@pytest.mark.parametrize("flags", [(), ("-DWITH_CBLAS",)])
def test_fixed_headers_live_with_each_other_and_with_cblas(project, flags):
    assert all("smr: ignore" in (project.after / name).read_text() for name in ("one.h", "two.h", "three.c"))
    assert project.calls("three.c", *STRICT, *flags) == {"daxpy"}


def test_inclusions_agree_on_the_name_of_a_size(project):
    assert "smr_sscal(SIZE, 2.0f, x, 1);" in (project.after / "sized.h").read_text()


def test_a_file_with_cblas_gets_no_prototypes(project):
    assert (project.after / "own.c").read_text().count("cblas_daxpy") == 1


def test_a_second_run_changes_nothing(project):
    done = project.smr("fix", "--diff", cwd=project.after)
    assert not done.stdout
    assert done.stderr.count("matches rule") == project.messages.count("matches rule")


def test_a_new_loop_shares_the_helpers(project, tmp_path):
    text = (project.after / "own.c").read_text() + SCAL.format("half") + AXPY.format("more")
    source = write(tmp_path / "own.c", text)
    run("smr-cc", "gcc", *STRICT, "-c", source, cwd=tmp_path)
    assert "sscal" in run("nm", tmp_path / "own.o").stdout
    project.smr("fix", cwd=tmp_path)
    fixed = source.read_text()
    assert (
        fixed.count("cblas_daxpy("),
        fixed.count("cblas_sscal("),
        fixed.count("int smr_fix_disjoint("),
    ) == (2, 1, 1)
    run("gcc", *STRICT, "-fsyntax-only", source)


def test_a_scan_speaks_in_the_users_names(project):
    found = json.loads(project.smr("scan", "--format", "json", "settings.c", cwd=project.before).stdout)
    calls = [call for each in found["findings"] for call in each["calls"]]
    assert (
        "cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, alpha, a, N, b, N, 1.0, c, N)"
        in calls
    )
    assert "cblas_ddot(x->size, x->items, 1, x->items, 1)" in calls


def test_a_rule_of_several_statements_moves_their_declarations(tmp_path):
    rules = build_rules(
        tmp_path,
        "c {\nvoid f(int n, double *x, double s) { s = 0; for (int i = 0; i < n; i++) s += x[i]; }\n} = {\n"
        "void f(int n, double *x, double s) { s = n * x[0]; }\n}\n",
        ".pat",
    )
    source = write(
        tmp_path / "sum.c",
        "int main(void) {\n  double x[] = {2, 9, 9};\n  double total = 0;\n"
        "  for (int i = 0; i < 3; i++) total += x[i];\n  return (int)total;\n}\n",
    )
    run("smr", "fix", "--pfa", rules, source, status=None)
    run("gcc", *STRICT, source, "-o", tmp_path / "sum")
    run(tmp_path / "sum", status=6)
