"""MLIR's syntax for literals, which needs no MLIR."""

import os


def quoted(text: str) -> str:
    """`text` as an MLIR string literal."""
    if text.isascii() and text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return (
        '"'
        + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in os.fsencode(text))
        + '"'
    )
