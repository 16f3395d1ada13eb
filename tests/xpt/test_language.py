"""What docs/xptlang.md says. The expected bytes do not come from the interpreter, which is tested too."""

import math
import struct

import pytest
from random_programs.trial import compiled, executed, interpreted
from support import ROOT

from xpt.loading import from_text, load

LEAST, MOST, ALL = -(1 << 63), (1 << 63) - 1, (1 << 64) - 1


def both(text, *inputs, **parameters):
    program = from_text(text, parameters=parameters)
    result = interpreted(program, inputs)
    assert executed(compiled(program), program, inputs, "buffers", 1, 0)[0] == result
    return result


def lines(text):
    """Tables write `;` for the end of a line."""
    return text.replace(";", "\n")


# Each `{x}` is tried as a constant, which is folded, and as a value that comes from an input.
INTEGERS = {
    "{2} + {3} * {4}": 14,
    "{10} - {3} - {2}": 5,
    "{1} << {2} + {1}": 8,
    "{6} & {3} == {3}": 0,
    "{1} | {6} ^ {3} & {5}": 7,
    "{1} < {2} == {1}": 1,
    "{1} || {0} && {0}": 1,
    "{0} ? {1} : {0} ? {2} : {3}": 3,
    "{5} && {-7}": 1,
    "{0} && {1} / {0}": 0,
    "!{5} + ~{5} + -{5} + +{1}": -10,
    "{-7} / {2}": -3,
    "{-7} % {2}": -1,
    "{7} % {-2}": 1,
    f"{{{MOST}}} + {{1}}": LEAST,
    f"{{{MOST}}} * {{2}}": -2,
    f"{{{LEAST}}} / {{-1}}": LEAST,
    f"{{{LEAST}}} % {{-1}}": 0,
    f"-{{{LEAST}}}": LEAST,
    "{1} << {63}": LEAST,
    "{1} << {64}": 0,
    "{1} << {-1}": 0,
    "{-8} >> {1}": -4,
    "{-8} >> {64}": 0,
    "{-8} >> u64({1})": -4,
    "u64({-8}) >> {60}": 15,
    "u64({-1}) / {2}": MOST,
    "u64({-1}) % {10}": 5,
    "{-1} < {1}": 1,
    "{-1} < u64({1})": 0,
    "i64({-7} / 2.0)": -3,
    "i64({1} * 1e19)": MOST,
    "i64({-1} * 1e19)": LEAST,
    "u64({1} * 1e19)": 10**19,
    "u64({1} * 1e20)": ALL,
    "u64({-1} * 1.5)": 0,
    "i64({10} * 1e308 * 0)": 0,
    "{10} * 1e308 * 0 != {10} * 1e308 * 0": 1,
    "{10} * 1e308 * 0 <= 0": 0,
    "f64(u64({-1})) == 18446744073709551616.0": 1,
    "{9007199254740993} == 9007199254740992.0": 1,
    "0xfF + 'a' + '\\n' + '\\x80' + '\\0' + '\\''": 255 + 97 + 10 + 128 + 39,
    "0x8000000000000000 > {0}": 1,
}


@pytest.mark.parametrize("folded", [True, False])
def test_arithmetic(folded):
    text, operands = "input x: i64\noutput y: u64\n", []
    for expression in INTEGERS:
        words = expression.replace("}", "{").split("{")
        for number, word in enumerate(words[1::2]):
            words[2 * number + 1] = f"({word})" if folded else f"s_{number}"
            text += f"s_{number} = x\n"
            operands.append(int(word))
        text += f"write(y, {''.join(words)})\n"
    [output], error = both(text, struct.pack(f"<{len(operands)}q", *operands))
    found = dict(zip(INTEGERS, struct.unpack(f"<{len(INTEGERS)}Q", output), strict=True))
    assert (found, error) == ({key: value & ALL for key, value in INTEGERS.items()}, None)


PETS = (
    'while-input; WORD (input_0);  case ("cat", "dog");   print(output_0, "P");  case ("car");'
    '   print(output_0, "V");  else;   print(output_0, "?")'
)
# The program, its inputs and its outputs.
PROGRAMS = {
    "nothing": ("# only a comment", [b"a"], [b""]),
    "the paper's style": (
        "push(s_0, 0);while-input; push(s_1, input_0); if-source(s_1);  cond (== '+');   s_0 = s_0 + 1;"
        "  cond (> s_0);   write(output_0, s_0);  else;   write(output_0, s_1); pop(s_1, _)",
        [b"x++y\1"],
        [b"\0\2\1"],
    ),
    "while with a guard": (
        "push(s_0, input_0);while (s_0); cond (> 0);  write(output_0, s_0);  s_0 = s_0 - 1",
        [b"\3"],
        [b"\3\2\1"],
    ),
    "while with two guards": (
        "while (input_0); cond (== 'a');  print(output_0, \"1\"); cond (< 'c');  print(output_0, \"2\");"
        "write(output_0, input_0)",
        [b"abacd"],
        [b"121d"],
    ),
    "one read for all arms, and the first wins": (
        "while-input; if (input_0);  cond (== 1, 2);   write(output_0, 'a');  cond (!= 3, 4);"
        "   write(output_0, 'b');  cond (>= 4);   write(output_0, 'c')",
        [b"\2\3\4\5"],
        [b"acb"],
    ),
    "a plain if and its else": (
        "while-input; if (input_0 & 1);  write(output_0, 'o'); else;  write(output_0, 'e')",
        [b"\1\2"],
        [b"oe"],
    ),
    "an empty stack": (
        "write(output_0, s_0);write(output_0, depth(s_0));s_0 = 7;s_0 += 1;write(output_0, depth(s_0));"
        "pop(s_0, output_0)",
        [b""],
        [b"\0\0\1\10"],
    ),
    "push moves and write copies": (
        "push(s_0, 1);push(s_0, 2);push(s_1, s_0);push(s_1, s_0 + 0);write(s_2, s_1);write(s_2, s_1 + 4);"
        "flush(s_0, output_0);flush(s_1, output_0);flush(s_2, output_0)",
        [b""],
        [b"\1\2\1\5"],
    ),
    "flush and popall": (
        "while-input; push(s_0, input_0);push(s_1, '>');popall(s_0, s_1);flush(s_1, s_0);"
        "flush(s_0, output_0);write(output_0, depth(s_0) + depth(s_1))",
        [b"abc"],
        [b">cba\0"],
    ),
    "deep stacks": (
        "while-input; push(s_0, input_0);popall(s_0, output_0)",
        [bytes(range(250)) * 4],
        [bytes(range(249, -1, -1)) * 4],
    ),
    "operands go from left to right": ("write(output_0, input_0 - input_0 * input_0)", [b"\11\2\3"], [b"\3"]),
    "the end leaves the loop": (
        'while-input; write(output_0, input_0); _ = input_0; print(output_0, ",");print(output_0, ".")',
        [b"abc"],
        [b"a,c."],
    ),
    "the end leaves only the innermost while-input": (
        'while-input; while-input;  while (1);   write(output_0, input_0);  print(output_0, "no");'
        ' print(output_0, "1");print(output_0, "2")',
        [b"ab"],
        [b"ab12"],
    ),
    "the end outside a loop": ('print(output_0, "a");_ = peek(input_0);print(output_0, "b")', [b""], [b"a"]),
    "at-end where a symbol is known to wait": (
        "while-input; write(output_0, at-end(input_0)); write(output_0, peek(input_0)); pop(input_0, _);"
        " write(output_0, at-end(input_0))",
        [b"ab"],
        [b"\0a\0\0b\1"],
    ),
    "break": (
        "while-input; while (1);  if (input_0 == ' ');   break; write(output_0, input_0); break;"
        "write(output_0, input_0)",
        [b"ab cde"],
        [b"cd"],
    ),
    "any input keeps the loop going": (
        "while-input; if (!at-end(input_0));  write(output_1, input_0); if (!at-end(input_1));"
        "  write(output_1, input_1)",
        [b"a", b"123"],
        [b"", b"a123"],
    ),
    "named streams fill the gaps": (
        "output a, b;write(output_1, 1);write(a, 2);write(b, 3)",
        [b""],
        [b"\2", b"\1", b"\3"],
    ),
    "symbols are extended and truncated": (
        "input a: i8, b: u16;output c: i32, d;write(c, a);write(c, b);write(d, 0x1234)",
        [b"\xfe", b"\x01\xff"],
        [b"\xfe\xff\xff\xff\x01\xff\0\0", b"\x34"],
    ),
    "floats": (
        "input x: f32;output y: f32, z: i16;write(y, x / 10);write(y, x * 1e300);write(y, -x);write(y, -x);"
        "write(z, x)",
        [struct.pack("<5f", 1, 1, 0, -math.nan, -2.9)],
        [struct.pack("<3f", 0.1, math.inf, -0.0) + b"\0\0\xc0\x7f", b"\xfe\xff"],
    ),
    "a later line can make a stack float": (
        "s_0 = 1;write(output_0, s_0 / 2 * 4);s_0 = s_1;s_1 = 0.5",
        [b""],
        [b"\2"],
    ),
    "arrays and parameters": (
        'param n = 3, digits = "xyz";array a[n + 1];while-input; a[input_0] += 2;'
        "write(output_0, digits[a[3] / 2]);write(output_0, a[0] + length(a) * length(digits))",
        [b"\3\1\3"],
        [b"z\14"],
    ),
    "strings": ('print(output_0, "é\\u00e9\\t\\x414\\101\\"#")', [b""], [b'\xc3\xa9\xc3\xa9\tA4A"#']),
    "if-match": (PETS.replace("WORD", "if-match"), [b"catcarcaxdogdcatca"], [b"PV?P????"]),
    "if-ahead": (PETS.replace("WORD", "if-ahead") + "; _ = input_0", [b"ccatd"], [b"?P???"]),
    "the shortest case wins": (
        'if-match (input_0); case ("ab");  print(output_0, "2"); case ("a");  print(output_0, "1");'
        "write(output_0, input_0)",
        [b"abc"],
        [b"1b"],
    ),
    "a stack is matched from its top": (
        'while-input; push(s_0, input_0);if-match (s_0); case ("dc");  print(output_0, "!");'
        'if-match (s_0); case ("x");flush(s_0, output_0)',
        [b"abcd"],
        [b"!a"],
    ),
    "a wide symbol is not its low byte": (
        'input x: u16;while-input; if-match (x);  case ("a");   print(output_0, "y")',
        [b"a\1a\0"],
        [b"y"],
    ),
    "layout": ("\ufeffif (1 +\r\n2) # note\r\n\r\n\twrite(output_0,\r\n 5)  ", [b""], [b"\5"]),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(name):
    text, inputs, outputs = PROGRAMS[name]
    assert both(lines(text), *inputs) == (outputs, None)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("pop(s_0, _)", "2:1: 's_0' is empty, and cannot be popped, at offset 2"),
        ("_ = 1 % x", "2:7: division by zero, at offset 4"),
        ("_ = 1.5 / x", "2:9: division by zero, at offset 4"),
        ("_ = a[x - 1]", "2:5: the index is outside 'a', at offset 4"),
        ("a[x + 2] = 1", "2:1: the index is outside 'a', at offset 4"),
        ("_ = word[x + 2]", "2:5: the index is outside the string, at offset 4"),
        ("_ = x + x", "2:9: 'x' ends after 1 of the 2 bytes of a symbol, at offset 4"),
        ('fail("100%s né")', "2:1: 100%s né, at offset 2"),
    ],
)
def test_errors_of_a_run(text, error):
    start = 'input x: u16\narray a[2]\nparam word = "ab"\nwrite(output_0, x)\n'
    outputs, (where, message, offset) = both(start + text, b"a\0\0\0\1")
    assert f"{where.line - 3}:{where.column}: {message}" == f"{error} of 'x'"
    assert (outputs, offset) == ([b"a"], int(error[-1]))


@pytest.mark.parametrize(
    ("given", "value"), [(7, 7), ("7", 7), ("-1", 255), ("0x10", 16), (",", 44), (b"\xfe", 254)]
)
def test_a_parameter_can_be_replaced(given, value):
    program = from_text("param p = 1\nwrite(output_0, p)", parameters={"p": given})
    assert interpreted(program, [b""]) == ([bytes([value])], None)


def test_a_program_of_the_first_release_still_runs():
    program = load(ROOT / "tests" / "stored" / "version1.xpt", {})
    inputs = [b"GET ab\nPUT c\n#x\n?", struct.pack("<2f", 1.5, -4)]
    outputs = [b"get:ba;put:c;|2", struct.pack("<3q", 2, -1, 197), struct.pack("<2d", -1.25, 1.5)]
    assert interpreted(program, inputs) == (outputs, None)
    assert executed(compiled(program), program, inputs, "buffers", 1, 0)[0] == (outputs, None)
