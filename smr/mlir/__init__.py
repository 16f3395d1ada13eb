"""Nests to and from MLIR, and the native plugin."""
