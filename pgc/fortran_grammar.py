"""Finds syntax errors in free-form Fortran."""

import logging
import re
from functools import cache, lru_cache
from typing import Any

from fparser.common.readfortran import FortranStringReader
from fparser.common.sourceinfo import FortranFormat
from fparser.two.parser import ParserFactory
from fparser.two.symbol_table import SYMBOL_TABLES
from fparser.two.utils import FparserException

from pgc.grammar import Fault, Grammar
from pgc.source import line_range


@cache
def _parser() -> Any:
    logging.getLogger("fparser").setLevel(logging.CRITICAL + 1)  # it logs the errors that we report
    return ParserFactory().create(std="f2008")


@lru_cache(maxsize=256)
def _find_fault(text: str) -> Fault | None:
    reader = FortranStringReader(text, include_dirs=[], ignore_comments=True)
    reader.set_format(FortranFormat(True, False))
    try:
        _parser()(reader)
    except RecursionError:
        return _fault_on(text, reader.linecount, "the code is nested too deeply")
    except (FparserException, SystemExit) as error:  # its reader exits on some errors
        located = re.match(r"at line (\d+)", str(error))
        return _fault_on(text, int(located[1]) if located else reader.linecount)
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
