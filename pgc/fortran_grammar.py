"""Finds syntax errors in free-form Fortran."""

import logging
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from fparser.common.readfortran import FortranStringReader
from fparser.common.sourceinfo import FortranFormat
from fparser.two.parser import ParserFactory
from fparser.two.symbol_table import SYMBOL_TABLES
from fparser.two.utils import FparserException

from pgc import lexical
from pgc.grammar import Fault, Grammar
from pgc.source import line_range

_PARENTHESIS = re.compile(
    rf"{lexical.FORTRAN_COMMENT}|{lexical.FORTRAN_LITERAL}|(?P<open>(?P<name>\b[A-Za-z]\w*+[ \t]*)?\()|\)"
)


@cache
def _parser() -> Any:
    logging.getLogger("fparser").setLevel(logging.CRITICAL + 1)  # it logs the errors that we report
    return ParserFactory().create(std="f2008")


@lru_cache(maxsize=256)
def _find_fault(text: str) -> Fault | None:
    """fparser's time is exponential in the depth of `f(g(h(...)))`, so inner lists are parsed apart."""
    outer, done, faults = "", 0, []
    for start, end in _inner_lists(text):
        outer += text[done:start] + "1" + "&\n" * text.count("\n", start, end)
        done = end
        if _find_fault(f"x = x({text[start:end]})\nend\n"):
            faults.append(_fault_on(text, text.count("\n", 0, start) + 1))
    outer += text[done:]
    if refusal := _parse(outer):
        faults.append(_fault_on(text, *refusal))
    return min(faults, key=lambda fault: fault.start, default=None)


def _inner_lists(text: str) -> Iterator[tuple[int, int]]:
    """The offsets of what stands between the parentheses of each `name(...)` inside two others."""
    opened: list[tuple[int, int]] = []  # where each list starts, and how many named lists are open there
    for match in _PARENTHESIS.finditer(text):
        depth = opened[-1][1] if opened else 0
        if match["open"]:
            opened.append((match.end(), depth + bool(match["name"])))
        elif match[0] == ")" and opened:
            start, _ = opened.pop()
            if depth == 3 and opened[-1][1] == 2:
                yield start, match.start()


def _parse(text: str) -> tuple[int, str] | None:
    """The line that fparser refuses, and why if that is known."""
    reader = FortranStringReader(text, include_dirs=[], ignore_comments=True)
    reader.set_format(FortranFormat(True, False))
    try:
        _parser()(reader)
    except RecursionError:
        return reader.linecount, "the code is nested too deeply"
    except (FparserException, SystemExit) as error:  # its reader exits on some errors
        located = re.match(r"at line (\d+)", str(error))
        return int(located[1]) if located else reader.linecount, ""
    finally:
        SYMBOL_TABLES.clear()
    return None


def _fault_on(text: str, line: int, message: str = "") -> Fault:
    start, end = line_range(text, line)
    while text[:start].rstrip().endswith("&"):
        start = text.rfind("\n", 0, start - 1) + 1
    if not text[end:].strip():
        message = message or "a construct such as 'do' or 'if' is not ended"
    return Fault(
        message or "cannot parse the statement", start, end, end - len(text[start:end].lstrip()), True
    )


FORTRAN = Grammar("Fortran", _find_fault, type="real", expression="x(1)", statements=("x = 1", "do x = 1, 1"))
