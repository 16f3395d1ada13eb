"""Finds the functions that rules call, as the loader would for a program that smr-cc linked."""

import ctypes
import os
import shlex
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from smr.launcher.blas import Blas, bundled, find_blas, is_routine


class _SymbolInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_char_p) for name in ("file", "base", "symbol", "address")]


@cache
def _process() -> ctypes.CDLL:
    """The global symbols, among which those of LD_PRELOAD come first."""
    return ctypes.CDLL(None)


@cache
def _load_blas() -> Blas | None:
    # Threads only slow small inputs down.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with suppress(OSError, ValueError), TemporaryDirectory(prefix="smr-") as folder:
        compiler = shlex.split(os.environ.get("CC") or "cc")
        if blas := find_blas(compiler):
            # Only the linker knows which file `-lblas` means, so it makes a library that needs that one.
            stub = str(Path(folder, "blas.so"))
            command = [
                *compiler,
                "-shared",
                "-x",
                "c",
                "-",
                "-o",
                stub,
                "-Wl,--no-as-needed",
                *blas.libraries,
            ]
            subprocess.run(command, input=b"", capture_output=True, check=False)
            ctypes.CDLL(stub, ctypes.RTLD_GLOBAL)
            return blas
    if blas := bundled():
        ctypes.CDLL(
            str(Path(blas.libraries[0].removeprefix("-L"), "libscipy_openblas.so")), ctypes.RTLD_GLOBAL
        )
    return blas


def _lookup(name: str) -> int | None:
    try:
        return ctypes.cast(_process()[name], ctypes.c_void_p).value
    except AttributeError:
        return None


def address_of(name: str) -> int | None:
    if (address := _lookup(name)) or not is_routine(name):
        return address
    blas = _load_blas()
    return _lookup(blas.symbol(name)) if blas else None


def file_of(name: str) -> str | None:
    """The library that defines a function."""
    info = _SymbolInfo()
    found = _process().dladdr(ctypes.c_void_p(address_of(name)), ctypes.byref(info))
    return os.path.realpath(os.fsdecode(info.file)) if found else None


def flush_c_streams() -> None:
    _process().fflush(None)
