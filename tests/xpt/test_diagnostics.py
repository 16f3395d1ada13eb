"""Bad programs get a located message, whatever the text, and the limits hold from both sides."""

import re
from contextlib import suppress
from random import Random

import pytest
from random_programs.trial import compiled, executed, interpreted
from support import ROOT

from pgc.source import SourceError
from xpt import limits
from xpt.drawing import dot
from xpt.loading import from_text, load
from xpt.pipeline import lowered, transducer

# A `;` stands for the end of a line.
MESSAGES = [
    ("x = 1", "1:1: 'x' is not declared; for a variable, add 'stack x'"),
    ("stack count;cuont = 1", "2:1: 'cuont' is not declared; did you mean 'count'?"),
    ("wirte(output_0, 1)", "1:1: there is no action 'wirte'; did you mean 'write'?"),
    ("write(output_0)", "1:1: 'write' takes 2 arguments, not 1"),
    ("write(input_0, 1)", "1:7: expected a stack or an output, but 'input_0' is an input"),
    ('write(output_0, "a")', '1:17: expected a number, but "a" is a string; a character has single quotes'),
    ("print(output_0, 'a')", "1:17: expected a string in double quotes, or a parameter that is one"),
    ("write(output_0, 'ab')", "1:17: 'ab' is 2 bytes, not one; a string has double quotes"),
    ('print(output_0, "a\\q")', "1:19: '\\q' is not an escape"),
    ('print(output_0, "a)', "1:17: this quote is not closed"),
    ("write(output_0, 1", "1:6: this '(' is not closed"),
    ("write(output_0, 1))", "1:19: expected the end of the line, found ')'"),
    ("write(output_0 1)", "1:16: unexpected '1'"),
    ("s_0 = 010", "1:7: a number with a leading zero could be octal; write it in decimal or hex"),
    ("s_0 = 18446744073709551616", "1:7: this number does not fit in 64 bits"),
    ("s_0 = 1.2.3", "1:7: '1.2.3' is not a number"),
    ("s_0 = .5", "1:7: unexpected '.'"),
    ("s_0 = 1 +", "1:10: expected a value, found the end of the line"),
    ("s_0 == 1", "1:5: expected '=' or '(', found '=='"),
    ("s_0++", "1:4: expected '=' or '(', found '+'"),
    ("s_0 = 1.5 % 2", "1:11: '%' is for integers, but this has a float; convert it with i64(...)"),
    ("s_0 = _", "1:7: '_' discards a value, and has none"),
    ("s_0 = min(1, 2)", "1:7: there is no function 'min'"),
    ("s_0 = output_0", "1:7: expected a number, but 'output_0' is an output"),
    ("s_0 = “a”", "1:7: unexpected '“'"),
    ("s_0 = 1 // note", "1:10: a comment starts with '#'"),
    ("if s_0 > 1; break", "1:4: expected '(', found 's_0'"),
    ("if (s_0):; s_0 = 1", "1:9: expected the end of the line, found ':'"),
    ("if (s_0 = 1); s_0 = 1", "1:9: unexpected '='; did you mean '=='?"),
    ("if (s_0 and s_1); s_0 = 1", "1:9: unexpected 'and'; did you mean '&&'?"),
    ("if (s_0);s_0 = 1", "1:1: expected an indented block after this 'if'"),
    ("If (s_0); s_0 = 1", "1:1: there is no action 'If'; did you mean 'if'?"),
    (
        "if (s_0); s_0 = 1;else if (s_1); s_0 = 2",
        "3:6: there is no 'else if'; use 'cond' arms, or indent the 'if' under the 'else'",
    ),
    ("if (s_0); cond (1)", "2:8: expected a comparator, found '1'"),
    ("if (s_0); cond (< 1, 2)", "2:13: only '==' and '!=' take several values"),
    ("if (s_0); cond (== input_0)", "2:11: a guard cannot consume input; use peek(...)"),
    ("if (s_0); cond (== 1); s_0 = 1", "3:2: expected 'cond (...)' here, inside the 'if'"),
    ("if (s_0); cond (== 1);else; s_0 = 1", "3:1: 'else' belongs one level inside an 'if', beside its arms"),
    ("if (s_0); cond (== 1); else; cond (== 2)", "3:2: 'else' must be the last arm"),
    ("while (s_0); cond (== 1); else", "3:2: expected 'cond (...)' here, inside the 'while'"),
    ("cond (== 1)", "1:1: 'cond' belongs one level inside an 'if' or a 'while'"),
    ("if-match (input_0); cond (== 1)", "2:2: expected 'case (...)' here, inside the 'if-match'"),
    ("if-match (input_0); case ('a')", "2:8: expected a string in double quotes, or a parameter that is one"),
    ('input x: f32;if-match (x); case ("a")', "2:11: 'x' holds floats, which no string can match"),
    ("while-input", "1:1: expected an indented block after 'while-input'"),
    ("while-input; s_0 = peek(input_0)", "1:1: this loop never consumes input, so it would not end"),
    ("while_input; s_0 = input_0", "1:1: this keyword is spelled 'while-input'"),
    ("while input; s_0 = input_0", "1:7: expected '(', found 'input'"),
    ("break", "1:1: 'break' is not inside a loop"),
    ("s_0 = 1; s_1 = 1", "2:2: this line is indented, but nothing above it starts a block"),
    ("if (1);    s_0 = 1;  s_0 = 2", "3:3: this indentation lines up with none of the lines above"),
    ("stack a, a", "1:10: 'a' has been declared or used already"),
    ("stack if", "1:7: 'if' is a keyword, and cannot be a name"),
    ("stak a", "1:1: 'stak' does not start a declaration; did you mean 'stack'?"),
    ("input a: u7", "1:10: expected one of the types u8, u16, u32, u64, i8, i16, i32, i64, f32, f64"),
    ("stack a: u8", "1:10: expected one of the types i64, u64, f64"),
    ("array a", "1:7: expected 'array NAME[LENGTH]: TYPE'"),
    ("array a[0]", "1:7: an array's length must be a positive integer"),
    ("array a[s_0]", "1:9: expected a constant"),
    ("param a", "1:7: expected 'param NAME = VALUE'"),
    ("output input_0", "1:8: 'input_0' cannot be the name of an output"),
    ("if (1); stack a", "2:2: a declaration cannot be inside a block"),
    ("array a[2];a = 1", "2:1: expected a stack or an output, but 'a' is an array"),
    ("array a[2];a[0.5] = 1", "2:3: an index must be an integer; convert it with i64(...)"),
    ("s_0[0] = 1", "1:1: expected an array, but 's_0' is a stack"),
    ("flush(s_0, s_0)", "1:1: 's_0' cannot be emptied into itself"),
    ("stack a: f64;flush(a, output_0)", "2:1: of 'a' and 'output_0', only one holds floats"),
    ("pop(1, s_0)", "1:5: expected a stack or an input"),
    ('fail("a\\0b")', "1:6: a message may have 300 bytes, and none that is zero"),
]


@pytest.mark.parametrize(("text", "message"), MESSAGES, ids=[text for text, _ in MESSAGES])
def test_messages(text, message):
    with pytest.raises(SourceError) as caught:
        from_text(text.replace(";", "\n"))
    assert str(caught.value) == f"<program>:{message}"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"m": 1}, "no parameter 'm'; there are n"),
        ({"n": "1.5"}, "'n' must be an integer of 64 bits or one character, not '1.5'"),
        ({"n": 1 << 63}, "'n' is of type i64, so it cannot be 9223372036854775808"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(SourceError, match=re.escape(message)):
        from_text("param n = 1", parameters=parameters)


def test_a_case_that_cannot_win_gets_a_warning():
    program = from_text('if-match (input_0)\n case ("apples", "b")\n case ("apple")\n case ("b")')
    assert sorted(map(str, program.warnings)) == [
        '<program>:2:8: this case can never match, because "apple" on line 3 wins',
        '<program>:4:8: this case can never match, because "b" on line 2 wins',
    ]


def mutated(text, random):
    pieces = re.findall(r"\w+(?:-\w+)?|\n *|.", text)
    for _ in range(random.choice((1, 1, 2, 5))):
        place, other = random.randrange(len(pieces)), random.choice(pieces)
        odd = random.choice(("\0", "\ud800", "\t", "\f", "\\", '""', "٣", "²", "1e999", "1.5", "_", "s_9"))
        pieces[place] = random.choice(("", other, other, f"{pieces[place]} {other}", odd))
    return "".join(pieces)


def test_no_text_gives_a_traceback():
    original, random, accepted = (ROOT / "tests/stored/version1.xpt").read_text(), Random(0), []
    for _ in range(300):
        with suppress(SourceError):
            accepted.append(from_text(mutated(original, random)))
    assert 10 < len(accepted) < 200
    for program in accepted[:10]:
        dot(module := transducer(program))
        lowered(module)


def repeated(line, count):
    return "".join(line.replace("N", str(number)) + "\n" for number in range(count))


def nested(depth, innermost):
    return "".join(" " * level + "if (s_0 < 1)\n" for level in range(depth)) + " " * depth + innermost


# A program of any size, the greatest size, and a part of the message.
LIMITS = {
    "tokens": (lambda n: "_ = 1\n" * n, limits.TOKENS // 3, "more than 20,000 tokens"),
    "blocks": (lambda n: nested(n, f"_ = {'s_0 ? 1 : ' * 99} 2"), limits.NESTING, "more than 50 levels"),
    "operators": (lambda n: "s_0 = s_0" + " + s_0" * n, limits.EXPRESSION_DEPTH - 1, "more than 100 levels"),
    "inputs": (lambda n: repeated("input xN", n), limits.STREAMS, "may have 64 inputs"),
    "outputs": (lambda n: f"write(output_{n - 1}, 1)", limits.STREAMS, "may have 64 outputs"),
    "stacks": (lambda n: repeated("s_N = 1", n), limits.STACKS, "256 stacks and arrays"),
    "elements": (lambda n: f"array a[9], b[{n - 9}]", limits.ARRAY_ELEMENTS, "16,777,216 elements"),
    "strings": (lambda n: f'if (0)\n print(output_0, "{"a" * n}")', limits.STRING_BYTES, "8,192 bytes"),
    "indexed": (lambda n: f'param s = "{"a" * 16384}"\n' + "_ = s[0]\n" * n, 64, "1,048,576 bytes"),
    "message": (lambda n: f'fail("{"a" * n}")', limits.MESSAGE_BYTES, "may have 300 bytes"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_limits(name):
    text, most, message = LIMITS[name]
    with pytest.raises(SourceError, match=message):
        from_text(text(most + 1))
    program = from_text(text(most))
    if name != "elements":
        inputs = [b""] * len(program.inputs)
        assert executed(compiled(program), program, inputs, "buffers", 1, 0)[0] == interpreted(
            program, inputs
        )


def test_a_file_that_never_ends():
    with pytest.raises(SourceError, match="larger than 1 MiB"):
        load("/dev/zero", {})


def test_an_index_with_shared_parts_is_analysed_once():
    index = "s_0 / (" * 40 + "s_0" + ")" * 40
    program = from_text(f"array a[2]\nwhile-input\n s_0 = input_0\n a[{index}] = a[{index}] + 1")
    assert "@program_step" in str(lowered(transducer(program)))
