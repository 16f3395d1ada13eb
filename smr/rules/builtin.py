"""The automaton of the built-in rules, which is built on first use and kept in the user's cache."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

import pgc
import smr
from pgc.source import SourceError, atomic_output
from smr.rules.pfa import Automaton, encode

_PACKAGE = Path(smr.__file__).parent
_NOT_FOR_RULES = ("commands", "fortran", "launcher", "printing", "verify")


def rule_folder(name: str) -> Path:
    """Inside the installed package, or beside it in a checkout."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name


def _fingerprint() -> str:
    """Changes with the rules and with the code that compiles them."""
    folders = (_PACKAGE, Path(pgc.__file__).parent, rule_folder("blas_idioms"), rule_folder("patterns"))
    found = (path for folder in folders for path in folder.rglob("*.*") if path.suffix != ".pyc")
    paths = sorted(path for path in found if path.parent.name not in _NOT_FOR_RULES)
    # An editable install keeps the plugin apart from the source.
    paths.append(Path(str(files("smr") / "SMRPlugin.so")))
    stamps = [(str(path), (status := path.stat()).st_size, status.st_mtime_ns) for path in paths]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:24]


def _write(path: Path) -> None:
    from smr.rules.build import build  # slow to import, and rarely needed

    contents = encode(build(sorted(rule_folder("blas_idioms").glob("*.pgl"))).document)
    with atomic_output(path) as file:
        file.write(contents)


def _cached() -> Automaton:
    path = platformdirs.user_cache_path("smr", ensure_exists=True) / f"builtin-{_fingerprint()}.pfa"
    try:
        return Automaton.load(path)
    except SourceError:
        from filelock import FileLock

        # Under `make -j`, one process builds while the others wait.
        with FileLock(path.with_suffix(".lock")):
            try:
                return Automaton.load(path)
            except SourceError:
                _write(path)
                return Automaton.load(path)


@contextmanager
def open_automaton(pfa: Path | None) -> Iterator[Automaton]:
    """The given file, or else the built-in rules."""
    if pfa:
        yield Automaton.load(pfa)
        return
    with TemporaryDirectory(prefix="smr-") as folder:
        try:
            automaton = _cached()
        except (OSError, SourceError):
            # Build farms often have no home that can be written to.
            _write(path := Path(folder, "builtin.pfa"))
            automaton = Automaton.load(path)
        yield automaton
