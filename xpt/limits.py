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
ARRAY_ELEMENTS = 1 << 24
"""In all arrays."""
DEPTH = 1 << 24
"""Of a stack. runtime/machine.h has the same number."""
