"""smr doctor"""

import os
import platform
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from pgc.command import write_output
from pgc.source import SourceError
from smr.commands.options import settings_from
from smr.installed import installed_file
from smr.launcher.blas import find_blas
from smr.launcher.running import LauncherError, run_quietly
from smr.project.jobs import default_compiler
from smr.rules.pfa import decode
from smr.rules.selection import selected
from smr.settings import BLAS_NAMES, Settings, nearest_file

_COMPILERS = {
    "c": ("gcc", "clang", "clang-22"),
    "c++": ("g++", "clang++", "clang++-22"),
    "fortran": ("flang", "flang-22"),
}
_VARIABLES = (
    "SMR_DISABLE",
    "SMR_STRICT",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "MKL_NUM_THREADS",
)
_TRIAL = """\
double a[64][64], b[64][64], c[64][64];
int main(void) {
  int i, j, k;
  for (i = 0; i < 64; i++) a[i][i] = 2, b[i][63 - i] = 3;
  for (i = 0; i < 64; i++) for (j = 0; j < 64; j++) for (k = 0; k < 64; k++) c[i][j] += a[i][k] * b[k][j];
  return c[0][63] != 6;
}
"""
_FAULTS = (OSError, LauncherError, SourceError, ImportError)


def main(options: Namespace) -> int:
    settings, compiler = settings_from(options, []), default_compiler("c")
    _print("SMR", f"{version('smr-mlir')}, on Python {platform.python_version()} ({sys.executable})")
    _print("settings", str(options.config or nearest_file([]) or "no smr.toml"))
    for name in filter(os.environ.get, _VARIABLES):
        _print("environment", f"{name}={os.environ[name]}")
    for language, others in _COMPILERS.items():
        _print_compilers(
            language.replace("c", "C").replace("f", "F"), [default_compiler(language)[0], *others]
        )
    is_healthy = True
    checks = {
        "plugin": _plugin(),
        "rules": _rules(settings),
        "BLAS": _libraries(compiler, settings),
        "trial": _trial(compiler, settings),
    }
    for subject, lines in checks.items():
        try:
            for line in lines:
                _print(subject, line)
        except _FAULTS as error:
            _print(subject, f"FAILED: {error}")
            is_healthy = False
    return int(not is_healthy)


def _print(subject: str, text: str) -> None:
    write_output(None, [os.fsencode(f"{subject:<12} {text}\n")])


def _print_compilers(subject: str, names: list[str]) -> None:
    found: dict[str, str] = {}
    for path in filter(None, map(shutil.which, names)):
        found.setdefault(os.path.realpath(path), path)
    if not shutil.which(names[0]):
        _print(subject, f"{names[0]}: not found")
    for path in found.values():
        try:
            banner = os.fsdecode(run_quietly([path, "--version"])).partition("\n")[0]
        except _FAULTS as error:
            banner = f"does not run: {error}"
        _print(subject, f"{path}: {banner}")


def _plugin() -> Iterator[str]:
    from smr.mlir.plugin import new_context

    new_context()
    mlir, clang = version("xtc-mlir-python-bindings"), version("libclang-ng")
    yield f"{installed_file('SMRPlugin.so')}, with MLIR {mlir} and libclang {clang}"


def _rules(settings: Settings) -> Iterator[str]:
    entries = decode(selected(settings))["entries"]
    yield ", ".join(sorted({action["rule"] for entry in entries for action in entry["actions"]})) or "none"


def _libraries(compiler: list[str], settings: Settings) -> Iterator[str]:
    if (used := find_blas(compiler, settings.blas)) is None:
        raise LauncherError(
            f"{compiler[0]} cannot link {f'the {settings.blas}' if settings.blas else 'any'} BLAS"
        )
    yield f"smr-cc links {' '.join(used.libraries)}"
    for name in BLAS_NAMES:
        blas = find_blas(compiler, name)
        yield f"  {name}: {' '.join(blas.libraries) if blas else 'not found'}"


def _trial(compiler: list[str], settings: Settings) -> Iterator[str]:
    """With the built-in rules, whatever the settings select."""
    with TemporaryDirectory(prefix="smr-") as folder:
        source, program, config = (Path(folder, name) for name in ("trial.c", "trial", "smr.toml"))
        source.write_text(_TRIAL)
        config.write_text(f'blas = "{settings.blas}"' if settings.blas else "")
        launcher = [sys.executable, "-c", "from smr.commands.cc import main; raise SystemExit(main())"]
        os.environ.update(SMR_STRICT="1", SMR_DISABLE="0")
        run_quietly([*launcher, *compiler, "-O2", str(source), "-o", str(program)])
        if b"cblas_dgemm" not in program.read_bytes():
            raise LauncherError("a matrix product was not replaced")
        run_quietly([str(program)])
    yield "a matrix product was replaced, linked and run"
