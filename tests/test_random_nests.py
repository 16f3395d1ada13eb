"""Random loop nests, built with and without smr-cc.

The data are small integers, so sums are exact in any order and the two programs must agree to the bit.
"""

import re
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support import both_ways, write

NESTS_PER_PROGRAM = 30
# The indices of the target and of each factor.
IDIOMS = [("", "i", "i"), ("i", "i"), ("i", "ik", "k"), ("ij", "i", "j"), ("ij", "ik", "kj")]
EXTENTS = {"i": "m", "j": "n", "k": "p"}
LOOPS = [
    "for ({t} {i} = 0; {i} < {n}; {i}++) {{ {body} }}",
    "for ({t} {i} = 1; {i} <= {n}; ++{i}) {{ {body} }}",
    "for (long {i} = (long){n} - 1; {i} >= 0; {i}--) {{ {body} }}",
    "{{ {t} {i} = 0; while ({n} > {i}) {{ {body} {i} += 1; }} seen += {i}; }}",
    "for (outer_{i} = 0; outer_{i} < {n}; outer_{i}++) {{ {t} {i} = outer_{i}; {body} }}",
    "for ({t} {i} = 0; {i} < {n}; {i} += 2) {{ {body} }}",
]
FRAMES = [
    "{loops[TARGET += TERM;]}",
    "TARGET = 0; {loops[TARGET -= TERM;]}",
    "TARGET *= beta; {loops[TARGET = TERM + TARGET;]}",
    "real s = 1; {loops[s += TERM;]} TARGET = s > 0 ? s : -s / 2;",
    "last = 0; {loops[last += TERM;]} TARGET = beta * TARGET - 2 * last;",
    "real s = 0; {loops[real t = TERM; s = s + t;]} TARGET += s; seen = seen * 3u + (LEFTOVER);",
    "{loops[TARGET += TERM; d[0] += TERM;]}",
    "{loops[TARGET = TERM - TARGET;]}",
]
integers = st.recursive(
    st.sampled_from(["m", "n", "p", "7", "-3", "200u", "(signed char)ld", "(1L << 40)"]),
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

HARNESS = r"""
#include <stdio.h>
typedef double real;
#define PARAMETERS int m, int n, int p, int ld, real alpha, real beta, real *a, real *b, real *c, real *d
static real memory[90000];
static void check(unsigned (*nest)(PARAMETERS)) {
  /* m, n, p, ld, and where the target starts: apart, overlapping, empty, rows that overlap, backwards. */
  static const int runs[][5] = {{70, 19, 11, 73, 60000}, {70, 19, 11, 73, 10001}, {70, 19, 0, 73, 60000},
                                {70, 19, 11, 5, 60000},  {70, 19, 11, -73, 60000}};
  for (int run = 0; run < 5; run++) {
    const int *r = runs[run];
    unsigned long hash = 0;
    for (unsigned i = 0; i < 90000; i++) memory[i] = run == 1 && i % 7 ? 0 : (int)(i * 2654435761u >> 29) - 3;
    hash = nest(r[0], r[1], r[2], r[3], 2, 3, memory + 10000, memory + 30000, memory + r[4], memory + 80000);
    for (int i = 0; i < 90000; i++)
      hash = hash * 31 + (__builtin_fabs(memory[i]) < 1e15 ? (long)(memory[i] * 4) : 1);
    printf("i %lu\n", hash);
  }
}
"""


@st.composite
def nests(draw):
    target, *factors = draw(st.sampled_from(IDIOMS))

    def element(array, indices):
        indices = draw(st.permutations(indices))
        if indices and draw(st.integers(0, 11)) == 0:
            indices[0] = draw(
                st.sampled_from(sorted(set("".join([target, *factors]))) if array != "c" else target)
            )
        return f"{array}[{' * (long)ld + '.join(indices) or 0}]"

    def loops(indices, body):
        for index in draw(st.permutations(sorted(indices))):
            type_ = draw(st.sampled_from(["int", "int", "long", "unsigned", "unsigned long"]))
            body = draw(st.sampled_from([LOOPS[0]] * 4 + LOOPS)).format(
                t=type_, i=index, n=EXTENTS[index], body=body
            )
        return body

    scale = draw(st.sampled_from([[], ["alpha"], ["-1", "alpha"], ["b[5]"]]))
    term = " * ".join(draw(st.permutations([*scale, *map(element, "ab", factors)])))
    summed = set("".join(factors)) - set(target)
    frame = draw(st.sampled_from(FRAMES)).replace("TARGET", element("c", target)).replace("TERM", term)
    body = re.sub(r"\{loops\[(.*;)\]\}", lambda inner: f"{{ {loops(summed, inner[1])} }}", frame)
    result = draw(st.sampled_from(["seen", "seen + (long)last", "seen + outer_i + 100 * outer_k"]))
    variables = "unsigned seen = 0; int outer_i = -1, outer_j = -1, outer_k = -1; real last = 5;"
    return f"{variables} {loops(target, body.replace('LEFTOVER', draw(integers)))} return {result};"


@settings(
    max_examples=5,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(nests(), min_size=NESTS_PER_PROGRAM, max_size=NESTS_PER_PROGRAM))
def test_results_never_change(bodies):
    functions = "".join(
        f"unsigned nest{number}(PARAMETERS) {{ {body} }}\n" for number, body in enumerate(bodies)
    )
    calls = "".join(f"check(nest{number}); " for number in range(len(bodies)))
    with tempfile.TemporaryDirectory() as name:
        source = write(Path(name, "nests.c"), f"{HARNESS}{functions}int main(void) {{ {calls}}}")
        before, after, called = both_ways(Path(name), source, "-O1", "-w")
    for line, (wanted, found) in enumerate(zip(before.splitlines(), after.splitlines(), strict=True)):
        assert wanted == found, f"run {line % 5} of: {bodies[line // 5]}"
    assert any("cblas_" in routine for routine in called)
