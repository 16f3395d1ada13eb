"""smr lift"""

import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import count

from mlir import ir

from pgc.command import write_output
from pgc.source import FileError, Location
from smr.c.program import Program, Statement
from smr.ir.nodes import Unsupported
from smr.launcher.arguments import Command
from smr.launcher.patching import LauncherError, read_program
from smr.mlir.plugin import new_context
from smr.mlir.writer import Function, Writer, module_text
from smr.normalise import normalise
from smr.sites import Site, loops_below, loops_in


def main(options: Namespace) -> int:
    start = Location(str(options.file), 1, 1)
    if not options.file.is_file() or options.file.suffix.lower() not in (".c", ".h", ".i"):
        raise FileError(start, "expected a C file" if options.file.exists() else "there is no such file")
    try:
        program = read_program(
            Command([*shlex.split(os.environ.get("CC") or "cc"), *options.flags]), str(options.file)
        )
    except LauncherError as error:
        print(error, file=sys.stderr)
        return 1
    except (OSError, ValueError) as error:
        raise FileError(start, f"cannot run the C preprocessor: {error}") from None
    if program is None:
        raise FileError(start, "the file is too large, or has a pragma that forbids rewriting it")
    if program.errors:
        raise next(iter(program.errors.values()))
    notes: list[str] = []
    numbers = count()
    loops = [loop for block in program.sites(only_loops=True) for loop in loops_in(block)]
    functions = list(_lifted(loops, program, numbers, notes))
    module = ir.Module.parse(module_text(functions), new_context())
    comments = "".join(f"// {line}\n" for note in notes for line in note.splitlines())
    write_output(None, [os.fsencode(f"{comments}{module}")])
    return 0


def _lifted(
    loops: list[Site[Statement]], program: Program, numbers: Iterator[int], notes: list[str]
) -> Iterator[Function]:
    """Each outermost loop that can be lifted, as a function of the variables that it uses."""
    for loop in loops:
        node = loop.source.node
        try:
            form = normalise(program.lift([loop.source]), restructure=False)
        except (Unsupported, RecursionError) as reason:
            why = reason if isinstance(reason, Unsupported) else "it is nested too deeply"
            notes.append(f"{node.location}: not lifted: {why}")
            yield from _lifted(loops_below(loop), program, numbers, notes)
            continue
        name = f"{loop.source.procedure.node.cursor.spelling}_{next(numbers)}"
        writer = Writer(form.body)
        writer.statements(form.body)
        function = writer.function(name)
        notes.append(f"{node.location}: @{name}({', '.join(map(str, function.arguments))})")
        notes += [f"  assumes {assumption}" for assumption in form.assumptions]
        yield function
