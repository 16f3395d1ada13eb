"""Prints plans as source code, in any language."""
