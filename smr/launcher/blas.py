"""Finds the BLAS that a compiler can link: the system's, or else the one that is installed with SMR."""

import re
import subprocess
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from smr.settings import Settings

_SYSTEM_LIBRARIES = ("-lopenblas", "-lblas", "-lcblas")
_PROBES = {
    ".c": "char {0}(void); int main(void) {{ return {0}(); }}\n",
    ".f90": "interface; subroutine {0}() bind(c); end; end interface; call {0}; end\n",
}
# cpp/SmrRewrite.cpp has the same names, because the plugin also runs without Python.
_ROUTINE = re.compile(
    r"cblas_\w+|i?[sdcz]{1,3}(axpb?y|copy|scal|swap|dot[uc]?|nrm2|asum|amax|rotm?g?"
    r"|(g[eb]|(skew)?s[ybp]|h[ebp]|t[rbp])([ms][mv](tr?)?|r[uc2]?|r2?k))_"
)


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


def link_flags(compiler: list[str], settings: Settings) -> list[str]:
    blas = find_blas(compiler, settings.blas)
    return blas.link_flags if blas else []


def is_routine(name: str) -> bool:
    return bool(_ROUTINE.fullmatch(name))


def bundled() -> Blas | None:
    # Importing the package would load the library.
    package = find_spec("scipy_openblas32")
    if not package or not package.origin:
        return None
    folder = str(Path(package.origin).with_name("lib"))
    return Blas((f"-L{folder}", "-lscipy_openblas", "-Xlinker", "-rpath", "-Xlinker", folder), "scipy_")


def find_blas(compiler: list[str], name: str | None = None) -> Blas | None:
    """Asked anew by every command. It takes one small link, and a cache would outlive the truth."""
    support = ("-lpthread", "-lm") if any(word.lstrip("-").startswith("static") for word in compiler) else ()
    choices = [Blas((library, *support)) for library in _SYSTEM_LIBRARIES] + list(filter(None, [bundled()]))
    is_fortran = re.search(r"fort|flang|f77|f9[05]|ftn|fc$", Path(compiler[0]).name)
    suffix, language = (".f90", []) if is_fortran else (".c", ["-x", "c"])
    with TemporaryDirectory(prefix="smr-") as folder:
        for blas in choices:
            probe = Path(folder, f"probe{suffix}")
            probe.write_text(_PROBES[suffix].format(blas.symbol("cblas_dgemm")))
            command = [
                *compiler,
                "-w",
                *language,
                str(probe),
                "-o",
                str(probe.with_suffix("")),
                *blas.link_flags,
            ]
            if subprocess.run(command, capture_output=True, check=False).returncode == 0:
                return blas
    return None
