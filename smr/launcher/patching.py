"""Makes the patched copies of a command's sources."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pgc.source import FileError, Location, SourceError
from smr.c.text import lines_with, may_match
from smr.launcher.arguments import Command
from smr.launcher.running import LauncherError, LeftAlone, check_size, run_quietly
from smr.rules.pfa import Automaton, SourceText
from smr.rules.selection import selected
from smr.settings import Settings
from smr.sieve import Sieve
from smr.sites import loops_in

if TYPE_CHECKING:
    from smr.c.program import Program
    from smr.launcher.blas import Blas

_PRAGMA = re.compile(rb"[ \t]*#[ \t]*pragma\b.*")
_STRICT_PRAGMA = re.compile(rb"FENV_ACCESS\s+ON|FENV_ROUND|fp\s+exceptions|float_control|-math|-nans")
_STRICT_ATTRIBUTE = re.compile(rb"optimize_*\s*\([^)]*(?:(?:rounding|trapping)-math|signaling-nans)")
_UNEXPANDED_PRAGMA = re.compile(
    rb"^[ \t]*#[ \t]*pragma[ \t]+"
    rb"(?!omp|acc|message|STDC|(?:GCC|clang) (?:diagnostic|visibility|target|p\w+_options))\w+(.*)",
    re.MULTILINE,
)
_WRAPPING = re.compile(rb"optimize_*\s*\(?[^)\n]*(?:wrapv|no-strict-overflow)")
_MODULES = re.compile(rb"\n(?:export )?(?:module|import)\b[^\n=(]*;")
_APPENDED = b"typedef int smr_appended_text;"


@dataclass
class Outcome:
    patched: dict[int, Path] = field(default_factory=dict)
    reports: list[tuple[Location | None, str]] = field(default_factory=list)
    """Of the rules without a replacement."""
    replaced: list[tuple[Location | None, str]] = field(default_factory=list)
    notes: list[SourceError] = field(default_factory=list)
    """Of the files that could not be read."""
    left: list[SourceError] = field(default_factory=list)
    """Of the files that must stay as they are."""
    object_file: Path | None = None
    """If the only patched file has been compiled already."""


def read_program(
    command: Command,
    source: str,
    language: str = "c",
    *,
    only_loops: bool = False,
    sieve: Sieve | None = None,
) -> Program | None:
    """None if `only_loops` are wanted, and plainly none would pass the `sieve`. Raises LeftAlone."""
    text = run_quietly(command.preprocessing(source, language=language))
    if only_loops and not may_match(text, sieve or Sieve()):
        return None
    check_size(text)
    if language == "c++" and _MODULES.search(text):
        raise LeftAlone("it uses C++ modules")
    pragmas = b"\n".join(line[0] for line in lines_with(b"pragma", _PRAGMA, text))
    if _STRICT_PRAGMA.search(pragmas) or _STRICT_ATTRIBUTE.search(text):
        raise LeftAlone("a pragma or an attribute in it asks for strict floating point")
    # A compiler may leave the macros in a pragma for later, when their definitions are gone.
    if words := {word for line in _UNEXPANDED_PRAGMA.findall(pragmas) for word in re.findall(rb"\w+", line)}:
        definitions = run_quietly(command.preprocessing("-dD", source, language=language))
        if words.intersection(re.findall(rb"^#define (\w+)", definitions, re.MULTILINE)):
            raise LeftAlone("a pragma in it uses a macro")
    wrapping = (
        command.is_on("wrapv") or not command.is_on("strict-overflow", True) or bool(_WRAPPING.search(text))
    )
    threaded = any(map(command.is_on, ("openmp", "openmp-simd", "openacc")))
    flags = command.libclang_flags(language)
    from smr.c.program import Dialect, Program  # loads libclang, which many files never need

    return Program(text, Dialect(flags, wrapping, threaded, command.is_interposable, language == "c++"))


def patch_sources(command: Command, settings: Settings, folder: Path) -> Outcome:
    outcome = Outcome()
    # libclang reads the text with this machine's types.
    if not run_quietly([*command.target_command, "-dumpmachine"]).startswith(os.uname().machine.encode()):
        return outcome

    @cache
    def blas() -> Blas:
        from smr.launcher.blas import find_blas  # most files call nothing

        if (found := find_blas(command.target_command, settings.blas)) is None:
            raise LauncherError(f"{command.compiler} can link no BLAS library")
        return found

    def link_name(name: str) -> str:
        from smr.launcher.blas import is_routine

        return blas().symbol(name) if is_routine(name) else name

    automaton = Automaton.load(selected(settings))
    for position in command.sources:
        source = command.arguments[position]
        if settings.excludes(Path(source.words[0])):
            continue
        patch = _patch_fortran if source.is_fortran else _patch_c
        try:
            patch(command, position, automaton, link_name, folder, outcome, settings.check)
        except LeftAlone as reason:
            start = Location(source.words[0], 1, 1)
            outcome.left.append(FileError(start, f"this file is left as it is: {reason}"))
    return outcome


def _patch_c(
    command: Command,
    position: int,
    automaton: Automaton,
    link_name: Callable[[str], str],
    folder: Path,
    outcome: Outcome,
    checking: bool,
) -> None:
    source = command.arguments[position].words[0]
    language = str(command.dialect(command.arguments[position]))
    program = read_program(
        command, source, language, only_loops=automaton.single_loops, sieve=automaton.sieve
    )
    if not program:
        return
    from smr.c.sifting import sifted_sites

    if automaton.single_loops and not any(map(loops_in, sifted_sites(program, automaton.sieve))):
        return
    from smr.c.winners import find_winners

    if not find_winners(program, automaton):
        return
    from smr.c.rewrite import rewrite  # loads MLIR, which most files never need

    result = rewrite(program, automaton, link_name, checking=checking)
    outcome.reports += [(match.location, match.rule) for match in result.matches if not match.replaced]
    if result.text is None:
        return
    outcome.replaced += [(match.location, match.rule) for match in result.matches if match.replaced]
    # The compiler names its outputs after its inputs.
    copy = folder / str(position) / Path(source).with_suffix(".i").name
    copy.parent.mkdir()
    renames = {name: link_name(name) for each in result.needed_text for name in each.calls}
    copy.write_bytes(result.text + _preprocessed_text(command, source, result.needed_text, renames, copy))
    outcome.patched[position] = copy


def _patch_fortran(
    command: Command,
    position: int,
    automaton: Automaton,
    link_name: Callable[[str], str],
    folder: Path,
    outcome: Outcome,
    checking: bool,
) -> None:
    from smr.fortran.source import Unreadable  # C files need none of this, nor fparser
    from smr.fortran.winners import find_winners
    from smr.launcher import fortran

    path, flang = Path(command.arguments[position].words[0]), fortran.is_flang(command)
    try:
        program = fortran.read_fortran(command, path, flang)
        if not any(find_winners(program, automaton)):
            return
        from smr.fortran.rewrite import rewrite

        module = fortran.module_name(command, program)
        text, matches = rewrite(program, automaton, link_name, module, checking=checking)
    except Unreadable as error:
        outcome.notes.append(SourceError(error.location, f"smr-cc left this file as it is: {error.message}"))
        return
    outcome.reports += [(match.location, match.rule) for match in matches if not match.replaced]
    if text is not None:
        outcome.replaced += [(match.location, match.rule) for match in matches if match.replaced]
        (folder / str(position)).mkdir()
        outcome.patched[position] = fortran.write_copy(text, path, folder / str(position), flang)


def _preprocessed_text(
    command: Command, source: str, texts: list[SourceText], renames: dict[str, str], copy: Path
) -> bytes:
    """Replacements in C, preprocessed as if they followed the source, so that no header comes twice."""
    if not texts:
        return b""
    pragmas = [
        f"#pragma redefine_extname {name} {symbol}\n" for name, symbol in renames.items() if name != symbol
    ]
    appendix = copy.with_name("replacements.c")
    appendix.write_bytes(
        b"\n".join([_APPENDED, *(text.encode() for text in [*pragmas, *(each.text for each in texts)])])
    )
    output = run_quietly(command.preprocessing("-include", source, str(appendix)))
    return b'\n# 1 "%s"' % os.fsencode(appendix) + output.rpartition(_APPENDED)[2]
