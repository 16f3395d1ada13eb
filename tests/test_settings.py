"""smr.toml, the flags that stand for it, comments and the environment."""

import pytest
from support import product, run, write

import smr
from pgc.source import SourceError
from smr.settings import load

DOT = """\
double dot(int n, double *x, double *y) {
  double s = 0;
  for (int i = 0; i < n; i++) s += x[i] * y[i];
  return s;
}
"""
FILL = "void fill(int n, char *p) {\n  for (int i = 0; i < n; i++) p[i] = 7;\n}\n"
RULE = """\
import "least.def"
decl fill(int(n), char(value, *bytes)) {
  for (int i = 0; i < n; i++)
    bytes[i] = value;
} if (n >= $least()) = {
  #include <string.h>
  memset(bytes, value, n);
}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    write(tmp_path / "src" / "a.c", product() + DOT + FILL)


def rules_in(path):
    return [rule for match in smr.scan(path).matches for rule in match.rules]


def test_selecting_and_ignoring(tmp_path):
    assert rules_in("src") == ["gemm", "dot"]
    write(tmp_path / "smr.toml", '\ufeffselect = ["ge*", "dot"]\r\nignore = ["gemm"]')
    assert rules_in("src") == ["gemv", "dot"]
    assert "Found 0 matches in" in run("smr", "scan", "--ignore", "gemv,ger*", "--ignore=dot").stdout
    assert "no rule is named 'gem'; there are asum, " in run("smr", "scan", "--select=gem", status=2).stderr


def test_own_rules_are_added_and_built_again_when_an_import_changes(tmp_path):
    write(tmp_path / "smr.toml", 'rules = ["rules/fill.pgl"]\nremarks = true')
    write(tmp_path / "rules" / "fill.pgl", RULE)
    for least in (32, 48):
        write(tmp_path / "rules" / "least.def", f"def least(): {least}\n")
        assert smr.scan("src").matches[-1].conditions[0] == f"n >= {least}"
    remarks = run("smr-cc", "gcc", "-c", "a.c", cwd=tmp_path / "src").stderr
    assert "a.c:2:5: remark: replaced by rule 'gemm'" in remarks and "rule 'fill'" in remarks
    assert {"cblas_dgemm", "memset"} <= set(run("nm", "src/a.o").stdout.split())


def test_excluded_files_are_left_unless_they_are_named(tmp_path):
    write(tmp_path / "smr.toml", 'exclude = ["s*c"]')
    assert rules_in(".") == [] and rules_in("src/a.c") == ["gemm", "dot"]
    run("smr-cc", "gcc", "-c", "src/a.c")
    assert "cblas" not in run("nm", "a.o").stdout


def test_brackets_in_a_folders_name_are_no_wildcard(tmp_path):
    for name in ("old/a.c", "a.h"):
        write(tmp_path / "copy [1]" / name, DOT)
    write(tmp_path / "copy [1]" / "smr.toml", 'exclude = ["old", "a.[ch]"]')
    assert rules_in("copy [1]") == []


def test_a_comment_silences_a_loop_across_any_spelling_of_a_pragma(tmp_path):
    pragmas = (
        "#pragma GCC \\\n ivdep",
        "#if 1 /* a\n b */\n#pragma GCC ivdep\n#endif",
        '_Pragma("GCC ivdep")',
    )
    kernels = (
        DOT.replace("dot", f"dot{n}").replace("  for", f"// MARK\n{x}\n  for") for n, x in enumerate(pragmas)
    )
    text = "".join(kernels)
    assert rules_in(write(tmp_path / "b.c", text)) == ["dot"] * 3
    assert rules_in(write(tmp_path / "c.c", text.replace("MARK", "smr: ignore"))) == []


def test_the_environment_turns_rewriting_off():
    run("smr-cc", "gcc", "-c", "src/a.c", env={"SMR_DISABLE": "1"})
    assert "cblas" not in run("nm", "a.o").stdout


def test_a_remark_says_why_a_file_is_left(tmp_path):
    write(tmp_path / "b.c", f"#pragma STDC FENV_ACCESS ON\n{product()}")
    assert "asks for strict floating point" in run("smr-cc", "--remarks", "gcc", "-c", "b.c").stderr


def test_comments_silence_a_loop_and_all_inside_it(tmp_path):
    nest = "    for (int i"
    silenced = [
        product("above").replace(nest, f"    // smr: ignore (too small)\n\n    #pragma GCC ivdep\n{nest}"),
        product("beside").replace("i < m; i++)", "i < m; i++) /* SMR: ignore */"),
        product("innermost").replace("p < k; p++)", "p < k; p++) // smr: ignore"),
        product("in_a_block").replace(nest, f"    /* slow,\n     * so smr: ignore\n     * it */\n{nest}"),
    ]
    text = "".join([*silenced, product("after").replace(nest, f'    (void)"// smr: ignore";\n{nest}')])
    write(tmp_path / "c" / "b.c", text.replace("\n", "\r\n"))
    loop = "      do i = 1, n\n        s = s + x(i) * y(i)\n      end do\n"
    write(
        tmp_path / "c" / "b.f",
        f"      subroutine f(n, x, y, s)\n      real x(n), y(n)\nC     smr: ignore\nCc more\n{loop}"
        f"{loop.replace('1, n', '1, n ! smr: ignore')}{loop}      end\n",
    )
    found = [(each.location.file, each.location.line) for each in smr.scan("c").matches]
    assert found == [("c/b.c", text.count("\n") - 4), ("c/b.f", 11)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\nselct = ["a"]', "2:1: unknown setting 'selct'; there are blas, check"),
        ('select = "gemm"', "1:1: 'select' must be a list of strings"),
        ("remarks = 1", "1:1: 'remarks' must be true or false"),
        ('blas = "atlas"', "1:1: 'blas' must be one of openblas"),
        ("check = true\nblas = mkl", "2:8: invalid value"),
        ("select = [", "1:11: invalid value"),
        ("a = " + "[" * 5000, "1:1: the settings are nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_in_the_file_are_located(tmp_path, text, message):
    with pytest.raises(SourceError) as error:
        load(write(tmp_path / "smr.toml", text))
    assert f"smr.toml:{message}" in str(error.value)


def test_a_faulty_file_stops_a_compilation(tmp_path):
    write(tmp_path / "smr.toml", "select = 3")
    assert "smr.toml:1:1: error" in run("smr-cc", "gcc", "-c", "src/a.c", status=1).stderr


def test_doctor():
    output = run("smr", "doctor").stdout
    assert all(each in output for each in ("SMRPlugin.so", "smr-cc links -l", "was replaced, linked and run"))
    output = run("smr", "doctor", env={"CC": "no-such-cc"}, status=1).stdout
    assert "no-such-cc: not found" in output and "FAILED" in output
