"""The dependence test may fail to see independence, but must never claim it wrongly."""

from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from smr.ir.nodes import Element, Index, Load, Variable, Widened
from smr.ir.polynomial import Polynomial
from smr.normalise.assumptions import Disjoint, Facts
from smr.normalise.inequalities import may_hold
from smr.normalise.subscripts import Order, never_meet, second

small = st.integers(-3, 3)
rows = st.tuples(small, small, small, st.integers(-6, 6))
N, LD = (Widened(Load(Variable(name, "i32")), False) for name in ("n", "ld"))
A = Variable("a", "f64", "memref<?xf64>")


def linear(factors, symbols):
    return sum(
        (Polynomial.of(symbol) * factor for factor, symbol in zip(factors, symbols, strict=True)),
        Polynomial(),
    )


def value(polynomial, values):
    return polynomial.substitute({symbol: Polynomial.of(each) for symbol, each in values.items()}).constant


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(rows, max_size=2), st.lists(rows, max_size=5))
def test_a_system_with_a_solution_is_never_refuted(equations, inequalities):
    def at(row, point):
        return sum(a * b for a, b in zip(row, (*point, 1), strict=True))

    solved = any(
        all(at(row, point) == 0 for row in equations) and all(at(row, point) >= 0 for row in inequalities)
        for point in product(range(-3, 4), repeat=3)
    )
    systems = ([linear(row, ("x", "y", "z", 1)) for row in each] for each in (equations, inequalities))
    assert may_hold(*systems) or not solved


def test_integer_gaps_are_seen():
    x, y = Polynomial.of("x"), Polynomial.of("y")
    assert not may_hold([x * 2 - y * 2 - 1], [])
    assert not may_hold([], [x * 2 - 1, -x * 2 + 1])


def holds(assumption, values):
    if isinstance(assumption, Disjoint):
        return elements(assumption.first, values).isdisjoint(elements(assumption.second, values))
    return value(assumption.value, values) >= assumption.limit


def elements(view, values):
    axes = (
        [n * value(stride, values) for n in range(value(size, values))] for size, stride in view.dimensions
    )
    return {value(view.offset, values) + sum(steps) for steps in product(*axes)}


subscripts = st.tuples(*[st.integers(-1, 1)] * 3, st.integers(0, 1))


@settings(max_examples=250, derandomize=True, deadline=None)
@given(
    st.tuples(*[subscripts] * 4), st.sampled_from(["square", "lower", "upper"]), st.sampled_from([LD, N, 9])
)
def test_accesses_that_are_called_apart_never_meet(parts, shape, stride):
    facts, n = Facts(), Polynomial.of(N)
    i = facts.new_counter(n)
    j = facts.new_counter({"square": n, "lower": Polynomial.of(i), "upper": n - Polynomial.of(i)}[shape])
    row, column, other_row, other_column = (linear(each, (i, j, N, 1)) for each in parts)
    first, other = row * Polynomial.of(stride) + column, other_row * Polynomial.of(stride) + other_column
    later = Order(frozenset([i, j]), not_negative=(Polynomial.of(i) - second(Polynomial.of(i), [i]) - 1,))
    needed = never_meet(Element(A, Index(first)), Element(A, Index(other)), later, facts)
    for sizes in ({N: size, LD: ld} for size in range(1, 6) for ld in range(-1, 8)):
        if needed is not None and all(holds(each, sizes) for each in needed):
            points = [
                sizes | {i: a, j: b}
                for a in range(sizes[N])
                for b in range(value(facts.extents[j], sizes | {i: a}))
            ]
            written = {value(first, point): point[i] for point in points}
            assert all(written.get(value(other, point), -1) <= point[i] for point in points)
