"""The form in which code and rules are compared: assignments, with the loops and tests around each.

Unlike a normal form it exists for any nest, and each part of it remembers what it was lifted from.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from smr.ir import nodes as n
from smr.ir.polynomial import Polynomial

READ, FIXED, PARAMETER, INDEX, CALL, SELECT = "read", "fixed", "parameter", "index", "call", "select"
_OPERATORS = {
    "+": ("arith.addf", "arith.addi", "complex.add"),
    "-": ("arith.subf", "arith.subi", "complex.sub"),
    "*": ("arith.mulf", "arith.muli", "complex.mul", "smr.scale"),
    "/": ("arith.divf", "arith.divsi", "arith.divui", "complex.div"),
    "negate": ("arith.negf", "complex.neg"),
}
OPERATOR_OF = {name: operator for operator, names in _OPERATORS.items() for name in names}
COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!="}
"""By the end of a predicate's name. As in the automaton, `a > b` is `b < a`."""
_ZERO = Polynomial()
_CASTS = "extf truncf extsi extui trunci sitofp uitofp fptosi fptoui index_cast index_castui"
CONVERSIONS = {f"arith.{name}" for name in _CASTS.split()}


class Flaw(Enum):
    MEMORY = auto()
    OVERWRITTEN = auto()
    NONLINEAR = auto()
    IRREGULAR = auto()
    CALL = auto()
    UNCOUNTED = auto()


@dataclass(frozen=True)
class Fault:
    """A symbol for the part of a subscript or bound that is not linear in the loops that it follows."""

    flaw: Flaw
    source: Hashable
    loops: frozenset[Loop]


@dataclass(eq=False)
class Loop:
    """Also the symbol for its own counter."""

    source: n.While | None = None
    variable: n.Variable | None = None
    follows: frozenset[Loop] = frozenset()
    """The loops that its range depends on."""
    fault: Fault | None = None
    trips: int | None = None
    descends: bool = False
    parameter: int | None = None
    """In a rule, the one that is its extent."""


def operands_of(value: n.Expression) -> tuple[n.Expression, ...]:
    if isinstance(value, n.Choice):
        return value.condition, value.then, value.otherwise
    return value.operands if isinstance(value, n.Op | n.Call) else ()


def loops_of(value: Polynomial) -> frozenset[Loop]:
    found: set[Loop] = set()
    for symbol in value.symbols():
        found.update([symbol] if isinstance(symbol, Loop) else getattr(symbol, "loops", ()))
    return frozenset(found)


def fault_in(value: Polynomial) -> Fault | None:
    return next((each for each in value.symbols() if isinstance(each, Fault)), None)


@dataclass(eq=False)
class Access:
    """An element or a scalar. An accumulator takes on the element in which its sum ends."""

    base: Hashable
    address: Polynomial
    type: str
    element: n.Element | None = None
    accumulator: n.Variable | None = None

    @cached_property
    def loops(self) -> frozenset[Loop]:
        return loops_of(self.address)

    def become(self, other: Access) -> None:
        self.base, self.address, self.element, self.loops = (
            other.base,
            other.address,
            other.element,
            other.loops,
        )

    def stride(self, loop: Loop) -> Polynomial:
        return self._strides.get(loop, _ZERO)

    @cached_property
    def _strides(self) -> dict[Hashable, Polynomial]:
        parts = self.address.linear_in(lambda symbol: isinstance(symbol, Loop))
        return parts[1] if parts else {}

    def is_same(self, other: Access) -> bool:
        return self.base == other.base and self.address == other.address


@dataclass(eq=False)
class Term:
    """A value, with temporaries written out and conversions left out."""

    operator: str
    operands: tuple[Term, ...] = ()
    source: n.Expression | None = None
    access: Access | None = None
    number: float | None = None
    conversions: tuple[n.Op, ...] = ()
    """Those that are applied to it."""

    @cached_property
    def varies(self) -> bool:
        return self.operator in (READ, INDEX, CALL) or any(each.varies for each in self.operands)

    @cached_property
    def size(self) -> int:
        return 1 + sum(each.size for each in self.operands)

    @cached_property
    def reads(self) -> list[Access]:
        """Each once."""
        found = (each.access for each in self.parts() if each.access and each.operator == READ)
        return list({(each.base, each.address): each for each in found}.values())

    @cached_property
    def functions(self) -> set[str]:
        """What it applies besides arithmetic."""
        return {each.operator for each in self.parts() if each.operands} - _OPERATORS.keys()

    def parts(self) -> Iterator[Term]:
        yield self
        for operand in self.operands:
            yield from operand.parts()


@dataclass(frozen=True)
class Test:
    condition: Term
    source: n.If | None = None
    holds: bool = True


@dataclass(eq=False)
class Update:
    target: Access
    value: Term
    loops: tuple[Loop, ...]
    tests: tuple[Test, ...] = ()
    source: n.Store | None = None
    finishes: Access | None = None
    """The accumulator whose sum it stores."""


@dataclass
class Sketch:
    updates: list[Update] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    calls: list[n.Call] = field(default_factory=list)
