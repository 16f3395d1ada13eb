"""Tells, without lifting them, that two patterns in C differ only in spelling that the normal form drops.

A pattern is cut into clauses: simple statements, and the heads of loops. Each is parsed as it stands in
the expanded text, so precedence is the compiler's. One that is plain arithmetic is reduced to a tree without

    redundant brackets                      (a) * (b)       a * b
    the order of two operands of + or *     b * a           a * b
    short assignments                       x += 1, ++x     x = x + 1
    the direction of a loop's test          n > i           i < n

Any other clause equals only the same text. When in doubt, two patterns differ: that costs only time.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from pycparser import c_ast, c_generator, c_parser

_LONGEST_CLAUSE = 500
_INTEGER_NAMES = ("size_t", "ptrdiff_t", "int32_t", "uint32_t", "int64_t", "uint64_t")
_HARMLESS = re.compile(rf"#\s*include\s*<(?:math|stddef|stdint)\.h>|\b(?:{'|'.join(_INTEGER_NAMES)})\b")
# After one of these, a name may be a macro or a type, a `;` may end nothing, or `+=` may convert differently.
_UNUSUAL = re.compile(
    r"""[#"'\\]|/[/*]|%:|\b(?:_\w*|\w+_t|typedef|typeof|struct|union|enum|volatile|char|short)\b"""
)
_PUNCTUATION = re.compile(r"[(){};]|\belse\s")
_HEAD = re.compile(r"\s*(?:for|while|if)\s*\(")
_MIRRORED = {">": "<", ">=": "<="}


@dataclass(frozen=True)
class Spelling:
    """The start of a pattern. However two equal ones go on, they have one normal form, or both a fault."""

    clauses: bytes = b""
    """A digest of those that are complete."""
    unfinished: str = ""
    is_plain: bool = True

    def followed_by(self, text: str) -> Spelling:
        text, digest, is_plain, start = self.unfinished + text, self.clauses, self.is_plain, 0
        for end in _clause_ends(text):
            clause, start = text[start:end], end
            is_plain = is_plain and not _is_unusual(clause)
            tree = _reduced(clause) if is_plain and len(clause) <= _LONGEST_CLAUSE else None
            digest = blake2b(digest + repr((tree, tree is None and clause)).encode(), digest_size=16).digest()
        return Spelling(digest, text[start:], is_plain)


def _clause_ends(text: str) -> Iterator[int]:
    start = depth = 0
    for mark in _PUNCTUATION.finditer(text):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth == 0 and (mark[0] != ")" or _HEAD.match(text, start)):
            yield (start := mark.end())


@lru_cache(maxsize=4096)
def _is_unusual(clause: str) -> bool:
    return bool(_UNUSUAL.search(_HARMLESS.sub(" ", clause)))


class _NotPlainError(Exception):
    pass


@lru_cache(maxsize=1 << 16)
def _reduced(clause: str) -> str | None:
    if not clause.endswith((";", ")")):
        return None
    types = "".join(f"typedef int {name};" for name in _INTEGER_NAMES if name in clause)
    body = clause if clause.endswith(";") else f"{clause};"
    try:
        function = c_parser.CParser().parse(f"{types} void f(void) {{ {body} }}").ext[-1]
        return ";".join(map(_statement, function.body.block_items))
    except (c_parser.ParseError, RecursionError, _NotPlainError):
        return None


def _statement(node: Any) -> str:
    match node:
        case None:
            return ""
        case c_ast.For(init=start, cond=test, next=step, stmt=c_ast.EmptyStatement()):
            return f"for({_statement(start)};{_loop_test(test)};{_statement(step)})"
        case c_ast.While(cond=test, stmt=c_ast.EmptyStatement()):
            return f"while({_loop_test(test)})"
        case c_ast.DeclList(decls=parts) | c_ast.ExprList(exprs=parts):
            return f"({','.join(map(_statement, parts))})"
        case c_ast.Decl(init=value):
            node.init = None
            return f"{c_generator.CGenerator().visit(node)}:{'' if value is None else _value(value)}"
        case c_ast.Assignment(op="=", lvalue=place, rvalue=value):
            return f"{_place(place)}={_value(value)}"
        case c_ast.Assignment(op="+=" | "-=" | "*=" as operator, lvalue=place, rvalue=value):
            return f"{_place(place)}={_operation(operator[0], _place(place), _value(value))}"
        case c_ast.UnaryOp(op="++" | "p++" | "--" | "p--" as operator, expr=place):
            return f"{_place(place)}={_operation(operator[-1], _place(place), '1')}"
    raise _NotPlainError


def _loop_test(node: Any) -> str:
    match node:
        case c_ast.BinaryOp(op=">" | ">=" as operator, left=left, right=right):
            return _operation(_MIRRORED[operator], _value(right), _value(left))
        case c_ast.BinaryOp(op="<" | "<=" | "!=" as operator, left=left, right=right):
            return _operation(operator, _value(left), _value(right))
    raise _NotPlainError


def _place(node: Any) -> str:
    match node:
        case c_ast.ID(name=name):
            return str(name)
        case c_ast.ArrayRef(name=array, subscript=subscript):
            return f"{_value(array)}[{_value(subscript)}]"
        case c_ast.UnaryOp(op="*", expr=pointer):
            return f"(*{_value(pointer)})"
    raise _NotPlainError


def _value(node: Any) -> str:
    match node:
        case c_ast.Constant(value=digits):
            return str(digits)
        case c_ast.UnaryOp(op="-", expr=operand):
            return f"(-{_value(operand)})"
        case c_ast.BinaryOp(op="+" | "-" | "*" as operator, left=left, right=right):
            return _operation(operator, _value(left), _value(right))
    return _place(node)


def _operation(operator: str, left: str, right: str) -> str:
    """Brackets stay, even in sums: where they stand decides the type in which each step is done."""
    if operator in ("+", "*"):
        left, right = sorted((left, right))
    return f"({left} {operator} {right})"
