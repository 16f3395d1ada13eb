"""smr-cc as a build sees it."""

import shutil

import pytest
from support import build_rules, need, run, run_traced, write

KERNEL = """\
#include "size.h"
double dot(const double *x, const double *y) {
  double total = 0;
  for (int i = 0; i < SIZE; i++)
    total += x[i] * y[i];
  return total;
}
const char *file = __FILE__, *base = __BASE_FILE__;
int line = __LINE__;
"""
MAIN = """\
#include <stdio.h>
#include "size.h"
double dot(const double *, const double *);
extern const char *file, *base;
extern int line;
int main(void) {
  static double x[SIZE];
  x[3] = 2, x[SIZE - 1] = 3;
  printf("%g %s %s %d\\n", dot(x, x), file, base, line);
}
"""
OUTPUT = "13 my src/kernel.c my src/kernel.c 9\n"
SOURCE = "my src/kernel.c"


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in (("kernel.c", KERNEL), ("main.c", MAIN), ("size.h", "#define SIZE 500\n")):
        write(tmp_path / "my src" / name, text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["gcc", "clang-22"])
def compiler(request):
    return need(request.param)


def is_rewritten(path):
    return b"cblas_ddot" in path.read_bytes()


def wrapper(folder, refused):
    """A gcc that fails when one of its arguments matches a shell pattern."""
    script = (
        f'#!/bin/sh\nfor a; do case "$a" in {refused}) echo refused >&2; exit 1;; esac; done\nexec gcc "$@"\n'
    )
    write(folder / "picky-cc", script).chmod(0o755)
    return folder / "picky-cc"


def test_separate_compilation_is_silent_and_keeps_file_and_line(project, compiler):
    assert run("smr-cc", compiler, "-Wall", "-O2", "-c", SOURCE, "my src/main.c").stderr == ""
    assert run("smr-cc", compiler, "kernel.o", "main.o", "-Wl,-z,lazy", "-o", "program").stderr == ""
    output, called = run_traced(project / "program")
    assert output == OUTPUT
    assert any(name.endswith("cblas_ddot") for name in called)
    assert sorted(path.name for path in (project / "my src").iterdir()) == ["kernel.c", "main.c", "size.h"]


def test_dependency_files_are_the_compilers_own(project, compiler):
    command = [compiler, "-MD", "-MP", "-c", SOURCE, "-o", "k.o"]
    run(*command)
    wanted = (project / "k.d").read_text()
    (project / "k.d").unlink()
    run("smr-cc", *command)
    assert (project / "k.d").read_text() == wanted
    assert is_rewritten(project / "k.o")


@pytest.mark.parametrize("flags", [[], ["-Werror"]])
def test_diagnostics_and_status_are_the_compilers_own(project, compiler, flags):
    write(
        project / SOURCE,
        KERNEL.replace("    total +=", "    /* é */ total += (SIZE << 40) +")
        + KERNEL.replace("dot", "d2").partition("const char")[0],
    )
    command = [compiler, "-Wall", *flags, "-c", SOURCE]
    plain, launched = run(*command, status=None), run("smr-cc", *command, status=None)
    assert "shift" in plain.stderr
    assert (launched.returncode, launched.stdout, launched.stderr) == (
        plain.returncode,
        plain.stdout,
        plain.stderr,
    )
    assert not (project / "kernel.o").exists() if flags else is_rewritten(project / "kernel.o")


@pytest.mark.parametrize("level", ["-g", "-g3"])
def test_debug_info_names_the_users_file_and_lines(project, compiler, level):
    def lines(*launcher):
        run(*launcher, compiler, level, "-c", SOURCE)
        table = run(need("readelf"), "--debug-dump=decodedline", "--wide", "kernel.o").stdout
        return {
            int(row.partition("kernel.c")[2].split()[0])
            for row in table.splitlines()
            if "kernel.c " in row and row.partition("kernel.c")[2].split()[0].isdigit()
        }

    write(project / SOURCE, KERNEL.replace("SIZE", "n").replace("dot(", "dot(int n, "))
    # Line 0 marks code that the compiler made up.
    assert lines("smr-cc") - {0} == lines() - {0} != set()
    run("smr-cc", compiler, level, "-c", SOURCE)
    assert is_rewritten(project / "kernel.o")
    assert SOURCE.encode() in (project / "kernel.o").read_bytes()
    assert b"kernel.i" not in (project / "kernel.o").read_bytes()


def test_same_object_on_every_run(project, compiler):
    objects = set()
    for _ in range(2):
        run("smr-cc", compiler, "-g", "-O2", "-c", SOURCE)
        objects.add((project / "kernel.o").read_bytes())
    assert len(objects) == 1


@pytest.mark.parametrize(
    "flags", ["-frounding-math", "-ftrapping-math", "-fsignaling-nans", "-ffreestanding"]
)
def test_flags_that_forbid_rewriting(project, flags):
    run("smr-cc", "gcc", flags, "-c", SOURCE)
    assert not is_rewritten(project / "kernel.o")


def test_fenv_access_forbids_rewriting(project, compiler):
    write(project / SOURCE, "#pragma STDC FENV_ACCESS ON\n" + KERNEL)
    run("smr-cc", compiler, "-c", SOURCE)
    assert not is_rewritten(project / "kernel.o")


@pytest.mark.parametrize(
    "flags",
    [["-frounding-math", "-fno-rounding-math"], ["-x", "c"], ["-S"], ["@flags"], ["-std=c99", "-P"]],
    ids=" ".join,
)
def test_command_lines(project, flags):
    write(project / "flags", '-O1 "-DUNUSED=a b"\n')
    run("smr-cc", "gcc", *flags, "-c", SOURCE, "-oresult")
    assert is_rewritten(project / "result")


def test_c_and_cxx_in_one_command(project):
    write(project / "my src/kernel.cc", f'extern "C" {{\n{KERNEL}}}\n')
    command = [
        "smr-cc",
        "gcc",
        "-std=c++11",
        "-w",
        "-g",
        "my src/kernel.cc",
        "my src/main.c",
        "-o",
        "program",
    ]
    assert run(*command).stderr.count("smr-cc") == 0
    assert run("./program").stdout == "13 my src/kernel.cc my src/kernel.cc 10\n"
    assert is_rewritten(project / "program")


def test_other_jobs_pass_through(project):
    for arguments in (
        ["--version"],
        ["-E", SOURCE],
        ["-M", SOURCE],
        ["-S", SOURCE, "-o", "-"],
        ["missing.c"],
        [],
    ):
        plain, launched = run("gcc", *arguments, status=None), run("smr-cc", "gcc", *arguments, status=None)
        assert (launched.returncode, launched.stdout, launched.stderr) == (
            plain.returncode,
            plain.stdout,
            plain.stderr,
        )
    run("smr-cc", "gcc", "-x", "c", "-", "-o", "piped", stdin="int main(void) { return 7; }")
    run("./piped", status=7)


@pytest.mark.parametrize(
    "saved",
    [
        KERNEL.replace("\n", "\r\n").encode(),
        b"\xef\xbb\xbf" + KERNEL.encode(),
        KERNEL.replace("total = 0;", 'total = 0; /* größe */ (void)"é";').encode("latin-1"),
        KERNEL.replace("total", "größe").replace("  ", "\t").rstrip().encode(),
    ],
    ids=["crlf", "bom", "latin-1", "accented names"],
)
def test_files_as_people_save_them(project, saved):
    (project / SOURCE).write_bytes(saved)
    run("smr-cc", "gcc", SOURCE, "my src/main.c", "-o", "program")
    assert run("./program").stdout == OUTPUT
    assert is_rewritten(project / "program")


def test_options_that_must_apply_once_and_whole(project):
    text = KERNEL.replace("= __LINE__", '= sizeof "é" + EXTRA')
    (project / SOURCE).write_bytes(text.encode("latin-1"))
    run(
        "smr-cc",
        "gcc",
        "-finput-charset=latin1",
        "-Wp,-MD,k.d,-DEXTRA=6",
        SOURCE,
        "my src/main.c",
        "-o",
        "program",
    )
    assert run("./program").stdout == OUTPUT
    assert is_rewritten(project / "program")


def test_precompiling_a_header_is_not_a_link(project, compiler):
    run("smr-cc", compiler, "my src/size.h", "-o", "size.h.gch")
    assert (project / "size.h.gch").exists()


def test_a_program_without_idioms_needs_no_blas(project):
    run("smr-cc", "gcc", write(project / "empty.c", "int main(void) {}"), "-o", "empty")
    assert "blas" not in run(need("ldd"), "empty").stdout


def test_bundled_blas_serves_when_the_system_has_none(project):
    compiler = wrapper(project, "-lopenblas|-lblas|-lcblas")
    run("smr-cc", compiler, SOURCE, "my src/main.c", "-Wl,-z,lazy", "-o", "program")
    output, called = run_traced(project / "program")
    assert output == OUTPUT
    assert "scipy_cblas_ddot" in called


@pytest.mark.parametrize(
    ("refused", "cause"), [("*.i", "does not build"), ("-E", "refused"), ("-l*blas", "no BLAS")]
)
def test_its_own_failure_never_breaks_a_build(project, refused, cause):
    command = ["smr-cc", wrapper(project, refused), SOURCE, "my src/main.c", "-o", "program"]
    warning = run(*command, env={"SMR_STRICT": ""}).stderr
    assert "warning: smr-cc compiled the original" in warning
    assert cause in warning
    assert run("./program").stdout == OUTPUT
    assert not is_rewritten(project / "program")
    assert "error:" in run(*command, status=1).stderr


def test_a_damaged_automaton_is_a_warning(project):
    warning = run(
        "smr-cc", "--pfa", write(project / "bad.pfa", "?"), "gcc", "-c", SOURCE, env={"SMR_STRICT": "0"}
    )
    assert warning.stderr.startswith(f"{project / 'bad.pfa'}:1:1: warning:")
    assert (project / "kernel.o").exists()


def test_given_rules_replace_the_built_in_ones(project):
    pfa = build_rules(project, "decl ones(int(n), double(*x)) { for (int i = 0; i < n; i++) x[i] = 1; }")
    run("smr-cc", f"--pfa={pfa}", "gcc", "-c", SOURCE)
    assert not is_rewritten(project / "kernel.o")


def test_usage_and_missing_compiler():
    assert run("smr-cc", status=2).stderr.startswith("usage:")
    assert not shutil.which("no-such-cc")
    assert "cannot run no-such-cc" in run("smr-cc", "no-such-cc", "-c", "a.c", status=127).stderr


def test_ccache_also_keeps_the_rewritten_object(project):
    cache = {"CCACHE_DIR": str(project / "cache")}
    for _ in range(2):
        run("smr-cc", need("ccache"), "gcc", "-g", "-c", SOURCE, env=cache)
        assert is_rewritten(project / "kernel.o")
    counts = dict(map(str.split, run("ccache", "--print-stats", env=cache).stdout.splitlines()))
    assert int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"]) == 2


def test_files_beside_the_object_describe_the_rewritten_code(project):
    run("smr-cc", "gcc", "-fdump-tree-original", "-c", SOURCE, "-o", "k.o")
    assert any(map(is_rewritten, project.glob("k.*.original")))
