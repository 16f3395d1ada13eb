"""Turns the things that a nest names into variables, and notes what must hold before they can be passed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from smr.fortran.declarations import names_in
from smr.fortran.names import Names, root_of
from smr.fortran.sections import ONE, ORIGIN, Array, Dimension, packed
from smr.fortran.symbols import Scope, Symbol
from smr.ir.expressions import cast, integer, is_integer
from smr.ir.nodes import Element, Expression, Load, Unsupported, Variable, View
from smr.ir.polynomial import Polynomial

_INQUIRIES = {"optional": "present", "allocatable": "allocated", "pointer": "associated"}


@dataclass(frozen=True)
class Meaning:
    """What a name is where a nest stands."""

    symbol: Symbol
    private: bool
    """Only this unit's own statements can reach it, and only by this name."""
    is_read_later: Callable[[], bool]


@dataclass(frozen=True)
class Gaps:
    """Of an array that may have some."""

    first: str
    last: str
    """Its elements at both ends."""
    strides: tuple[Variable | None, ...]
    """None where the nest needs a dimension to follow on from the one before."""


class Inputs(Names):
    """The variables of one run of statements."""

    def __init__(
        self,
        scope: Scope,
        meaning: Callable[[str], Meaning],
        is_intrinsic: Callable[[str], bool],
        changing: set[str],
        *,
        strided: bool = False,
    ) -> None:
        """Without `strided`, arrays are taken to have no gaps."""
        self.scope, self.meaning, self._is_intrinsic = scope, meaning, is_intrinsic
        self._changing, self._strided = changing, strided
        self._variables: dict[str, Variable] = {}
        self._arrays: dict[str, Array] = {}
        self._fixed: set[str] = set()
        """The variables that the patch reads for extents and subscripts."""
        self.used: set[str] = set()
        """The names of the variables that statements read or write."""
        self.preparation: list[str] = []
        """Statements that come before the guard, and do what the original would do first."""
        self.preconditions: dict[str, None] = {}
        """Each is safe to evaluate if those before it hold."""
        self.gaps: dict[str, Gaps] = {}

    def declared(self, name: str) -> Symbol:
        return self.meaning(name).symbol

    def symbol(self, path: str) -> Symbol:
        symbol = super().symbol(path)
        for attribute, inquiry in _INQUIRIES.items():
            if attribute in symbol.attributes:
                self.preconditions[self._spelled(f"{inquiry}({path})")] = None
        return symbol

    def fix_element(self, array: str, subscripts: list[str]) -> None:
        for name in names_in(",".join(subscripts)):
            if name in self._changing or self.symbol(name).bounds or not is_integer(self.scalar(name).type):
                raise Unsupported(f"it uses a component of several elements of '{array}'")
            self._fixed.add(name)
        if "assumed-size" in self.symbol(array).attributes:
            raise Unsupported(f"the size of '{array}' is not known")
        # If the loops are empty, the original does not look at it.
        for axis, subscript in enumerate(subscripts, 1):
            within = (
                f"lbound({array}, {axis}, 8) <= {subscript} .and. ubound({array}, {axis}, 8) >= {subscript}"
            )
            self.preconditions[self._spelled(within)] = None

    def _selectors(self, path: str) -> tuple[View, ...]:
        """The memory that the subscripts in a path are read from."""
        names = sorted(names_in(",".join(re.findall(r"\((.*?)\)", path))))
        return tuple(home for name in names for home in self.named(name).homes)

    def _spelled(self, text: str) -> str:
        """Text for the patch, in which the intrinsics must mean what they usually do."""
        for name in re.findall(r"\b(present|allocated|associated|size|[lu]bound)\(", text):
            if not self._is_intrinsic(name):
                raise Unsupported(f"the intrinsic '{name}' is hidden")
        return text

    def allocate(self, path: str, extents: list[str]) -> None:
        self.preparation.append(
            self._spelled(f"if (.not. allocated({path})) allocate({path}({', '.join(extents)}))")
        )

    def named(self, path: str) -> Variable:
        if path not in self._variables:
            symbol = self.symbol(path)
            declare = self._array_variable if symbol.bounds else self._scalar_variable
            self._variables[path] = declare(path, self.number_type(path), symbol)
        return self._variables[path]

    def scalar(self, path: str) -> Expression:
        self.used.add(root_of(path))
        return Load(self.named(path))

    def assigned(self, path: str) -> Variable:
        self.used.add(root_of(path))
        variable = self.named(path)
        if variable.memref or variable.type == "i1":
            raise Unsupported(f"it assigns to '{path}', which is not one number")
        if self._selectors(path):
            raise Unsupported(f"it assigns to '{path}', whose subscripts might be the same memory")
        if path in self._fixed:
            raise Unsupported(f"it changes '{path}', which selects an array or gives its shape")
        self._changing.add(path)
        variable.live_after = bool(variable.homes) or self.meaning(path).is_read_later()
        return variable

    def array(self, path: str) -> Array:
        self.used.add(root_of(path))
        if path not in self._arrays:
            self._arrays[path] = self._layout(path, self.named(path))
        return self._arrays[path]

    def _scalar_variable(self, path: str, type_: str, symbol: Symbol) -> Variable:
        if type_ == "i1" and symbol.attributes & {"equivalence", "common"}:
            raise Unsupported(f"'{path}' may share its storage")
        if (
            type_ == "i1"
            or "parameter" in symbol.attributes
            or ("%" not in path and self.meaning(path).private)
        ):
            return Variable(path, type_, wraps=False)
        # Even where the standard forbids it, programs pass an element together with its array.
        cell = Variable(path, type_, f"memref<?x{type_}>", only_element=path)
        return Variable(
            path, type_, wraps=False, homes=(View(cell, Polynomial(), ()), *self._selectors(path))
        )

    def _array_variable(self, path: str, type_: str, symbol: Symbol) -> Variable:
        return Variable(path, type_, f"memref<?x{type_}>", homes=self._selectors(path))

    def _layout(self, path: str, base: Variable) -> Array:
        symbol = self.symbol(path)
        axes, attributes = range(1, len(symbol.bounds) + 1), symbol.attributes
        bounds = [(self._lower_bound(path, axis), partial(self._extent, path, axis)) for axis in axes]
        if "pointer" not in attributes and ("assumed-shape" not in attributes or "allocatable" in attributes):
            return packed(Element(base, ORIGIN), ONE, bounds)
        self.preconditions[" .and. ".join(f"{self._asked_extent(path, axis)} > 0" for axis in axes)] = None
        first, last = (", ".join(f"{end}({path}, {n}, 8)" for n in axes) for end in ("lbound", "ubound"))
        # BLAS takes a vector with any stride, but a matrix only with gaps between its columns.
        free = [self._strided and (axis > 1 or len(axes) == 1) for axis in axes]
        strides = tuple(Variable(f"stride({path}, {n})", "index") if free[n - 1] else None for n in axes)
        self.gaps[path] = Gaps(f"{path}({first})", f"{path}({last})", strides)
        if not self._strided:
            return packed(Element(base, ORIGIN), ONE, bounds)
        dimensions = (
            Dimension(lower, Load(stride) if stride else ONE, extent)
            for (lower, extent), stride in zip(bounds, strides, strict=True)
        )
        return Array(base, ORIGIN, tuple(dimensions))

    def _asked_extent(self, path: str, axis: int) -> str:
        return self._spelled(f"(ubound({path}, {axis}, 8) - lbound({path}, {axis}, 8) + 1)")

    def _asked(self, text: str) -> Expression:
        """Bounds are asked of the array, since the variables that gave them may have changed."""
        return Load(self._variables.setdefault(text, Variable(text, "index")))

    def _lower_bound(self, path: str, axis: int) -> Expression:
        symbol = self.symbol(path)
        lower = symbol.bounds[axis - 1][0]
        if lower is None or symbol.attributes & {"pointer", "allocatable"}:
            return self._asked(self._spelled(f"lbound({path}, {axis}, 8)"))
        return integer(lower, "index")

    def _extent(self, path: str, axis: int) -> Expression:
        symbol = self.symbol(path)
        lower, upper = symbol.bounds[axis - 1]
        if "assumed-size" in symbol.attributes and axis == len(symbol.bounds):
            raise Unsupported(f"the size of '{path}' is not known")
        if lower is not None and upper is not None:
            return integer(max(upper - lower + 1, 0), "index")
        if lower == 1 and (variable := self._extent_variable(path, axis)):
            self.preconditions[f"{self._asked_extent(path, axis)} == {variable}"] = None
            self._fixed.add(variable.name)
            return cast("index_cast", Load(variable), "index")
        return self._asked(self._asked_extent(path, axis))

    def _extent_variable(self, path: str, axis: int) -> Variable | None:
        """The `m` of `a(m, n)`. A rule may need the stride to be the same thing as a loop's bound."""
        name = str(self.symbol(path).declared[axis - 1][1] or "")
        if not name.isidentifier() or name in self._changing or "%" in path:
            return None
        symbol = self.declared(name)
        is_same = symbol.owner is self.symbol(path).owner and "dummy" in symbol.attributes
        variable = self.named(name) if is_same else None
        return variable if variable and is_integer(variable.type) else None
