"""Tells which BLAS routines a process has really called, by loading a library in front of BLAS."""

import ctypes
import re
import subprocess
from pathlib import Path

import smr
from smr.launcher.blas import find_blas

HEADER = Path(smr.__file__).parent / "c" / "include" / "cblas.h"
TYPE_LETTERS = re.compile(r".*cblas_(?:(?:sc|dz)(?=asum|nrm2)|(?:cs|zd)(?=scal|rot)|[sdcz])")


def build_log(folder: Path) -> tuple[Path, list[str]]:
    """The library, and the symbols that it stands in for."""
    if not (blas := find_blas(["gcc"])):
        raise RuntimeError("gcc can link no BLAS library")
    declarations = subprocess.check_output(["gcc", "-E", HEADER], text=True)
    symbols = sorted(set(map(blas.symbol, re.findall(r"cblas_\w+", declarations))))
    routines = " ".join(f"ROUTINE({symbol})" for symbol in symbols)
    source, library = Path(__file__).with_suffix(".c"), folder / "calls.so"
    flags = ["-shared", "-fPIC", f"-DROUTINES={routines}", "-Wl,--no-as-needed", *blas.libraries]
    subprocess.run(["gcc", source, *flags, "-o", library], check=True)
    return library, symbols


class CallLog:
    def __init__(self, library: Path, symbols: list[str]) -> None:
        loaded = ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
        self.flags = {symbol: ctypes.c_int.in_dll(loaded, f"called_{symbol}") for symbol in symbols}

    def routines(self) -> set[str]:
        return {TYPE_LETTERS.sub("", symbol) for symbol, flag in self.flags.items() if flag.value}
