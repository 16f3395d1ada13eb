"""Threads, windows and growing buffers, at their real sizes."""

import ctypes
import mmap
from random import Random

import numpy as np
import pytest
from random_programs.trial import compiled, executed

import xpt
from xpt import limits
from xpt.loading import from_text

MEDIA = ("buffers", "files", "pipes")


def runner(text):
    program = from_text(text)
    native = compiled(program)
    return lambda data, medium="buffers", threads=3: executed(native, program, [data], medium, threads, 0)


@pytest.fixture(scope="module")
def text():
    return Random(1).randbytes(3 << 20) + b"\n"


@pytest.mark.parametrize("medium", MEDIA)
def test_a_record_longer_than_the_window(text, medium):
    source = "output y: u32\nwhile-input\n s_0 = 0\n while (input_0 != '\\n')\n  s_0 += 1\n write(y, s_0)"
    data = text + bytes(15 << 20) + text
    result, outcome = runner(source)(data, medium, 2)
    assert result == ([np.array([len(line) for line in data.split(b"\n")[:-1]], "u4").tobytes()], None)
    assert outcome.chunks > outcome.redone or medium == "pipes"


def test_sums_are_added_up(text):
    source = "array n[256]\noutput y: u64\nwhile-input\n n[input_0] += 1\n s_0 -= 2\n"
    (outputs, _), outcome = runner(source + "write(y, -s_0)\nwrite(y, n[7])")(text)
    assert np.frombuffer(outputs[0], "u8").tolist() == [2 * len(text), text.count(7)]
    assert (outcome.remark, outcome.redone) == ("", 0)


@pytest.mark.parametrize(
    ("source", "remark"),
    [
        ("while-input\n s_0 += input_0\n write(output_0, s_0)", "'s_0' depends on earlier input"),
        ("array a[200000]\nwhile-input\n a[input_0] = 1", "its stacks and arrays hold over 1 MiB"),
        ("while (1)\n _ = input_0", "it has no while-input loop"),
    ],
)
def test_why_threads_cannot_help(text, source, remark):
    assert runner(source)(text)[1].remark == remark


@pytest.mark.parametrize("medium", ["buffers", "files"])
def test_the_first_error_wins(medium):
    data = b"\1" * 1_500_000 + b"\0\1\1" * 500_000
    (outputs, error), _ = runner("while-input\n write(output_0, 7 / input_0)")(data, medium)
    assert (outputs, error[2]) == ([b"\7" * 1_500_000], 1_500_001)


def test_the_limit_of_a_stack():
    run = runner("output y: u32\nwhile-input\n push(s_0, input_0)\nwrite(y, depth(s_0))")
    assert run(bytes(limits.DEPTH))[0] == ([limits.DEPTH.to_bytes(4, "little")], None)
    where, message, _ = run(bytes(limits.DEPTH + 1))[0][1]
    assert where.line == 3
    assert message == "'s_0' would hold more than 16777216 elements, at offset 16777217 of 'input_0'"


@pytest.mark.parametrize("medium", ["buffers", "files"])
def test_output_that_outgrows_every_buffer(medium):
    """With 64 threads each may keep only 2 MiB, so the chunks in the middle are given up."""
    source = "while-input\n s_0 = input_0\n while (s_0)\n  write(output_0, s_0)\n  s_0 -= 1"
    data = bytes(900_000) + b"\xff" * 30_000 + bytes(900_000)
    result, outcome = runner(source)(data, medium, 64)
    assert result == ([bytes(range(255, 0, -1)) * 30_000], None)
    assert outcome.redone


@pytest.mark.parametrize(
    "body",
    [
        "s_0 += 1",
        "write(output_0, 1)",
        "push(s_1, 1)",
        "push(s_1, 1)\n  flush(s_1, s_2)\n  flush(s_2, s_1)",
    ],
)
def test_a_wrong_guess_may_loop_for_ever(body):
    """Records have 11 bytes, so a guess starts in the middle of one, and takes a 1 for its first."""
    source = f"while-input\n s_3 = input_0\n while (s_3 == 1)\n  {body}\n" + " _ = input_0\n" * 10
    result, outcome = runner(source + " write(output_0, s_3)")((b"\2" + b"\1" * 10) * 90_000, threads=16)
    assert result == ([b"\2" * 90_000], None)
    assert outcome.chunks


@pytest.mark.parametrize("type_", ["u8", "u64"])
def test_nothing_is_read_outside_the_input(type_):
    program = from_text(
        f'input x: {type_}\nwhile-input\n if-match (x)\n  case ("\\0\\0\\1")\n write(output_0, peek(x))'
    )
    native, page = compiled(program), mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
    for start in (0, 2 * page):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + start), page, 0) == 0
    for size in (*range(26), page):
        for threads in (1, 2):
            outcome = native.on_buffers([memory[2 * page - size : 2 * page]], threads, 64)
            symbols, partial = divmod(size, 8 if type_ == "u64" else 1)
            assert (len(outcome.outputs[0]), bool(outcome.error)) == (max(symbols - 1, 0) // 3, partial > 0)


def test_more_streams_stacks_and_variables_than_registers():
    source = "while-input\n s_0 = input_0\n" + "".join(f" s_{n + 1} = s_{n} + 1\n" for n in range(40))
    for n in range(10):
        source += f" push(s_{50 + n}, s_{31 + n} + 0)\n if (s_0 == 0)\n  flush(s_{50 + n}, output_{n})\n"
    program, data = from_text(source), b"\1\2\0" * 300 + b"\3" * 200 + b"\0"
    result, outcome = executed(compiled(program), program, [data], "files", 2, 32)
    assert result == ([bytes(x + 31 + n for x in data) for n in range(10)], None)
    assert outcome.chunks > outcome.redone


def test_a_program_too_large_to_optimise_is_still_right_on_threads():
    program = xpt.compile_text("while-input\n" + "  write(output_0, input_0 + 1)\n" * 420)
    data = np.random.default_rng(0).integers(0, 256, 2_000_003, dtype=np.uint8)
    result = program.run(data, threads=2)
    assert np.array_equal(result.outputs[0], data + 1) and result.why_sequential is None


def test_looking_and_skipping_ahead():
    loop = "while-input\n  write(output_0, peek(input_0, 1))\n  skip(input_0, 3)\n"
    program = xpt.compile_text(f"{loop}write(output_0, at-end(input_0, 1))\nwrite(output_0, input_0)")
    assert [bytes(program(each)) for each in (b"abcdef", b"abcd", b"abcde")] == [b"be\1", b"b\1d", b"be\0d"]
