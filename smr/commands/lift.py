"""smr lift"""

import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from mlir import ir

from pgc.command import write_output
from pgc.source import FileError, Location
from smr.ir.nodes import Block, Unsupported
from smr.launcher.arguments import CXX_SUFFIXES, FORTRAN_SUFFIXES, Command
from smr.launcher.fortran import is_flang, read_fortran
from smr.launcher.patching import read_program
from smr.launcher.running import LauncherError, LeftAlone
from smr.mlir.plugin import new_context
from smr.mlir.writer import Function, Writer, module_text
from smr.normalise import NormalForm, normalise
from smr.sites import Site, Source, loops_in

Lifted = Iterator[tuple[Location, str, NormalForm | Exception]]
"""For each loop: where it is, its procedure, and its form or why it has none."""


def main(options: Namespace) -> int:
    start, suffix = Location(str(options.file), 1, 1), options.file.suffix.lower()
    if not options.file.is_file() or suffix not in (
        ".c",
        ".h",
        ".i",
        ".hpp",
        *CXX_SUFFIXES,
        *FORTRAN_SUFFIXES,
    ):
        problem = "expected a C, C++ or Fortran file" if options.file.exists() else "there is no such file"
        raise FileError(start, problem)
    is_fortran = suffix in FORTRAN_SUFFIXES
    variable, default = (
        ("FC", "gfortran") if is_fortran else ("CXX", "c++") if _is_cxx(options.file) else ("CC", "cc")
    )
    compiler = os.environ.get(variable) or default
    try:
        command = Command([*shlex.split(compiler), *options.flags])
        loops = (_fortran_loops if is_fortran else _c_loops)(command, options.file)
    except LauncherError as error:
        print(error, file=sys.stderr)
        return 1
    except (OSError, ValueError) as error:
        raise FileError(
            start, f"cannot run the {'compiler' if is_fortran else 'C preprocessor'}: {error}"
        ) from None
    except LeftAlone as reason:
        raise FileError(start, f"the file must not be rewritten: {reason}") from None
    notes: list[str] = []
    functions: list[Function] = []
    for location, procedure, form in loops:
        if not isinstance(form, NormalForm):
            why = form if isinstance(form, Unsupported) else "it is nested too deeply"
            notes.append(f"{location}: not lifted: {why}")
            continue
        name, writer = f"{procedure}_{len(functions)}", Writer(form.body)
        writer.statements(form.body)
        functions.append(writer.function(name))
        notes.append(f"{location}: @{name}({', '.join(map(str, functions[-1].arguments))})")
        notes += [f"  assumes {assumption}" for assumption in form.assumptions]
    module = ir.Module.parse(module_text(functions), new_context())
    comments = "".join(f"// {line}\n" for note in notes for line in note.splitlines())
    write_output(None, [os.fsencode(f"{comments}{module}")])
    return 0


def _is_cxx(path: Path) -> bool:
    return path.suffix in (".hpp", *CXX_SUFFIXES)


def _c_loops(command: Command, path: Path) -> Lifted:
    program = read_program(command, str(path), "c++" if _is_cxx(path) else "c")
    assert program
    if program.errors:
        raise next(iter(program.errors.values()))
    return _outermost(
        program.sites(only_loops=True),
        lambda loop: program.lift([loop]),
        lambda loop: (loop.node.location, loop.procedure.node.cursor.spelling or "lambda"),
    )


def _fortran_loops(command: Command, path: Path) -> Lifted:
    program = read_fortran(command, path, is_flang(command))
    return _outermost(
        program.sites(),
        lambda loop: program.lift([loop]).block,
        lambda loop: (loop.head.location, loop.unit.name),
    )


def _outermost(
    blocks: list[list[Site[Source]]],
    lift: Callable[[Source], Block],
    describe: Callable[[Source], tuple[Location, str]],
) -> Lifted:
    """Goes into a loop only if it cannot be lifted whole."""
    for loop in (loop for block in blocks for loop in loops_in(block)):
        try:
            form = normalise(lift(loop.source), restructure=False)
            # Some expressions are refused only when they are written.
            Writer(form.body).statements(form.body)
        except (Unsupported, RecursionError) as reason:
            yield *describe(loop.source), reason
            yield from _outermost(loop.blocks, lift, describe)
        else:
            yield *describe(loop.source), form
