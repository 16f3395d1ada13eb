"""csv_query, against Python's csv module."""

import csv
import io
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xpt_standard import quick, refused, run, run_shared

COLUMN, VALUE = 'the "city"', "São Paulo,\nSP"
CELLS = [VALUE, VALUE[:-1], VALUE + "x", COLUMN, "", "plain", '"', "a\r\nb", ",", " "]
BY_NAME = {"column": COLUMN, "value": VALUE}


def parsed(data, **dialect):
    return [
        row for row in csv.reader(io.StringIO(bytes(data).decode("utf-8-sig"), newline=""), **dialect) if row
    ]


def written(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue().encode()


def selection(data):
    header, *rows = parsed(data)
    return [header, *(row for row in rows if row[header.index(COLUMN) :][:1] == [VALUE])]


@quick
@given(
    header=st.permutations(["id", COLUMN, COLUMN + "2"]),
    rows=st.lists(st.lists(st.just(VALUE) | st.sampled_from(CELLS), max_size=4), max_size=20),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    mark=st.sampled_from([b"", b"\xef\xbb\xbf"]),
    is_ended=st.booleans(),
)
def test_files_as_they_are_written(header, rows, ending, quoting, mark, is_ended):
    data = mark + written([header, *rows], lineterminator=ending, quoting=quoting)
    data = data if is_ended else data.removesuffix(ending.encode())
    assert parsed(run("csv_query", data, **BY_NAME)) == selection(data)


@pytest.mark.parametrize(("index", "value"), [(0, 'a"'), (1, "")])
def test_every_short_file(index, value):
    for data in (bytes(each) for length in range(6) for each in product(b'a",\r\n', repeat=length)):
        # Only an open quote would swallow another line.
        if parsed(data + b"\nlast")[-1] != ["last"]:
            with refused("inside a quoted field"):
                run("csv_query", data, index=index, value=value)
        else:
            expected = [row for row in parsed(data) if row[index:][:1] == [value]]
            assert parsed(run("csv_query", data, index=index, value=value)) == expected, data


def test_records_are_copied_byte_for_byte():
    header, kept = b'\xef\xbb\xbfa;"b"\r\n', b'\xe9, ;"1"\r\n'
    data = header + b"\r\n1;2\r\n" + kept + b";1"
    assert bytes(run("csv_query", data, column="b", value="1", delimiter=";")) == header + kept + b";1"


def test_an_empty_file_gives_nothing():
    assert bytes(run("csv_query", b"", **BY_NAME)) == b""


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_threads_share_a_large_file(quoting):
    random = Random(0)
    rows = ([number, *random.choices(CELLS, k=3)] for number in range(6000))
    data = written([["id", "note", COLUMN, "more"], *rows], quoting=quoting)
    assert parsed(run_shared("csv_query", data, **BY_NAME)) == selection(data)


@pytest.mark.parametrize(
    ("data", "parameters", "message"),
    [
        (b"id,city\n", BY_NAME, "no column of exactly that name"),
        (written([[COLUMN, COLUMN]]), BY_NAME, "two columns of that name"),
        (b"", {}, "set either"),
        (b"", {"column": "a", "index": 0}, "set either"),
        (b"", {"index": 0, "delimiter": '"'}, "'delimiter' must be"),
    ],
)
def test_bad_input_and_parameters(data, parameters, message):
    with refused(message):
        run("csv_query", data, **parameters)
