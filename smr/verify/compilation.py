"""Compiles a rule's pattern twice: as it is, and as `smr-rewrite` leaves it with only this rule."""

import ctypes
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
from mlir import ir
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager

from smr.mlir.plugin import run_pass
from smr.mlir.reader import operations
from smr.rules.build import Entry, document
from smr.rules.lifting import rule_context
from smr.rules.pfa import encode
from smr.verify.analysis import TO_LOOPS, descendants
from smr.verify.libraries import address_of
from smr.verify.shape import Dtype, Unrunnable

TO_LLVM = (
    f"builtin.module({TO_LOOPS},convert-complex-to-standard,convert-scf-to-cf,convert-math-to-llvm,"
    "convert-math-to-libm,convert-to-llvm,reconcile-unrealized-casts)"
)
_SIGNAL = "smr_verify_replacing"


class NeverApplies(Exception):
    """Why the pass left the pattern as it was."""


def _signalling(action: str) -> str:
    """The action, with a replacement that first says that it runs."""
    with rule_context(), ir.Location.unknown():
        module = ir.Module.parse(action)
        module.body.append(ir.Operation.parse(f"func.func private @{_SIGNAL}()"))
        body = ir.SymbolTable(module.operation)["smr.replacement"].regions[0].blocks[0]
        callee = {"callee": ir.FlatSymbolRefAttr.get(_SIGNAL)}
        ir.Operation.create("func.call", attributes=callee, ip=ir.InsertionPoint.at_block_begin(body))
        return str(module)


def _apply(pass_: str, entry: Entry, action: dict[str, Any] | None) -> ir.Module:
    """Runs a pass of the plugin on the entry's own pattern, with no rule but that action, if any."""
    module = ir.Module.parse(entry.pattern, rule_context())
    with NamedTemporaryFile(prefix="smr-", suffix=".pfa") as file:
        file.write(encode(document([replace(entry, actions={("", "", False): action})] if action else [])))
        file.flush()
        run_pass(pass_, module.operation, Path(file.name))
    return module


def _pattern(module: ir.Module) -> ir.Operation:
    return ir.SymbolTable(module.operation)["smr.pattern"].operation


def _both_versions(entry: Entry, action: dict[str, Any]) -> ir.Module:
    module = _apply("smr-rewrite", entry, {**action, "mlir": _signalling(action["mlir"])})
    calls = (op for op in descendants(_pattern(module)) if op.name == "func.call")
    signals = [op for op in calls if op.attributes["callee"].value == _SIGNAL]
    if not signals:
        if len(_pattern(_apply("smr-plan", entry, {**action, "mlir": None})).attributes["smr.matches"]):
            raise NeverApplies("its guard is false whatever the input")
        raise NeverApplies("its pattern does not match even itself; matching must determine every parameter")
    branch = signals[0].parent
    if len(signals) == 1 and branch.name == "scf.if" and not branch.results:
        # The fallback is the pattern itself. Without it, an input that the guard refuses costs nothing.
        for op in reversed([op for block in branch.regions[1].blocks for op in operations(block)][:-1]):
            op.erase()
    # The pass also lowers the pattern's own `smr` ops.
    original = _apply("smr-rewrite", entry, None)
    _pattern(module).attributes["sym_name"] = ir.StringAttr.get("smr.rewritten", module.context)
    module.body.append(_pattern(original).clone(ip=False))
    return module


class Compiled:
    def __init__(self, entry: Entry, action: dict[str, Any], results: Sequence[Dtype]) -> None:
        module = _both_versions(entry, action)
        PassManager.parse(TO_LLVM, module.context).run(module.operation)
        for op in descendants(module.operation):
            if not op.name.startswith("llvm."):
                raise Unrunnable(f"'{op.name}' cannot be compiled for this machine")
        self.replaced = False
        """Set when the replacement starts."""
        self._signal = ctypes.CFUNCTYPE(None)(lambda: setattr(self, "replaced", True))
        self._results = np.dtype([("", dtype) for dtype in results], align=True)
        self._engine = ExecutionEngine(module, opt_level=0)
        for op in operations(module.body):
            if op.name == "llvm.func" and not op.regions[0].blocks:
                self._link(op.attributes["sym_name"].value)
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
        self._original, self._rewritten = (
            prototype(self._engine.raw_lookup(name)) for name in ("smr.pattern", "smr.rewritten")
        )

    def _link(self, name: str) -> None:
        address = ctypes.cast(self._signal, ctypes.c_void_p).value if name == _SIGNAL else address_of(name)
        if not address:
            raise Unrunnable(f"the function '{name}' was not found; name its library in LD_PRELOAD")
        self._engine.raw_register_runtime(name, ctypes.c_void_p(address))

    def call(self, arguments: Sequence[bytes], *, rewritten: bool) -> list[np.generic]:
        """Through the engine's packed interface: a pointer to each argument, and one to the results."""
        results = ctypes.create_string_buffer(self._results.itemsize + 1)
        pointers = (ctypes.c_char_p * (len(arguments) + 1))(*arguments, ctypes.cast(results, ctypes.c_char_p))
        self.replaced = False
        (self._rewritten if rewritten else self._original)(pointers)
        return list(np.frombuffer(results.raw, self._results, 1)[0]) if self._results.names else []
