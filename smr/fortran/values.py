"""Lifts Fortran expressions, whether they are scalars or arrays."""

import re
from collections.abc import Callable
from functools import partial, reduce

from smr.fortran import arrays, operators
from smr.fortran.arrays import Extent, Operand, scalar
from smr.fortran.constants import literal, whole_number
from smr.fortran.names import Names
from smr.fortran.operators import convert, infix, number
from smr.fortran.output import Output
from smr.fortran.sections import ONE, Array, Dimension, Range, Section, minus, packed, plus, times
from smr.fortran.structure import NAME
from smr.fortran.symbols import Symbol, number_type
from smr.fortran.syntax import Tree, arguments, kind_of, operation, parse, reference
from smr.ir.expressions import cast, integer, is_complex, part_of, parts
from smr.ir.nodes import Constant, Element, Expect, Expression, Unsupported

_PATH = re.compile(rf"(?:{NAME}(?:\([-+*,\w]+\))?%)*{NAME}")
_CONVERSIONS = ("real", "float", "sngl", "dble", "dreal", "int", "cmplx", "dcmplx")
_INQUIRIES = ("size", "lbound", "ubound")
_TRANSFORMATIONS = ("sum", "dot_product", "matmul", "transpose", "spread")
_EXTENSIONS = ("dreal", "dcmplx", "dconjg", "dimag", "cdabs")


def designator(tree: Tree) -> tuple[str, list[Tree] | None] | None:
    """The path of a variable or component, and its subscripts or arguments."""
    *owners, last = tree.items if kind_of(tree) == "Data_Ref" else [tree]
    name, subscripts = reference(last) or (str(last), None)
    if subscripts is None and kind_of(last) != "Name":
        return None
    path = "%".join([*map(str, owners), name]).replace(" ", "")
    return (path, subscripts) if _PATH.fullmatch(path) else None


class Values:
    def __init__(self, names: Names) -> None:
        self._names, self._output = names, Output()
        self.library_depths: list[int] = []
        """For each `matmul`, how many loops it stands for."""

    def _function(self, name: str, trees: list[Tree]) -> Operand:
        raise Unsupported(f"it calls '{name}'")

    def _value(self, tree: Tree) -> Expression:
        if (operand := self._operand(tree)).shape:
            raise Unsupported(f"it uses the array '{tree}' as one number")
        return operand.at(())

    def _index(self, tree: Tree) -> Expression:
        value = convert(self._value(tree), "i64")
        if isinstance(value, Constant):
            return integer(int(value.literal), "index")
        return cast("index_cast", value, "index")

    def _each(self, function: Callable[..., Expression], trees: list[Tree]) -> Operand:
        return arrays.elementwise(self._output, function, list(map(self._operand, trees)))

    def _operand(self, tree: Tree) -> Operand:
        scope = self._names.scope
        if constant := literal(tree, scope):
            return scalar(number(*constant))
        if kind_of(tree) == "Parenthesis":
            return self._operand(tree.items[1])
        if applied := operation(tree):
            return self._operation(*applied)
        if kind_of(tree) == "Data_Ref" and str(tree.items[-1]) in ("re", "im"):
            whole = parse("%".join(map(str, tree.items[:-1])))
            if (found := designator(whole)) and is_complex(str(self._names.symbol(found[0]).type)):
                return self._each(lambda value: parts(value)[str(tree.items[-1]) == "im"], [whole])
        if not (found := designator(tree)):
            raise Unsupported(f"it uses the expression '{tree}'")
        path, subscripts = found
        if subscripts is not None and self._is_function(path):
            may_be_intrinsic = scope.is_intrinsic(path) or self._names.declared(path).has_only_a_type
            if may_be_intrinsic and (result := self._intrinsic(path, subscripts)):
                return result
            return self._function(path, subscripts)
        symbol = self._names.symbol(path)
        if symbol.bounds or subscripts is not None:
            return arrays.elements(self._output, self._section(path, subscripts), str(tree))
        if symbol.value is not None:
            return scalar(number(symbol.value, self._names.number_type(path)))
        return scalar(self._names.scalar(path))

    def _is_function(self, path: str) -> bool:
        return "%" not in path and not (self._names.scope.find(path) or Symbol()).bounds

    def _operation(self, operator: str, trees: list[Tree]) -> Operand:
        start = len(self._output.statements)
        result = self._each(partial(infix if trees[1:] else operators.unary, operator), trees)
        if operator in operators.LOGICAL and not all(
            isinstance(each, Expect) for each in self._output.statements[start:]
        ):
            raise Unsupported("a compiler may skip a part of a condition")
        return result

    def _section(self, path: str, subscripts: list[Tree] | None) -> Section:
        """Without subscripts, the whole array."""
        rank = len(self._names.symbol(path).bounds)
        if not rank or (subscripts is not None and len(subscripts) != rank):
            raise Unsupported(f"it calls '{path}'")
        array = self._names.array(path)
        trees = subscripts or [parse(":", "Subscript_Triplet")] * rank
        return Section(array, tuple(map(self._subscript, trees, array.dimensions)))

    def _subscript(self, tree: Tree, dimension: Dimension) -> Expression | Range:
        if kind_of(tree) != "Subscript_Triplet":
            return self._index(tree)
        if not any(tree.items):
            return Range(dimension.lower, ONE, dimension.extent())
        first, last, step = (each and self._index(each) for each in tree.items)
        last = last or minus(plus(dimension.lower, dimension.extent()), ONE)
        return Range.between(first or dimension.lower, last, step or ONE)

    def _declared_array(
        self, name: str, start: Element, step: Expression, fixed: Callable[[Expression], Expression]
    ) -> Array:
        """One of explicit shape or assumed size. `fixed` keeps a bound as it is on entry."""

        def dimension(lower: Tree, upper: Tree) -> tuple[Expression, Callable[[], Expression]]:
            first = fixed(self._index(lower)) if lower else ONE
            length = fixed(plus(minus(self._index(upper), first), ONE)) if upper else None

            def extent() -> Expression:
                if length is None:
                    raise Unsupported(f"the size of '{name}' is not known")
                return length

            return first, extent

        return packed(start, step, [dimension(*each) for each in self._names.symbol(name).declared])

    def _intrinsic(self, name: str, trees: list[Tree]) -> Operand | None:
        if name in _EXTENSIONS and self._names.scope.dialect.standard:
            return None
        if name in _CONVERSIONS:
            return self._conversion(name, trees)
        if name in _INQUIRIES:
            array, axis, kind = arguments(trees, "array", "dim", "kind")
            type_ = self._type("integer", kind, self._names.scope.dialect.integer_kind)
            return scalar(cast("index_cast", self._inquiry(name, array, axis), type_))
        if name in _TRANSFORMATIONS:
            return self._transformation(name, trees)
        if name == "merge":
            return self._each(operators.merge, arguments(trees, "tsource", "fsource", "mask"))
        if operators.is_elemental(name):
            return self._each(lambda *values: operators.elemental(name, list(values)), trees)
        return None

    def _type(self, family: str, kind: Tree, default: int) -> str:
        type_ = number_type(family, whole_number(kind, self._names.scope) if kind else default)
        if not isinstance(type_, str):
            raise Unsupported(f"a conversion cannot be used: {type_}")
        return type_

    def _conversion(self, name: str, trees: list[Tree]) -> Operand:
        dialect = self._names.scope.dialect
        default = dialect.double_kind if name.startswith("d") else dialect.real_kind
        if name.endswith("cmplx"):
            x, y, kind = arguments(trees, "x", "y", "kind")
            type_ = self._type("complex", kind, default)
            return self._each(partial(operators.complex_number, type_), [x, y] if y else [x])
        operand, kind = arguments(trees, "a", "kind")
        family, default = ("integer", dialect.integer_kind) if name == "int" else ("real", default)

        def converted(value: Expression) -> Expression:
            keeps_kind = name in ("real", "dreal") and is_complex(value.type) and not kind
            return convert(value, part_of(value.type) if keeps_kind else self._type(family, kind, default))

        return self._each(converted, [operand])

    def _axis(self, tree: Tree) -> int:
        return whole_number(tree, self._names.scope) - 1

    def _transformation(self, name: str, trees: list[Tree]) -> Operand:
        output = self._output
        if name == "sum":
            array, axis = arguments(trees, "array", "dim")
            return arrays.summed(output, self._operand(array), self._axis(axis) if axis else None)
        if name == "dot_product":
            return arrays.dot_product(output, *map(self._operand, arguments(trees, "vector_a", "vector_b")))
        if name == "transpose":
            return arrays.transpose(*map(self._operand, arguments(trees, "matrix")))
        if name == "spread":
            source, axis, copies = arguments(trees, "source", "dim", "ncopies")
            return arrays.spread(
                self._operand(source), self._axis(axis), Extent(self._index(copies), str(copies))
            )
        product = arrays.matmul(output, *map(self._operand, arguments(trees, "matrix_a", "matrix_b")))
        self.library_depths.append(len(product.shape) + 1)
        return product

    def _inquiry(self, name: str, array: Tree, axis: Tree) -> Expression:
        """An empty array has other bounds than those that it was given, so the guard rules it out."""
        path, subscripts = designator(array) or ("", [])
        rank = len(self._names.symbol(path).bounds) if subscripts is None else 0
        axes = [self._axis(axis)] if axis else list(range(rank))
        if not axes or not 0 <= axes[0] < rank or (name != "size" and not axis):
            raise Unsupported(f"it asks for the '{name}' of something other than a dimension of an array")
        dimensions = [self._names.array(path).dimensions[each] for each in axes]
        extents = [each.extent() for each in dimensions]
        for extent in extents:
            self._output.expect_at_least(extent, int(name != "size"))
        if name == "size":
            return reduce(times, extents)
        return dimensions[0].lower if name == "lbound" else minus(plus(dimensions[0].lower, extents[0]), ONE)
