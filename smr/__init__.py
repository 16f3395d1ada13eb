"""Finds loop idioms in programs and rewrites them. The commands and these names are the public interface."""

from pgc.source import Location, SourceError
from smr.api import Match, Miss, Result, build, expand, rewrite, scan

__all__ = ["Location", "Match", "Miss", "Result", "SourceError", "build", "expand", "rewrite", "scan"]
