"""Lifts the small procedures that a nest calls, as if their statements stood in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from smr.fortran.arrays import Operand
from smr.fortran.flow import action
from smr.fortran.frames import Alias, Frame, is_plain_local
from smr.fortran.inputs import Inputs
from smr.fortran.lifter import Lifter
from smr.fortran.operators import convert, unary
from smr.fortran.output import temporary
from smr.fortran.overlap import with_arguments_apart
from smr.fortran.scopes import Scopes
from smr.fortran.sections import ONE, Array, Dimension, minus, times
from smr.fortran.source import Statement
from smr.fortran.structure import Node
from smr.fortran.symbols import Formula, Record, Scope, Symbol, type_of
from smr.fortran.syntax import Tree, arguments, parse
from smr.fortran.values import designator
from smr.ir.expressions import cast, integer_predicate
from smr.ir.nodes import Element, Expression, If, Load, Op, Unsupported, Variable
from smr.ir.walk import base_of, writes

MAX_DEPTH = 4
MAX_STATEMENTS = 200
# If `a PREDICATE b` returns, the procedure goes on where `sign * (a - b)` is at least this.
_GOES_ON = {"slt": (1, 0), "sle": (1, 1), "eq": (1, 1), "sgt": (-1, 0), "sge": (-1, 1)}


@dataclass(frozen=True)
class Helper:
    """A procedure that this file defines."""

    node: Node
    scope: Scope
    declared: Callable[[str], Symbol]


@dataclass(frozen=True)
class _Sequence:
    """Elements that an array of explicit shape or assumed size may be laid over."""

    start: Element
    step: Expression


class Inliner(Lifter):
    def __init__(
        self, inputs: Inputs, scopes: Scopes, helper: Callable[[Scope, str], Helper], only: Node | None
    ) -> None:
        """`helper` may raise Unsupported. `only` is the statement, if the nest is no more than one."""
        super().__init__(inputs)
        self._inputs, self._scopes, self._helper, self._only = inputs, scopes, helper, only
        self._depth, self._budget = 0, MAX_STATEMENTS

    def _assigns_whole(self, path: str, operand: Operand) -> None:
        """A product is often what allocates its result."""
        only = self._only
        is_certain = only and not only.kind and action(only.head) == only.head.text and not self._depth
        if is_certain and operand.is_costly and "allocatable" in self._names.symbol(path).attributes:
            self._inputs.allocate(path, [each.text for each in operand.shape])

    def _block_construct(self, node: Node) -> None:
        scope = self._scopes.inside(node)
        if (
            scope.uses
            or scope.obstacle
            or not all(
                isinstance(each.type, str) and is_plain_local(each, scope) for each in scope.symbols.values()
            )
        ):
            raise Unsupported("a block declares more than plain scalars")
        types = {name: each.type for name, each in scope.symbols.items()}
        with self.owning({name: Load(temporary(name, str(type_))) for name, type_ in types.items()}):
            self._output.statements += self.block(node.arms[0][1])

    def _spend(self, statements: int) -> None:
        self._budget -= statements
        if self._budget < 0 or self._depth >= MAX_DEPTH:
            raise Unsupported("the procedures that it calls are too large, or call one another too deeply")

    def _call(self, name: str, arguments: list[str], statement: Statement) -> None:
        helper = self._helper(self._names.scope, name)
        if helper.node.kind != "subroutine":
            raise Unsupported(f"'{name}' is not a subroutine")
        self._inline(helper, [parse(each, "Actual_Arg_Spec") for each in arguments])

    def _function(self, name: str, trees: list[Tree]) -> Expression:
        symbol = self._names.scope.find(name)
        if symbol and symbol.formula:
            return self._formula(symbol.formula, trees)
        helper = self._helper(self._names.scope, name)
        if helper.node.kind != "function":
            raise Unsupported(f"'{name}' is not a function")
        with self._output.captured() as block:
            frame = self._inline(helper, trees)
        # The order of the parts of an expression is up to the compiler.
        if frame.changes_caller or not all(base_of(each).local for each in writes(tuple(block))):
            raise Unsupported(f"the function '{name}' has side effects")
        self._output.statements += block
        result = frame.scalar(helper.scope.result)
        caller = self._names.declared(name)
        if not caller.definition and not caller.external_name and type_of(caller, name) != result.type:
            raise Unsupported(f"'{name}' is declared with another type than it has")
        return result

    def _formula(self, formula: Formula, trees: list[Tree]) -> Expression:
        self._spend(1)
        names, output = self._names, self._output
        for name in formula.names:
            if name in names.hidden or names.scope.find(name) is not formula.scope.find(name):
                raise Unsupported(f"'{name}' means something else in a statement function")
        values = list(map(self._value, trees))
        if [each.type for each in values] != list(map(formula.type_of, formula.dummies)):
            raise Unsupported("a statement function is given other arguments than it takes")
        with self.owning(dict(zip(formula.dummies, map(output.saved, values), strict=True))):
            return convert(self._value(parse(formula.text)), formula.type_of(formula.name))

    def _inline(self, helper: Helper, trees: list[Tree]) -> Frame:
        self._spend(sum(1 for _ in helper.node.executed()))
        frame, dummies = Frame(helper.scope, helper.declared, self._inputs), helper.scope.dummies
        actuals = arguments(trees, *dummies)
        if len(trees) != len(dummies) or not all(actuals):
            raise Unsupported(f"'{helper.node.name}' is not given each of its arguments")
        passed = {name: self._passed(tree, frame, name) for name, tree in zip(dummies, actuals, strict=True)}
        self._depth += 1
        with self._using(frame):
            # Bounds may depend on the other arguments.
            frame.bindings |= {
                name: each for name, each in passed.items() if not isinstance(each, Array | _Sequence)
            }
            for name, each in sorted(passed.items(), key=lambda item: isinstance(item[1], _Sequence)):
                if isinstance(each, Array):
                    frame.bindings[name] = self._with_declared_bounds(each, frame.symbol(name))
                elif isinstance(each, _Sequence):
                    frame.bindings[name] = self._declared_array(
                        name, each.start, each.step, self._output.saved
                    )
            with self._output.captured() as body:
                self._body(helper.node.arms[0][1])
        scalars = [each for each in passed.values() if isinstance(each, Element)]
        self._output.statements += with_arguments_apart(self._output, body, scalars)
        self._depth -= 1
        return frame

    def _with_declared_bounds(self, array: Array, dummy: Symbol) -> Array:
        dimensions = (
            Dimension(self._output.saved(self._index(lower)) if lower else ONE, each.stride, each.extent)
            for each, (lower, _) in zip(array.dimensions, dummy.declared, strict=True)
        )
        return Array(array.base, array.offset, tuple(dimensions))

    def _body(self, nodes: Sequence[Node]) -> None:
        output = self._output
        for position, node in enumerate(nodes):
            if node.kind or action(node.head) != "return":
                output.statements += self.block([node])
            elif node.head.text == "return":
                return
            elif not self._rules_out(condition := self._condition(node.head)):
                with output.captured() as rest:
                    self._body(nodes[position + 1 :])
                return output.statements.append(If(unary(".not.", condition), tuple(rest), ()))

    def _rules_out(self, condition: Expression) -> bool:
        """Leaves a quick return, such as that for `n <= 0`, to the original."""
        match condition:
            case Op("arith.ori", _, operands):
                return all(map(self._rules_out, operands))
            case Op("arith.cmpi", _, operands) if integer_predicate(condition) in _GOES_ON:
                sign, least = _GOES_ON[integer_predicate(condition)]
                sides = [cast("index_cast", each, "index") for each in operands]
                self._output.expect_at_least(minus(*sides[::sign]), least)
                return True
        return False

    def _passed(self, tree: Tree, frame: Frame, name: str) -> Alias | Variable | Element | Array | _Sequence:
        """What a dummy argument stands for. Subscripts keep the values that they have at the call."""
        dummy, (path, subscripts) = frame.symbol(name), designator(tree) or ("", None)
        if dummy.attributes & {"pointer", "allocatable"} or (dummy.bounds and "value" in dummy.attributes):
            raise Unsupported(f"the argument '{name}' is a pointer, allocatable or a copied array")
        is_variable = path and (subscripts is None or not self._is_function(path))
        actual = self._names.symbol(path) if is_variable else None
        if isinstance(type_of(dummy, name), Record):
            if not actual or actual.bounds or subscripts or dummy.attributes & {"value", "intent(out)"}:
                raise Unsupported(f"the argument '{name}' is not simply a variable")
            return Alias(self._names, path)
        if actual and self._names.number_type(path) != frame.number_type(name):
            raise Unsupported(f"the argument '{name}' has another type than '{path}'")
        if dummy.bounds:
            if not actual or not actual.bounds:
                raise Unsupported(f"the argument '{name}' is not given an array variable")
            return self._passed_array(path, subscripts, dummy)
        if actual and "value" not in dummy.attributes and "parameter" not in actual.attributes:
            if not actual.bounds and subscripts is None:
                return Alias(self._names, path)
            if not (section := self._section(path, subscripts)).ranges:
                return self._fixed(section.start)
        if (value := self._value(tree)).type != frame.number_type(name):
            raise Unsupported(f"the argument '{name}' has another type than '{tree}'")
        self._output.store(copy := temporary(name, value.type), value)
        return copy

    def _fixed(self, element: Element) -> Element:
        return Element(element.base, self._output.saved(element.offset))

    def _passed_array(self, path: str, subscripts: list[Tree] | None, dummy: Symbol) -> Array | _Sequence:
        output, array = self._output, self._names.array(path)
        start, dimensions = Element(array.base, array.offset), array.dimensions
        if subscripts is not None:
            section = self._section(path, subscripts)
            start = section.start
            if section.ranges or "assumed-shape" in dummy.attributes:
                dimensions = tuple(
                    map(self._fixed_dimension, section.strides, (each.extent for each in section.ranges))
                )
            elif "assumed-shape" in self._names.symbol(path).attributes:
                # What follows an element is what follows it in memory, even in an array with gaps.
                output.expect_equal(dimensions[0].stride, ONE)
        start = self._fixed(start)
        if "assumed-shape" in dummy.attributes:
            if len(dimensions) != len(dummy.bounds):
                raise Unsupported(f"'{path}' has another rank than the argument that it is given for")
            return Array(start.base, start.offset, dimensions)
        for inner, outer in pairwise(dimensions):
            output.expect_equal(outer.stride, times(inner.stride, inner.extent()))
        return _Sequence(start, dimensions[0].stride)

    def _fixed_dimension(self, stride: Expression, extent: Expression) -> Dimension:
        length = self._output.saved(extent)
        return Dimension(ONE, self._output.saved(stride), lambda: length)
