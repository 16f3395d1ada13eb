"""json_query, against Python's json module."""

import json
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xpt_standard import quick, refused, run, run_shared

KEY, VALUE = "clé😀", 'a"\\/\b\f\n\r\t€😀'
STRINGS = [KEY, VALUE, KEY[:-1], VALUE[:-1], VALUE + "😀", json.dumps({KEY: VALUE}), "", "} ", "\\"]
LAYOUTS = {
    "lines": lambda records, **style: "\r\n".join(json.dumps(each, **style) for each in records),
    "joined": lambda records, **style: "".join(json.dumps(each, indent=1, **style) for each in records),
    "array": lambda records, **style: json.dumps(records, separators=(",", ":"), **style),
    "pretty array": lambda records, **style: json.dumps(records, indent="\t", **style) + "\n",
}
keys = st.just(KEY) | st.sampled_from(STRINGS)
values = st.just(VALUE) | st.recursive(
    st.sampled_from([*STRINGS, None, True, False]) | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)


def lines(data):
    return [json.loads(line) for line in bytes(data).splitlines()]


def query(text, key=KEY, value=VALUE):
    return lines(run("json_query", text.encode(), key=key, value=value))


def query_number(text):
    return query(text, "a", "-1.5")


@pytest.mark.parametrize("layout", LAYOUTS)
@quick
@given(st.lists(st.dictionaries(keys, values, max_size=3), max_size=6), st.booleans(), st.booleans())
def test_files_as_they_are_written(layout, records, is_escaped, has_mark):
    text = "\ufeff" * has_mark + LAYOUTS[layout](records, ensure_ascii=is_escaped)
    assert query(text) == [each for each in records if each.get(KEY) == VALUE]


def test_every_spelling_of_a_string():
    def spellings(text):
        units = text.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        escaped = [
            '"' + "".join("\\u" + case(unit) for unit in units) + '"' for case in (str.lower, str.upper)
        ]
        return [*escaped, json.dumps(text).replace("/", "\\/")]

    halves = ["clé\ud83d", "clé\ude00", "clé\ud83dx\ude00", "clé\ude00\ud83d"]
    texts = [
        f"{{{key}: {value}}}"
        for name in (KEY, *halves)
        for key in spellings(name)
        for value in spellings(VALUE)
    ]
    assert query("\n".join(texts)) == [json.loads(each) for each in texts[:9]]


def test_of_duplicate_keys_the_last_counts():
    members = ['"a":-1.5', '"a":0', '"a":"x"', '"a":{"a":-1.5}', '"a":[-1.5]', '"b":-1.5', '"b":"a"']
    texts = ["{" + ",".join(each) + "}" for each in product(members, repeat=3)]
    assert query_number("".join(texts)) == [x for x in map(json.loads, texts) if x.get("a") == -1.5]


def test_a_number_is_compared_and_copied_as_it_is_spelled():
    data = b'{"a": -1.50} {"a": -1} { "a" : -1.5, "b" : [ 1E+0, " " ] } {"a": "-1.5"}'
    assert (
        bytes(run("json_query", data, key="a", value="-1.5")) == b'{"a":-1.5,"b":[1E+0," "]}\n{"a":"-1.5"}\n'
    )


def test_deep_nesting():
    data = b'{"b":' + b'[{"a":' * 5000 + b"0" + b"}]" * 5000 + b',"a":-1.5}\n'
    assert bytes(run("json_query", data, key="a", value="-1.5")) == data


def assert_judged_as_python_does(text):
    try:
        document = json.loads(text, parse_float=str)
    except ValueError:
        document = None
    if isinstance(document, list) and all(isinstance(each, dict) for each in document):
        assert len(query_number(text)) == sum(each.get("a") == "-1.5" for each in document), text
    else:
        with refused("JSON"):
            query_number(text)


def test_every_short_number():
    for letters in (each for length in range(5) for each in product("01-+.e", repeat=length)):
        assert_judged_as_python_does(f'[{{"b":{"".join(letters)}}}]')


def test_every_single_mistake():
    text = r'[{"a":-1.5,"b":[true,false,null,NaN,Infinity,-Infinity,0.1E-2,{},[]]},{"\u00eF\n":{"a":1}},{}]'
    for place in range(1, len(text)):
        assert_judged_as_python_does(text[:place])
        for other, dropped in product(["", *'{}[]:,"\\ \n\x100gG'], (0, 1)):
            assert_judged_as_python_does(text[:place] + other + text[place + dropped :])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_threads_share_a_large_file(layout):
    random = Random(0)
    records = [
        {"id": number, "inner": [{KEY: VALUE}], KEY: random.choice(STRINGS), "note": random.choice(STRINGS)}
        for number in range(1500)
    ]
    output = run_shared("json_query", LAYOUTS[layout](records).encode(), key=KEY, value=VALUE)
    assert lines(output) == [each for each in records if each[KEY] == VALUE]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a":1}\n{"a":', "ends inside a JSON object"),
        ('{"a":"x', "ends inside a JSON object"),
        ('[{"a":1}', "ends inside a JSON array"),
        ('{"a":"x\n{"a":1}', "line break"),
        ('{"a":1},{"a":2}', "comma is out of place"),
        ('{"a":1}}', "closing bracket"),
        ("12\n", "not an object"),
        ('"a"\n', "not an object"),
        ("[[]]", "expected a JSON object"),
    ],
)
def test_bad_input(text, message):
    with refused(message):
        query_number(text)


def test_the_key_must_be_set():
    with refused("set 'key'"):
        run("json_query", b"{}")
