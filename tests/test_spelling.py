"""`smr build` skips variants that only respell another. That must never show in what it builds."""

import random
from functools import partial

import pytest
from support import write

from pgc.expand import Program, load
from pgc.source import SourceError
from smr.rules import build as building
from smr.rules.build import build
from smr.rules.spelling import Spelling

# Without brackets of their own, these regroup when one is put in another.
DEFINITIONS = """
def plus(a, b): a + b | b + a
def times(a, b): a * b | b * a
def scaled(a, b): (a) * (b) | (b) * (a)
def less(a, b): a - b | (a) - (b)
def add(a, b): a += b | a = a + b | a = b + a
def take(a, b): a -= b | a = a - b
def scale(a, b): a *= b | a = a * b
def set(a, b): a = b
def each(i, n): for (int i = 0; i < n; i++) | for (int i = 0; n > i; i = 1 + i)
"""
MAX_VARIANTS = 24


def random_rule(seed):
    pick = random.Random(seed).choice
    whole, real = partial(pick, ["int", "int", "long", "unsigned"]), pick(["float", "double", "int", "char"])

    def element():
        return f"{pick('xy')}[{pick(['i', 'i', 'i', '$times(i, ld)', '$plus(i, 1)'])}]"

    def value(depth):
        if depth == 0:
            return pick([element(), element(), "a", "s", "2"])
        return (
            f"${pick(['plus', 'times', 'scaled', 'less'])}({value(depth - 1)}, {value(pick(range(depth)))})"
        )

    update = (
        f"${pick(['add', 'add', 'take', 'scale', 'set'])}({pick([element(), 's'])}, {value(pick([0, 1, 2]))})"
    )
    return (
        f"{DEFINITIONS}decl f({whole()}(n), {whole()}(ld), {real}(a, s, *x, *y)) {{ $each(i, n) {update}; }}"
    )


def with_and_without_skipping(path):
    """Nothing is skipped in PAT."""
    expanded = write(path.with_suffix(".pat"), b"".join(load(path).pat()).decode())
    for rules in (path, expanded):
        try:
            yield build([rules]).document
        except SourceError as error:
            yield error.message


def variants_left(path):
    return len(list(filter(None, Program(path, "c").sifted_rules(Spelling()))))


def test_skipping_changes_nothing_in_random_rules(tmp_path):
    skipped = split = 0
    for seed in range(14):
        path = write(tmp_path / "r.pgl", random_rule(seed))
        if (count := load(path).count()) <= MAX_VARIANTS:
            sifted, whole = with_and_without_skipping(path)
            assert sifted == whole, path.read_text()
            skipped += count - variants_left(path)
            split += isinstance(whole, dict) and len(whole["entries"]) > 1
    assert skipped > 50 and split > 1


@pytest.mark.parametrize(
    "code",
    [
        "$add(x[0], s ? a : 2);",
        "x[0] = a / ($plus(s, y[0]));",
        "$add(x[n++], a);",
        "s = ({ $step(n); });",
        "char c = n; $add(c, a); s = c;",
        "\n#define SUM s + a\nx[0] = $times(SUM, y[0]);",
        "typedef float real; x[0] = $scaled(real, y);",
        "\n#include <stddef.h>\nx[0] = $scaled(size_t, y);",
        "\n#include <stdlib.h>\nx[0] = $scaled(uint, y);",
    ],
)
def test_nothing_is_skipped_where_spelling_may_matter(tmp_path, code):
    rule = f"def step(v): v++ | ++v\ndecl f(int(n), float(a, s, *x, *y)) {{ {code} }}"
    path = write(tmp_path / "r.pgl", DEFINITIONS + rule)
    assert variants_left(path) == Program(path, "c").count()


def test_spellings_do_not_count_towards_the_limit(tmp_path):
    loops = "$each(i, n) $each(j, n)"
    update = "$add(x[$plus($times(i, n), j)], $scaled(a, y[j]));"
    rule = f"decl f(int(n), float(a, *x, *y)) {{ {f'{loops} {update}' * 3} }}"
    path = write(tmp_path / "r.pgl", DEFINITIONS + rule)
    result = build([path])
    assert (result.variants, len(result.entries), variants_left(path)) == (96**3, 1, 1)


def test_skipping_goes_on_after_the_first_tries(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "TRIES_AHEAD", 2)
    rule = "decl f(int(n), float(a, *x)) { $each(i, n) $take(x[i], $plus(a, x[0])); }"
    sifted, whole = with_and_without_skipping(write(tmp_path / "r.pgl", DEFINITIONS + rule))
    assert sifted == whole and len(whole["entries"]) == 3
