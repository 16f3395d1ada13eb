"""The compiler for PGL, a macro language that spells out the variants of a rewrite rule.

text -lexer, parser-> syntax -library, resolve, wrapper-> forest -variants-> PAT
"""

__all__: list[str] = []
