"""What names mean: symbols, and the scopes that find them by host and use association."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from smr.fortran.source import Dialect
from smr.fortran.structure import Node
from smr.fortran.syntax import Tree
from smr.ir.nodes import Unsupported

LASTING = {"save", "static", "data", "namelist"}
"""With these, a value may outlive a call or be seen without its name."""


@dataclass(eq=False)
class Record:
    """A derived type."""

    components: dict[str, Symbol] = field(default_factory=dict)


Type = str | Record | Unsupported
"""An MLIR type, a derived type, or why a variable cannot be used."""
Bounds = tuple[int | None, int | None]
"""Of one dimension, where they are constant."""


@dataclass(frozen=True)
class Formula:
    """A statement function."""

    name: str
    dummies: list[str]
    text: str
    names: set[str]
    """The others in its text."""
    scope: Scope

    def type_of(self, name: str) -> str:
        """Of its result or an argument."""
        if not isinstance(type_ := type_of(self.scope.find(name) or Symbol(owner=self.scope), name), str):
            raise Unsupported(f"'{name}' is not a number")
        return type_


@dataclass(eq=False)
class Symbol:
    type: Type | None = None
    """None while it is left to the implicit rules."""
    bounds: tuple[Bounds, ...] = ()
    attributes: set[str] = field(default_factory=set)
    """Fortran's own, and `dummy`, `assumed-shape`, `type` and the names of statements such as `common`."""
    value: complex | None = None
    owner: Scope | None = None
    declared: tuple[tuple[Tree, Tree], ...] = ()
    """The bounds as they are written, with None for those left out."""
    origin: tuple[str, str] | None = None
    """Its module and its name there, which several compiled modules may repeat."""
    definition: Node | None = None
    """Of an internal or module procedure."""
    external_name: str = ""
    """Of a procedure with an interface body, since `use` may rename it."""
    specifics: list[str] = field(default_factory=list)
    """Some of the procedures that a generic name stands for."""
    formula: Formula | None = None

    @property
    def has_only_a_type(self) -> bool:
        """Old programs give one to intrinsics such as `dabs`, which stay intrinsic."""
        return isinstance(self.type, str) and not (self.attributes or self.bounds or self.formula)

    def is_same(self, other: Symbol) -> bool:
        return self is other or (self.origin is not None and self.origin == other.origin)


def number_type(family: str, kind: int) -> Type:
    if (family, kind) in (("real", 4), ("real", 8)) or (family == "integer" and kind in (1, 2, 4, 8)):
        return f"{'f' if family == 'real' else 'i'}{8 * kind}"
    if family == "complex" and kind in (4, 8):
        return f"complex<f{8 * kind}>"
    return Unsupported(f"its type is {family}({kind})")


@dataclass(eq=False)
class Use:
    module: Callable[[], Scope]
    """Raises Unsupported if it cannot be read."""
    renames: dict[str, str] = field(default_factory=dict)
    """The module's name for each local one."""
    everything: bool = False


@dataclass(eq=False)
class Scope:
    dialect: Dialect
    host: Scope | None = None
    symbols: dict[str, Symbol] = field(default_factory=dict)
    uses: dict[str, Use] = field(default_factory=dict)
    implicit: dict[str, Type] = field(default_factory=dict)
    access: dict[str, bool] = field(default_factory=dict)
    """Whether a name is public. The empty name has the default."""
    saves_all: bool = False
    dummies: list[str] = field(default_factory=list)
    result: str = ""
    """The variable that holds a function's."""
    captured: set[str] = field(default_factory=set)
    """The names that its statement functions read."""
    obstacle: Unsupported | None = None
    """Why no name in it is certain."""

    def declare(self, name: str) -> Symbol:
        return self.symbols.setdefault(name, Symbol(owner=self))

    def find(self, name: str) -> Symbol | None:
        """None if nothing declares it. Raises Unsupported if something unreadable might."""
        if self.obstacle:
            raise Unsupported(str(self.obstacle))
        symbol = self.symbols.get(name) or self._used(name) or (self.host.find(name) if self.host else None)
        # An access statement alone makes a variable of a module.
        return symbol or (self.declare(name) if name in self.access else None)

    def _used(self, name: str) -> Symbol | None:
        doubt = None
        for use in self.uses.values():
            if name in use.renames or (use.everything and name not in use.renames.values()):
                try:
                    if symbol := use.module().exported(use.renames.get(name, name)):
                        return symbol
                except Unsupported as reason:
                    doubt = reason
                if name in use.renames:
                    doubt = doubt or Unsupported(f"the type of '{name}' is not known")
        if doubt:
            raise doubt
        return None

    def exported(self, name: str) -> Symbol | None:
        return self.find(name) if self.access.get(name, self.access.get("", True)) else None

    def implicit_type(self, name: str) -> Type:
        if name[0] in self.implicit:
            return self.implicit[name[0]]
        if self.host:
            return self.host.implicit_type(name)
        if "i" <= name[0] <= "n":
            return number_type("integer", self.dialect.integer_kind)
        return number_type("real", self.dialect.real_kind)

    def is_intrinsic(self, name: str) -> bool:
        symbol = self.find(name)
        return symbol is None or ("intrinsic" in symbol.attributes and "generic" not in symbol.attributes)


def type_of(symbol: Symbol, name: str) -> str | Record:
    type_ = symbol.type or (symbol.owner and symbol.owner.implicit_type(name))
    if not isinstance(type_, str | Record):
        raise Unsupported(f"'{name}' cannot be used: {type_ or 'its type is not known'}")
    return type_
