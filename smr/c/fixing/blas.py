"""How a fixed file names the BLAS, and declares what it uses of it.

It includes no <cblas.h>: that may be missing, and OpenBLAS's defines `I` and `complex`.
"""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cache
from importlib.resources import files
from pathlib import Path

from mlir import ir

from smr.c import types
from smr.c.fixing.macros import Expander, Macro, Made
from smr.c.fixing.nests import WrittenNest
from smr.c.written import WrittenFile
from smr.ir.nodes import Unsupported
from smr.project.jobs import is_header

_OPTIONS = {
    101: ("CblasRowMajor", "CblasColMajor"),
    111: ("CblasNoTrans", "CblasTrans", "CblasConjTrans"),
    121: ("CblasUpper", "CblasLower"),
    131: ("CblasNonUnit", "CblasUnit"),
    141: ("CblasLeft", "CblasRight"),
}
OPTIONS = {first + n: name for first, names in _OPTIONS.items() for n, name in enumerate(names)}
_MENTION = re.compile(
    rb'(?<!")\b(?:cblas|Cblas|CBLAS)|include\s*[<"][^\n]*(?:cblas|openblas|flexiblas|gsl_|mkl|blis|Accelerate|armpl|essl)'
)
PLAIN_HEADING = "/* Link with a BLAS, such as -lblas or -lopenblas. */"


class Naming(Enum):
    PLAIN = "the usual names, declared by the fix"
    THEIRS = "the usual names, from the file's own <cblas.h>"
    ALIASES = "names that no <cblas.h> has, bound to the library's symbols"


@dataclass(frozen=True)
class Routine:
    symbol: str
    returns: str
    parameters: tuple[str, ...]

    def name(self, naming: Naming) -> str:
        if not self.symbol.startswith("cblas_"):
            return f"smr_fix_{self.symbol}"
        return f"smr_{self.symbol.removeprefix('cblas_')}" if naming is Naming.ALIASES else self.symbol

    def prototype(self, naming: Naming) -> str:
        parameters = ", ".join("int" if each.startswith("CBLAS_") else each for each in self.parameters)
        label = f' SMR_SYMBOL("{self.symbol}")' * (self.name(naming) != self.symbol)
        return f"{self.returns} {self.name(naming)}({parameters or 'void'}){label};"


def routine_of(call: ir.Operation) -> Routine:
    symbol = str(call.attributes["callee"].value)
    if (known := _routines().get(symbol)) and len(known.parameters) == len(call.operands):
        return known
    if not re.fullmatch(r"\w+", symbol):
        raise Unsupported(f"the MLIR function '{symbol}' cannot be called from C")
    kinds = [str(value.type) for value in call.operands]
    parameters = tuple("const void *" if kind == "!llvm.ptr" else types.c_name(kind) for kind in kinds)
    return Routine(symbol, types.c_name(str(call.result.type)) if call.results else "void", parameters)


@cache
def _routines() -> dict[str, Routine]:
    header = WrittenFile("cblas.h", (files("smr.c") / "include" / "cblas.h").read_bytes())
    macros = {x.words[1]: Macro.parse(x.tokens[1:]) for x in header.directives if x.name == "define"}
    text = " ".join(each.text for each in Expander(macros.get).expand(Made(x.text) for x in header.tokens))
    return {
        name: Routine(
            name, returns, tuple(re.sub(r"(?<=.) \w+$(?<!\bvoid)", "", x) for x in listed.split(" , "))
        )
        for returns, name, listed in re.findall(r"(\w+) (cblas_\w+) \( (.*?) \)", text)
    }


def naming_for(nest: WrittenNest) -> Naming:
    file, origins = nest.passage.extent.file, nest.passages.origins
    for directive in file.directives_in(0, nest.passage.extent.start):
        is_certain = not any(each.holds(directive.start) for each in nest.passages.branches(file))
        if is_certain and "".join(directive.words) == "include<cblas.h>":
            return Naming.THEIRS
    # Any file may include a header, and any other header with it.
    if is_header(Path(file.name)):
        return Naming.ALIASES
    if PLAIN_HEADING.encode() in file.data:
        return Naming.PLAIN
    own = {each.name for each in origins.inclusions if not each.is_system and Path(each.name).is_file()}
    texts = [nest.passages.program.text, *(Path(name).read_bytes() for name in own)]
    return Naming.ALIASES if any(map(_MENTION.search, texts)) else Naming.PLAIN
