"""Lifts Fortran statements, exactly as written. Anything it does not understand raises Unsupported."""

import re
from collections.abc import Sequence

from pgc.source import Location
from smr.fortran import operators
from smr.fortran.constants import literal, whole_number
from smr.fortran.flow import COUNTED_LOOP, action
from smr.fortran.inputs import Inputs
from smr.fortran.operators import convert, infix, number
from smr.fortran.source import Statement, bracketed, split
from smr.fortran.structure import NAME, Node, unnamed
from smr.fortran.symbols import Scope, number_type, type_of
from smr.fortran.syntax import Tree, arguments, kind_of, operation, parse, reference
from smr.ir.expressions import binary, cast, compare, integer, is_float
from smr.ir.nodes import Block, Constant, Element, Expression, If, Load, Store, Unsupported, Variable, While


class Lifter:
    def __init__(self, scope: Scope, inputs: Inputs) -> None:
        self._scope, self._inputs = scope, inputs

    def block(self, nodes: Sequence[Node]) -> Block:
        return tuple(statement for node in nodes for statement in self._node(node))

    def _node(self, node: Node) -> Block:
        try:
            if node.kind == "do":
                return self._loop(node)
            if node.kind == "if":
                return self._branches(node.arms)
            if node.kind:
                raise Unsupported(f"it has a '{node.kind}' construct")
            if action(node.head) == node.head.text:
                return self._action(node.head)
            return (If(self._condition(node.head), self._action(node.head), (), location=node.head.location),)
        except Unsupported as reason:
            reason.location = reason.location or node.head.location
            raise

    def _action(self, statement: Statement) -> Block:
        text, location = action(statement), statement.location
        if text == "continue":
            return ()
        if len(split(text, "=")) < 2 or text.startswith(("where(", "forall(")):
            raise Unsupported("it has a statement that is not an assignment")
        target, _, value = parse(text, "Assignment_Stmt").items
        path, subscripts = designator(target)
        place = self._inputs.assigned(path) if subscripts is None else self._element(path, subscripts)
        return (Store(place, convert(self._value(value), place.type), location=location),)

    def _condition(self, statement: Statement) -> Expression:
        if (value := self._value(parse(bracketed(statement.text)[0]))).type != "i1":
            raise Unsupported("a condition is not logical")
        return value

    def _branches(self, arms: list[tuple[Statement, list[Node]]]) -> Block:
        if not arms:
            return ()
        (head, body), *others = arms
        if "(" not in head.text:
            return self.block(body)
        return (If(self._condition(head), self.block(body), self._branches(others), location=head.location),)

    def _loop(self, node: Node) -> Block:
        text, location = unnamed(node.head.text), node.head.location
        if re.match(r"do\d*,?while\(\)$", unnamed(node.head.outline)):
            return (While((), self._condition(node.head), self.block(node.arms[0][1]), location=location),)
        if re.match(r"do\d*,?concurrent\(\)$", unnamed(node.head.outline)):
            return self._concurrent(split(bracketed(text)[0]), node)
        if not (control := COUNTED_LOOP.match(text)):
            raise Unsupported("a loop has no bounds, or variables of its own")
        index = self._inputs.assigned(control[1])
        limits = self._limits(split(control[2]), index)
        return counted_loop(index, limits, self.block(node.arms[0][1]), location)

    def _limits(self, texts: list[str], index: Variable) -> list[Expression]:
        if is_float(index.type):
            raise Unsupported(f"the loop variable '{index}' is real")
        if len(texts) not in (2, 3):
            raise Unsupported("a loop needs two bounds")
        return [convert(self._value(parse(each)), index.type) for each in [*texts, "1"][:3]]

    def _concurrent(self, ranges: list[str], node: Node) -> Block:
        """One order of its iterations is as good as another."""
        if not ranges:
            return self.block(node.arms[0][1])
        if not (control := re.fullmatch(rf"({NAME})=([^=].*)", ranges[-1])):
            raise Unsupported("a concurrent loop has a mask or a type")
        limits = self._limits(split(control[2], ":"), self._inputs.named(control[1]))
        with self._inputs.own_index(control[1]) as index:
            return counted_loop(index, limits, self._concurrent(ranges[:-1], node), node.head.location)

    def _element(self, path: str, subscripts: list[Tree]) -> Element:
        return self._at(path, list(map(self._index, subscripts)))

    def _at(self, path: str, indices: list[Expression]) -> Element:
        if len(self._inputs.symbol(path).bounds) != len(indices) or not indices:
            raise Unsupported(f"it calls '{path}'")
        array = self._inputs.named(path)
        *others, offset = (
            binary("subi", index, self._lower_bound(path, axis)) for axis, index in enumerate(indices, 1)
        )
        for axis, position in reversed(list(enumerate(others, 1))):
            offset = binary("addi", position, binary("muli", offset, self._extent(path, axis)))
        return Element(array, offset)

    def _whole_array(self, path: str) -> Expression:
        raise Unsupported(f"it uses the whole of the array '{path}'")

    def _index(self, tree: Tree) -> Expression:
        return cast("index_cast", convert(self._value(tree), "i64"), "index")

    def _lower_bound(self, path: str, axis: int) -> Expression:
        if not self._inputs.trusts_declarations:
            return self._inputs.lower_bound(path, axis)
        return self._index(self._inputs.symbol(path).declared[axis - 1][0] or parse("1"))

    def _extent(self, path: str, axis: int) -> Expression:
        if not self._inputs.trusts_declarations:
            return self._inputs.extent(path, axis)
        declared = self._inputs.symbol(path).declared
        if not declared or (upper := declared[axis - 1][1]) is None:
            raise Unsupported(f"the size of '{path}' is not known")
        return binary(
            "addi", binary("subi", self._index(upper), self._lower_bound(path, axis)), integer(1, "index")
        )

    def _value(self, tree: Tree) -> Expression:
        if constant := literal(tree, self._scope):
            return number(*constant)
        if kind_of(tree) == "Parenthesis":
            return self._value(tree.items[1])
        if applied := operation(tree):
            operands = list(map(self._value, applied[1]))
            return infix(applied[0], *operands) if operands[1:] else operators.unary(applied[0], *operands)
        path, subscripts = designator(tree)
        if subscripts is not None:
            if "%" not in path and self._scope.is_intrinsic(path):
                return self._intrinsic(path, subscripts)
            return Load(self._element(path, subscripts))
        symbol = self._inputs.symbol(path)
        if symbol.value is not None:
            return number(symbol.value, str(type_of(symbol, path)))
        return self._whole_array(path) if symbol.bounds else Load(self._inputs.named(path))

    def _intrinsic(self, name: str, trees: list[Tree]) -> Expression:
        dialect = self._scope.dialect
        conversions = {
            **dict.fromkeys(("real", "float", "sngl"), ("real", dialect.real_kind)),
            "dble": ("real", dialect.double_kind),
            "int": ("integer", dialect.integer_kind),
        }
        if name in conversions:
            operand, kind = arguments(trees, "a", "kind")
            return convert(self._value(operand), self._result_type(*conversions[name], kind))
        if name in ("size", "lbound", "ubound"):
            array, axis, kind = arguments(trees, "array", "dim", "kind")
            type_ = self._result_type("integer", dialect.integer_kind, kind)
            return cast("index_cast", self._inquiry(name, array, axis), type_)
        if not operators.is_elemental(name):
            raise Unsupported(f"it calls '{name}'")
        return operators.elemental(name, list(map(self._value, trees)))

    def _result_type(self, family: str, default: int, kind: Tree) -> str:
        type_ = number_type(family, whole_number(kind, self._scope) if kind else default)
        if not isinstance(type_, str):
            raise Unsupported(f"a conversion cannot be used: {type_}")
        return type_

    def _inquiry(self, name: str, array: Tree, axis: Tree) -> Expression:
        path, subscripts = designator(array)
        every = range(1, len(self._inputs.symbol(path).bounds) + 1)
        axes = [whole_number(axis, self._scope)] if axis else list(every)
        if subscripts is not None or not axes or axes[0] not in every or (name != "size" and not axis):
            raise Unsupported(f"it asks for the '{name}' of something other than a dimension of an array")
        if name != "size":
            return self._inputs.bound(name, path, axes[0])
        size, *others = (self._extent(path, each) for each in axes)
        for extent in others:
            size = binary("muli", size, extent)
        return size


def counted_loop(index: Variable, limits: list[Expression], body: Block, location: Location | None) -> Block:
    """The bound and step are fixed on entry. A variable step is taken as positive, which the guard tests."""
    first, last, step = limits
    bound, stride = (Variable(name, index.type, wraps=False, local=True) for name in ("bound", "step"))
    downwards = isinstance(step, Constant) and int(step.literal) < 0
    test = compare("sge" if downwards else "sle", Load(index), Load(bound))
    advance = Store(index, infix("+", Load(index), Load(stride)))
    entry = Store(bound, last), Store(stride, step), Store(index, first)
    return (*entry, While((), test, (*body, advance), location=location))


def designator(tree: Tree) -> tuple[str, list[Tree] | None]:
    """The path of a variable or component, and its subscripts or arguments."""
    *owners, last = tree.items if kind_of(tree) == "Data_Ref" else [tree]
    name, subscripts = reference(last) or (str(last), None)
    path = "%".join([*map(str, owners), name])
    if not re.fullmatch(rf"{NAME}(%{NAME})*", path) or not (
        subscripts is not None or kind_of(last) == "Name"
    ):
        raise Unsupported(f"it uses the expression '{tree}'")
    return path, subscripts
