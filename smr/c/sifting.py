"""Tells from their syntax which loops are not worth lifting. It looks at as few nodes as it can."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from clang.cindex import Cursor, TypeKind

from smr.c import types
from smr.c.jumps import fails
from smr.c.operators import COMPLEX_MATH, MATH
from smr.c.program import Program, Statement
from smr.c.scope import LOOPS
from smr.c.syntax import ASSIGNMENTS, Kind, Node, Unit
from smr.sieve import Sieve
from smr.sites import Site

_LIFTED_FUNCTIONS = {"memset", "memcpy", "fma", *MATH, *COMPLEX_MATH}
_MAY_CALL = re.compile(rb"\w[\s)]*(?:#.*\s*)*\(")
_MAY_READ_ARRAY = re.compile(rb"[\[*(]|<:|->")
_MAY_ASSIGN = re.compile(rb"[=(]|\+\+|--")
_FLOATS = (TypeKind.FLOAT, TypeKind.DOUBLE, TypeKind.COMPLEX, TypeKind.RECORD)
_JUMPS = (Kind.BREAK_STMT, Kind.CONTINUE_STMT, Kind.RETURN_STMT)


# smr-cc asks before it loads the lifter, and the search asks again.
@lru_cache(maxsize=1)
def sifted_sites(program: Program, sieve: Sieve) -> list[list[Site[Statement]]]:
    """The program's sites, of which only the loops that may match count as loops."""
    sifter = _Sifter(program, sieve)
    return [sifter.block(block) for block in program.loop_sites()]


class _Sifter:
    def __init__(self, program: Program, sieve: Sieve) -> None:
        self._text, self._is_cxx, self._sieve = program.unit.text, program.unit.is_cxx, sieve
        self._unit = program.unit
        self._opaque: dict[Cursor, bool] = {}
        self._calls: dict[Node, bool] = {}
        self._stores: dict[Node, bool] = {}
        self._assigning: dict[Cursor, bool] = {}

    def block(self, sites: list[Site[Statement]]) -> list[Site[Statement]]:
        return [
            replace(
                site,
                is_loop=site.is_loop and self._may_match(site.source.node),
                blocks=list(map(self.block, site.blocks)),
            )
            for site in sites
            if site.is_loop or site.blocks
        ]

    def _may_match(self, loop: Node) -> bool:
        # A nest with a call is not restructured, so it offers only what its inner loops do on their own.
        if self._sieve.needs_pure_loops and self._always_calls(loop):
            return False
        return not self._sieve.needs_floats or self._stores_floats(loop)

    def _has(self, node: Node, pattern: re.Pattern[bytes]) -> bool:
        """In C++, any operator may be a call."""
        return self._is_cxx or bool(pattern.search(self._text, node.start, node.end))

    def _always_calls(self, node: Node) -> bool:
        """Whether it has a call with unknown effects that no condition can take out of it."""
        if node not in self._calls:
            self._calls[node] = self._has(node, _MAY_CALL) and (
                (node.kind == Kind.CALL_EXPR and self._is_opaque(node))
                or any(map(self._always_calls, _unconditional_parts(node)))
            )
        return self._calls[node]

    def _is_opaque(self, call: Node) -> bool:
        if call.operator or not (function := call.callee) or function.kind == Kind.CONSTRUCTOR:
            return False
        if function not in self._opaque:
            self._opaque[function] = False
            name = function.spelling
            if name.startswith(("__builtin", "smr_")) or {name, name.removesuffix("f")} & _LIFTED_FUNCTIONS:
                return False
            calls = any(map(self._always_calls, _own_body(function, self._unit)))
            self._opaque[function] = calls or not function.get_definition() or _is_stream(function)
        return self._opaque[function]

    def _stores_floats(self, node: Node) -> bool:
        """Whether it may store a float that comes from an array."""
        if node not in self._stores:
            self._stores[node] = self._has(node, _MAY_READ_ARRAY) and (
                self._is_store(node) or any(map(self._stores_floats, node.children))
            )
        return self._stores[node]

    def _is_store(self, node: Node) -> bool:
        if node.kind == Kind.CALL_EXPR:
            return self._call_stores(node)
        if node.kind == Kind.CXX_FOR_RANGE_STMT:
            return any(_is_float(each) for each in node.children if each.kind == Kind.VAR_DECL)
        if node.kind != Kind.VAR_DECL and node.operator not in ASSIGNMENTS:
            return False
        read = node.children[1:] if node.operator == "=" else node.children
        return _is_float(node) and any(self._has(each, _MAY_READ_ARRAY) for each in read)

    def _call_stores(self, call: Node) -> bool:
        """Whether what may be lifted in its place assigns floats, wherever they come from."""
        if call.operator == "algorithm" or not (function := call.callee):
            return call.operator == "algorithm"
        if "memcpy" in function.spelling:
            pointers = (each.type for each in call.descendants() if types.is_pointer(each.type))
            return any(types.innermost(each).kind in _FLOATS for each in pointers)
        if function not in self._assigning:
            # A recursive function is never lifted.
            self._assigning[function] = False
            self._assigning[function] = any(map(self._assigns_floats, _own_body(function, self._unit)))
        return self._assigning[function]

    def _assigns_floats(self, node: Node) -> bool:
        if node.kind == Kind.CALL_EXPR and self._call_stores(node):
            return True
        if node.operator in ASSIGNMENTS and _is_float(node):
            return True
        return self._has(node, _MAY_ASSIGN) and any(map(self._assigns_floats, node.children))


def _is_stream(function: Cursor) -> bool:
    return bool(function.spelling in ("operator<<", "operator>>") and function.location.is_in_system_header)


def _is_float(node: Node) -> bool:
    type_ = types.referent(node.type)
    return type_.kind in _FLOATS and (
        type_.kind != TypeKind.RECORD or types.library_class(type_) == "complex"
    )


def _own_body(function: Cursor, unit: Unit) -> list[Node]:
    """Empty unless the user's code defines it."""
    definition = function.get_definition()
    return (
        Node(definition, unit).children[-1:]
        if definition and not definition.location.is_in_system_header
        else []
    )


def _unconditional_parts(node: Node) -> Iterator[Node]:
    if node.kind in (Kind.IF_STMT, Kind.CONDITIONAL_OPERATOR) or node.operator in ("&&", "||"):
        yield node.children[0]
    elif node.kind in LOOPS:
        yield from reversed(node.children)
    elif node.kind not in (Kind.CXX_UNARY_EXPR, Kind.GENERIC_SELECTION_EXPR, Kind.LAMBDA_EXPR):
        for child in node.children:
            # In a declaration, only the last child runs: others may stand in `typeof`.
            if node.kind not in (Kind.VAR_DECL, Kind.CSTYLE_CAST_EXPR) or child is node.children[-1]:
                yield child
            # `if (fine) return x; abort();` is lifted as a check.
            if child.kind in _JUMPS or (child.kind == Kind.IF_STMT and fails(node)):
                return
