"""Finds loop idioms in programs and rewrites them. The commands are the public interface."""

__all__: list[str] = []
