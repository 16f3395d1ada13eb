"""xPTLang: streaming transformations, written as transducers and compiled to native code through MLIR.

text -lexer, parser-> syntax -checking-> model -states-> xpt dialect -pipeline-> llvm dialect -native-> code
"""

from pgc.source import SourceError
from xpt.api import Run, Transducer, compile, compile_text
from xpt.model import RunError

__all__ = ["Run", "RunError", "SourceError", "Transducer", "compile", "compile_text"]
