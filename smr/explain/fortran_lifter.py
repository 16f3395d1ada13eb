"""Lifts Fortran without giving up: it notes what it cannot lift, and where each part came from."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from smr.explain.fortran_spots import WrittenStatement
from smr.explain.reading import Reading, Spot, reworded, unknown
from smr.fortran.arrays import Operand, scalar
from smr.fortran.flow import action
from smr.fortran.inlining import Helper, Inliner
from smr.fortran.inputs import Inputs
from smr.fortran.operators import convert
from smr.fortran.scopes import Scopes
from smr.fortran.source import Statement, bracketed, split
from smr.fortran.structure import NAME, Node
from smr.fortran.symbols import Scope
from smr.fortran.syntax import Tree, kind_of, parse, reference
from smr.ir import nodes as n
from smr.ir.expressions import cast
from smr.ir.nodes import Unsupported
from smr.ir.walk import base_of, statements

Result = TypeVar("Result")
_STATEMENTS = {
    "exit|return|stop|errorstop": "it can leave the loop early",
    "goto": "it has a 'go to'",
    "cycle": "it has a 'cycle'",
    "print|write|read|open|close|flush|rewind|inquire": "it does input or output",
    "allocate|deallocate": "it allocates or frees memory",
}
_REWORDINGS = {
    r"(it assigns to .*), which is not one number": r"\1, which is not a number",
    r"'.*' cannot be used: its type is (.*)": r"{0} has the type \1, which no rule can have",
    r"it uses a component of several .*": "{0} is a component of an array, and rules take arrays of numbers",
}
_DESIGNATORS = ("Name", "Data_Ref", "Part_Ref")


class TolerantLifter(Inliner):
    """Within a called procedure it is strict, so that the call as a whole is what fails."""

    def __init__(
        self,
        inputs: Inputs,
        scopes: Scopes,
        helpers: Callable[[Scope, str], list[Helper]],
        reading: Reading,
        first: WrittenStatement,
        is_built_in: Callable[[str], bool],
    ) -> None:
        super().__init__(inputs, scopes, helpers, None)
        self._reading, self._current, self._is_built_in = reading, first, is_built_in

    def _or_else(self, lift: Callable[[], Result], fallback: Callable[[Unsupported], Result]) -> Result:
        output, names, depth, current = self._output, self._names, self._depth, self._current
        collected, length, location = output.statements, len(output.statements), output.location
        try:
            return lift()
        except Unsupported as reason:
            if depth:
                raise
            del collected[length:]
            output.statements, output.location = collected, location
            self._names, self._depth, self._current = names, depth, current
            return fallback(reason)

    def _spot(self, text: object) -> Spot:
        return self._current.spot(text)

    @contextmanager
    def _located(self, statement: Statement) -> Iterator[None]:
        outer, self._current = self._current, self._current.another(statement)
        with super()._located(statement):
            yield
        self._current = outer

    def _node(self, node: Node) -> None:
        lift, length = super()._node, len(self._output.statements)
        self._or_else(lambda: lift(node), lambda reason: self._skip(node.head.text, reason))
        for each in statements(tuple(self._output.statements[length:])):
            if isinstance(each, n.While) and each.location == node.head.location:
                self._reading.note(each, head := self._spot(node.head.text))
                self._reading.note(each.condition, head)

    def _action(self, statement: Statement) -> None:
        lift = super()._action
        self._or_else(lambda: lift(statement), lambda reason: self._skip(action(statement), reason))

    def _skip(self, text: str, reason: Unsupported) -> None:
        if call := re.match(rf"call({NAME})(?:\(|$)", text):
            self._output.statements.append(n.Do(self._opaque(call[1], "", (), text, reason)))
            return
        known = (
            why
            for keywords, why in _STATEMENTS.items()
            if re.match(keywords, text) and "not an assignment" in str(reason)
        )
        self._reading.obstruct(next(known, reworded(reason, _REWORDINGS)), self._spot(text))

    def _opaque(
        self, name: str, type_: str, operands: tuple[n.Expression, ...], text: object, reason: Unsupported
    ) -> n.Call:
        call = self._reading.note(n.Call(name, type_, operands), self._spot(text))
        if not str(reason).startswith("it calls"):
            self._reading.call_reasons[id(call)] = f"it calls '{name}', which cannot be inlined: {reason}"
        elif self._names.scope.is_intrinsic(name) and self._is_built_in(name):
            self._reading.call_reasons[id(call)] = f"it uses the intrinsic '{name}', which SMR does not read"
        return call

    def _condition(self, statement: Statement) -> n.Expression:
        lift, outer, self._current = super()._condition, self._current, self._current.another(statement)
        spot = self._spot(bracketed(statement.text)[0])

        def fallback(reason: Unsupported) -> n.Expression:
            self._reading.obstruct(str(reason), spot)
            return unknown("i1")

        condition, self._current = self._or_else(lambda: lift(statement), fallback), outer
        return self._reading.note(condition, spot)

    def _assignment(self, text: str, forall: list[n.Expression]) -> None:
        lift, length = super()._assignment, len(self._output.statements)
        self._or_else(lambda: lift(text, forall), lambda reason: self._stand_in_assignment(text, reason))
        whole, target = self._spot(text), self._spot(split(text, "=")[0])
        for each in statements(tuple(self._output.statements[length:])):
            if isinstance(each, n.Store) and each.location:
                self._reading.note_store(each, whole, target)

    def _stand_in_assignment(self, text: str, reason: Unsupported) -> None:
        target, _, value = parse(text, "Assignment_Stmt").items
        old = self._value(target)
        if not isinstance(old, n.Load) or base_of(old.place) not in self._reading.stand_ins.values():
            raise reason
        self._output.store(old.place, convert(self._value(value), old.type))

    def _operand(self, tree: Tree) -> Operand:
        lift, spot = super()._operand, self._spot(tree)
        operand = self._or_else(lambda: lift(tree), lambda reason: self._stand_in(tree, reason))
        return replace(operand, at=lambda at: self._reading.note(operand.at(at), spot))

    def _stand_in(self, tree: Tree, reason: Unsupported) -> Operand:
        name, arguments = reference(tree) or ("", [])
        if name and self._is_function(name):
            return self._unknown_function(name, arguments, tree, reason)
        if kind_of(tree) not in _DESIGNATORS or ":" in str(tree):
            raise reason
        parts = [
            reference(each) or (str(each), [])
            for each in (tree.items if kind_of(tree) == "Data_Ref" else [tree])
        ]
        path, subscripts = "%".join(name for name, _ in parts), [x for _, each in parts for x in each]
        # A vector subscript shows in the stand-in, like any that is read from memory.
        if not str(reason).endswith("as one number"):
            self._reading.obstruct(reworded(reason, _REWORDINGS), self._spot(tree))
        self._reading.guessed_types = True

        def element(*values: n.Expression) -> n.Expression:
            indices = [cast("index_cast", convert(each, "i64"), "index") for each in reversed(values)]
            return n.Load(self._reading.stand_in_element(path, "f64", indices))

        return (
            self._each(element, subscripts)
            if subscripts
            else scalar(n.Load(self._reading.stand_in(path, "f64")))
        )

    def _unknown_function(self, name: str, arguments: list[Tree], tree: Tree, reason: Unsupported) -> Operand:
        def call(*values: n.Expression) -> n.Expression:
            return self._opaque(name, self._result_type(name, values), values, tree, reason)

        operands = [
            self._or_else(partial(self._operand, x), lambda _: None)
            for x in arguments
            if kind_of(x) != "Char_Literal_Constant"
        ]
        # It may take an array as a whole, so only scalars are followed.
        return scalar(call(*(each.at(()) for each in operands if each and not each.shape)))

    def _result_type(self, name: str, values: tuple[n.Expression, ...]) -> str:
        with suppress(Unsupported):
            if not self._is_built_in(name) and isinstance(type_ := self._names.declared(name).type, str):
                return type_
        return "i32" if name in ("nint", "floor", "ceiling") else next((each.type for each in values), "f64")
