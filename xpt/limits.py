"""How large a program may be. docs/xptlang.md lists these for users."""

FILE_MIB = 1
TOKENS = 20_000
NESTING = 50
"""Of blocks."""
EXPRESSION_DEPTH = 100
STREAMS = 64
"""Of inputs, and of outputs."""
STACKS = 256
"""And arrays."""
STRING_BYTES = 8192
"""In all the strings that are matched or printed."""
INDEXED_BYTES = 1 << 20
"""In the strings that are indexed. Each use is a copy of its string in the MLIR."""
MESSAGE_BYTES = 300
"""Of a `fail`. runtime/entry.c has room for this many."""
AHEAD = 1 << 20
"""Symbols that are looked past, or skipped."""
ARRAY_ELEMENTS = 1 << 24
"""In all arrays."""
DEPTH = 1 << 24
"""Of a stack. runtime/machine.h has the same number."""
THREADS = 256
"""runtime/entry.c has the same number."""
