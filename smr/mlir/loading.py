"""Imports MLIR's bindings in half the time."""

import sys
from importlib import import_module


def load_bindings() -> None:
    """They import numpy if they can, only to build dense attributes from Python, which SMR never does."""
    if "mlir.ir" in sys.modules or "numpy" in sys.modules:
        return
    sys.modules["numpy"] = None  # type: ignore[assignment]
    try:
        import_module("mlir.ir")
    finally:
        del sys.modules["numpy"]
