"""Turns the things that a nest names into variables, and notes what must hold before they can be passed."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from smr.fortran.symbols import Record, Symbol, type_of
from smr.ir.expressions import cast, integer, is_integer
from smr.ir.nodes import Expression, Load, Unsupported, Variable, View
from smr.ir.polynomial import Polynomial

_FORBIDDEN = {"volatile", "asynchronous", "codimension", "external", "assumed-rank", "type", "cray_pointee"}
_INQUIRIES = {"optional": "present", "allocatable": "allocated", "pointer": "associated"}


@dataclass(frozen=True)
class Meaning:
    """What a name is where a nest stands."""

    symbol: Symbol
    private: bool
    """Only this unit's own statements can reach it, and only by this name."""
    is_read_later: Callable[[], bool]


class Inputs:
    """The variables of one run of statements. A component is named by its path, such as `self%weights`."""

    trusts_declarations = False
    """Whether the variables in an array's declared bounds are known to have kept their values."""

    def __init__(
        self, meaning: Callable[[str], Meaning], is_intrinsic: Callable[[str], bool], changing: set[str]
    ) -> None:
        self._meaning, self._is_intrinsic, self._changing = meaning, is_intrinsic, changing
        self._variables: dict[str, Variable] = {}
        self.preconditions: dict[str, None] = {}
        """Each is safe to evaluate if those before it hold."""
        self.ends: dict[str, tuple[str, str, str]] = {}
        """Of the arrays that may have gaps: the first element, the last, and how many there are."""

    def symbol(self, path: str) -> Symbol:
        owner, _, name = path.rpartition("%")
        if owner:
            record = type_of(parent := self.symbol(owner), owner)
            if parent.bounds or not isinstance(record, Record) or name not in record.components:
                raise Unsupported(f"'{path}' is not a known component of a scalar")
            symbol = record.components[name]
        else:
            symbol = self._meaning(name).symbol
        if forbidden := symbol.attributes & _FORBIDDEN:
            raise Unsupported(f"'{path}' is declared {min(forbidden)}")
        for attribute, inquiry in _INQUIRIES.items():
            if attribute in symbol.attributes:
                self.preconditions[self._spelled(f"{inquiry}({path})")] = None
        return symbol

    def are_aliases(self, name: str, other: str) -> bool:
        """A `use` statement can give one variable several names."""
        a, b = self._meaning(name).symbol, self._meaning(other).symbol
        return name != other and (a is b or (a.origin is not None and a.origin == b.origin))

    def _spelled(self, text: str) -> str:
        """Text for the patch, in which the intrinsics must mean what they usually do."""
        for name in re.findall(r"\b(present|allocated|associated|is_contiguous|[lu]bound)\(", text):
            if not self._is_intrinsic(name):
                raise Unsupported(f"the intrinsic '{name}' is hidden")
        return text

    def named(self, path: str) -> Variable:
        if path not in self._variables:
            symbol = self.symbol(path)
            if not isinstance(type_ := type_of(symbol, path), str) or (type_ == "i1" and symbol.bounds):
                raise Unsupported(f"'{path}' does not hold numbers")
            declare = self._array if symbol.bounds else self._scalar
            self._variables[path] = declare(path, type_, symbol)
        return self._variables[path]

    def assigned(self, path: str) -> Variable:
        variable = self.named(path)
        if variable.memref or variable.type == "i1":
            raise Unsupported(f"it assigns to '{path}', which is not one number")
        variable.live_after = bool(variable.homes) or self._meaning(path).is_read_later()
        return variable

    @contextmanager
    def own_index(self, name: str) -> Iterator[Variable]:
        """The index of a concurrent loop only borrows the name and type of a variable."""
        outer = self.named(name)
        self._variables[name] = Variable(name, outer.type, wraps=False, local=True)
        yield self._variables[name]
        self._variables[name] = outer

    def _scalar(self, path: str, type_: str, symbol: Symbol) -> Variable:
        if type_ == "i1" and symbol.attributes & {"equivalence", "common"}:
            raise Unsupported(f"'{path}' may share its storage")
        if (
            type_ == "i1"
            or "parameter" in symbol.attributes
            or ("%" not in path and self._meaning(path).private)
        ):
            return Variable(path, type_, wraps=False)
        # Even where the standard forbids it, programs pass an element together with its array.
        cell = Variable(path, type_, f"memref<?x{type_}>", only_element=path)
        return Variable(path, type_, wraps=False, homes=(View(cell, Polynomial(), ()),))

    def _array(self, path: str, type_: str, symbol: Symbol) -> Variable:
        attributes = symbol.attributes
        if "pointer" in attributes or ("assumed-shape" in attributes and "allocatable" not in attributes):
            axes = range(1, len(symbol.bounds) + 1)
            first, last = (", ".join(f"{end}({path}, {n}, 8)" for n in axes) for end in ("lbound", "ubound"))
            count = " * ".join(self._extent(path, axis) for axis in axes)
            self.preconditions |= dict.fromkeys([f"{count} > 0", self._spelled(f"is_contiguous({path})")])
            self.ends[path] = f"{path}({first})", f"{path}({last})", count
        return Variable(path, type_, f"memref<?x{type_}>")

    def _extent(self, path: str, axis: int) -> str:
        return self._spelled(f"(ubound({path}, {axis}, 8) - lbound({path}, {axis}, 8) + 1)")

    def _asked(self, text: str) -> Expression:
        """Bounds are asked of the array, since the variables that gave them may have changed."""
        return Load(self._variables.setdefault(text, Variable(text, "index")))

    def lower_bound(self, path: str, axis: int) -> Expression:
        lower = self.symbol(path).bounds[axis - 1][0]
        if lower is None:
            return self._asked(self._spelled(f"lbound({path}, {axis}, 8)"))
        return integer(lower, "index")

    def extent(self, path: str, axis: int) -> Expression:
        lower, upper = self.symbol(path).bounds[axis - 1]
        if lower is not None and upper is not None:
            return integer(max(upper - lower + 1, 0), "index")
        if lower == 1 and (variable := self._extent_variable(path, axis)):
            self.preconditions[f"{self._extent(path, axis)} == {variable}"] = None
            return cast("index_cast", Load(variable), "index")
        return self._asked(self._extent(path, axis))

    def _extent_variable(self, path: str, axis: int) -> Variable | None:
        """The `m` of `a(m, n)`. A rule may need the stride to be the same thing as a loop's bound."""
        name = str(self.symbol(path).declared[axis - 1][1] or "")
        if not name.isidentifier() or name in self._changing or "%" in path:
            return None
        symbol = self._meaning(name).symbol
        is_same = symbol.owner is self.symbol(path).owner and "dummy" in symbol.attributes
        variable = self.named(name) if is_same else None
        return variable if variable and is_integer(variable.type) and not variable.local else None

    def bound(self, inquiry: str, path: str, axis: int) -> Expression:
        """The program's own `lbound` or `ubound`, which differ from the declared ones if it is empty."""
        return self._asked(self._spelled(f"{inquiry}({path}, {axis}, 8)"))
