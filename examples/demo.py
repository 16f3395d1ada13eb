"""Rewrites layer.c, shows the change, and compares the two programs' times and results."""

import difflib
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from smr.c.rewrite import rewrite
from smr.launcher.arguments import Command
from smr.launcher.patching import read_program
from smr.rules.pfa import BUILT_IN, Automaton

SOURCE = Path(__file__).with_name("layer.c")
COMPILER = [*shlex.split(os.environ.get("CC") or "cc"), "-O2"]
LAUNCHER = str(Path(sys.executable).with_name("smr-cc"))
# Far above what reordering sums of this length can change, and far below any one product.
TOLERANCE = 1e-10


def own_lines(preprocessed: bytes) -> Iterator[str]:
    """Without line markers and system headers."""
    in_header = False
    for line in preprocessed.decode(errors="replace").splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            in_header = not marker[1].endswith(".c")
        elif not in_header:
            yield line


def difference(source: Path) -> list[str]:
    """What smr-cc does to the preprocessed text. Empty if it leaves the file alone."""
    program = read_program(Command(COMPILER), str(source))
    automaton = Automaton.load(BUILT_IN)
    text = program and rewrite(program, automaton, readable=True).text
    if not program or not text:
        return []
    before, after = list(own_lines(program.text)), list(own_lines(text))
    return list(difflib.unified_diff(before, after, source.name, "rewritten", lineterm=""))


def build(compiler: list[str], source: Path, executable: Path) -> Path:
    # Without SMR_STRICT, a failure of smr-cc would only be a warning.
    subprocess.run([*compiler, source, "-o", executable], env={**os.environ, "SMR_STRICT": "1"}, check=True)
    return executable


def run(executable: Path) -> tuple[float, list[float]]:
    """The time and the results that the program prints, with BLAS on one thread like the loop."""
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    time, *results = subprocess.check_output([executable], env=environment, text=True).splitlines()
    return float(time.split()[0]), [float(result) for result in results]


def compare(expected: list[float], actual: list[float]) -> str:
    if not expected or len(expected) != len(actual):
        sys.exit(f"The programs differ: they print {len(expected):,} and {len(actual):,} results.")
    errors = [abs(x - y) for x, y in zip(expected, actual, strict=True)]
    if wrong := sum(not error <= TOLERANCE for error in errors):
        sys.exit(f"The programs differ in {wrong:,} of {len(errors):,} results.")
    return f"All {len(errors):,} results agree; the largest difference is {max(errors):.1e}."


def main(source: Path = SOURCE) -> None:
    if not (diff := difference(source)):
        sys.exit(f"Nothing in {source.name} was rewritten.")
    function = re.search(r"^void multiply.*?^}", source.read_text(), re.MULTILINE | re.DOTALL)
    assert function
    print(f"The loop in {source.name}:", "", function[0], "", "What smr-cc compiles:", "", *diff, sep="\n")

    with TemporaryDirectory() as folder:
        before, expected = run(build(COMPILER, source, Path(folder, "before")))
        rewritten = build([LAUNCHER, *COMPILER], source, Path(folder, "after"))
        if b"cblas_dgemm" not in rewritten.read_bytes():
            sys.exit("The program that smr-cc built does not call BLAS.")
        after, actual = run(rewritten)
    command = shlex.join([*COMPILER, source.name])
    print("\nOn one thread:\n")
    print(f"         {command}  {before:7.3f} s")
    print(f"  smr-cc {command}  {after:7.3f} s   {before / after:.1f} times as fast\n")
    print(compare(expected, actual))


if __name__ == "__main__":
    main()
