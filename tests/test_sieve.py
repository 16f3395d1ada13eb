"""The sieve drops most loops, and none that the search would take."""

from dataclasses import replace

import pytest
from support import build_rules, need, write

from smr.c.memory import ELSEWHERE
from smr.c.program import Program
from smr.c.sifting import sifted_sites
from smr.c.winners import find_winners
from smr.fortran import winners as fortran
from smr.launcher.arguments import Command
from smr.launcher.fortran import read_fortran
from smr.launcher.patching import read_program
from smr.rules.pfa import BUILT_IN, Automaton, decode, encode
from smr.sieve import Sieve
from smr.sites import loops_in

HEAD = """\
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void note(int);
static inline void add(float *to, int i, float value) { to[i] += value; }
static inline float get(const float *from, int i) { assert(i >= 0); return from[i]; }
static inline float at(const float *from, int i) { if (i >= 0) return from[i]; abort(); }
"""
EACH = "for (int i = 0; i < n; i++)"
IDIOMS = [
    f"{EACH} add(y, i, get(x, i));",
    f"{EACH} {{ float t = x[i], u = t * s; y[i] = y[i] + u; }}",
    f"{EACH} {{ float t = s + x[i] * y[i]; s = t; }}",
    f"{EACH} {{ if (m > 3) y[i] = x[i]; else y[i] = expf(x[i]); }}",
    f"{EACH} {{ if (x[i] > 0) k[i] = 1; y[i] *= expf(s); }}",
    f"{EACH} {{ if (i > m) abort(); s += fabsf(x[i]); }}",
    f"{EACH} s += at(x, i) * y[i];",
    f"{EACH} s = fmaf(x[i], y[i], s);",
    f"{EACH} s += x[i] * y[i] + sinf(x[i]);",
    f"{EACH} {{ note(i); for (int j = 0; j < m; j++) y[j] = x[j]; }}",
    f"{EACH} {{ memcpy(y + i * m, x, m * sizeof *x); for (int j = 0; j < m; j++) s += x[j] * x[j]; }}",
    f"{EACH} {{ y[i] = x[i]; continue; note(i); }}",
    "for (; n > 0; *y++ = *x++) n--;",
]
OTHERS = [
    f"{EACH} k[i] += k[i + 1];",
    f"{EACH} y[i] = 0;",
    f'{EACH} {{ y[i] = x[i]; printf("%d", i); }}',
    f"{EACH} y[i] = x[i] + rand();",
]


def c_program(folder, bodies, **options):
    head = "float f{}(int n, int m, float s, float *x, float *y, int *k)"
    text = "".join(f"{head.format(n)} {{ {body} return s; }}\n" for n, body in enumerate(bodies))
    return read_program(Command(["gcc"]), str(write(folder / "a.c", HEAD + text)), **options)


def matched_lines(program, automaton):
    """The same with the sieve and without."""
    sifted, all_ = (
        [(match.location.line, match.rule) for each in find_winners(program, rules) for match in each.matches]
        for rules in (automaton, replace(automaton, sieve=Sieve()))
    )
    assert sifted == all_
    return {line for line, _ in sifted} - {ELSEWHERE.line}


def test_it_keeps_idioms_in_disguise(tmp_path):
    lines = matched_lines(c_program(tmp_path, IDIOMS + OTHERS), Automaton.load(BUILT_IN))
    assert lines == {HEAD.count("\n") + n + 1 for n in range(len(IDIOMS))}


def test_it_drops_other_loops_before_lifting(tmp_path):
    program = c_program(tmp_path, OTHERS)
    assert not any(map(loops_in, sifted_sites(program, Automaton.load(BUILT_IN).sieve)))


@pytest.mark.parametrize(
    ("pattern", "code"),
    [
        (f"{EACH} k[i] += m;", None),
        (f"{EACH} {{ y[i] = x[i]; srand(m); }}", None),
        (f"{EACH} if (x[i] > 0) y[i] = expf(x[i]);", None),
        (f"{EACH} y[i] = k[i];", f"{EACH} {{ int t = k[i]; y[i] = t; }}"),
        (f"{EACH} y[i] = 1;", None),
        (f"y[0] = 0; {EACH} k[i] = 0;", None),
        ("y[0] = s * s;", None),
    ],
)
def test_it_follows_the_users_rules(tmp_path, pattern, code):
    headers = "#include <math.h>\n#include <stdlib.h>"
    rule = f"decl own(int(n, m), float(s, *x, *y), int(*k)) {{\n{headers}\n{pattern}\n}}"
    automaton = Automaton.load(build_rules(tmp_path, rule))
    program = c_program(tmp_path, [code or pattern], only_loops=automaton.single_loops, sieve=automaton.sieve)
    assert matched_lines(program, automaton)


@pytest.mark.parametrize(
    ("text", "is_parsed"),
    [
        ("int f(std::vector<int> &v) { int s = 0; for (int x : v) s += x; return s; }", False),
        ("void f(std::vector<double> &v) { v.clear(); }", False),
        ("void f(int n, decltype(sqrt(2)) *x) { for (int i = 0; i < n; i++) x[i] *= n; }", True),
        ("#include <own.h>\nvoid f(int n, real *x) { for (int i = 0; i < n; i++) x[i] *= n; }", True),
    ],
)
def test_the_text_alone_spares_cxx_files(tmp_path, text, is_parsed):
    write(tmp_path / "own.h", "typedef double wide; typedef wide real;")
    header = "vector" if "vector" in text else "math.h"
    source, command = (
        write(tmp_path / "a.cc", f"#include <{header}>\n{text}\n"),
        [need("g++"), "-isystem", str(tmp_path)],
    )
    sieve = Automaton.load(BUILT_IN).sieve
    program = read_program(Command(command), str(source), "c++", only_loops=True, sieve=sieve)
    assert isinstance(program, Program) == is_parsed


def test_it_keeps_fortran_idioms(tmp_path):
    body = "y = y + s * x\ndo i = 1, n\nt = x(i)\ns = s + t * y(i)\nend do\ny = exp(x)\n"
    source = write(tmp_path / "a.f90", f"subroutine f(n, s, x, y)\nreal x(n), y(n)\n{body}end\n")
    program, automaton = read_fortran(Command(["gfortran"]), source, False), Automaton.load(BUILT_IN)
    for rules in (automaton, replace(automaton, sieve=Sieve())):
        assert [match.rule for match in fortran.find_winners(program, rules)[1]] == ["axpy", "dot"]


def test_a_file_without_a_brief_gives_the_same_sieve(tmp_path, monkeypatch):
    document = decode(BUILT_IN)
    monkeypatch.setattr("smr.rules.pfa._brief", lambda _: int("unreadable"))
    (tmp_path / "old.pfa").write_bytes(encode(document))
    monkeypatch.undo()
    assert "brief" not in decode(tmp_path / "old.pfa")
    assert Automaton.load(tmp_path / "old.pfa").sieve == Automaton.load(BUILT_IN).sieve != Sieve()
