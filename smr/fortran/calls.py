"""Lifts the blocks of a rule. A replacement may also call external procedures."""

from collections.abc import Sequence

from smr.fortran.arrays import Operand, scalar
from smr.fortran.inputs import Inputs
from smr.fortran.lifter import Lifter
from smr.fortran.output import temporary
from smr.fortran.sections import ONE, ORIGIN, Array, Section
from smr.fortran.source import Statement
from smr.fortran.structure import Node
from smr.fortran.symbols import Symbol, type_of
from smr.fortran.syntax import Tree, kind_of, parse
from smr.fortran.values import designator
from smr.ir.expressions import integer
from smr.ir.nodes import Address, Block, Call, Do, Element, Expect, Expression, Unsupported
from smr.ir.walk import statements
from smr.launcher.blas import is_routine


class RuleLifter(Lifter):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._inputs = inputs

    def declared_layout(self, start: Element) -> Array:
        return self._declared_array(start.base.name, start, ONE, lambda bound: bound)


class ReplacementLifter(RuleLifter):
    """Its statements run as they are, with no guard to test anything."""

    def block(self, nodes: Sequence[Node]) -> Block:
        block = super().block(nodes)
        if any(isinstance(each, Expect) for each in statements(block)):
            raise Unsupported("it assumes something about the shape of an array")
        return block

    def _store_at_once(
        self, section: Section, operand: Operand, prelude: Block, forall: list[Expression]
    ) -> None:
        raise Unsupported("it assigns to a whole array or a section")

    def _call(self, name: str, arguments: list[str], statement: Statement) -> None:
        # A string is emptied in the text, and reaches the callee with its length after all arguments.
        strings = iter(statement.strings)
        operands = [
            self._letter(name, next(strings, "")) if text == "''" else self._argument(parse(text))
            for text in arguments
        ]
        lengths = [integer(1, "i64")] * len(statement.strings)
        self._output.statements.append(Do(Call(f"{name}_", "", (*operands, *lengths))))

    def _function(self, name: str, trees: list[Tree]) -> Operand:
        symbol = self._names.scope.find(name)
        if not symbol or symbol.attributes & {"intrinsic", "dummy"}:
            raise Unsupported(f"it calls '{name}'")
        return scalar(Call(f"{name}_", str(type_of(symbol, name)), tuple(map(self._argument, trees))))

    def _letter(self, callee: str, string: str) -> Expression:
        # BLAS reads only the first letter of 'Transpose'.
        if not string.isascii() or not string or (len(string) > 1 and not is_routine(f"{callee}_")):
            raise Unsupported("it passes a string that is not one letter")
        return self._copy(integer(ord(string[0]), "i8"))

    def _copy(self, value: Expression) -> Expression:
        self._output.store(copy := temporary("argument", value.type), value)
        return Address(copy)

    def _argument(self, tree: Tree) -> Expression:
        path, subscripts = designator(tree) or ("", None)
        symbol = self._names.scope.find(path) or Symbol()
        if symbol.bounds:
            return Address(
                self._start(path, subscripts) if subscripts else Element(self._inputs.named(path), ORIGIN)
            )
        if kind_of(tree) == "Name" and symbol.value is None:
            variable = self._inputs.named(path)
            if variable.live_after or variable.local:
                return Address(variable)
        return self._copy(self._value(tree))

    def _start(self, path: str, subscripts: list[Tree]) -> Element:
        """Of an element, or a section such as `a(:, j)`, which needs no copy."""
        ranges = [each for each in subscripts if kind_of(each) == "Subscript_Triplet"]
        if ranges and (
            ranges != subscripts[: len(ranges)]
            or ranges[-1].items[2]
            or any(any(each.items) for each in ranges[:-1])
        ):
            raise Unsupported(f"it passes a section of '{path}' that has gaps")
        return self._section(path, subscripts).start
