"""Reads the commonest expressions and shapes into trees like fparser's, and leaves the rest to it.

fparser finds an expression's form by trying every rule on every substring, and takes longer to
import than most files take to compile.
"""

import re
from typing import Any

_TOKEN = re.compile(
    r"[a-z]\w*|(?:\d+(?:\.(?![a-z]+\.)\d*)?|\.\d+)(?:[ed][-+]?\d+)?(?:_\w+)?|\.[a-z]+\.|\*\*|//|[=/<>]=|.",
    re.ASCII | re.DOTALL,
)
_OR, _AND, _NOT, _RELATION, _SUM, _PRODUCT, _POWER = range(7)
_RELATIONS = ("<", "<=", ">", ">=", "==", "/=", ".lt.", ".le.", ".gt.", ".ge.", ".eq.", ".ne.")
_BINARY = {".or.": _OR, ".and.": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "**": _POWER}
_BINARY |= dict.fromkeys(_RELATIONS, _RELATION)
_UNARY = {".not.": _NOT, "+": _SUM, "-": _SUM}


class Plain:
    """`kind`, `items` and the text are fparser's, but all operations are "Binary" or "Unary"."""

    def __init__(self, kind: str, text: str, *items: Any) -> None:
        self.kind, self._text, self.items = kind, text, items

    def __str__(self) -> str:
        return self._text


class _NotPlain(Exception):
    pass


def read(text: str, rule: str) -> Plain | None:
    reader = _Reader(text)
    rules = {
        "Expr": reader.expression,
        "Actual_Arg_Spec": reader.expression,
        "Assignment_Stmt": reader.assignment,
        "Subscript_Triplet": reader.subscript,
        "Array_Spec": reader.shape,
    }
    try:
        tree = rules[rule]() if rule in rules else None
        reader.expect("")
    except _NotPlain:
        return None
    return tree


def _list(kind: str, items: list[Plain]) -> Plain:
    return Plain(f"{kind}_List", ", ".join(map(str, items)), *items)


def _with_colon(kind: str, first: Plain | None, last: Plain | None, *step: Plain | None) -> Plain:
    parts = [first, ":", last, *(part for each in step if each for part in (":", each))]
    return Plain(kind, " ".join(map(str, filter(None, parts))), first, last, *step)


class _Reader:
    def __init__(self, text: str) -> None:
        self._tokens = ["", "", *reversed(_TOKEN.findall(text))]

    def _takes(self, token: str) -> bool:
        if found := self._tokens[-1] == token:
            self._tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self._takes(token):
            raise _NotPlain

    def assignment(self) -> Plain:
        target = self._designator()
        self.expect("=")
        value = self.expression()
        return Plain("Assignment_Stmt", f"{target} = {value}", target, "=", value)

    def expression(self, least: int = _OR) -> Plain:
        """Of operators that bind at least that tightly."""
        if (level := _UNARY.get(self._tokens[-1], -1)) >= least:
            operator, operand = self._tokens.pop().upper(), self.expression(level + 1)
            left = Plain("Unary", f"{operator} {operand}", operator, operand)
        else:
            left = self._primary()
        while (level := _BINARY.get(self._tokens[-1], -1)) >= least:
            operator, right = self._tokens.pop().upper(), self.expression(min(level + 1, _POWER))
            left = Plain("Binary", f"{left} {operator} {right}", left, operator, right)
            if level == _RELATION and self._tokens[-1] in _RELATIONS:
                raise _NotPlain
        return left

    def _primary(self) -> Plain:
        if self._takes("("):
            inner = self.expression()
            self.expect(")")
            return Plain("Parenthesis", f"({inner})", "(", inner, ")")
        if not re.match(r"\.?[0-9]", self._tokens[-1]):
            return self._designator()
        digits, mark, kind = self._tokens.pop().partition("_")
        family = "Int" if digits.isdigit() else "Real"
        return Plain(f"{family}_Literal_Constant", digits.upper() + mark + kind, digits.upper(), kind or None)

    def _designator(self) -> Plain:
        parts = [self._part()]
        while self._takes("%"):
            parts.append(self._part())
        return Plain("Data_Ref", " % ".join(map(str, parts)), *parts) if parts[1:] else parts[0]

    def _part(self) -> Plain:
        if not "a" <= self._tokens[-1][:1] <= "z":
            raise _NotPlain
        name = Plain("Name", self._tokens.pop())
        if not self._takes("("):
            return name
        subscripts = [self.subscript()]
        while self._takes(","):
            subscripts.append(self.subscript())
        self.expect(")")
        listed = _list("Section_Subscript", subscripts)
        return Plain("Part_Ref", f"{name}({listed})", name, listed)

    def _optional(self) -> Plain | None:
        return None if self._tokens[-1] in (":", ",", ")", "*", "") else self.expression()

    def subscript(self) -> Plain:
        first = None if self._tokens[-1] == ":" else self.expression()
        if not self._takes(":") and first:
            return first
        last = self._optional()
        return _with_colon("Subscript_Triplet", first, last, self.expression() if self._takes(":") else None)

    def shape(self) -> Plain:
        bounds: list[Plain] = []
        while not bounds or self._takes(","):
            first = self._optional()
            lower, upper = (first, self._optional()) if (has_colon := self._takes(":")) else (None, first)
            if not upper and has_colon == bool(lower) and self._takes("*"):
                leading = _list("Explicit_Shape_Spec", bounds) if bounds else None
                if any(each.kind != "Explicit_Shape_Spec" for each in bounds):
                    raise _NotPlain
                text = f"{leading}, " * bool(leading) + f"{lower} : " * bool(lower) + "*"
                return Plain("Assumed_Size_Spec", text, leading, lower)
            if has_colon and (lower or not upper):
                bounds.append(_with_colon(f"{'Explicit' if upper else 'Assumed'}_Shape_Spec", lower, upper))
            elif upper and not has_colon:
                bounds.append(Plain("Explicit_Shape_Spec", str(upper), None, upper))
            else:
                raise _NotPlain
        if len({each.kind for each in bounds}) > 1:
            raise _NotPlain
        return _list(bounds[0].kind, bounds)
