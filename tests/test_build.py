"""smr build, and the .pfa format."""

import os
import pty
import re
import subprocess
import termios
from contextlib import suppress

import pytest
from support import CASES, ROOT, build_rules, compare, need, run, write

from smr.commands.smr import main
from smr.rules.pfa import decode

BLAS = [ROOT / "blas_idioms" / "level1.pgl", ROOT / "patterns" / "square.pgl"]
SPELLINGS = """
type whole: int | unsigned | long
type real: float | double
def up(i, n): for ($whole i = 0; i < n; i++) | for ($whole i = 0; n > i; i += 1)
def both(a, b): a b | b a
def times(a, b): a * b | b * a
def add(a, b): a += b | a = b + a

decl outer($whole(m, n), $real(*a, *x, *y)) {
  $both($up(i, m), $up(j, n))
    $add(a[i * n + j], $times(x[i], y[j]));
}
"""
LOOP = "void f(int n, float *x) { for (int i = 0; i < n; i++) x[i] = 1; }"
NEGATE = "func.func @f(%x: f32) -> f32 { %y = arith.negf %x : f32\n return %y : f32 }"


def test_variants_with_one_normal_form_share_an_entry(tmp_path):
    done = run("smr", "build", write(tmp_path / "r.pgl", SPELLINGS), "-o", tmp_path / "r.pfa")
    assert done.stderr.endswith(": 192 variants, 2 normal forms\n")
    assert [len(entry["actions"]) for entry in decode(tmp_path / "r.pfa")["entries"]] == [1, 1]


def test_same_bytes_on_every_run_and_from_pat(tmp_path):
    pats = [tmp_path / f"{path.stem}.pat" for path in BLAS]
    for pgl, pat in zip(BLAS, pats, strict=True):
        run("pgc", pgl, "-o", pat)
    for seed, files in enumerate((BLAS, pats)):
        run("smr", "build", *files, "-o", tmp_path / f"{seed}.pfa", env={"PYTHONHASHSEED": str(seed)})
    assert (tmp_path / "0.pfa").read_bytes() == (tmp_path / "1.pfa").read_bytes()


def test_automata_share_prefixes(tmp_path):
    rules = "".join(f"c {{ {LOOP.replace('= 1', f'= {number}')} }}\n" for number in range(20))
    document = decode(build_rules(tmp_path, rules, ".pat"))
    assert len(document["control"]) == 3
    assert len(document["entries"]) == 20 < len(document["data"]) < 30


def test_progress_shows_on_a_terminal(tmp_path):
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = ["smr", "build", write(tmp_path / "r.pgl", SPELLINGS), "-o", tmp_path / "r.pfa"]
    shown = b""
    with subprocess.Popen(command, stderr=terminal), suppress(OSError):
        os.close(terminal)
        while chunk := os.read(reader, 4096):
            shown += chunk
    assert re.search(rb"\d+/12 ", shown)


def test_drawings_are_valid_dot(tmp_path):
    run("smr", "build", *BLAS, "-o", tmp_path / "r.pfa", "--dot", tmp_path / "graphs")
    for name, label in (("cdg", "store"), ("ddg", "alpha"), ("automaton", "axpy")):
        assert label in run(need("dot"), "-Tsvg", tmp_path / "graphs" / f"{name}.dot").stdout


def test_a_stored_file_of_version_1_still_works(tmp_path):
    stored = ROOT / "tests" / "stored" / "version1.pfa"
    assert stored.read_bytes().startswith(b"SMR-PFA 1 ")
    for case, routine in (("gemm_column_major_tn", "gemm"), ("ger", "ger"), ("asum", "asum")):
        assert routine in compare(tmp_path, CASES / "plain" / f"{case}.c", pfa=stored)


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        (f"c {{ {LOOP} }} = {{\nvoid f(int n) {{}} }}", "2:6", "has 2 parameters, but its replacement has 1"),
        (
            f"c {{ {LOOP} }} = {{\nvoid f(int n, double *x) {{}} }}",
            "2:15",
            "parameter 2 is 'float *' in the pattern",
        ),
        (
            f"c {{ {LOOP} }} = {{ void f(int n, float *x) {{\n  /* é */ g(n); }} }}",
            "2:11",
            "undeclared function 'g'",
        ),
        (f"c {{ {LOOP} }}\nif (m > 1) = {{ {LOOP} }}", "2:5", "undeclared identifier 'm'"),
        (f"c {{ {LOOP} }}\nif (n++) = {{ {LOOP} }}", "2:5", "this condition cannot be used"),
        (f"c {{ {LOOP} }}\nif (all_finite(n)) = {{ {LOOP} }}", "2:5", "all_finite takes"),
        (f"c {{ {LOOP} }}\nif (all_finite()) = {{ {LOOP} }}", "2:5", "all_finite takes"),
        (f"c {{ {LOOP} }}\nif (n) ", "2:5", "needs a replacement"),
        ("c {\nvoid f(int n) { n + ; } }", "2:21", "expected expression"),
        ("c { int x; }", "1:4", "expected a function definition"),
        ("c { void f(int n) {} }", "1:10", "must do something"),
        ("c { int f(int n) { return n; } }", "1:9", "must return void"),
        ("c { extern float g; void f(float x) { g = x; } }", "1:26", "'g', which is not a parameter"),
        (
            "c { void f(int n, int *x) { for (int i = 0; i < n; i++)\n  if (x[i]) return; } }",
            "2:13",
            "'return' statement",
        ),
        ("c { void f(int n, int *x) { for (int i = 0; i < n; i++) x[x[i]] = 0; } }", "1:10", "not linear"),
        ("c { void f(int a, int b) { a = 1; } } = { void f(int a, int b) { a = b; } }", "1:10", "uses 'b'"),
        ("c { struct s; void f(struct s *p) {} }", "1:20", "parameters must be numbers"),
        ('c {\n#include "nowhere.h"\n}', "2:10", "file not found"),
        ("cpp { void f() {} }", "1:1", "not 'cpp'"),
        ("mlir {\n  func.func @f() { bad } }", "2:20", "custom op 'bad' is unknown"),
        (
            f"mlir {{ {NEGATE.replace('%x :', '%x fastmath<nnan> :')} }}",
            "1:8",
            "flags, which matching ignores",
        ),
        ("mlir { func.func private @f() }", "1:7", "expected a func.func with a body"),
        (f"mlir {{ {NEGATE} }} = {{\n{NEGATE.replace('f32', 'f64')} }}", "3:1", "the pattern has the type"),
    ],
)
def test_bad_rules(tmp_path, capsys, text, place, message):
    rules, output = write(tmp_path / "r.pat", text), write(tmp_path / "r.pfa", "old")
    assert main(["build", str(rules), "-o", str(output)]) == 1
    error = capsys.readouterr().err
    assert error.startswith(f"{rules}:{place}: error: ")
    assert message in error.splitlines()[0]
    assert output.read_text() == "old"


def test_a_fault_in_a_variant_is_reported_at_its_definition(tmp_path, capsys):
    rules = write(tmp_path / "r.pgl", "def one(): 1 | unity\ndecl f(int(a)) {\n  a = $one();\n}\n")
    assert main(["build", str(rules), "-o", str(tmp_path / "r.pfa")]) == 1
    assert capsys.readouterr().err.startswith(f"{rules}:1:16: error: use of undeclared identifier 'unity'")


def test_a_definition_without_its_dollar_is_named(tmp_path, capsys):
    rules = write(tmp_path / "r.pgl", "def half(v): v / 2\ndecl f(int(a)) {\n  a = half(a);\n}\n")
    assert main(["build", str(rules), "-o", str(tmp_path / "r.pfa")]) == 1
    assert "3:7: error: call to undeclared function 'half'; did you mean '$half'?" in capsys.readouterr().err


def test_a_replacement_kept_as_text_takes_only_what_it_needs(tmp_path):
    rule = """decl clear(int(n, columns), float(unused, spare[n], x[n][columns])) {
      for (int i = 0; i < n; i++) x[i][0] = 0;
    } = {
      #include <stdio.h>
      #define CELL(row) x[row][0]
      printf("unused %g, ", CELL(1));
    }"""
    source = """#include <stdio.h>
    void f(int n, int m, float a[n][m]) { for (int i = 0; i < n; i++) a[i][0] = 0; }
    int main(void) { float a[2][3] = {{1, 2, 3}, {4, 5, 6}}; f(2, 3, a); printf("%g", a[1][0]); }"""
    pfa, program = tmp_path / "r.pfa", tmp_path / "program"
    assert main(["build", str(write(tmp_path / "r.pgl", rule)), "-o", str(pfa)]) == 0
    run("smr-cc", "--pfa", pfa, "gcc", "-O1", write(tmp_path / "f.c", source), "-o", program)
    assert run(program).stdout == "unused 4, 4"


def test_too_many_different_variants_are_refused(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("smr.rules.build.TRIES_AHEAD", 50)
    rules = write(tmp_path / "r.pgl", "def d(): 1 | 2\ndecl f(int(a)) { a = 0" + " + $d()" * 20 + "; }\n")
    assert main(["build", str(rules), "-o", str(tmp_path / "r.pfa")]) == 1
    assert "more than 200,000 variants" in capsys.readouterr().err


def test_a_pattern_may_convert_between_precisions(tmp_path):
    rule = "decl widen(int(n), float(b), double(*x)) {\n  for (int i = 0; i < n; i++) x[i] += b;\n}\n"
    assert "extf" in build_rules(tmp_path, rule).read_text()
