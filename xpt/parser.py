"""The grammar of xPTLang. Any line may have a block here; xpt/checking.py knows which should."""

from dataclasses import replace

from sly import Parser
from sly.lex import Token
from sly.yacc import YaccProduction as Match

from pgc.source import SourceError
from xpt import literals
from xpt.lexer import KEYWORDS, Lexeme, XptLexer, tokenize
from xpt.syntax import Declaration, Item, Line, Term

_INFIX = ("OR", "AND", "EQUALITY", "ORDER", "SHIFT", *(f"'{each}'" for each in "|^&+-*/%"))
_FOUND = {"NEWLINE": "the end of the line", "END": "the end of the file", "DEDENT": "the end of the block"}
_EXPECTED = {
    "NAME": "a name",
    "NEWLINE": "the end of the line",
    "ORDER": "a comparator",
    "EQUALITY": "a comparator",
}
# What other languages have taught.
_OPERATORS = {"=": "==", "and": "&&", "or": "||"}
_HABITS = {
    ("else", "if"): "there is no 'else if'; use 'cond' arms, or indent the 'if' under the 'else'",
    ("/", "/"): "a comment starts with '#'",
}


def parse(text: str, file: str) -> list[Line | Declaration]:
    lines: list[Line | Declaration] = _XptParser().parse(tokenize(text, file))
    return lines


def _name(lexeme: Lexeme) -> Term:
    return Term("name", lexeme.location, lexeme.text)


def _operator(lexeme: Lexeme, *operands: Term) -> Term:
    return Term("operator", lexeme.location, lexeme.text, operands)


class _XptParser(Parser):
    tokens = XptLexer.tokens | {"INDENT", "DEDENT", "END"}
    precedence = (
        ("right", "?", ":"),
        ("left", "OR"),
        ("left", "AND"),
        ("left", "|"),
        ("left", "^"),
        ("left", "&"),
        ("left", "EQUALITY"),
        ("left", "ORDER"),
        ("left", "SHIFT"),
        ("left", "+", "-"),
        ("left", "*", "/", "%"),
        ("right", "PREFIX"),
    )

    @_("{ line } END")
    def file(self, match: Match) -> list[Line | Declaration]:
        return list(match.line)

    @_("statement NEWLINE", "declaration NEWLINE")
    def line(self, match: Match) -> Line | Declaration:
        return match[0]

    @_("statement NEWLINE INDENT line { line } DEDENT")
    def line(self, match: Match) -> Line | Declaration:
        return replace(match.statement, body=(match.line0, *match.line1))

    @_("NAME item { ',' item }")
    def declaration(self, match: Match) -> Declaration:
        return Declaration(match.NAME.text, match.NAME.location, (match.item0, *match.item1))

    @_("NAME [ length ] [ type ] [ value ]")
    def item(self, match: Match) -> Item:
        return Item(_name(match.NAME), match.length, match.type, match.value)

    @_("'[' term ']'")
    def length(self, match: Match) -> Term:
        return match.term

    @_("':' NAME")
    def type(self, match: Match) -> Term:
        return _name(match.NAME)

    @_("'=' term")
    def value(self, match: Match) -> Term:
        return match.term

    @_("WHILE_INPUT", "ELSE", "BREAK")
    def statement(self, match: Match) -> Line:
        return Line(match[0].text, match[0].location)

    @_("IF '(' term ')'", "WHILE '(' term ')'", "MATCH '(' term ')'")
    def statement(self, match: Match) -> Line:
        return Line(match[0].text.removesuffix("-source"), match[0].location, (match.term,))

    @_("CASE '(' terms ')'")
    def statement(self, match: Match) -> Line:
        return Line("case", match.CASE.location, match.terms)

    @_("COND '(' ORDER terms ')'", "COND '(' EQUALITY terms ')'")
    def statement(self, match: Match) -> Line:
        return Line("cond", match.COND.location, match.terms, detail=match[2].text)

    @_("place '=' term", "place UPDATE term")
    def statement(self, match: Match) -> Line:
        return Line(match[1].text, match.place.location, (match.place, match.term))

    @_("call")
    def statement(self, match: Match) -> Line:
        return Line("call", match.call.location, match.call.operands, detail=match.call.text)

    @_("term { ',' term }")
    def terms(self, match: Match) -> tuple[Term, ...]:
        return match.term0, *match.term1

    @_("NAME '(' [ terms ] ')'")
    def call(self, match: Match) -> Term:
        return Term("call", match.NAME.location, match.NAME.text, match.terms or ())

    @_("NAME")
    def place(self, match: Match) -> Term:
        return _name(match.NAME)

    @_("NAME length")
    def place(self, match: Match) -> Term:
        return Term("index", match.NAME.location, operands=(_name(match.NAME), match.length))

    @_("place", "call")
    def term(self, match: Match) -> Term:
        return match[0]

    @_("'(' term ')'")
    def term(self, match: Match) -> Term:
        return match.term

    @_("NUMBER", "CHARACTER", "STRING")
    def term(self, match: Match) -> Term:
        text, where = match[0].text, match[0].location
        read = {'"': literals.string, "'": literals.character}.get(text[0], literals.number)
        return Term("constant", where, text, value=read(text, where))

    @_("'-' term %prec PREFIX", "'+' term %prec PREFIX", "'~' term %prec PREFIX", "'!' term %prec PREFIX")
    def term(self, match: Match) -> Term:
        return _operator(match[0], match.term)

    @_(*(f"term {each} term" for each in _INFIX))
    def term(self, match: Match) -> Term:
        return _operator(match[1], match.term0, match.term1)

    @_("term '?' term ':' term")
    def term(self, match: Match) -> Term:
        return _operator(match[1], match.term0, match.term1, match.term2)

    def error(self, token: Token) -> None:
        expected, where = self._lrtable.lr_action[self.state], token.value.location
        found = _FOUND.get(token.type) or repr(token.value.text)
        words = [each.value for each in self.symstack if isinstance(getattr(each, "value", None), Lexeme)]
        for word in words:
            if (keyword := word.text.lower().replace("_", "-")) in KEYWORDS and keyword != word.text:
                raise SourceError(word.location, f"this keyword is spelled '{keyword}'")
        top, text = getattr(self.symstack[-1], "value", None), token.value.text
        last = top.word if isinstance(top, Line) else top.text if isinstance(top, Lexeme) else ""
        if hint := _HABITS.get((last, text)):
            message = hint
        elif text in _OPERATORS and "SHIFT" in expected:
            message = f"unexpected {found}; did you mean '{_OPERATORS[text]}'?"
        elif text in KEYWORDS and "NAME" in expected and "NUMBER" not in expected:
            message = f"{found} is a keyword, and cannot be a name"
        elif token.type == "INDENT":
            message = "this line is indented, but nothing above it starts a block"
        elif "WHILE_INPUT" in expected:
            message = f"expected a statement, found {found}"
        elif "NUMBER" in expected:
            message = f"expected a value, found {found}"
        elif "UPDATE" in expected and "SHIFT" not in expected:
            message = f"expected '=' or '(', found {found}"
        elif len(expected) > 5:
            message = f"unexpected {found}" if token.value.text else "the line ends too early"
        else:
            names = sorted({_EXPECTED.get(kind, f"'{kind}'") for kind in expected})
            message = f"expected {' or '.join(names)}, found {found}"
        raise SourceError(where, message)
