"""Expressions and statements, in MLIR's vocabulary of types and op names.

A front end writes what the source says: `While` loops, and subscripts in the source's integer types.
The normaliser turns those into `Loop`s and `Index` polynomials.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar, TypeVar
from weakref import WeakValueDictionary

from pgc.source import Location
from smr.ir.polynomial import Polynomial
from smr.remembering import remembered

_Class = TypeVar("_Class", bound=type)


def _hashed_once(kind: _Class) -> _Class:
    """Expressions are keys all the time, and hashing one walks all of it."""
    compute = kind.__hash__

    def known_hash(node: object) -> int:
        if (value := node.__dict__.get("_hash")) is None:
            value = node.__dict__["_hash"] = compute(node)  # type: ignore[call-arg]
        return value

    kind.__hash__ = known_hash  # type: ignore[assignment,method-assign]
    return kind


class Unsupported(Exception):
    """The code is valid, but outside what can be lifted or normalised. The message says why."""

    def __init__(self, reason: str, location: Location | None = None) -> None:
        super().__init__(reason)
        self.location = location


@dataclass(eq=False, repr=False)
class Variable:
    """A scalar, or with `memref` the start of an array. `name` spells it where the nest stands."""

    name: str
    type: str
    """Of an array, the type of its elements."""
    memref: str | None = None
    rank: int = 1
    """Of `memref`."""
    only_element: str | None = None
    """The spelling of `name[0]`, for a field that is treated as an array of one."""
    offset_in: Variable | None = None
    """For a pointer that the nest leaves in this array, and that is stored as its offset there."""
    length: Polynomial | None = None
    """Of a local array, which is allocated once the guard holds."""
    unsigned: bool = False
    wraps: bool = True
    """Whether arithmetic on it may overflow without that being the program's fault."""
    local: bool = False
    live_after: bool = False
    homes: tuple[View, ...] = ()
    """The memory that evaluating `name` reads, where a pointer might reach it."""
    may_trap: bool = False
    """Whether evaluating `name` is only safe where the program does so."""

    def __repr__(self) -> str:
        return self.name


@dataclass(eq=False, repr=False)
class Counter:
    """The number of iterations that a loop has completed."""

    def __repr__(self) -> str:
        return "i"


@dataclass(frozen=True, eq=False)
class Widened:
    """A symbol of a polynomial: an integer that is fixed for the whole nest, extended to 64 bits.

    Equal ones are one object, because arithmetic on polynomials hashes and compares symbols all the time.
    """

    value: Expression
    unsigned: bool
    _known: ClassVar[WeakValueDictionary[object, Widened]] = WeakValueDictionary()

    def __new__(cls, value: Expression, unsigned: bool) -> Widened:
        return cls._known.setdefault((value, unsigned), super().__new__(cls))

    def __repr__(self) -> str:
        return self._text

    @remembered
    def _text(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class View:
    """The elements `base[offset + sum(i * stride)]`, for each `(size, stride)` and `0 <= i < size`."""

    base: Variable
    offset: Polynomial
    dimensions: tuple[tuple[Polynomial, Polynomial], ...]


@_hashed_once
@dataclass(frozen=True)
class Element:
    base: Variable
    offset: Expression

    def __repr__(self) -> str:
        return f"{self.base}[{self.offset}]"

    @property
    def type(self) -> str:
        return self.base.type

    @property
    def address(self) -> Polynomial:
        assert isinstance(self.offset, Index), "only normalised nests have addresses"
        return self.offset.value


Place = Variable | Element


@dataclass(frozen=True)
class Constant:
    literal: str
    """In MLIR's syntax, which keeps 0.0 and -0.0 apart."""
    type: str

    def __repr__(self) -> str:
        return self.literal


@_hashed_once
@dataclass(frozen=True)
class Load:
    place: Place

    def __repr__(self) -> str:
        return repr(self.place)

    @property
    def type(self) -> str:
        return self.place.type


@_hashed_once
@dataclass(frozen=True)
class Op:
    """An MLIR op with one result, no regions and no effects."""

    name: str
    type: str
    operands: tuple[Expression, ...]
    attributes: tuple[tuple[str, str], ...] = ()

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.operands))})"


@dataclass(frozen=True)
class Choice:
    """Evaluates only the chosen arm."""

    condition: Expression
    then: Expression
    otherwise: Expression

    @property
    def type(self) -> str:
        return self.then.type


@dataclass(frozen=True)
class Call:
    """Of a function whose effects are unknown. `type` is empty if it returns nothing."""

    callee: str
    type: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Index:
    value: Polynomial
    type = "index"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Address:
    place: Place
    type = "!llvm.ptr"


@dataclass(frozen=True)
class Memref:
    """An array as the operand of an op that reads none of its elements, or of `smr.finite`."""

    base: Variable

    @property
    def type(self) -> str:
        return self.base.memref or ""


Expression = Constant | Load | Op | Choice | Call | Index | Address | Memref


@dataclass(frozen=True)
class Located:
    location: Location | None = field(default=None, compare=False, kw_only=True, repr=False)


@dataclass(frozen=True)
class Store(Located):
    place: Place
    value: Expression


@dataclass(frozen=True)
class Point(Located):
    """Makes the array variable `pointer` start at `target`."""

    pointer: Variable
    target: Element


@dataclass(frozen=True)
class Do(Located):
    call: Expression


@dataclass(frozen=True)
class If(Located):
    condition: Expression
    body: Block
    otherwise: Block


@dataclass(frozen=True)
class While(Located):
    prelude: Block
    """The side effects of the condition."""
    condition: Expression
    body: Block


@dataclass(frozen=True)
class Loop(Located):
    counter: Counter
    extent: Polynomial
    body: Block
    tiles: tuple[Counter, ...] = ()
    """Enclosing loops that each hand this one a part of its range, in order. Never in a normal form."""


@dataclass(frozen=True)
class Assume(Located):
    """`low <= value <= high` whenever control gets here."""

    value: Polynomial
    low: int
    high: int
    conditional: bool = False
    """The program may skip computing `value` even when it gets here."""


@dataclass(frozen=True)
class Expect(Located):
    """An `Assume` as a front end writes it, about an expression of type index."""

    value: Expression
    low: int
    high: int


@dataclass(frozen=True)
class Apart(Located):
    """Assumes that no element that `first` ever is, is one that `second` ever is."""

    first: Element
    second: Element


Statement = Store | Point | Do | If | While | Loop | Assume | Expect | Apart
Block = tuple[Statement, ...]
