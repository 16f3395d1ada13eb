import subprocess
import sys
from pathlib import Path

import pytest

from pgc.cli import main

PGC = [sys.executable, "-m", "pgc"]
RULE = "def step(v): v++ | ++v\ndecl f(int(v)) { $step(v); } if (v) = { g(); }"
PAT = "".join(
    f"c {{\nvoid f(int v) {{\n  {step};\n}}\n}} if (v) = {{\nvoid f(int v) {{\n  g();\n}}\n}}\n\n"
    for step in ("v++", "++v")
)


def test_output_goes_to_stdout_or_a_file(save, capsys):
    source = str(save(RULE))
    assert main([source]) == main([source, "-o", "out.pat"]) == main([source, "-o", "/dev/null"]) == 0
    assert capsys.readouterr() == (PAT, "")
    assert Path("out.pat").read_text() == PAT


def test_dev_stdout_appends_to_a_redirection(save):
    log = save("before\n", "log")
    with log.open("ab") as stdout:
        subprocess.run([*PGC, save(RULE), "-o", "/dev/stdout"], stdout=stdout, check=True)
    assert log.read_text() == "before\n" + PAT


def test_count_expands_nothing(save, capsys):
    assert main(["--count", str(save("def d(): ? | ?? | ???\ndecl f() {" + "$d()" * 50 + "}"))]) == 0
    assert capsys.readouterr() == (f"{3**50}\n", "")


def test_fortran(save, capsys):
    assert main(["--lang", "f90", str(save("decl f(real(a)) { a = 0 }"))]) == 0
    assert capsys.readouterr().out == "f90 {\nsubroutine f(a)\n  real :: a\n  a = 0\nend subroutine\n}\n\n"


def test_an_error_leaves_the_old_output(save, capsys):
    old = save("old", "out.pat")
    assert main([str(save("decl f() { $g(); }")), "-o", str(old)]) == 1
    message = "rule.pgl:1:12: error: unknown definition '$g'\ndecl f() { $g(); }\n           ^\n"
    assert capsys.readouterr() == ("", message)
    assert old.read_text() == "old"


def test_inputs_are_never_overwritten(save, capsys):
    source = save(RULE)
    assert main([str(source), "-o", f"./{source}"]) == 1
    assert "would overwrite an input" in capsys.readouterr().err
    assert source.read_text() == RULE


def test_a_warning_is_not_a_failure(save, capsys):
    assert main(["--count", str(save("type t: a\ndecl f() { $if($t == b) { } }"))]) == 0
    assert capsys.readouterr().err.startswith("rule.pgl:2:19: warning: ")


@pytest.mark.parametrize("flags", [[], ["-o", "/dev/stdout"]])
def test_a_closed_pipe_is_quiet(save, flags):
    source = save("def step(v): v++ | ++v\ndecl f(int(v)) {" + "$step(v);" * 20 + "}")
    with subprocess.Popen([*PGC, source, *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"c {\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_the_light_modules_import_no_parser():
    code = "import sys, pgc.cli, pgc.pat; print({'sly', 'pycparser', 'fparser'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
