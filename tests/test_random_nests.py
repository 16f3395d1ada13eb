"""Generated programs, built with and without smr-cc. `make nests` runs many more."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from nests import report, reproducer
from nests.batch import Tools, try_all
from nests.generate import generate
from support import both_ways, build_rules, need, run, write

RECALL_FLOOR = 0.65
AXPY = """
decl axpy(int(n), double(alpha, *x, *y)) {{
  for (int i = 0; i < n; i++) y[i] += alpha * x[i];
}} if ({condition}) = {{
  #include <cblas.h>
  cblas_daxpy({length}, alpha, x, 1, y, 1);
}}
"""


def failures(results):
    return [f"{nest.name}, {nest.description}: {each.failure}" for nest, each in results if each.failure]


def test_results_never_change_and_idioms_are_found():
    need("gfortran")
    results = list(try_all([generate(0, number) for number in range(120)], Tools(), jobs=2))
    assert not failures(results)
    assert report.recall(results) >= RECALL_FLOOR, report.summary(results)


def test_generated_programs_have_defined_behaviour():
    tools = Tools(
        (*Tools.c, "-O0", "-fsanitize=undefined,bounds-strict", "-fno-sanitize-recover"),
        (need("gfortran"), *Tools.fortran[1:], "-O0", "-fcheck=bounds,do"),
        launcher=(),
    )
    assert not failures(try_all([generate(1, number) for number in range(30)], tools, jobs=1))


@pytest.mark.parametrize(
    ("condition", "length", "kind"),
    [("alpha != 0", "n - 1", "large"), ("n > 0", "n", "zero factor")],
    ids=["one element short", "loses a NaN"],
)
def test_a_wrong_rule_is_caught_and_reproduced(tmp_path, condition, length, kind):
    rules = build_rules(tmp_path, AXPY.format(condition=condition, length=length))
    tools = Tools(launcher=("smr-cc", "--pfa", str(rules)))
    nests = [generate(0, number, ["axpy"], ["c"]) for number in range(150)]
    results = try_all([nest for nest in nests if nest.element == "float64"], tools, jobs=1)
    caught = [(nest, verdict) for nest, verdict in results if verdict.kind == kind]
    assert caught
    reproducer.save(tmp_path / "saved", *caught[0], tools)
    assert "\n< " in run(need("make"), cwd=tmp_path / "saved", status=2).stdout


integers = st.recursive(
    st.sampled_from(["m", "n", "i", "7", "-3", "200u", "(signed char)(n * 3)", "(1L << 40)"]),
    lambda inner: st.one_of(
        st.builds(
            "({} {} {})".format, inner, st.sampled_from(["+", "-", "&", "^", "|", "<", "==", "&&"]), inner
        ),
        st.builds("({} {})".format, inner, st.sampled_from(["/ 3", "% 5", ">> 2", "* 3u"])),
        st.builds(
            "{}{}".format, st.sampled_from(["~", "!", "(short)", "(unsigned)", "(unsigned long)"]), inner
        ),
        st.builds("({} ? {} : {})".format, inner, inner, inner),
    ),
    max_leaves=6,
)
BESIDE_GEMV = """
unsigned nest{number}(int m, int n) {{
  unsigned seen = 0;
  for (int i = 0; i < m; i++) {{
    for (int j = 0; j < n; j++) y[i] += a[i * n + j] * x[j];
    seen = seen * 3u + ({expression});
  }}
  return seen;
}}
"""


@settings(max_examples=3, derandomize=True, deadline=None, phases=[Phase.generate])
@given(st.lists(integers, min_size=15, max_size=15))
def test_integer_arithmetic_beside_an_idiom_is_kept(expressions):
    functions = "".join(BESIDE_GEMV.format(number=n, expression=each) for n, each in enumerate(expressions))
    calls = "".join(f'printf("%u\\n", nest{number}(70, 73));' for number in range(len(expressions)))
    text = f"#include <stdio.h>\ndouble a[70 * 73], x[73], y[70];\n{functions}int main(void) {{ {calls} }}"
    with tempfile.TemporaryDirectory() as name:
        before, after, called = both_ways(Path(name), write(Path(name, "nests.c"), text), "-O1", "-w")
    assert before == after
    assert any("gemv" in routine for routine in called)
