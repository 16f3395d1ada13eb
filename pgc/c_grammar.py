"""Finds syntax errors in C that has not been preprocessed.

Headers are not read, so a name is taken for a type whenever that lets pycparser get further.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

from pycparser import c_ast, c_lexer, c_parser

from pgc import lexical
from pgc.grammar import Fault, Grammar
from pgc.source import line_range

_TOKEN = re.compile(rf"{lexical.C_LITERAL}|\w+|\S")
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(?:else|elif|if[ \t]+0)", re.MULTILINE)
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_EXTENSION = re.compile(
    rf"{lexical.C_LITERAL}"
    r"|(?P<word>\b(?:__restrict(?:__)?|__extension__|__inline(?:__)?|__(?:real|imag)__)\b"
    r"|(?:(?<=\bfloat )|(?<=\bdouble ))\s*complex\b|\bcomplex(?=\s+(?:float|double|long)\b))"
    r"|(?P<annotation>\b(?:__attribute__|__declspec|alignas|(?:__)?asm(?:__)?(?:\s+\w+)?)\s*\(|\[(?=\[))"
    r"|(?P<type>\b(?:__)?typeof(?:__)?\s*\()"
)
_POSITION = re.compile(r"[^:]*:(\d+):(\d+): (.*)", re.DOTALL)
_TYPE_NAME_REACH = 8  # tokens from an unknown type name to where the parser gives up


@lru_cache(maxsize=256)
def _find_fault(text: str) -> Fault | None:
    plain = _standard_c(text)
    types: list[str] = []
    fault = _parse(plain, types)
    while fault:
        for name in _possible_types(plain, fault):
            retried = _parse(plain, [*types, name])
            if retried is None or retried.end > fault.end:
                types.append(name)
                fault = retried
                break
        else:
            return None if _needs_preprocessor(text, fault) else fault
    return None


def _possible_types(text: str, fault: Fault) -> list[str]:
    """The names just before a fault, and the first of its statement."""
    tokens = _TOKEN.findall(text, 0, fault.end)
    openers = [token for before, token in pairwise(tokens[:-1]) if before in (";", "{", "}")]
    candidates = [*reversed(tokens[-_TYPE_NAME_REACH:]), *openers[-1:]]
    return list(dict.fromkeys(filter(str.isidentifier, candidates)))


def _find_condition_fault(text: str) -> Fault | None:
    before = "void f(void) { if ("
    fault = _find_fault(f"{before}{text}) ; }}")
    if fault is None:
        return None
    start, end, focus = (max(at - len(before), 0) for at in (fault.start, fault.end, fault.focus))
    return replace(fault, start=start, end=end, focus=focus)


def _needs_preprocessor(text: str, fault: Fault) -> bool:
    """Whether the code's own macros or `#if` could explain a fault. Then only a compiler can judge."""
    statement = text[text.rfind("\n", 0, fault.start) + 1 : fault.end]
    return bool(_CONDITIONAL.search(text) or set(_MACRO.findall(text)) & set(_TOKEN.findall(statement)))


def _standard_c(text: str) -> str:
    """`text` without directives and compilers' extensions, every other character in its place."""
    text = re.sub(r"[^\W\x00-\x7f]", "_", _DIRECTIVE.sub(lambda line: " " * len(line[0]), text))
    for match in _EXTENSION.finditer(text):
        if match.lastgroup:
            end = match.end() if match.lastgroup == "word" else _past_bracket(text, match.end())
            stand_in = "int" if match.lastgroup == "type" else ""
            blank = re.sub(r".", " ", text[match.start() + len(stand_in) : end])
            text = text[: match.start()] + stand_in + blank + text[end:]
    return text


def _past_bracket(text: str, inside: int) -> int:
    depth = 1
    for token in _TOKEN.finditer(text, inside):
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if depth == 0:
            return token.end()
    return len(text)


class _WatchedLexer(c_lexer.CLexer):
    """Remembers its last token, since some of pycparser's errors come without a position."""

    position = (1, 1)

    def token(self) -> Any:
        if token := super().token():
            self.position = token.lineno, token.column
        return token


def _parse(text: str, types: list[str]) -> Fault | None:
    parser = c_parser.CParser(lexer=_WatchedLexer)
    prelude = "".join(f"typedef int {name};" for name in types)
    try:
        unit = parser.parse(f"{prelude}\n{text}")
    except c_parser.ParseError as error:
        located = _POSITION.match(str(error))
        line, column = (int(located[1]), int(located[2])) if located else parser.clex.position
        return _fault_at(text, line, column) if line > 1 else Fault("", 0, 0, 0)
    except RecursionError:
        line, column = parser.clex.position
        return _fault_at(text, line, column, "the code is nested too deeply")
    for target in _unassignable_targets(unit):
        return _fault_at(text, target.coord.line, target.coord.column, "this cannot be assigned to")
    return None


def _unassignable_targets(unit: Any) -> Iterator[Any]:
    nodes = [unit]
    while nodes:
        node = nodes.pop()
        nodes += reversed(list(node))
        target = node.lvalue if isinstance(node, c_ast.Assignment) else None
        # `t *p = q` looks like a product while `t` is not known to be a type.
        if isinstance(target, c_ast.Constant) or (isinstance(target, c_ast.BinaryOp) and target.op != "*"):
            yield target


def _fault_at(text: str, line: int, column: int, message: str = "") -> Fault:
    offset = line_range(text, line - 1)[0] + column - 1  # the prelude is line 1
    tokens = list(_TOKEN.finditer(text))
    index = next((index for index, token in enumerate(tokens) if token.end() > offset), len(tokens) - 1)
    previous, token = tokens[max(index - 1, 0)], tokens[index]
    if not message and "\n" in text[previous.end() : token.start()] and previous[0] not in (";", "{", "}"):
        message = f"something is missing between '{previous[0]}' and '{token[0]}'"
        return Fault(message, previous.start(), token.end(), previous.start(), in_statement=True)
    return Fault(message or f"unexpected '{token[0]}'", previous.start(), token.end(), token.start())


# `x[0]` is an expression and a declarator, but cannot be mistaken for a type.
C = Grammar("C", _find_fault, type="int", expression="x[0]")
C_CONDITION = replace(C, find_fault=_find_condition_fault)
