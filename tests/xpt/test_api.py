"""xpt.compile, and calls on buffers."""

import array
import gc
import mmap
import pickle
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import xpt

SCALE = "input x: u32\noutput y: f64\nparam factor = 2.0\nwhile-input\n write(y, x * factor)"
NUMBERS = np.arange(6, dtype=np.uint32)


@pytest.fixture(scope="module")
def scale():
    return xpt.compile_text(SCALE)


def mapped(data):
    memory = mmap.mmap(-1, len(data))
    memory.write(data)
    return memory


BUFFERS = {
    "bytes": NUMBERS.tobytes(),
    "bytearray": bytearray(NUMBERS.tobytes()),
    "unaligned": memoryview(b"." + NUMBERS.tobytes())[1:],
    "mmap": mapped(NUMBERS.tobytes()),
    "array": array.array("I", range(6)),
    "numpy": NUMBERS,
    "matrix": NUMBERS.reshape(2, 3),
    "arrow buffer": pa.py_buffer(NUMBERS.tobytes()),
    "arrow slice": pa.array([9, *range(6), 9], pa.uint32())[1:7],
    "arrow column": pa.chunked_array([NUMBERS]),
}


@pytest.mark.parametrize("kind", BUFFERS)
def test_buffers(scale, kind):
    result = scale(BUFFERS[kind])
    assert (result.dtype, result.tolist()) == (np.float64, [0, 2, 4, 6, 8, 10])
    assert result.flags.aligned and result.flags.writeable


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), r"a buffer for each input \(x\), but got 0"),
        (("text",), "takes bytes, not str"),
        (([1, 2],), "'x' takes bytes or an array, not list"),
        ((np.arange(4),), "array of uint32, not of int64"),
        ((NUMBERS.astype(">u4"),), "not of >u4"),
        ((np.ma.masked_equal(NUMBERS, 1),), "has masked elements"),
        ((NUMBERS[::2],), "has gaps"),
        ((pa.array([1, None], pa.uint32()),), "without nulls"),
        ((pa.chunked_array([NUMBERS, NUMBERS]),), "must be one chunk"),
        ((pa.array(["a"]),), "'x' takes bytes or an array of uint32, not of string"),
    ],
)
def test_what_is_refused(scale, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        scale(*arguments)


def test_errors(scale):
    with pytest.raises(xpt.RunError, match="'x' ends after 1 of the 4 bytes") as caught:
        scale(bytes(9))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.location.line, error.offset) == (4, 8)
    with pytest.raises(ValueError, match="from 1 to 256"):
        scale(b"", threads=0)
    with pytest.raises(xpt.SourceError, match="did you mean 'rle_encode'"):
        xpt.compile("rle-encode")
    with pytest.warns(SyntaxWarning, match="can never match") as warned:
        xpt.compile_text('if-match (input_0)\n case ("a", "ab")')
    assert warned[0].filename == __file__


def test_several_outputs_outlive_their_transducer(tmp_path):
    (tmp_path / "two.xpt").write_text("output a, b: u64, c\nwrite(a, input_0)\nwrite(b, input_1)")
    run = xpt.compile(tmp_path / "two.xpt").run(b"\1", b"\2")
    gc.collect()
    assert [each.tolist() for each in run.outputs] == [[1], [2], []]
    assert run.why_sequential == "it has several inputs"


def test_the_input_is_not_copied(scale):
    numbers = np.zeros(1 << 18, np.uint32)
    for buffer in (numbers, numbers.tobytes(), pa.array(numbers), pa.py_buffer(numbers)):
        tracemalloc.start()
        scale(buffer)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < numbers.nbytes / 4


def test_the_gil_is_released():
    """Only Python code can change the input, so a call that sees both 0 and 1 in it did not hold the GIL."""
    copy, data = xpt.compile_text("while-input\n write(output_0, input_0)"), bytearray(1 << 22)
    done = threading.Event()

    def blink():
        while not done.is_set():
            data[:] = bytes([1 - data[0]]) * len(data)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(blink)
        try:
            assert any(np.ptp(copy(data, threads=1)) for _ in range(5000))
        finally:
            done.set()


def test_threads_compile_and_call_at_once(scale):
    numbers = np.arange(300_000, dtype=np.uint32)

    def job(factor):
        own = xpt.compile_text(SCALE, factor=factor)
        return np.array_equal(own(numbers, threads=2), scale(numbers, threads=3) / 2 * factor)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(job, range(6)))


def test_outputs_are_freed(scale):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

    numbers, before = np.zeros(1 << 20, np.uint32), resident()
    for _ in range(20):
        scale(numbers, threads=2)
        with pytest.raises(xpt.RunError):
            scale(numbers.view(np.uint8)[1:], threads=2)
    assert resident() - before < 100 << 20
