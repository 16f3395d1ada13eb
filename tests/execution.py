"""Runs MLIR on NumPy arrays, with a BLAS that notes its calls."""

import ctypes
import re

import numpy as np
from mlir import ir
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager
from mlir.runtime import get_ranked_memref_descriptor

from smr.verify.compilation import TO_LLVM
from smr.verify.libraries import address_of

_TYPES = {
    "i32": ctypes.c_int,
    "f32": ctypes.c_float,
    "f64": ctypes.c_double,
    "!llvm.ptr": ctypes.c_void_p,
    "": None,
}


def execute(text, *arguments):
    """Calls `@main` on copies of the arguments. Gives the arrays afterwards, and the routines called."""
    called, callbacks = [], {}
    for name, parameters, result in re.findall(r"func.func private @(cblas_\w+)\((.*)\)(?: -> (\w+))?", text):
        signature = ctypes.CFUNCTYPE(_TYPES[result], *(_TYPES[each] for each in parameters.split(", ")))
        routine = signature(address_of(name))
        callbacks[name] = signature(lambda *values, n=name, r=routine: (called.append(n), r(*values))[1])
    with ir.Context():
        module = ir.Module.parse(text)
        ir.SymbolTable(module.operation)["main"].attributes["llvm.emit_c_interface"] = ir.UnitAttr.get()
        PassManager.parse(TO_LLVM).run(module.operation)
        engine = ExecutionEngine(module, opt_level=1)
    for name, callback in callbacks.items():
        engine.raw_register_runtime(name, ctypes.cast(callback, ctypes.c_void_p))
    owners = {
        id(each.base): each.base.copy()
        for each in arguments
        if isinstance(each, np.ndarray) and each.base is not None
    }

    def copied(array):
        if array.base is None:
            return array.copy()
        offset = array.ctypes.data - array.base.ctypes.data
        return np.ndarray(array.shape, array.dtype, owners[id(array.base)], offset, array.strides)

    values = [copied(each) if isinstance(each, np.ndarray) else each for each in arguments]
    pointers = [
        ctypes.pointer(
            ctypes.pointer(get_ranked_memref_descriptor(each))
            if isinstance(each, np.ndarray)
            else ctypes.c_long(each)
        )
        for each in values
    ]
    engine.invoke("main", *pointers)
    return [
        each if each.base is None else each.base for each in values if isinstance(each, np.ndarray)
    ], called


def same_results(before, after, *arguments):
    """Checks that two modules agree, and gives the routines that the second called."""
    wanted, _ = execute(before, *arguments)
    found, called = execute(after, *arguments)
    for a, b in zip(wanted, found, strict=True):
        np.testing.assert_allclose(
            b, a, rtol=1e-4 if a.dtype == np.float32 else 1e-11, atol=1e-4 if a.dtype == np.float32 else 1e-11
        )
    return called
