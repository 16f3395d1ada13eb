"""The standard programs on arrays of numbers, against NumPy, SciPy and Arrow."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse
from xpt_standard import quick, refused, run, run_shared

ROWS, COLUMNS = 12, 3
cells = st.sampled_from([0.0, -0.0]) | st.floats()
floats = st.lists(st.floats(-3, 3) | st.floats(), max_size=80).map(np.array)


def assert_csr(actual, matrix):
    for ours, theirs in zip(actual, (matrix.data, matrix.indices, matrix.indptr), strict=True):
        assert_array_equal(ours, theirs, strict=True)


@quick
@given(arrays(float, st.tuples(st.integers(0, ROWS), st.just(COLUMNS)), elements=cells))
def test_dense_to_csr(matrix):
    assert_csr(run("dense_to_csr", matrix, columns=COLUMNS), sparse.csr_array(matrix))


@quick
@given(arrays(float, (ROWS, COLUMNS), elements=cells, fill=st.just(0.0)))
def test_coo_to_csr(matrix):
    coo = sparse.coo_array(matrix)
    assert_csr(run("coo_to_csr", coo.data, coo.row, coo.col, rows=ROWS), coo.tocsr())
    trimmed = matrix[: coo.row.max(initial=-1) + 1]
    assert_csr(run("coo_to_csr", coo.data, coo.row, coo.col), sparse.csr_array(trimmed))


def test_unsorted_and_repeated_columns_mean_the_same_to_scipy():
    data, row, col = [1.0, 2.0, 4.0], [1, 1, 1], [2, 0, 2]
    matrix = sparse.csr_array(tuple(run("coo_to_csr", data, row, col)))
    assert_array_equal(matrix.toarray(), sparse.coo_array((data, (row, col))).toarray())


@pytest.mark.parametrize(("bins", "low", "high"), [(1, 0.0, 1.0), (10, -1.0, 2.0), (49, 0.1, 0.7)])
@quick
@given(floats)
def test_histogram(bins, low, high, others):
    edges = np.linspace(low, high, bins + 1)
    values = np.concatenate([others, edges, np.nextafter(edges, -9), np.nextafter(edges[1:], 9)])
    counts, _ = np.histogram(values, bins, (low, high))
    assert_array_equal(run("histogram", values, bins=bins, low=low, high=high), counts, strict=True)


@quick
@given(arrays(np.int64, st.integers(0, 80)))
def test_accumulate(values):
    assert run("accumulate", values).tolist() == [values.sum()]
    assert_array_equal(run("accumulate", values, running=1), values.cumsum())


@pytest.mark.parametrize("ends", [{"low": -1, "high": 0.5}, {"low": 0.5}, {"high": -1}])
@quick
@given(floats)
@example(np.array([-np.inf, -1, 0.5, np.nan, np.inf]))
def test_range_filter(ends, values):
    kept = values[(values >= ends.get("low", -np.inf)) & (values <= ends.get("high", np.inf))]
    assert_array_equal(run("range_filter", values, **ends), kept)


@quick
@given(st.lists(st.just(np.nan) | st.floats(-1e9, 1e9), max_size=80).map(np.array))
@example(np.array([np.nan, np.nan, 1, np.nan, np.nan, 7, np.nan]))
def test_interpolate(values):
    known, expected = np.flatnonzero(~np.isnan(values)), values
    if len(known):
        expected = np.interp(np.arange(len(values)), known, values[known], np.nan, np.nan)
    # NumPy may have been built with fused multiplication and addition.
    np.testing.assert_allclose(run("interpolate", values), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize("index", range(COLUMNS))
@quick
@given(st.lists(st.tuples(*[st.sampled_from(["Oslo", "Lima", ""])] * COLUMNS), max_size=40))
def test_csv_query_encoded(index, rows):
    encoded = pa.array(["Oslo", "Lima", *(cell for row in rows for cell in row)]).dictionary_encode()
    codes = run("csv_query_encoded", encoded.indices[2:].to_numpy(), columns=COLUMNS, index=index, code=1)
    expected = [cell for row in rows if row[index] == "Lima" for cell in row]
    assert encoded.dictionary.take(codes).to_pylist() == expected


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("accumulate", {}),
        ("csv_query_encoded", {"columns": COLUMNS, "index": 0, "code": 1}),
        ("histogram", {"bins": 10, "low": -1.0, "high": 2.0}),
        ("interpolate", {}),
        ("range_filter", {"low": 0.5}),
    ],
)
def test_threads_share(name, parameters):
    values = np.random.default_rng(0).integers(4, size=60_000)
    values = np.where(values, values, np.nan) if name == "interpolate" else values
    assert run_shared(name, values, **parameters) == bytes(run(name, values, **parameters))


@pytest.mark.parametrize(
    ("name", "inputs", "parameters", "message"),
    [
        ("coo_to_csr", ([1, 2], [1, 0], [0, 0]), {}, "not sorted by row"),
        ("coo_to_csr", ([1], [0, 0], [0, 1]), {}, "differ in length"),
        ("coo_to_csr", ([1, 2], [0], [0, 1]), {}, "differ in length"),
        ("coo_to_csr", ([1], [0], [0, 1]), {}, "differ in length"),
        ("coo_to_csr", ([1], [-1], [0]), {}, "negative"),
        ("coo_to_csr", ([1], [0], [-1]), {}, "negative"),
        ("coo_to_csr", ([1], [ROWS], [0]), {"rows": ROWS}, "not less than 'rows'"),
        ("coo_to_csr", ([], [], []), {"rows": -2}, "'rows' must be"),
        ("dense_to_csr", ([1, 2, 3, 4],), {"columns": COLUMNS}, "middle of a row"),
        ("dense_to_csr", ([],), {}, "set 'columns'"),
        ("histogram", ([],), {}, "set 'low' and 'high'"),
        ("histogram", ([],), {"high": 1, "bins": 0}, "at least 1"),
        ("histogram", ([],), {"high": np.inf}, "finite range"),
        ("histogram", ([],), {"low": 1e16, "high": 1e16 + 2}, "too narrow"),
        ("accumulate", ([],), {"running": 2}, "0 or 1"),
        ("range_filter", ([],), {"low": 2, "high": 1}, "greater than 'high'"),
        ("csv_query_encoded", ([1, 2],), {"columns": COLUMNS, "index": 0, "code": 1}, "middle of a row"),
        ("csv_query_encoded", ([],), {}, "set 'columns'"),
        ("csv_query_encoded", ([],), {"columns": 2, "index": 2}, "'index' must be"),
        ("csv_query_encoded", ([],), {"columns": 2, "code": 2**31}, "fit in an i32"),
    ],
)
def test_bad_input_and_parameters(name, inputs, parameters, message):
    with refused(message):
        run(name, *inputs, **parameters)
