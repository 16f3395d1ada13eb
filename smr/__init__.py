"""Finds loop idioms in programs and rewrites them. The commands and these names are the public interface."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pgc.source import Location, SourceError
    from smr.api import Match, Miss, Result, build, expand, rewrite, scan

__all__ = ["Location", "Match", "Miss", "Result", "SourceError", "build", "expand", "rewrite", "scan"]


def __getattr__(name: str) -> object:
    """Every compilation through smr-cc imports this package, and needs none of these."""
    if name not in __all__:
        raise AttributeError(f"module 'smr' has no attribute '{name}'")
    return getattr(import_module("smr.api"), name)
