"""Puts a declaration's code into the function that PAT wants around it."""

from dataclasses import dataclass, replace

from pgc.library import Library
from pgc.source import SourceError
from pgc.syntax import (
    Block,
    Declaration,
    Expansion,
    Include,
    Item,
    Parentheses,
    Snippet,
    Text,
    TypeDefinition,
    is_space,
    start_of,
    strip,
    walk,
)

_QUALIFIERS = ("const", "volatile", "restrict", "__restrict", "__restrict__")


@dataclass(frozen=True)
class _Parameter:
    name: Text
    type: Snippet
    declarator: Snippet


@dataclass(frozen=True)
class Wrapping:
    """`preamble` and `body` are the user's code; `head` and `declarations` come from the signature."""

    head: Snippet
    preamble: Snippet
    declarations: Snippet
    body: Snippet


def wrap(declaration: Declaration, block: Block, library: Library, language: str) -> Wrapping:
    parameters = _parameters(declaration, library, language)

    def glue(text: str) -> Text:
        return Text(text, declaration.location, verbatim=False)

    def listed(snippets: list[Snippet]) -> Snippet:
        return tuple(item for snippet in snippets for item in (glue(", "), *snippet))[1:]

    name = Text(declaration.name, declaration.location)
    first = next((item for item in block.code if not isinstance(item, Include)), None)
    code = block.code if first is None or _breaks_line(first) else (glue("\n  "), *strip(block.code))
    if language == "c":
        typed = [(*each.type, glue(" "), *each.declarator) for each in _bounds_first(parameters)]
        head = (glue("void "), name, glue("("), *(listed(typed) or [glue("void")]), glue(") {"))
        return Wrapping(head, (), (), (*code, Text("\n}\n", block.end, verbatim=False)))

    head = (glue("subroutine "), name, glue("("), *listed([(each.name,) for each in parameters]), glue(")"))
    declarations: list[Item] = []
    # A bound that is used before its declaration would get an implicit type.
    for each in sorted(parameters, key=lambda each: len(each.declarator) > 1):
        declarations += (glue("\n  "), *each.type, glue(" :: "), *_fortran_entity(each))
    split = _preamble_length(code)
    end = Text("\nend subroutine\n", block.end, verbatim=False)
    return Wrapping(head, code[:split], tuple(declarations), (*code[split:], end))


def _breaks_line(item: Item) -> bool:
    return _spelling(item).startswith("\n")


def _spelling(item: Item) -> str:
    return item.text if isinstance(item, Text) else ""


def _parameters(declaration: Declaration, library: Library, language: str) -> list[_Parameter]:
    parameters: dict[str, _Parameter] = {}
    for group in declaration.signature.arguments():
        type_, declarators = _split_group(group, declaration, library)
        for declarator in declarators.arguments():
            words = (item for item in walk(declarator) if isinstance(item, Text) and item.text.isidentifier())
            name = next((word for word in words if word.text not in _QUALIFIERS), None)
            if name is None:
                raise SourceError(start_of(declarator or group), "expected a parameter's name")
            key = name.text if language == "c" else name.text.lower()
            if key in parameters:
                raise SourceError(name.location, f"there is already a parameter '{name.text}'")
            parameters[key] = _Parameter(name, type_, declarator)
    return list(parameters.values())


def _split_group(group: Snippet, declaration: Declaration, library: Library) -> tuple[Snippet, Parentheses]:
    match group:
        case (*prefix, Expansion(name, Parentheses() as declarators) as last) if isinstance(
            library.names[name], TypeDefinition
        ):
            return (*prefix, replace(last, parentheses=None)), declarators
        case (first, *rest, Parentheses() as declarators):
            return strip((first, *rest)), declarators
    location = start_of(group) if group else declaration.location
    raise SourceError(location, "expected a type and its parameters, such as '$real(a, *x)' or 'int(n)'")


def _bounds_first(parameters: list[_Parameter]) -> list[_Parameter]:
    """The written order, except that a parameter moves before the first array that it bounds."""
    by_name = {each.name.text: each for each in parameters}
    ordered: dict[str, _Parameter] = {}
    for each in parameters:
        bounds = [word for word in map(_spelling, walk(each.declarator)) if word in by_name]
        for name in (*(word for word in bounds if word != each.name.text), each.name.text):
            ordered.setdefault(name, by_name[name])
    return list(ordered.values())


def _fortran_entity(parameter: _Parameter) -> Snippet:
    """`*x` as `x(*)`, and `a[m][]` as `a(m, *)`."""

    def glue(text: str) -> Text:
        return Text(text, parameter.name.location, verbatim=False)

    items = [item for item in parameter.declarator if not is_space(item)]
    spellings = list(map(_spelling, items))
    if spellings == ["*", parameter.name.text]:
        return parameter.name, glue("(*)")
    entity: list[Item] = []
    for before, item, after in zip(["", *spellings[:-1]], items, [*spellings[1:], ""], strict=True):
        if _spelling(item) == "[":
            entity.append(glue((", " if before == "]" else "(") + ("*" if after == "]" else "")))
        elif _spelling(item) != "]":
            entity.append(item)
        elif after != "[":
            entity.append(glue(")"))
    return tuple(entity)


def _preamble_length(code: Snippet) -> int:
    """How many items the leading `use` and `implicit` lines take. Fortran wants them before declarations."""
    for index, item in enumerate(code):
        if _breaks_line(item) and not (index and _spelling(code[index - 1]) == "&"):
            keyword, _, operand = [*map(_spelling, code[index + 1 : index + 4]), "", "", ""][:3]
            if keyword.lower() not in ("use", "implicit") or operand == "=":
                return index
    return len(code)
