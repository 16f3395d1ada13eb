"""Mistakes in PGL itself, and the limits."""

import pytest

from pgc.expand import Program, load
from pgc.source import SourceError


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("dfe a(): x", "1:1", "expected 'import', 'def', 'type' or 'decl', found 'dfe'"),
        ("def a(): x\n  + y", "2:3", "expected 'import'"),
        ("def a: x", "1:6", "expected '('"),
        ("def a(x) x", "1:10", "expected ':'"),
        ("def a(x, x): x", "1:10", "already a parameter 'x'"),
        ("def a(): x |\ndef b(): y", "1:12", "expected an alternative after '|'"),
        ("type t:", "1:7", "expected an alternative after ':'"),
        ("def a(): g(x\ndef b(): y", "1:11", "'(' is never closed"),
        ("decl f() {\n  g(a[1);\n}", "2:6", "'[' is not closed before the ')' on line 2"),
        ("decl f() { g(); } }", "1:19", "closes nothing"),
        ("decl f() { g(); } { h(); }", "1:19", "expected '=' or 'if' or the end of the line"),
        ("decl f() { g(); } =", "1:20", "expected '{'"),
        ("decl f() { g(); } if ()", "1:22", "expected a condition"),
        ('decl f() { g("a\\"); }', "1:14", "quotation mark is never closed"),
        ("decl f() { /* g(); }", "1:12", "comment is never closed"),
        ("decl f() { # why\n}", "1:12", "a comment starts with '//'"),
        ("decl f() { a $ b; }", "1:14", "write '\\$'"),
        ("decl f() { \0 }", "1:12", "unexpected character '\\x00'"),
        ("decl f() { $else { } }", "1:12", "must come right after"),
        ("type t: a\ndecl f() { $if($t) { } }", "2:18", "expected '==' or '!='"),
        ("type t: a\ndecl f() { $if($t == a || $t == b) { } }", "2:30", "one comparison"),
        ("type t: a\ndecl f() { $if(t == a) { } }", "2:16", "must be a type"),
        ("def d(): a | b\ndecl f() { $if($d() == a) { } }", "2:21", "can compare only a type"),
        ("type t: a\ntype u: $t", "2:9", "plain text"),
        ("def if(): x", "1:5", "part of PGL"),
        ("def a(): x\ntype a: y", "2:6", "already defined at rule.pgl:1:5"),
        ("def swap(): x\ndecl f() { $swp(); }", "2:12", "unknown definition '$swp'; did you mean '$swap'?"),
        ("decl f($index(n)) { }", "1:8", "unknown definition '$index'"),
        ("def a(): $b()\ndef b(): x | $a()", "2:14", "recursive definition: a -> b -> a"),
        ("def a(x): x\ndecl f() { $a(1, 2); }", "2:12", "'$a(x)' takes 1 argument, not 2"),
        ("def a(x, y): x\ndef b(): $a()", "2:10", "takes 2 arguments, not 0"),
        ("def a(): x\ndecl f() { $a; }", "2:12", "used with parentheses"),
        ("decl f(int n) { }", "1:8", "expected a type and its parameters"),
        ("decl f(int(n), long(n)) { }", "1:21", "already a parameter 'n'"),
        ("decl f(int(*)) { }", "1:12", "expected a parameter's name"),
        ('\nimport "absent.def"', "2:8", "cannot import absent.def"),
        ("import absent", "1:8", "expected a quoted path"),
    ],
)
def test_mistakes_are_located(refusal, text, place, message):
    error = refusal(text)
    assert error.startswith(f"rule.pgl:{place}: ")
    assert message in error


def test_import_cycle(save, refusal):
    save('import "b.def"', "a.def")
    save('\nimport "a.def"', "b.def")
    assert refusal('import "a.def"') == "b.def:2:8: import cycle: a.def -> b.def -> a.def"


def test_imported_files_hold_no_declarations(save, refusal):
    save("decl f() { }", "a.def")
    assert refusal('import "a.def"').startswith("a.def:1:6: an imported file may hold only")


def test_a_value_that_a_type_lacks_is_a_warning(save):
    (warning,) = load(save("type t: float\ndecl f() { $if($t == flaot) { g(); } }")).warnings
    assert str(warning) == "rule.pgl:2:19: '$t' is never 'flaot'"


def test_a_file_without_declarations_is_a_warning(save):
    program = load(save(""))
    assert program.count() == 0
    assert [warning.message for warning in program.warnings] == ["there is no 'decl', so there are no rules"]


def tower(base, step, height):
    """Definitions that each use the one before, which `step` calls `$d`, then a use of the last."""
    steps = "".join(f"def d{level + 1}(x): {step.replace('$d', f'$d{level}')}\n" for level in range(height))
    return f"def d0(x): {base}\n{steps}decl f() {{ $d{height}(a); }}"


def test_a_count_can_be_far_beyond_what_is_written(save):
    program = load(save(tower("x | -x", "$d(x) + $d(x)", 8)))
    assert program.count() == 2**256
    with pytest.raises(SourceError, match=r"rule\.pgl:10:6: .* the limit is 20,000,000"):
        next(program.rules())


def test_nesting_up_to_the_limit(bodies):
    assert bodies(tower("x", "$d(-x)", 95)) == ["-" * 95 + "a;"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tower("x | -x", "$d(x) + $d(x)", 12), "more than 1,000 digits"),
        (tower("x" * 100, "$d(x) + $d(x)", 60), "more than 100,000 characters"),
        (tower("x", "$d(x x)", 60), "more than 100,000 characters"),
        (tower("x", "$d(x) | $d(x)", 60), "too many pieces"),
        (tower("x", "$d($d(x))", 60), "nested more than 100"),
        (tower("x", "$d(x)", 2000), "nested more than 100"),
        ("decl f() { " + "(" * 5000 + ")" * 5000 + " }", "nested more than 100"),
        (
            "".join(f"type t{n}: a | b\ndef d{n}(): $if($t{n} == a) {{1}}\n" for n in range(13))
            + "decl f() {"
            + "".join(f"$d{n}();" for n in range(13))
            + "}",
            "more than 4,096 combinations",
        ),
        ("decl f() {" + ";" * 100_000 + "}", "more than 100,000 tokens"),
        ("#" * (2 << 20), "larger than 1 MiB"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_limits(save, text, message):
    with pytest.raises(SourceError, match=message):
        Program(save(text), "c")
