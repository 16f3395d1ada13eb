"""xpt: runs and builds xPTLang programs."""

import errno
import os
import signal
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from pgc.command import exit_status, write_output
from pgc.source import FileError, Location, atomic_output, read_text, report
from xpt.loading import load, standard_programs
from xpt.model import Program, Resource, RunError
from xpt.native import MAX_THREADS, Native, Outcome
from xpt.pipeline import lowered, transducer

_STREAM = Path("-")


def _setting(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not equals:
        raise ArgumentTypeError("expected NAME=VALUE")
    return name, value


def _threads(word: str) -> int:
    if not word.isdecimal() or not 1 <= int(word) <= MAX_THREADS:
        raise ArgumentTypeError(f"expected a number from 1 to {MAX_THREADS}")
    return int(word)


def _parser(verb: str) -> ArgumentParser:
    summaries = {
        name: read_text(path).partition("\n")[0].lstrip("# ") for name, path in standard_programs().items()
    }
    parser = ArgumentParser(
        prog=f"xpt {verb}",
        epilog="\n".join(
            ["standard programs:", *(f"  {name:<18} {text}" for name, text in summaries.items())]
        ),
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("program", metavar="PROGRAM", help="a file, or the name of a standard program")
    add(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="give a parameter a value",
    )
    if verb == "run":
        add(
            "inputs",
            nargs="*",
            type=Path,
            metavar="INPUT",
            help="one for each input (default: -, standard input)",
        )
        add(
            "-o",
            dest="outputs",
            nargs="+",
            action="extend",
            type=Path,
            metavar="OUTPUT",
            help="one for each output (default: -)",
        )
        add("--threads", type=_threads, default=0, metavar="N", help="default: one for each core, up to 16")
        add("--explain", action="store_true", help="say how the work was shared, or why it was not")
    else:
        add(
            "--emit",
            required=True,
            choices=("xpt", "llvm-dialect", "llvm", "dot", "so"),
            help="what to write",
        )
        add(
            "-o",
            dest="output",
            type=Path,
            default=_STREAM,
            metavar="FILE",
            help="default: -, standard output",
        )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = ArgumentParser(
        prog="xpt",
        usage="xpt run PROGRAM INPUT... -o OUTPUT...\n       xpt build PROGRAM --emit STAGE -o FILE",
        description="Compiles a streaming transformation to native code. Each command has its own --help.",
    )
    parser.add_argument("verb", choices=("run", "build"), metavar="COMMAND", help="run or build")
    verb = parser.parse_args(words[:1]).verb
    options = _parser(verb).parse_intermixed_args(words[1:])

    def job() -> int | None:
        program = load(options.program, dict(options.set))
        for warning in program.warnings:
            report(warning, "warning")
        if verb == "run":
            return _run(program, options)
        _build(program, options.output, options.emit)
        return 0

    if (status := exit_status(job)) == 128 + signal.SIGINT:
        # Native code may still be running, and Python would wait for it.
        os._exit(status)
    return status


def _refuse(file: object, message: str) -> FileError:
    return FileError(Location(str(file), 1, 1), message)


def _check_streams(program: Program, kind: str, streams: Sequence[Resource], paths: Sequence[Path]) -> None:
    if len(paths) != len(streams):
        names = ", ".join(each.name for each in streams)
        raise _refuse(program.file, f"expected a file for each {kind} ({names}), but got {len(paths)}")
    # Two readers can share a file, and two writers only one that keeps nothing.
    shared = [
        os.path.realpath(x) for x in paths if x == _STREAM or (kind == "output" and x != Path(os.devnull))
    ]
    if len(set(shared)) < len(shared):
        raise _refuse(program.file, f"two {kind}s are given the same file")


def _check_spares(program: Program, outputs: Sequence[Path]) -> None:
    for path in (each for each in outputs if os.path.realpath(each) == os.path.realpath(program.file)):
        raise _refuse(path, "the output would overwrite the program")


def _interruptibly(job: Callable[[], Outcome]) -> Outcome:
    """Python sees Ctrl-C only in a thread that is not in native code."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(job)
    pool.shutdown(wait=False)
    return future.result()


def _run(program: Program, options: Namespace) -> int:
    inputs, outputs = options.inputs or [_STREAM], options.outputs or [_STREAM]
    _check_streams(program, "input", program.inputs, inputs)
    _check_streams(program, "output", program.outputs, outputs)
    _check_spares(program, outputs)
    native = Native(program, lowered(transducer(program)))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as files:
            try:
                sources = [
                    0 if x == _STREAM else files.enter_context(x.open("rb", 0)).fileno() for x in inputs
                ]
            except OSError as error:
                raise _refuse(error.filename, f"cannot read the file: {error.strerror}") from None
            sinks = [1 if x == _STREAM else files.enter_context(atomic_output(x)).fileno() for x in outputs]
            outcome = _interruptibly(lambda: native.on_files(sources, sinks, options.threads))
            if outcome.error:
                raise outcome.error
    except RunError:
        if outcome.system_error == errno.EPIPE:
            return 128 + signal.SIGPIPE
        raise
    if options.explain:
        shared = f"threads shared {outcome.chunks:,} chunks, of which {outcome.redone:,} were run again"
        report(
            _refuse(
                program.file, f"it ran sequentially, because {outcome.remark}" if outcome.remark else shared
            ),
            "remark",
        )
    return 0


def _build(program: Program, output: Path, stage: str) -> None:
    from xpt import library

    _check_spares(program, [output])
    if stage == "so":
        header = output.with_name(f"{output.name.partition('.')[0]}.h") if output.name else output
        if output in (_STREAM, header):
            raise _refuse(program.file, "a library needs a file of its own: add -o NAME.so")
        name = library.library_name(output)
        code = library.shared_library(program, name)
        with atomic_output(output) as binary, atomic_output(header) as text:
            binary.write(code)
            text.write(library.header(program, name))
    elif stage == "llvm":
        write_output(output, [library.llvm_text(program)])
    elif stage == "dot":
        from xpt.drawing import dot

        write_output(output, [dot(transducer(program)).encode()])
    else:
        module = transducer(program)
        write_output(output, [str(module if stage == "xpt" else lowered(module)).encode()])
