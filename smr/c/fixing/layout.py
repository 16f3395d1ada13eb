"""Lays code out as a file's author does. Lines come in with two spaces for each level."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from textwrap import wrap

from smr.c.written import NEWLINE, WrittenFile, code_in

_CONTROL = ("for", "if", "while", "else", "do")
_BREAKS = ("&&", "||", "=", "+=", "?", ":", ";", ",", "+", "-", "*")
_LOOSENESS = dict.fromkeys(_BREAKS, 2) | {"&&": 0, "||": 0, ";": 0, ",": 1, "*": 3}
_GOES_ON = re.compile(r"(?:[-+*,?:]|&&|\|\|)$")


def margin_of(file: WrittenFile, offset: int) -> str:
    """The indentation of the line that holds an offset."""
    line = file.data[file.start_of(file.line_of(offset)) : offset]
    return line[: len(line) - len(line.lstrip(b" \t"))].decode()


@dataclass(frozen=True)
class Style:
    step: str
    newline: str
    columns: int
    has_lone_braces: bool

    @staticmethod
    def of(file: WrittenFile, start: int = 0, end: int = 0) -> "Style":
        """The habits in a range count for more than those of the rest."""
        steps: Counter[str] = Counter()
        braces: Counter[bool] = Counter()
        for above, line in pairwise(file.lines):
            outer, inner = (margin_of(file, each[0].start) for each in (above, line))
            is_control = above[0].text in _CONTROL
            if is_control and "{" in (above[-1].text, line[0].text):
                braces[above[-1].text != "{"] += 1
            growth = len(inner.expandtabs()) - len(outer.expandtabs())
            if 0 < growth <= 8 and (above[-1].text == "{" or (is_control and above[-1].text == ")")):
                step = "\t" if inner == outer + "\t" else " " * growth
                steps[step] += 3 if start <= above[0].start < end else 1
        newline = NEWLINE.search(file.data, start) or NEWLINE.search(file.data)
        longest = max(map(len, file.data.splitlines()), default=0)
        return Style(
            max(steps, key=steps.__getitem__, default="\t" if b"\n\t" in file.data else "    "),
            newline[0].decode() if newline else "\n",
            80 if longest <= 80 else 100,
            braces[True] > braces[False],
        )

    def lines(self, code: list[str], margin: str = "") -> list[str]:
        result = []
        for line in _joined(code):
            text = line.lstrip(" ")
            indentation = margin + self.step * ((len(line) - len(text)) // 2)
            if text.startswith("#") or not text:
                result.append(text)
            elif text.startswith("/*"):
                room = max(self.columns - len(indentation.replace("\t", "    ")), 60)
                result += [indentation + each for each in _comment(text, room)]
            elif text.endswith("*/"):
                result.append(indentation + text)
            else:
                result += [
                    wrapped for each in self._braced(text) for wrapped in self._wrapped(each, indentation)
                ]
        return result

    def _braced(self, text: str) -> list[str]:
        if not self.has_lone_braces or text.startswith("typedef"):
            return [text]
        return [each for each in re.split(r"(?<=^\}) (?=else)| (?=\{$)", text) if each]

    def _wrapped(self, text: str, indentation: str) -> Iterator[str]:
        """Breaks after the operator that binds least, among those that leave the line well filled."""
        hanging = "\t\t" if self.step == "\t" else " " * 4 * (1 + (len(self.step) == 4))
        breaks, start, margin = list(_breaks(text)), 0, indentation
        while len(margin.replace("\t", "    ")) + len(text) - start > self.columns:
            room = max(self.columns - len(margin.replace("\t", "    ")), 40)
            if len(text) - start <= room or not (later := [each for each in breaks if each[2] > start]):
                break
            depth, _, end = min(
                [x for x in later if x[2] - start <= room] or later[:1], key=lambda x: (*x[:2], -x[2])
            )
            yield margin + text[start:end]
            start, margin = end + 1, indentation + hanging + self.step * (depth > 1)
        yield margin + text[start:]

    def shifted(self, text: bytes, levels: int) -> bytes:
        """Indents all lines but the first. Those that continue a token, and flush directives, stay."""
        tokens, pieces, position = code_in(text), [], 0
        for found in re.finditer(rb"(?<!\\)(?<!\\\r)(?:\r\n|\r(?!\n)|\n)([ \t]*)(?=[^ \t\r\n])", text):
            is_flush = not found[1] and text.startswith(b"#", found.end())
            if not is_flush and not any(token.start < found.start() < token.end for token in tokens):
                at = found.start(1) if self.step == "\t" else found.end()
                pieces += [text[position:at], self.step.encode() * levels]
                position = at
        return b"".join([*pieces, text[position:]])


def _comment(text: str, room: int) -> list[str]:
    """Keeps its end with its last word."""
    lines = wrap(text.replace(" */", "\0*/"), room, subsequent_indent="   ", break_long_words=False)
    return [line.replace("\0", " ") for line in lines]


def _joined(code: list[str]) -> Iterator[str]:
    """Undoes the wrapping that the code came with."""
    pending = ""
    for line in code:
        pending = f"{pending} {line.lstrip()}" if pending else line
        is_comment = pending.lstrip().startswith("/*")
        is_open = (
            "*/" not in pending
            if is_comment
            else pending.count("(") > pending.count(")") or _GOES_ON.search(pending)
        )
        if not is_open or pending.startswith("#"):
            yield pending
            pending = ""


def _breaks(text: str) -> Iterator[tuple[int, int, int]]:
    """How deeply each lies in brackets, how tightly its operator binds, and where its space is."""
    data, depth = os.fsencode(text), 0
    for token in code_in(data):
        depth += (token.text in "([") - (token.text in ")]")
        if token.text in _BREAKS and data.startswith(b" ", token.end):
            yield depth, _LOOSENESS[token.text], len(os.fsdecode(data[: token.end]))
