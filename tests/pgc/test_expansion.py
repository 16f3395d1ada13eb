"""What definitions, types and conditionals expand to."""

import pickle
from itertools import islice

import pytest

from pgc.expand import load
from pgc.source import Location

SIGN = "def minus(v): -v | 0 - v\n"


def test_the_last_choice_changes_fastest_and_types_slowest(bodies):
    text = SIGN + "type cell: char | long\ndecl f() { $cell a = $minus(1), b = $minus(2); }"
    assert bodies(text) == [
        f"{cell} a = {a}, b = {b};"
        for cell in ("char", "long")
        for a in ("-1", "0 - 1")
        for b in ("-2", "0 - 2")
    ]


def test_an_argument_is_chosen_once_however_often_it_is_used(bodies):
    text = SIGN + "def twice(v): g(v, v)\ndef relay(v): $twice(v) + h(v)\ndecl f() { $relay($minus(a)); }"
    assert bodies(text) == ["g(-a, -a) + h(-a);", "g(0 - a, 0 - a) + h(0 - a);"]


def test_an_alternative_that_drops_an_argument_is_not_repeated(bodies):
    assert bodies(SIGN + "def maybe(v): g(v) | g()\ndecl f() { $maybe($minus(a)); }") == [
        "g(-a);",
        "g(0 - a);",
        "g();",
    ]


def test_parameters_are_whole_identifiers_outside_literals(bodies):
    text = """def say(f, s): put("f $s |", 'f', f, ff, f_1, 1.f, s) /* f | s */\ndecl g() { $say(s, f); }"""
    assert bodies(text) == ["""put("f $s |", 'f', s, ff, f_1, 1.f, f);"""]


def test_arguments_are_not_captured_by_inner_parameters(bodies):
    assert bodies("def inner(a): a + b\ndef outer(b): $inner(b)\ndecl f() { $outer(a); }") == ["a + b;"]


def test_bars_that_do_not_separate(bodies):
    text = "def set(a, b): a = a \\| b | a |= b | a = (a | b) | a = a || b\ndecl f() { $set(x, y | z); }"
    assert bodies(text) == ["x = x | y | z;", "x |= y | z;", "x = (x | y | z);", "x = x || y | z;"]


def test_literal_dollar(bodies):
    assert bodies("decl f() { sys\\$call(); }") == ["sys$call();"]


def test_commas_in_brackets_stay_in_their_argument(bodies):
    assert bodies("def id(v): v\ndecl f() { int a[] = $id({g(1, 2), b[3, 4]}); }") == [
        "int a[] = {g(1, 2), b[3, 4]};"
    ]


@pytest.mark.parametrize(
    "definition",
    [
        "def d(): g(1) + 2 |\n  g(3)",
        "def d():\n  g(1) + 2  // one\n\n  | g(3)  # two",
        "def d(): g(1) \\\n  + 2 | g(3)",
        "def d(): g(1) + 2 | g(3\\\n)",
    ],
)
def test_a_definition_can_span_lines(bodies, definition):
    assert [body.replace(" ", "") for body in bodies(definition + "\ndecl f() { $d(); }")] == [
        "g(1)+2;",
        "g(3);",
    ]


def test_only_used_types_multiply(expand):
    types = (
        "type a: int | long\ntype b: p | q | r\ntype unused: x | y\ndef pick(): $if($b == q) {1} $else {2}\n"
    )
    assert len(expand(types + "decl f() { g(); }")) == 1
    assert len(expand(types + "decl f($a(n)) { g(); }")) == 2
    assert len(expand(types + "decl f() { g(); } if ($pick())")) == 3
    assert len(expand(types + "decl f() { g(); } = { $a v = $b; }")) == 6


def test_branches_have_their_own_counts(bodies):
    text = """type k: one | two | long three
    decl f() {
      $if($k == one) { g($minus(a)); }
      $elif("long three" != $k) { h(); }
      $else{ i(); }
    }\n"""
    assert bodies(text + SIGN) == ["g(-a);", "g(0 - a);", "h();", "i();"]


def test_a_parameter_can_be_tested(bodies):
    text = """type order: Rows | Columns
    def cell(t, i, j): $if(t == Rows) {m[i][j]}
                       $else {m[j][i]}
    def relay(t): $cell(t, 1, 2)
    decl f() { $relay($order) = $cell(Columns, 3, 4); }"""
    assert bodies(text) == ["m[1][2] = m[4][3];", "m[2][1] = m[4][3];"]


def test_two_types_can_be_compared(bodies):
    text = "type a: x | y\ntype b: y | x\ndecl f() { g($if($a == $b) {1} $else {0}); }"
    assert bodies(text) == ["g(0);", "g(1);", "g(1);", "g(0);"]


def test_expansions_join_the_text_around_them(bodies):
    text = "type t: s | d\ndef name(): lib_$t\ndecl f() { $name()sum(1); lib_$t(2, 3); }"
    assert bodies(text) == ["lib_ssum(1); lib_s(2, 3);", "lib_dsum(1); lib_d(2, 3);"]


def test_condition_and_replacement_take_first_alternatives(expand):
    rules = expand(SIGN + "decl f(int(n)) { g($minus(n)); }\nif ($minus(n) > 0 ||\n  !n)\n={ h($minus(n)); }")
    assert [rule.condition.text for rule in rules] == ["-n > 0 ||\n  !n"] * 2
    assert [rule.replacement.text for rule in rules] == ["\nvoid f(int n) {\n  h(-n);\n}\n"] * 2


def test_a_rule_may_only_report(expand):
    first, second = expand("decl f() { g(); }\ndecl h() { g(); } = {}")
    assert (first.condition, first.replacement) == (None, None)
    assert second.replacement.text.split() == ["void", "h(void)", "{", "}"]
    assert second.location == Location("rule.pgl", 2, 6)


def test_imports_are_relative_and_read_once(save, bodies):
    save(SIGN, "lib/base.def")
    save('import "base.def"\ndef zero(): 0\ndef unused(): $defined_by_others', "lib/more.def")
    text = 'import "lib/more.def"\nimport "./lib/base.def"\ndecl f() { g($minus($zero())); }'
    assert bodies(text) == ["g(-0);", "g(0 - 0);"]


def test_positions_lead_back_to_the_pgl(save, expand):
    save("\ndef call(v): first(v) | second(v)", "calls.def")
    rule = expand('import "calls.def"\ndecl f(int(n)) {\n\t$call(value);\n} if (n > 1) = { other(); }')[1]

    def place(code, word):
        lines = code.text[: code.text.index(word)].split("\n")
        return str(code.locate(len(lines), len(lines[-1]) + 1))

    for copy in (rule, pickle.loads(pickle.dumps(rule))):
        assert place(copy.pattern, "econd") == "calls.def:2:26"
        assert place(copy.pattern, "value") == "rule.pgl:3:8"
        assert place(copy.pattern, "n)") == "rule.pgl:2:12"
        assert place(copy.condition, "1") == "rule.pgl:4:11"
        assert place(copy.replacement, "other") == "rule.pgl:4:18"
    assert rule.pattern.locate(99, 99).line == 4


def test_rules_are_lazy(save):
    program = load(save(SIGN + "decl f() {" + "g($minus(a));" * 24 + "}"))
    assert program.count() == 2**24
    assert [rule.pattern.text.count("0 - a") for rule in islice(program.rules(), 4)] == [0, 1, 1, 2]


def test_files_as_editors_save_them(expand):
    text = '# café\ndef d(): a |\n\tb\ndecl f() {\n\t#include <é.h>\n\tg($d(), "ü"); // ß\n}'
    assert expand("\ufeff" + text.replace("\n", "\r\n")) == expand(text + "\n")
