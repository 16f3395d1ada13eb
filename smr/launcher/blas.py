"""Finds the BLAS that a compiler can link: the system's, or else the one that is installed with SMR."""

import re
import subprocess
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

_SYSTEM_LIBRARIES = ("-lopenblas", "-lblas", "-lcblas")
_ROUTINE = re.compile(r"cblas_\w+|i?[sdcz][a-z0-9]{2,5}_")


@dataclass(frozen=True)
class Blas:
    libraries: tuple[str, ...]
    prefix: str = ""

    @property
    def link_flags(self) -> list[str]:
        """A program that calls no BLAS does not come to depend on one."""
        return ["-Wl,--push-state,--as-needed", *self.libraries, "-Wl,--pop-state"]

    def symbol(self, name: str) -> str:
        return self.prefix + name if is_routine(name) else name


def is_routine(name: str) -> bool:
    return bool(_ROUTINE.fullmatch(name))


def bundled() -> Blas | None:
    # Importing the package would load the library.
    package = find_spec("scipy_openblas32")
    if not package or not package.origin:
        return None
    folder = str(Path(package.origin).with_name("lib"))
    return Blas((f"-L{folder}", "-lscipy_openblas", "-Xlinker", "-rpath", "-Xlinker", folder), "scipy_")


def find_blas(compiler: list[str]) -> Blas | None:
    """Asked anew by every command. It takes one small link, and a cache would outlive the truth."""
    support = ("-lpthread", "-lm") if any(word.lstrip("-").startswith("static") for word in compiler) else ()
    choices = [Blas((library, *support)) for library in _SYSTEM_LIBRARIES] + list(filter(None, [bundled()]))
    with TemporaryDirectory(prefix="smr-") as folder:
        for blas in choices:
            routine = blas.symbol("cblas_dgemm")
            program = f"char {routine}(void); int main(void) {{ return {routine}(); }}\n"
            command = [*compiler, "-w", "-x", "c", "-", "-o", str(Path(folder, "probe")), *blas.link_flags]
            if (
                subprocess.run(command, input=program.encode(), capture_output=True, check=False).returncode
                == 0
            ):
                return blas
    return None
