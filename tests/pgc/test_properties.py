"""Random programs, held against a naive expander."""

from dataclasses import dataclass
from itertools import product

from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from pgc.expand import Program, load
from pgc.pat import read_pat
from pgc.source import SourceError

quick = settings(
    derandomize=True, deadline=None, database=None, max_examples=80, suppress_health_check=HealthCheck
)
VALUES = ("p", "q", "r")


def expressions(leaves, definitions):
    """A leaf, `("if", value, then, otherwise)`, or `(index of a definition, argument, argument)`."""

    def grow(inner):
        conditional = st.tuples(st.just("if"), st.sampled_from(VALUES), inner, inner)
        if not definitions:
            return conditional
        call = st.tuples(st.integers(0, definitions - 1), inner, inner)
        return st.one_of(call, call, call, conditional)

    return st.recursive(st.sampled_from(leaves), grow, max_leaves=4)


alternatives = [
    st.lists(st.tuples(*[expressions(["a", "b", "1", "$t"], index)] * 2), min_size=1, max_size=2)
    for index in range(3)
]


def as_pgl(node):
    match node:
        case ("if", value, then, otherwise):
            return f"$if($t == {value}) {{{as_pgl(then)}}} $else {{{as_pgl(otherwise)}}}"
        case (index, first, second):
            return f"$d{index}({as_pgl(first)}, {as_pgl(second)})"
    return node


def naive(node, definitions, words):
    """The set of texts for `node`, found by trying every text of every argument."""
    match node:
        case ("if", value, then, otherwise):
            return naive(then if words["$t"] == value else otherwise, definitions, words)
        case (index, *arguments):
            return {
                f"g{index}_{number}({left}, {right})"
                for a, b in product(*(naive(argument, definitions, words) for argument in arguments))
                for number, parts in enumerate(definitions[index])
                for left, right in product(
                    *(naive(part, definitions, {**words, "a": a, "b": b}) for part in parts)
                )
            }
    return {words.get(node, node)}


def as_program(definitions, declaration):
    lines = [f"type t: {' | '.join(VALUES)}"]
    for index, bodies in enumerate(definitions):
        texts = (f"g{index}_{number}({as_pgl(a)}, {as_pgl(b)})" for number, (a, b) in enumerate(bodies))
        lines.append(f"def d{index}(a, b): {' | '.join(texts)}")
    return "\n".join([*lines, declaration])


@quick
@given(st.tuples(*alternatives), expressions(["1", "2"], 3), expressions(["3"], 3))
def test_count_rules_and_pat_agree_with_naive_expansion(save, definitions, first, second):
    pattern = (2, first, second)
    source = save(as_program(definitions, f"decl f() {{ $t; {as_pgl(pattern)}; }} if ($t) = {{ h($t); }}"))
    assume(Program(source, "c").count() <= 300)

    program = load(source)
    rules = list(program.rules())
    expected = [
        f"{value}; {text};" for value in VALUES for text in naive(pattern, definitions, {"$t": value})
    ]
    assert program.count() == len(rules)
    assert sorted(rule.pattern.text.split("\n")[2].strip() for rule in rules) == sorted(expected)
    assert_round_trip(program, save)


@dataclass(frozen=True)
class Blind:
    """A gist that cannot see some characters."""

    hidden: str
    text: str = ""

    def followed_by(self, text):
        return Blind(self.hidden, self.text + "".join(each for each in text if each not in self.hidden))


@settings(quick, max_examples=40)
@given(st.tuples(*alternatives), expressions(["1", "2"], 3), st.sampled_from(["", "0", "01", "g_012(), "]))
def test_sifting_leaves_the_first_variant_with_each_gist(save, definitions, argument, hidden):
    source = save(as_program(definitions, f"decl f() {{ $t; {as_pgl((2, argument, (0, '3', '4')))}; }}"))
    program = Program(source, "c")
    assume(program.count() <= 300)

    def traced(rule):
        return rule.pattern.text, rule.pattern.origin(len(rule.pattern.text) - 8)

    first = {}
    for rule in program.rules():
        first.setdefault(Blind(hidden).followed_by(rule.pattern.text), traced(rule))
    assert list(map(traced, filter(None, program.sifted_rules(Blind(hidden))))) == list(first.values())


def assert_round_trip(program, save):
    def parts(rules):
        return [(rule.language, rule.pattern, rule.condition, rule.replacement) for rule in rules]

    assert parts(read_pat(save(b"".join(program.pat()), "rules.pat"))) == parts(program.rules())


def test_order_holds_across_batches(save):
    program = load(save("def d(): 1 | 2 | 3\ndecl f() {" + f"{'g' * 200}($d());" * 7 + "}"))
    assert len(list(program.pat())) > 1
    assert_round_trip(program, save)


VALID = """import "x.def"\ntype t: a | b\ndef d(v): v + 1 | $if($t == a) {v} $else {'}'}
decl f($t(n, x[n])) {\n#include <h>\n x = $d(n);\n} if (n != 1) = { x = $d(2); }"""
SCRAPS = [*"(){}[]|$,:=#!\\\"'\n *&é", "$d", "$if", "$else", "def ", "decl ", "/*", "//", "==", ""]


@settings(quick, max_examples=300)
@given(
    st.lists(st.tuples(st.integers(0, len(VALID)), st.integers(0, 4), st.sampled_from(SCRAPS)), max_size=3),
    st.sampled_from(["c", "f90"]),
)
def test_damaged_pgl_loads_or_gets_a_located_error(save, edits, language):
    save("", "x.def")
    text = VALID
    for start, length, scrap in edits:
        text = text[:start] + scrap + text[start + length :]
    try:
        program = load(save(text), language)
    except SourceError as error:
        assert 1 <= error.location.line <= text.count("\n") + 1
    else:
        assert_round_trip(program, save)
