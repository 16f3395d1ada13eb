"""Takes a program through MLIR: from the xpt dialect, by its passes, to the llvm dialect."""

from collections.abc import Sequence

from mlir import ir
from mlir.passmanager import PassManager

from smr.mlir.plugin import register
from xpt.model import Program
from xpt.states import SYMBOL, transducer_text

OPTIMISATIONS = (
    "xpt-disambiguate-strings",
    "xpt-reduce-topology",
    "xpt-coalesce-blocks",
    "xpt-reduce-stacks",
)
_LOWERINGS = (
    "convert-xpt-to-cf",
    "convert-arith-to-llvm",
    "convert-cf-to-llvm",
    "convert-func-to-llvm",
    "reconcile-unrealized-casts",
)


def _run(module: ir.Module, pipeline: str) -> ir.Module:
    PassManager.parse(f"builtin.module({pipeline})", module.context).run(module.operation)
    return module


def transducer(
    program: Program, optimisations: Sequence[str] = OPTIMISATIONS, symbol: str = SYMBOL
) -> ir.Module:
    # Each has a context of its own, so that threads can compile at once.
    context = ir.Context(load_on_create_dialects=[])
    context.enable_multithreading(False)
    register("xptRegister", context)
    module = ir.Module.parse(transducer_text(program, symbol), context)
    return _run(module, f"xpt.transducer({','.join(optimisations)})") if optimisations else module


def lowered(module: ir.Module) -> ir.Module:
    """In place."""
    return _run(module, ",".join(_LOWERINGS))
