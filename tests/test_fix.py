"""smr fix: which files it changes, and how it writes them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PRODUCT_MAIN, need, product, run, run_traced, write

import smr
from smr.findings import Edit, Finding, Fix, Span
from smr.project import analysis, scanning
from smr.reports.diff import unified_diff


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_in_place_keeps_modes_links_and_other_bytes(tmp_path):
    head, tail = b"/* caf\xe9 */\r\n", b"/* no final newline \xff */"
    text = head + product().replace("\n", "\r\n").encode() + tail
    real = tmp_path / "store" / "the kernel.c"
    write(real, "").write_bytes(text)
    real.chmod(0o751)
    (tmp_path / "kernel.c").symlink_to(real)
    run("gcc", "kernel.c", write(tmp_path / "main.c", PRODUCT_MAIN), "-o", "before")
    broken = write(tmp_path / "broken.c", f"{product()}int x = ;\n").read_bytes()

    (tmp_path / "fix.diff").write_bytes(
        b"".join(unified_diff("store/the kernel.c", text, *smr.rewrite("kernel.c").texts.values()))
    )
    assert real.read_bytes() == text
    assert "Fixed 1 nest in 1 file." in run("smr", "fix", status=2).stderr
    fixed = real.read_bytes()
    assert head + b"void" in fixed and fixed.endswith(tail) and fixed.count(b"\n") == fixed.count(b"\r\n")
    assert (tmp_path / "kernel.c").is_symlink() and real.stat().st_mode & 0o777 == 0o751
    assert (tmp_path / "broken.c").read_bytes() == broken and list(real.parent.iterdir()) == [real]
    run("gcc", "-Wall", "-Wextra", "-Werror", "kernel.c", "main.c", "-lopenblas", "-o", "after")
    output, called = run_traced(tmp_path / "after")
    assert output == run("./before").stdout and "cblas_dgemm" in called

    run("gcc", "-Ddouble=float", "kernel.c", "-c")
    assert "cblas" not in run("nm", "kernel.o").stdout

    assert "Fixed 0 nests" in run("smr", "fix", "kernel.c").stderr and real.read_bytes() == fixed
    run(need("git"), "apply", "-R", "fix.diff")
    assert real.read_bytes() == text


def test_diff_changes_nothing_and_git_takes_it(tmp_path):
    run(need("git"), "init", "-q")
    source = write(tmp_path / "sub" / "src" / "a.c", product())
    patch = run("smr", "fix", "--diff", cwd=tmp_path / "sub", status=1).stdout
    assert source.read_text() == product()
    (wanted,) = smr.rewrite(source).texts.values()
    run("git", "apply", stdin=patch, cwd=tmp_path / "sub")
    assert source.read_bytes() == wanted


LINES = st.lists(
    st.sampled_from([b"a", b"b", b"\n", b"\r\n", b"\r", b"\xe9", b"\x0c", b"-- ", b"\\"]), min_size=1
).map(b"".join)


def test_git_applies_any_diff(tmp_path):
    need("git")

    @settings(max_examples=40, derandomize=True, deadline=None)
    @given(st.sampled_from(["a.c", "a b.c", 'q"\\\t.c', "é.c", "new\nline.c"]), LINES, LINES)
    def check(name, before, after):
        (tmp_path / name).write_bytes(before)
        (tmp_path / "patch").write_bytes(b"".join(unified_diff(name, before, after)))
        run("git", "apply", "--allow-empty", "patch")
        assert (tmp_path / name).read_bytes() == after

    check()


def test_a_header_changes_only_if_all_its_inclusions_agree(tmp_path):
    text = "static inline " + product().replace("p < k", "p < DEPTH")
    header = write(tmp_path / "include" / "kernel.h", text)

    def database(*depths):
        entries = [
            {
                "directory": ".",
                "file": f"{n}.c",
                "arguments": ["gcc", "-Iinclude", f"-DDEPTH={depth}", f"{n}.c"],
            }
            for n, depth in enumerate(depths)
        ]
        return write(tmp_path / "compile_commands.json", json.dumps(entries))

    for n in range(2):
        write(tmp_path / f"{n}.c", '#include "kernel.h"\n')
    for paths, depths, obstacle in (
        ([], ("k", "a[p]"), "also compiled with another meaning, as in 1.c"),
        (["0.c", "include"], ("k", "a[p]"), "also compiled with another meaning, as in 1.c"),
        ([], ("k", "+"), "1.c includes its file, and has errors"),
        (["0.c"], ("k", "k"), "its file is not among the paths"),
    ):
        result = smr.rewrite(paths, database=database(*depths), in_place=True)
        assert obstacle in result.matches[0].obstacle and header.read_text() == text
    assert list(smr.rewrite("include", database=database("k", "k"), in_place=True).texts) == [
        Path("include/kernel.h")
    ]
    assert header.read_text().count("smr: ignore") >= 1


@pytest.mark.parametrize(
    ("flags", "text", "obstacle"),
    [
        ("-I. -frounding-math", "#include <k.h>", "another meaning, as in b.c"),
        ("-isystem .", "#include <k.h>", "another meaning, as in b.c"),
        ("-I.", "#include <missing.h>\n#include <k.h>", "b.c includes its file, and has errors"),
        ("", "void cblas_dgemm(void) {}", "b.c defines its own 'cblas_dgemm'"),
    ],
)
def test_a_source_without_matches_can_forbid_a_fix(tmp_path, flags, text, obstacle):
    write(tmp_path / "k.h", f"static inline {product()}")
    write(tmp_path / "a.c", '#include "k.h"\n')
    write(tmp_path / "b.c", f"{text}\n")
    commands = {"a.c": "gcc a.c", "b.c": f"gcc {flags} b.c"}
    entries = [{"directory": ".", "file": file, "command": command} for file, command in commands.items()]
    result = smr.rewrite([], database=write(tmp_path / "commands.json", json.dumps(entries)))
    assert not result.texts and obstacle in result.matches[0].obstacle


def test_another_programs_routine_forbids_nothing(tmp_path):
    for name, text in (("a.c", product()), ("b.c", "void cblas_dgemm(void) {}\n")):
        write(tmp_path / name, text + "int main(void) {}\n")
    assert list(smr.rewrite(".").texts) == [Path("a.c")]


def test_a_fix_must_not_break_a_build_with_werror(tmp_path):
    source = write(tmp_path / "a.c", product().replace("+= a[", "+= m * b[0] * a["))
    flags = ["-Werror", "-Wfloat-equal", "-Wmissing-prototypes"]
    assert "float-equal" in smr.rewrite(source, flags=flags[:2]).matches[0].obstacle
    # That build is broken already.
    assert smr.rewrite(source, flags=flags).texts


@pytest.mark.parametrize("file", ["a.c", "inner/a.h"])
def test_a_fix_that_would_not_compile_is_not_written(tmp_path, monkeypatch, file):
    def break_it(command, request, result):
        start = smr.Location(file, 1, 1)
        result.files.add("inner/a.h")
        result.findings = [Finding(Span(start, start), ("rule",), (), (), Fix((Edit(0, 0, b"oops("),)))]

    monkeypatch.setattr(analysis, "_c", break_it)
    write(tmp_path / "inner" / "a.h", "int x;\n")
    write(tmp_path / "a.c", "#include <a.h>\n")
    result = smr.rewrite(".", flags=["-I", "inner"], in_place=True)
    assert "would not compile" in result.matches[0].obstacle and "oops" not in (tmp_path / file).read_text()


@pytest.mark.parametrize("obstacle", ["read-only", "changed while it was scanned"])
def test_files_that_must_not_be_overwritten(tmp_path, monkeypatch, obstacle):
    source, agreed = write(tmp_path / "a.c", product()), scanning._agreed
    if obstacle == "read-only":
        source.chmod(0o444)
    else:
        monkeypatch.setattr(
            scanning, "_agreed", lambda *x: (source.write_text(f"{product()}/* new */"), agreed(*x))[1]
        )
    result = smr.rewrite(".", in_place=True)
    assert obstacle in f"{result.errors} {result.matches}" and "cblas" not in source.read_text()


def test_fortran_that_is_compiled_twice_gets_no_module_that_both_would_write(tmp_path):
    loop = "do i = 1, n\n  s = s + x(i) * y(i)\nend do"
    write(tmp_path / "k.f90", f"subroutine f(n, x, y, s)\nreal :: x(n), y(n)\n{loop}\nend\n")
    entry = {"directory": ".", "file": "k.f90", "arguments": [need("gfortran"), "-c", "k.f90"]}
    for count in (1, 2):
        result = smr.rewrite([], database=write(tmp_path / "build.json", json.dumps([entry] * count)))
        assert len(result.matches) == 1 and bool(result.texts) == (count == 1)
