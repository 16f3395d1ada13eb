"""Parses pieces of statements, with fparser unless they are plain, and takes the trees apart."""

from functools import cache, lru_cache
from typing import Any

from smr.fortran.plain import Plain, read
from smr.ir.nodes import Unsupported

Tree = Any
# Without a symbol table, fparser can only guess which of these `name(...)` is.
_REFERENCES = ("Part_Ref", "Function_Reference", "Structure_Constructor")


@cache
def parser() -> Any:
    """For whole programs. Making it also prepares the classes that read a part of one."""
    from fparser.two import Fortran2003  # most files never need it
    from fparser.two.parser import ParserFactory

    program = ParserFactory().create(std="f2008")
    # It would refuse an array such as `scale(i)` for having too few arguments.
    for rules in Fortran2003.Base.subclasses.values():
        rules[:] = [rule for rule in rules if rule.__name__ != "Intrinsic_Function_Reference"]
    return program


@lru_cache(4096)
def parse(text: str, rule: str = "Expr") -> Tree:
    return read(text, rule) or parse_with_fparser(text, rule)


def parse_with_fparser(text: str, rule: str) -> Tree:
    from fparser.two import Fortran2003
    from fparser.two.utils import FparserException

    parser()
    try:
        tree = getattr(Fortran2003, rule)(text)
    except FparserException:
        tree = None
    if tree is None:
        raise Unsupported(f"fparser cannot read '{text}'")
    return tree


def kind_of(tree: Tree) -> str:
    return tree.kind if isinstance(tree, Plain) else type(tree).__name__


def _is_a(tree: Tree, base: str) -> bool:
    return any(each.__name__ == base for each in type(tree).__mro__)


def items(tree: Tree) -> list[Tree]:
    """Of a list, which may be absent or a single item."""
    return [] if tree is None else list(tree.items) if kind_of(tree).endswith("_List") else [tree]


def reference(tree: Tree) -> tuple[str, list[Tree]] | None:
    """The parts of `name(...)`, whether that is an element or a call."""
    return (str(tree.items[0]).lower(), items(tree.items[1])) if kind_of(tree) in _REFERENCES else None


def arguments(trees: list[Tree], *keywords: str) -> list[Tree]:
    """In the order of `keywords`, with None for those left out."""
    given = {}
    for position, tree in enumerate(trees):
        if kind_of(tree) in ("Actual_Arg_Spec", "Component_Spec"):
            given[str(tree.items[0]).lower()] = tree.items[1]
        else:
            given[keywords[position] if position < len(keywords) else ""] = tree
    if not set(given) <= set(keywords):
        raise Unsupported("a call has arguments that are not understood")
    return [given.get(keyword) for keyword in keywords]


def operation(tree: Tree) -> tuple[str, list[Tree]] | None:
    """An operator, and its one or two operands."""
    if kind_of(tree) == "Binary" or _is_a(tree, "BinaryOpBase"):
        return tree.items[1].lower(), [tree.items[0], tree.items[2]]
    is_unary = kind_of(tree) == "Unary" or _is_a(tree, "UnaryOpBase")
    return (tree.items[0].lower(), [tree.items[1]]) if is_unary else None
