"""Lifts array assignments, `sum` and `dot_product` as the loops that they stand for."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from smr.fortran.declarations import names_in
from smr.fortran.flow import action
from smr.fortran.lifter import Lifter, counted_loop, designator
from smr.fortran.operators import convert, infix, number
from smr.fortran.source import Statement, split
from smr.fortran.syntax import Tree, kind_of, parse
from smr.ir.expressions import cast, integer
from smr.ir.nodes import Block, Element, Expression, Load, Store, Unsupported, Variable

_MAY_OVERLAP = {"pointer", "target", "equivalence", "common"}
_ONE = integer(1, "i64")


@dataclass(frozen=True)
class _Axis:
    """A dimension of an array expression, which the first section in it defines."""

    counter: Variable
    last: Expression


class ArrayLifter(Lifter):
    _axes: list[_Axis] | None = None
    """Of the array expression that is being lifted, if one may stand here."""
    _reductions: Block | None = None
    """What runs before the assignment that is being lifted."""

    def _action(self, statement: Statement) -> Block:
        self._reductions = ()
        block = self._over_elements(lambda: self._assignment(statement))
        reductions, self._reductions = self._reductions, None
        return reductions + block

    def _over_elements(self, lift: Callable[[], Block]) -> Block:
        outer, axes = self._axes, list[_Axis]()
        self._axes = axes
        block = lift()
        self._axes = outer
        for axis in axes:
            block = counted_loop(axis.counter, [integer(0, "i64"), axis.last, _ONE], block, None)
        return block

    def _assignment(self, statement: Statement) -> Block:
        text = action(statement)
        if len(sides := split(text, "=")) < 2 or text.startswith(("where(", "forall(")):
            return super()._action(statement)
        target, _, value = parse(text, "Assignment_Stmt").items
        path, subscripts = designator(target)
        symbol = self._inputs.symbol(path)
        if not symbol.bounds:
            return super()._action(statement)
        place = self._element(path, subscripts or self._whole(path))
        if self._axes:
            # The right side is complete before anything is stored, which a loop matches only without overlap.
            others = re.sub(rf"(?<![\w%]){re.escape(sides[0])}(?![\w(])", "", text.removeprefix(sides[0]))
            is_reread = re.search(
                rf"\b{re.escape(path.rpartition('%')[2])}\b", others + sides[0][len(path) :]
            )
            owners = [self._inputs.symbol(path[: part.end()]) for part in re.finditer(r"[^%]+", path)]
            is_renamed = any(
                self._inputs.are_aliases(path.partition("%")[0], name) for name in names_in(text)
            )
            if is_reread or is_renamed or any(each.attributes & _MAY_OVERLAP for each in owners):
                raise Unsupported(f"the right side of an assignment to '{path}' may overlap it")
            if subscripts is None and "allocatable" in symbol.attributes:
                raise Unsupported(f"an assignment may reallocate '{path}'")
        return (Store(place, convert(self._value(value), place.type), location=statement.location),)

    def _whole(self, path: str) -> list[Tree]:
        return [parse(":", "Subscript_Triplet")] * len(self._inputs.symbol(path).bounds)

    def _whole_array(self, path: str) -> Expression:
        return Load(self._element(path, self._whole(path)))

    def _element(self, path: str, subscripts: list[Tree]) -> Element:
        triplets = [axis for axis, each in enumerate(subscripts, 1) if kind_of(each) == "Subscript_Triplet"]
        axes, self._axes = self._axes, None
        if triplets and (axes is None or len(axes) not in (0, len(triplets))):
            raise Unsupported(f"it uses several elements of '{path}' in one place")
        positions = {}
        for order, axis in enumerate(triplets):
            assert axes is not None
            first, last, step = self._triplet(path, axis, subscripts[axis - 1])
            if order == len(axes):
                if step != _ONE:
                    raise Unsupported(f"the first section of an expression, of '{path}', has a step")
                counter = Variable("element", "i64", wraps=False, local=True)
                axes.append(_Axis(counter, infix("-", last, first)))
            position = infix("+", first, infix("*", Load(axes[order].counter), step))
            positions[axis] = cast("index_cast", position, "index")
        indices = [positions.get(axis) or self._index(each) for axis, each in enumerate(subscripts, 1)]
        self._axes = axes
        return self._at(path, indices)

    def _triplet(self, path: str, axis: int, triplet: Tree) -> tuple[Expression, Expression, Expression]:
        if axis > len(self._inputs.symbol(path).bounds):
            raise Unsupported(f"it takes a part of '{path}'")
        first, last, step = (each and convert(self._value(each), "i64") for each in triplet.items)
        lowest = cast("index_cast", self._lower_bound(path, axis), "i64")
        if last is None:
            last = infix("-", infix("+", lowest, cast("index_cast", self._extent(path, axis), "i64")), _ONE)
        return first or lowest, last, step or _ONE

    def _intrinsic(self, name: str, trees: list[Tree]) -> Expression:
        if (name, len(trees)) not in (("sum", 1), ("dot_product", 2)) or self._reductions is None:
            return super()._intrinsic(name, trees)
        total = Variable(name, "", wraps=False, local=True)

        def add() -> Block:
            term, *factors = map(self._value, trees)
            term = infix("*", term, *factors) if factors else term
            total.type = term.type
            return (Store(total, infix("+", Load(total), term)),)

        loops = self._over_elements(add)
        self._reductions += (Store(total, number(0, total.type)), *loops)
        return Load(total)
