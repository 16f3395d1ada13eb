"""Keeps a replacement that cannot be lifted as Fortran text, to become procedures of a patch's module."""

import hashlib
import re
from collections.abc import Callable, Sequence

from fparser.common.readfortran import FortranStringReader
from fparser.common.sourceinfo import FortranFormat
from fparser.two.symbol_table import SYMBOL_TABLES
from fparser.two.utils import FparserException

from smr.fortran.sections import ORIGIN
from smr.fortran.source import STRING
from smr.fortran.spelling import type_name
from smr.fortran.syntax import parser
from smr.ir.nodes import Address, Block, Call, Do, Element, Load, Unsupported, Variable
from smr.launcher.blas import is_routine
from smr.rules.pfa import SourceText

LANGUAGE = "f90"
_PIECE = 24


def _statements(text: str, fixed: bool) -> list[str]:
    """One to a line, without comments, so that they can be laid out in either form."""
    reader = FortranStringReader(text, include_dirs=[], ignore_comments=True)
    reader.set_format(FortranFormat(not fixed, False))
    try:
        lines = str(parser()(reader)).splitlines()
    except (FparserException, SystemExit):
        raise Unsupported("fparser cannot read it") from None
    finally:
        SYMBOL_TABLES.clear()
    return [re.sub(STRING, _in_pieces, line.strip()) for line in lines if line.strip()]


def _in_pieces(string: re.Match[str]) -> str:
    """No line can then need a break inside a string."""
    quote = string[0][0]
    pieces = re.findall(rf"(?:{quote}{quote}|[^{quote}]){{1,{_PIECE}}}", string[0][1:-1]) or [""]
    return " // ".join(f"{quote}{piece}{quote}" for piece in pieces)


def keep_as_text(text: str, fixed: bool, parameters: Sequence[Variable]) -> tuple[Block, SourceText]:
    """The text holds one subroutine. The block calls it, through a shim that takes addresses."""
    head, *body, _ = _statements(text, fixed)
    by_address = [bool(each.memref) or each.live_after for each in parameters]
    symbol = f"smr_text_{hashlib.sha256(text.encode() + bytes(by_address)).hexdigest()[:16]}"
    numbers = range(len(parameters))
    declarations, pointing = [], []
    for n, parameter, is_address in zip(numbers, parameters, by_address, strict=True):
        declarations.append(f"{'type(c_ptr)' if is_address else type_name(parameter.type)}, value :: a{n}")
        if is_address:
            array = bool(parameter.memref)
            declarations.append(
                f"{type_name(parameter.type)}, pointer{', contiguous' * array} :: p{n}{'(:)' * array}"
            )
            pointing.append(f"call c_f_pointer(a{n}, p{n}{', [1]' * array})")
    lines = [
        f"recursive subroutine {symbol}({', '.join(f'a{n}' for n in numbers)})",
        "use, intrinsic :: iso_c_binding, only: c_f_pointer",
        *declarations,
        *pointing,
        f"call {symbol}_body({', '.join('ap'[by_address[n]] + str(n) for n in numbers)})",
        "end subroutine",
        f"recursive subroutine {symbol}_body({head.partition('(')[2].partition(')')[0]})",
        *body,
        "end subroutine",
    ]
    names = re.findall(r"[a-z]\w*(?=\()", re.sub(STRING, "", "\n".join(body)).lower())
    calls = sorted({f"{name}_" for name in names if is_routine(f"{name}_")})
    operands = (
        Address(Element(each, ORIGIN) if each.memref else each) if is_address else Load(each)
        for each, is_address in zip(parameters, by_address, strict=True)
    )
    return (Do(Call(symbol, "", tuple(operands))),), SourceText(LANGUAGE, symbol, "\n".join(lines), calls)


def linked(source: SourceText, link_name: Callable[[str], str]) -> list[str]:
    """Its statements, with the names that the BLAS in use has."""

    def renamed(word: re.Match[str]) -> str:
        symbol = f"{word[0].lower()}_"
        return link_name(symbol).removesuffix("_") if symbol in source.calls else word[0]

    return re.sub(rf"{STRING}|\w+", renamed, source.text).splitlines()
