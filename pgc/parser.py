"""The grammar of PGL."""

from dataclasses import replace

from sly import Parser
from sly.lex import Token
from sly.yacc import YaccProduction as Match

from pgc import layout
from pgc.lexer import Lexeme, PglLexer
from pgc.source import SourceError
from pgc.syntax import (
    Block,
    Comparison,
    Conditional,
    Declaration,
    Definition,
    Expansion,
    Import,
    Include,
    Item,
    Parentheses,
    Snippet,
    Statement,
    Text,
    TypeDefinition,
    strip,
)

_TOKEN_NAMES = {
    "NAME": "a name",
    "STRING": "a quoted path",
    "END": "the end of the line",
    "COMPARE": "'==' or '!='",
    "WHEN": "'if'",
}


def parse(text: str, file: str, language: str) -> list[Statement]:
    statements: list[Statement] = _PglParser().parse(layout.tokenize(text, file, language))
    return statements


def _space(lexeme: Lexeme) -> list[Item]:
    return [Text(lexeme.space, lexeme.location, verbatim=False)] if lexeme.space else []


def _spaced(lexeme: Lexeme) -> list[Item]:
    return [*_space(lexeme), Text(lexeme.text, lexeme.location)]


def _filled(code: list[Item], after: Lexeme, what: str) -> Snippet:
    if not (snippet := strip(code)):
        raise SourceError(after.location, f"expected {what} after '{after.text}'")
    return snippet


class _PglParser(Parser):
    tokens = PglLexer.tokens | {"IMPORT", "DEF", "TYPE", "DECL", "WHEN", "END"}

    @_("{ statement END }")
    def file(self, match: Match) -> list[Statement]:
        return list(match.statement)

    @_("IMPORT STRING")
    def statement(self, match: Match) -> Statement:
        return Import(match.STRING.text[1:-1], match.STRING.location)

    @_("DEF NAME '(' [ parameters ] ')' alternatives")
    def statement(self, match: Match) -> Statement:
        parameters = tuple(match.parameters or ())
        return Definition(match.NAME.text, parameters, tuple(match.alternatives), match.NAME.location)

    @_("TYPE NAME alternatives")
    def statement(self, match: Match) -> Statement:
        return TypeDefinition(match.NAME.text, tuple(match.alternatives), match.NAME.location)

    @_("DECL NAME parentheses block [ condition ] [ replacement ]")
    def statement(self, match: Match) -> Statement:
        name = match.NAME
        return Declaration(
            name.text, match.parentheses, match.block, match.condition, match.replacement, name.location
        )

    @_("NAME { ',' NAME }")
    def parameters(self, match: Match) -> dict[str, Lexeme]:
        parameters: dict[str, Lexeme] = {}
        for name in (match.NAME0, *match.NAME1):
            if parameters.setdefault(name.text, name) is not name:
                raise SourceError(name.location, f"there is already a parameter '{name.text}'")
        return parameters

    @_("':' listing")
    def alternatives(self, match: Match) -> list[Snippet]:
        return [_filled(match.listing, match[0], "an alternative")]

    @_("alternatives '|' listing")
    def alternatives(self, match: Match) -> list[Snippet]:
        alternatives: list[Snippet] = match.alternatives
        alternatives.append(_filled(match.listing, match[1], "an alternative"))
        return alternatives

    @_("WHEN '(' listing ')'")
    def condition(self, match: Match) -> Block:
        return Block(_filled(match.listing, match[1], "a condition"), match[3].location)

    @_("'=' block")
    def replacement(self, match: Match) -> Block:
        block: Block = match.block
        return block

    @_("'{' listing '}'")
    def block(self, match: Match) -> Block:
        return Block(tuple(match.listing), match[2].location)

    # `listing` is code in which a comma is plain text.
    @_("code { comma code }")
    def listing(self, match: Match) -> list[Item]:
        rest = zip(match.comma, match.code1, strict=True)
        return [*match.code0, *(item for comma, code in rest for item in (*comma, *code))]

    @_("'(' code { comma code } ')'")
    def parentheses(self, match: Match) -> Parentheses:
        parts = map(tuple, (match.code0, *match.code1))
        separators = map(tuple, (*match.comma, _spaced(match[3])))
        return Parentheses(tuple(_spaced(match[0])), tuple(parts), tuple(separators))

    @_("','")
    def comma(self, match: Match) -> list[Item]:
        return _spaced(match[0])

    @_("")
    def code(self, match: Match) -> list[Item]:
        return []

    @_("code items")
    def code(self, match: Match) -> list[Item]:
        code: list[Item] = match.code
        code += match.items
        return code

    @_("NAME", "STRING", "TEXT")
    def items(self, match: Match) -> list[Item]:
        return _spaced(match[0])

    @_("INCLUDE")
    def items(self, match: Match) -> list[Item]:
        return [Include(Text(match.INCLUDE.text, match.INCLUDE.location))]

    @_("'[' listing ']'", "'{' listing '}'")
    def items(self, match: Match) -> list[Item]:
        return [*_spaced(match[0]), *match.listing, *_spaced(match[2])]

    @_("parentheses")
    def items(self, match: Match) -> list[Item]:
        *space, opener = match.parentheses.opener
        return [*space, replace(match.parentheses, opener=(opener,))]

    @_("REFERENCE", "CALL parentheses")
    def items(self, match: Match) -> list[Item]:
        parentheses = match.parentheses if len(match) > 1 else None
        return [*_space(match[0]), Expansion(match[0].text[1:], parentheses, match[0].location)]

    @_("IF branch { ELIF branch } [ ELSE block ]")
    def items(self, match: Match) -> list[Item]:
        otherwise = strip(match.block.code) if match.block else ()
        return [*_space(match.IF), Conditional((match.branch0, *match.branch1), otherwise, match.IF.location)]

    @_("'(' code COMPARE code ')' block")
    def branch(self, match: Match) -> tuple[Comparison, Snippet]:
        left = _filled(match.code0, match[0], "a type")
        right = _filled(match.code1, match.COMPARE, "a value")
        comparison = Comparison(left, right, match.COMPARE.text == "==", match.COMPARE.location)
        return comparison, strip(match.block.code)

    def error(self, token: Token) -> None:
        found = _TOKEN_NAMES["END"] if token.type == "END" else repr(token.value.text)
        expected = self._lrtable.lr_action[self.state]
        if token.type in ("ELIF", "ELSE"):
            message = f"{found} must come right after the braces of an '$if' or '$elif'"
        elif token.type == "COMPARE":
            message = "an '$if' makes one comparison; nest another '$if' for more"
        elif "DECL" in expected:
            message = f"expected 'import', 'def', 'type' or 'decl', found {found}"
        elif "TEXT" in expected:
            is_test = token.type in (")", ",")
            message = f"expected '==' or '!=', found {found}" if is_test else f"unexpected {found}"
        else:
            names = sorted(_TOKEN_NAMES.get(kind, f"'{kind}'") for kind in expected)
            message = f"expected {' or '.join(names)}, found {found}"
        raise SourceError(token.value.location, message)
