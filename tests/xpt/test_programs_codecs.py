"""The standard encoders and decoders, against Parquet, protobuf and itertools."""

import io
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from google.protobuf.wrappers_pb2 import UInt64Value
from hypothesis import example, given
from hypothesis import strategies as st
from xpt_standard import quick, refused, run, run_shared


@pytest.mark.parametrize("width", [1, 3, 8, 13, 32])
@quick
@given(st.lists(st.integers(0, 2**32 - 1), max_size=70))
def test_bit_packing_agrees_with_numpy(width, numbers):
    values = np.array(numbers, np.uint32) >> 32 - width
    bits = np.unpackbits(values.view(np.uint8).reshape(-1, 4), axis=1, count=width, bitorder="little")
    packed = np.packbits(bits, bitorder="little").tobytes()
    assert bytes(run("bitpack_encode", values, width=width)) == packed
    padding = [0] * (-bits.size % 8 // width)
    assert run("bitpack_decode", packed, width=width).tolist() == values.tolist() + padding


def test_parquet_packs_dictionary_codes_the_same_way():
    codes = np.concatenate([np.arange(8), np.random.default_rng(0).integers(8, size=192)])
    pq.write_table(pa.table({"codes": codes}), file := io.BytesIO(), compression="none")
    packed = bytes(run("bitpack_encode", codes, width=3))
    assert len(packed) == 75 and packed in file.getvalue()


def test_count_leaves_out_the_padding():
    packed = bytes(run("bitpack_encode", [5, 1, 7], width=3))
    for padding in (b"", b"\0"):
        assert run("bitpack_decode", packed + padding, width=3, count=3).tolist() == [5, 1, 7]


def pairs_of(data):
    lengths = ((byte, len(list(group))) for byte, group in groupby(data))
    return b"".join(bytes([byte, min(left, 255)]) for byte, n in lengths for left in range(n, 0, -255))


@quick
@given(st.lists(st.tuples(st.sampled_from(b"\0a\xff"), st.integers(1, 4) | st.integers(250, 600))))
@example([(0, 255), (1, 256), (2, 510)])
def test_run_lengths_agree_with_groupby(runs):
    data = b"".join(bytes([byte]) * length for byte, length in runs)
    assert bytes(run("rle_encode", data)) == pairs_of(data)
    assert bytes(run("rle_decode", pairs_of(data))) == data


def varints_of(values):
    """Without the field's tag. protobuf leaves out a field that is 0."""
    return b"".join(UInt64Value(value=value).SerializeToString()[1:] or b"\0" for value in values)


@quick
@given(st.lists(st.builds(lambda x, shift: x >> shift, st.integers(0, 2**64 - 1), st.integers(0, 64))))
@example([2**bits - less for bits in range(64) for less in (0, 1)] + [2**64 - 1])
def test_varints_agree_with_protobuf(values):
    assert bytes(run("varint_encode", values)) == varints_of(values)
    assert run("varint_decode", varints_of(values)).tolist() == values


def test_a_padded_varint_is_read_as_protobuf_reads_it():
    padded = b"\x85\x80\x80\x00"
    assert run("varint_decode", padded).tolist() == [UInt64Value.FromString(b"\x08" + padded).value]


def test_threads_share_run_lengths():
    random = np.random.default_rng(0)
    data = np.repeat(
        random.integers(256, size=80_000, dtype=np.uint8), random.geometric(0.3, 80_000)
    ).tobytes()
    pairs = pairs_of(data)
    assert run_shared("rle_encode", data) == pairs
    assert run_shared("rle_decode", pairs) == data


@pytest.mark.parametrize(("codec", "parameters"), [("varint", {}), ("bitpack", {"width": 20})])
def test_threads_share_integers(codec, parameters):
    values = np.random.default_rng(0).integers(2**20, size=80_000)
    encoded = run_shared(f"{codec}_encode", values, **parameters)
    decoded = run_shared(f"{codec}_decode", encoded, **parameters)
    assert np.array_equal(np.frombuffer(decoded, f"u{len(decoded) // len(values)}"), values)


@pytest.mark.parametrize(
    ("name", "data", "parameters", "message"),
    [
        ("bitpack_encode", [7, 8], {"width": 3}, "does not fit"),
        ("bitpack_encode", b"\1\0\0\0\1", {"width": 3}, "1 of the 4 bytes"),
        ("bitpack_encode", [], {}, "set 'width'"),
        ("bitpack_encode", [], {"width": 33}, "set 'width'"),
        ("bitpack_decode", b"", {}, "set 'width'"),
        ("bitpack_decode", b"", {"width": 33}, "set 'width'"),
        ("bitpack_decode", b"", {"width": 3, "count": -2}, "'count' must be"),
        ("bitpack_decode", b"\0", {"width": 3, "count": 3}, "fewer than 'count'"),
        ("bitpack_decode", b"\0\0\0", {"width": 13}, "middle of a value"),
        ("bitpack_decode", b"\xff", {"width": 3}, "middle of a value"),
        ("rle_decode", b"a\1b", {}, "has no length"),
        ("rle_decode", b"a\0", {}, "length of 0"),
        ("varint_decode", b"\1\x80", {}, "middle of a varint"),
        ("varint_decode", b"\xff" * 9 + b"\2", {}, "64 bits"),
        ("varint_decode", b"\x80" * 10 + b"\0", {}, "64 bits"),
    ],
)
def test_bad_input_and_parameters(name, data, parameters, message):
    with refused(message):
        run(name, data, **parameters)
