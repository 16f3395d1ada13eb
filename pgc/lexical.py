"""Regular expressions for the text in which a bracket is no bracket: comments and literals.

Whatever is left open runs to the end of its line or file, so no expression ever scans the same text twice.
"""

BLOCK_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)"
C_COMMENT = rf"//(?:\\\n|.)*+|{BLOCK_COMMENT}"
C_LITERAL = r""""(?:\\[\s\S]|[^"\\\n])*+"?|'(?:\\[\s\S]|[^'\\\n])*+'?"""
C_DIGIT_SEPARATORS = r"\b\d\w*+(?:'\w++)*+"
CPP_RAW_STRING = r"""\b(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\((?s:.*?)(?:\)(?P=fence)"|\Z)"""

FORTRAN_COMMENT = r"!.*"
FORTRAN_LITERAL = r""""(?:&[ \t]*\n|[^"\n])*+"?|'(?:&[ \t]*\n|[^'\n])*+'?"""
FIXED_FORM_COMMENT = r"(?<=\n)[cC*].*"
# A continuation line has any character in column 6, even a quote or `!`.
FIXED_FORM_CONTINUATION = r"\n {5}[^\s0{}]"
FIXED_FORM_LITERAL = (
    rf""""(?:{FIXED_FORM_CONTINUATION}|[^"\n])*+"?|'(?:{FIXED_FORM_CONTINUATION}|[^'\n])*+'?"""
)

MLIR_COMMENT = r"//.*"
MLIR_LITERAL = r""""(?:\\.|[^"\\\n])*+"?"""
