"""Lifts a rule's replacement, which may also call external procedures, as gfortran and flang would."""

import re

from smr.fortran.flow import action
from smr.fortran.lifter import Lifter, designator
from smr.fortran.source import Statement, split
from smr.fortran.structure import NAME
from smr.fortran.symbols import type_of
from smr.fortran.syntax import Tree, kind_of, parse, reference
from smr.ir.expressions import ZERO, integer
from smr.ir.nodes import Address, Block, Call, Do, Element, Expression, Store, Unsupported, Variable
from smr.launcher.blas import is_routine


class ReplacementLifter(Lifter):
    _copies: list[Store] | None = None
    """The arguments that need a variable, while a statement that can have those in front is lifted."""

    def _action(self, statement: Statement) -> Block:
        copies: list[Store] = []
        self._copies = copies
        if (
            not (call := re.fullmatch(rf"call({NAME})(?:\((.*)\))?", action(statement)))
            or "=" in statement.outline
        ):
            block = super()._action(statement)
        else:
            # A string is emptied in the text, and reaches the callee with its length after all arguments.
            strings = iter(statement.strings)
            texts = filter(None, split(call[2] or ""))
            operands = [
                self._letter(call[1], next(strings, "")) if text == "''" else self._argument(parse(text))
                for text in texts
            ]
            lengths = [integer(1, "i64")] * len(statement.strings)
            block = (Do(Call(f"{call[1]}_", "", (*operands, *lengths))),)
        self._copies = None
        return (*copies, *block)

    def _value(self, tree: Tree) -> Expression:
        call = reference(tree)
        symbol = self._scope.find(call[0]) if call else None
        if not call or not symbol or symbol.bounds or symbol.attributes & {"intrinsic", "dummy"}:
            return super()._value(tree)
        return Call(f"{call[0]}_", str(type_of(symbol, call[0])), tuple(map(self._argument, call[1])))

    def _letter(self, callee: str, string: str) -> Expression:
        # BLAS reads only the first letter of 'Transpose'.
        if not string.isascii() or not string or (len(string) > 1 and not is_routine(f"{callee}_")):
            raise Unsupported("it passes a string that is not one letter")
        return self._copy(integer(ord(string[0]), "i8"))

    def _copy(self, value: Expression) -> Expression:
        if self._copies is None:
            raise Unsupported("it calls a function in a condition or a loop's bounds")
        self._copies.append(Store(Variable("argument", value.type, local=True), value))
        return Address(self._copies[-1].place)

    def _argument(self, tree: Tree) -> Expression:
        symbol = self._scope.find((reference(tree) or (str(tree),))[0])
        if symbol and symbol.bounds:
            path, subscripts = designator(tree)
            return Address(
                self._start(path, subscripts) if subscripts else Element(self._inputs.named(path), ZERO)
            )
        if kind_of(tree) == "Name" and not (symbol and symbol.value is not None):
            variable = self._inputs.named(str(tree))
            if variable.live_after or variable.local:
                return Address(variable)
        return self._copy(self._value(tree))

    def _start(self, path: str, subscripts: list[Tree]) -> Element:
        """Of an element, or a section such as `a(:, j)`, which needs no copy."""
        whole = [str(each) == ":" for each in subscripts]
        if whole != sorted(whole, reverse=True):
            raise Unsupported(f"it passes a section of '{path}' that has gaps")
        lowest = [lower or parse("1") for lower, _ in self._inputs.symbol(path).declared]
        return self._element(path, lowest[: sum(whole)] + subscripts[sum(whole) :])
