"""Turns declarations into families of variants by putting definitions and arguments in their places."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod

from pgc import limits, syntax
from pgc.forest import Argument, Body, Choice, Family, Fork, Node, Switch, Test, Type, size_of
from pgc.library import Library
from pgc.source import Location, SourceError
from pgc.syntax import Snippet, Text, start_of
from pgc.wrapper import wrap


@dataclass(frozen=True)
class _Scope:
    arguments: Mapping[str, Argument]
    all_alternatives: bool  # false where a definition stands for its first alternative
    site: Location  # of the outermost expansion, which is the one to blame for too much of anything
    depth: int = 0
    branches: tuple[
        tuple[tuple[Test, ...], int], ...
    ] = ()  # of each enclosing `$if`: its tests, and which body

    def inside(self, location: Location) -> "_Scope":
        site = self.site if self.depth else location
        limits.check_nesting(self.depth + 1, site)
        return _Scope(self.arguments, self.all_alternatives, site, self.depth + 1, self.branches)


class Resolver:
    def __init__(self, library: Library, language: str) -> None:
        self.warnings: dict[Location, SourceError] = {}
        self._library = library
        self._language = language
        self._pieces = limits.Budget(limits.PIECES, "the definitions unfold into too many pieces")
        self._types: dict[str, Type] = {}
        self._tested: dict[Type, None] = {}
        self._includes: list[Node] = []

    def family(self, declaration: syntax.Declaration) -> Family:
        self._types, self._tested = {}, {}
        location = declaration.location
        pattern = self._unit(declaration, declaration.pattern, all_alternatives=True)
        condition = replacement = None
        if declaration.condition:
            condition = self._body(declaration.condition.code, _Scope({}, False, location))
        if declaration.replacement:
            replacement = self._unit(declaration, declaration.replacement, all_alternatives=False)
        _check_size(max(size_of(body or ()) for body in (pattern, condition, replacement)), location)
        if prod(len(each.bodies) for each in self._tested) > limits.TESTED_COMBINATIONS:
            message = f"the types that '$if' tests have more than {limits.TESTED_COMBINATIONS:,} combinations"
            raise SourceError(location, message)
        types, tested = tuple(self._types.values()), tuple(self._tested)
        return Family(declaration.name, location, pattern, condition, replacement, types, tested)

    def _unit(self, declaration: syntax.Declaration, block: syntax.Block, all_alternatives: bool) -> Body:
        """A whole translation unit. Its signature never varies, so that pattern and replacement agree."""
        self._includes = []
        wrapping = wrap(declaration, block, self._library, self._language)
        fixed, free = (_Scope({}, flag, declaration.location) for flag in (False, all_alternatives))
        function = (
            *self._body(wrapping.head, fixed),
            *self._body(wrapping.preamble, free),
            *self._body(wrapping.declarations, fixed),
            *self._body(wrapping.body, free),
        )
        return (Text("\n", declaration.location, verbatim=False), *self._includes, *function)

    def _body(self, snippet: Snippet, scope: _Scope) -> Body:
        # The constant stands for the node that this body becomes part of.
        self._pieces.spend(len(snippet) + 10, scope.site)
        body: list[Node] = []
        for item in snippet:
            if isinstance(item, Text):
                body.append(scope.arguments.get(item.text, item))
            elif isinstance(item, syntax.Parentheses):
                body += self._parenthesised(item, scope)
            elif isinstance(item, syntax.Include):
                self._hoist(item.line, scope)
            elif isinstance(item, syntax.Conditional):
                body.append(self._switch(item, scope.inside(item.location)))
            elif isinstance(definition := self._library.names[item.name], syntax.Definition):
                body.append(self._choice(definition, item, scope.inside(item.location)))
            else:
                body.append(self._type(definition))
                body += self._parenthesised(item.parentheses, scope) if item.parentheses else ()
        return tuple(body)

    def _parenthesised(self, parentheses: syntax.Parentheses, scope: _Scope) -> Body:
        return self._body(parentheses.flattened(), scope.inside(start_of(parentheses.opener)))

    def _hoist(self, line: Text, scope: _Scope) -> None:
        """Move an `#include` above the wrapper, still under the `$if` branches that it was written in."""
        body: Body = (line, Text("\n", line.location, verbatim=False))
        for tests, taken in reversed(scope.branches):
            self._pieces.spend(len(tests), scope.site)
            bodies = (body if index == taken else () for index in range(len(tests) + 1))
            body = (Switch(tests, bodies, line.location),)
        self._includes += body

    def _choice(self, definition: syntax.Definition, expansion: syntax.Expansion, scope: _Scope) -> Choice:
        snippets = expansion.parentheses.arguments() if expansion.parentheses else []
        bound, own = {}, []
        for parameter, snippet in zip(definition.parameters, snippets, strict=True):
            match self._body(snippet, scope):
                case (Argument() as passed_on,):
                    bound[parameter] = passed_on
                case body:
                    bound[parameter] = Argument([body], start_of(snippet or (expansion,)))
                    own.append(bound[parameter])
        inner = replace(scope, arguments=bound)
        alternatives = definition.alternatives[: None if scope.all_alternatives else 1]
        bodies = [self._body(alternative, inner) for alternative in alternatives]
        choice = Choice(definition.name, bodies, list(map(start_of, alternatives)), own, expansion.location)
        _check_bulk(choice, scope.site)
        return choice

    def _type(self, definition: syntax.TypeDefinition) -> Type:
        if definition.name not in self._types:
            scope = _Scope({}, False, definition.location)
            bodies = [self._body(value, scope) for value in definition.alternatives]
            values = [_comparable(body, definition.location) for body in bodies]
            origins = list(map(start_of, definition.alternatives))
            self._types[definition.name] = Type(definition.name, bodies, origins, values)
        return self._types[definition.name]

    def _switch(self, conditional: syntax.Conditional, scope: _Scope) -> Switch:
        tests = tuple(self._test(comparison, scope) for comparison, _ in conditional.branches)
        snippets = [*(code for _, code in conditional.branches), conditional.otherwise]
        bodies = [
            self._body(code, replace(scope, branches=(*scope.branches, (tests, index))))
            for index, code in enumerate(snippets)
        ]
        switch = Switch(tests, bodies, conditional.location)
        _check_bulk(switch, scope.site)
        return switch

    def _test(self, comparison: syntax.Comparison, scope: _Scope) -> Test:
        sides = self._body(comparison.left, scope), self._body(comparison.right, scope)
        if not any(isinstance(node, Fork) for side in sides for node in side):
            message = "one side of a comparison must be a type, such as '$real', or a parameter"
            raise SourceError(start_of(comparison.left), message)
        left, right = (self._operand(side, comparison.location) for side in sides)
        for type_, value in ((left, right), (right, left)):
            # Not an error: it is common to narrow a type and leave the `$if` as it is.
            if isinstance(type_, Type) and isinstance(value, str) and value not in type_.values:
                message = f"'${type_.name}' is never '{value}'"
                self.warnings[comparison.location] = SourceError(comparison.location, message)
        return Test(left, right, comparison.equal)

    def _operand(self, body: Body, location: Location) -> Type | str:
        match body:
            case (Type() as type_,):
                self._tested[type_] = None
                return type_
            case (Argument() as argument,):
                return self._operand(argument.bodies[0], location)
        return _comparable(body, location)


def _comparable(body: Body, location: Location) -> str:
    """Plain text as `$if` sees it: without spaces, and without double quotes around the whole."""
    texts = [node.text for node in body if isinstance(node, Text)]
    if len(texts) < len(body):
        raise SourceError(location, "'$if' can compare only a type, plain text, or a parameter bound to one")
    text = "".join("".join(texts).split())
    return text.strip('"') if len(texts) == 1 else text


def _check_bulk(fork: Fork, location: Location) -> None:
    limits.check_nesting(fork.depth // 2, location)  # a level is a choice and its argument
    _check_size(fork.size, location)


def _check_size(size: int, location: Location) -> None:
    if size > limits.VARIANT_CHARACTERS:
        raise SourceError(location, f"this expands to more than {limits.VARIANT_CHARACTERS:,} characters")
