"""A checked program, in which every name is resolved and every conversion is explicit.

Numbers are "i64", "u64" or "f64". The interpreter runs this, and xpt/states.py turns it into MLIR.
"""

from __future__ import annotations

from dataclasses import dataclass

from pgc.source import Location, SourceError

SYMBOLS = ("u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f32", "f64")
NUMBERS = ("i64", "u64", "f64")
"""Of two operands, the later type is that of the result."""
COMPARATORS = ("==", "!=", "<", "<=", ">", ">=")


@dataclass(eq=False)
class Resource:
    kind: str
    """"input", "output", "stack" or "array"."""
    name: str
    element: str
    length: int = 0

    @property
    def type(self) -> str:
        return "f64" if self.element[0] == "f" else "u64" if self.element == "u64" else "i64"

    @property
    def dtype(self) -> str:
        """For NumPy."""
        return f"<{self.element[0]}{int(self.element[1:]) // 8}"


@dataclass(frozen=True)
class Number:
    value: int | float
    type: str


@dataclass(frozen=True)
class Access:
    """`how` is "read", "peek" or "at-end" for an input, and "top", "pop" or "depth" for a stack."""

    how: str
    resource: Resource
    location: Location
    ahead: int = 0
    """How many symbols of the input come before the one that is meant. A read consumes those too."""

    @property
    def type(self) -> str:
        return "i64" if self.how in ("at-end", "depth") else self.resource.type


@dataclass(frozen=True)
class Element:
    array: Resource | bytes
    index: Expression
    location: Location

    @property
    def type(self) -> str:
        return "i64" if isinstance(self.array, bytes) else self.array.type


@dataclass(frozen=True)
class Binary:
    """Both operands have one type. The result has it too, unless this compares them."""

    operator: str
    left: Expression
    right: Expression
    type: str
    location: Location


@dataclass(frozen=True)
class Convert:
    value: Expression
    type: str


@dataclass(frozen=True)
class Choice:
    """Evaluates only the chosen arm. The condition is a comparison."""

    condition: Expression
    then: Expression
    otherwise: Expression
    type: str


Expression = Number | Access | Element | Binary | Convert | Choice


@dataclass(frozen=True)
class Put:
    """Appends to an output, pushes on a stack or replaces its top, or with no target discards."""

    target: Resource | None
    value: Expression
    pushes: bool
    location: Location


@dataclass(frozen=True)
class Store:
    """With an `operator`, the old element is its left operand, converted to the value's type."""

    element: Element
    value: Expression
    operator: str | None
    location: Location


@dataclass(frozen=True)
class Print:
    output: Resource
    text: bytes
    location: Location


@dataclass(frozen=True)
class Drain:
    stack: Resource
    target: Resource | None
    top_first: bool
    location: Location


@dataclass(frozen=True)
class Arm:
    """Holds if the comparison with any operand does, or for `!=` with all, each in the operand's type."""

    comparator: str
    operands: tuple[Expression, ...]
    body: Block
    location: Location


@dataclass(frozen=True)
class If:
    """A `while` is one that `repeats` after any arm."""

    subject: Expression
    arms: tuple[Arm, ...]
    otherwise: Block
    repeats: bool
    location: Location


@dataclass(frozen=True)
class Case:
    texts: tuple[bytes, ...]
    body: Block


@dataclass(frozen=True)
class Match:
    source: Resource
    cases: tuple[Case, ...]
    otherwise: Block
    consumes: bool
    location: Location


@dataclass(frozen=True)
class WhileInput:
    body: Block
    location: Location


@dataclass(frozen=True)
class Break:
    location: Location


@dataclass(frozen=True)
class Fail:
    message: bytes
    location: Location


Statement = Put | Store | Print | Drain | If | Match | WhileInput | Break | Fail
Block = tuple[Statement, ...]


@dataclass(frozen=True)
class Program:
    file: str
    inputs: tuple[Resource, ...]
    outputs: tuple[Resource, ...]
    stores: tuple[Resource, ...]
    """Stacks and arrays."""
    body: Block
    warnings: tuple[SourceError, ...]


class RunError(SourceError):
    """A program failed on its input. `offset` says how many bytes of the first input it had consumed."""

    def __init__(self, location: Location, message: str, offset: int) -> None:
        super().__init__(location, message)
        self.args = location, message, offset
        self.offset = offset
