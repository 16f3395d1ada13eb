import pytest

from pgc.pat import read_pat
from pgc.source import Location, SourceError


def test_the_parts_of_rules(save):
    text = "// one\nC {a}={b} # two\n/* three */ f90\n{c}\n! four\nif (g(')') != 1) mlir {d} if (e) = {f}"
    rules = list(read_pat(save(text, "rules.pat")))
    assert [
        (
            rule.language,
            rule.pattern.text,
            rule.condition and rule.condition.text,
            rule.replacement and rule.replacement.text,
        )
        for rule in rules
    ] == [("c", "a", None, "b"), ("f90", "c", "g(')') != 1", None), ("mlir", "d", "e", "f")]
    assert [str(rule.location) for rule in rules] == ["rules.pat:2:1", "rules.pat:3:13", "rules.pat:6:18"]


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        ("c", """{ "\\"}" '}' '\\'' /* } */ // } \\\n } \n }"""),
        ("c", "n = 1'000; { }"),
        ("cpp", """R"x( )" } )x" u8'}' """),
        ("f90", """s = '}\\' // "it's" // 'a''}&\n &}' ! it's }\n"""),
        ("F90", "! }\n"),
        ("f", "\nc it's }\n* }\n      s = 'a\n     !}' //\n     ' 'b'\n"),
        ("mlir", """func.func @f(%a: !t.x) attributes {s = "\\"}"} { // it's }\n}"""),
    ],
)
def test_braces_in_literals_and_comments_do_not_count(save, tag, code):
    (rule,) = read_pat(save(f"{tag} {{{code}}} = {{{code}}}"))
    assert (rule.language, rule.pattern.text, rule.replacement.text) == (tag, code, code)


def test_positions(save):
    (rule,) = read_pat(save("\ufeff\r\nc { ab\r\n\tcd }\r\n= {é f}", "rules.pat"))
    assert rule.pattern.text == " ab\n\tcd "
    assert rule.pattern.locate(1, 2) == Location("rules.pat", 2, 5)
    assert rule.pattern.locate(2, 2) == Location("rules.pat", 3, 2)
    assert rule.replacement.locate(1, 3) == Location("rules.pat", 4, 6)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("rust {a}", "1:1: expected a language tag (c, cpp, f, f90, F90, mlir), found 'rust'"),
        ("c {a}}", "1:6: expected a language tag (c, cpp, f, f90, F90, mlir), found '}'"),
        ("c", "1:2: expected '{', found the end of the file"),
        ("c {a}\nc { {b}", "2:3: this '{' is never closed"),
        ("c {a} if n > 0", "1:10: expected '(', found 'n'"),
        ("c {a} if ( )", "1:10: there is nothing between '(' and ')'"),
        ("c {a} {b}", "1:7: expected '=' before the replacement, found '{'"),
        ("c {a} /* b", "1:7: this comment is never closed"),
    ],
)
def test_mistakes_are_located(save, text, error):
    with pytest.raises(SourceError) as caught:
        list(read_pat(save(text, "rules.pat")))
    assert str(caught.value) == f"rules.pat:{error}"
