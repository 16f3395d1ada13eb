from hypothesis import given, settings
from hypothesis import strategies as st

from smr.ir.polynomial import Polynomial

SYMBOLS = "ijn"
polynomials = st.lists(
    st.tuples(st.lists(st.sampled_from(SYMBOLS), max_size=3).map(tuple), st.integers(-9, 9))
).map(Polynomial)
points = st.fixed_dictionaries({symbol: st.integers(-9, 9).map(Polynomial.of) for symbol in SYMBOLS})


@settings(derandomize=True, deadline=None)
@given(polynomials, polynomials, points)
def test_arithmetic_agrees_with_integers(a, b, point):
    x, y = a.substitute(point).constant, b.substitute(point).constant
    assert (a * b - b + 2).substitute(point).constant == x * y - y + 2
    assert a * b == b * a
    assert repr(a * b) == repr(b * a)


@settings(derandomize=True, deadline=None)
@given(polynomials)
def test_linear_parts_add_up(whole):
    parts = whole.linear_in(lambda symbol: symbol != "n")
    assert (parts is None) == any(len(monomial) - monomial.count("n") > 1 for monomial in whole.terms)
    if parts:
        assert sum((step * Polynomial.of(symbol) for symbol, step in parts[1].items()), parts[0]) == whole
