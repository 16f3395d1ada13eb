"""Which files to scan, and how each is compiled."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pgc.source import FileError, Location, SourceError, read_bytes
from smr.launcher.arguments import CXX_SUFFIXES, FORTRAN_SUFFIXES
from smr.settings import Settings

_CXX_HEADERS = (".hpp", ".hh", ".hxx", ".h++")
_COMPILERS = {"c": ("CC", "cc"), "c++": ("CXX", "c++"), "fortran": ("FC", "gfortran")}
_BUILD_FOLDER_MARKS = {"CMakeCache.txt", "meson-info", "pyvenv.cfg"}
_INCLUDE = re.compile(rb"""^[ \t]*#?[ \t]*include[ \t]*["'<]([^"'>\n\0]+)""", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Job:
    path: Path
    """Without symbolic links."""
    source: str
    """As the compiler is given it."""
    language: str
    words: tuple[str, ...]
    """The compiler and its flags."""
    folder: Path
    """Where the compiler runs."""


def language_of(path: Path) -> str | None:
    if path.suffix in (*CXX_SUFFIXES, *_CXX_HEADERS):
        return "c++"
    if path.suffix.lower() in FORTRAN_SUFFIXES:
        return "fortran"
    return "c" if path.suffix in (".c", ".h") else None


def is_header(path: Path) -> bool:
    return path.suffix in (".h", *_CXX_HEADERS)


def default_compiler(language: str) -> list[str]:
    variable, default = _COMPILERS[language]
    try:
        return without_launcher(shlex.split(os.environ.get(variable, ""))) or [default]
    except ValueError as error:
        raise FileError(Location(f"${variable}", 1, 1), f"cannot read the command: {error}") from None


def without_launcher(words: list[str]) -> list[str]:
    """The command that smr-cc would run, if it is one of smr-cc."""
    for position, word in enumerate(words[:2]):
        if Path(word).name == "smr-cc":
            from smr.commands.options import launcher_options

            try:
                return list(launcher_options(words[position + 1 :]).command)
            except SystemExit:
                raise ValueError("smr-cc would refuse its options") from None
    return words


def files_in(paths: Sequence[Path], settings: Settings) -> tuple[list[Path], list[SourceError]]:
    """Sources and headers. A file that is named is taken even if it is excluded."""
    files: dict[Path, Path] = {}
    errors: list[SourceError] = []

    def refuse(path: object, message: str) -> None:
        errors.append(FileError(Location(str(path), 1, 1), message))

    def walk(root: Path) -> Iterator[Path]:
        for folder, folders, names in os.walk(root, onerror=lambda e: refuse(e.filename, e.strerror or "")):
            if Path(folder) != root and _BUILD_FOLDER_MARKS.intersection(names + folders):
                folders[:] = names[:] = []
            folders[:] = sorted(
                x for x in folders if not x.startswith(".") and not settings.excludes(Path(folder, x))
            )
            found = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
            yield from (x for x in found if language_of(x) and not settings.excludes(x) and _is_file(x))

    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            files |= {each.resolve(): each for each in walk(path)}
        elif not os.path.isfile(path):  # noqa: PTH113
            refuse(path, "expected a file or a folder" if os.path.lexists(path) else "there is no such file")
        elif not language_of(path):
            refuse(path, "expected a C, C++ or Fortran file")
        else:
            files[path.resolve()] = path
    return list(files.values()), errors


def _is_file(path: Path) -> bool:
    """Or may be one, in a folder that cannot be entered. Its job then says so."""
    try:
        return path.is_file()
    except PermissionError:
        return True


def plain_jobs(files: Sequence[Path], flags: Sequence[str]) -> list[Job]:
    """For files whose build is unknown."""
    guessed = _include_folders(files)
    has_c = any(path.suffix == ".c" for path in files)
    has_cxx = any(path.suffix in CXX_SUFFIXES for path in files)
    jobs = []
    for path in files:
        language = "c++" if path.suffix == ".h" and has_cxx and not has_c else str(language_of(path))
        # These come after the system's, so a guess hides nothing.
        option = "-I" if language == "fortran" else "-idirafter"
        includes = (word for folder in guessed for word in (option, str(folder)))
        source = f"./{path}" if str(path).startswith(("-", "@")) else str(path)
        words = (*default_compiler(language), *flags, *includes)
        jobs.append(Job(path.resolve(), source, language, words, Path.cwd()))
    return jobs


def _include_folders(files: Sequence[Path]) -> list[Path]:
    """Those that hold an included header which only one of the files can be."""
    by_name: dict[str, list[Path]] = {}
    for path in filter(is_header, files):
        by_name.setdefault(path.name, []).append(path.absolute())
    folders = set()
    for path in files if by_name else ():
        try:
            names = _INCLUDE.findall(read_bytes(path))
        except SourceError:
            continue  # Its job will say so.
        for parts in (Path(os.fsdecode(name)).parts for name in names):
            fitting = [x for x in by_name.get("".join(parts[-1:]), []) if x.parts[-len(parts) :] == parts]
            if len(fitting) == 1 and not path.parent.joinpath(*parts).exists():
                folders.add(fitting[0].parents[len(parts) - 1])
    return sorted(folders)
