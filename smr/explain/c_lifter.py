"""Lifts C and C++ without giving up: it notes what it cannot lift, and where each part came from."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeVar

from clang.cindex import Type, TypeKind

from smr.c import types
from smr.c.definitions import Definitions
from smr.c.jumps import split_at_exit
from smr.c.lifter import Lifter
from smr.c.operators import ARITHMETIC, arithmetic, convert, number
from smr.c.scope import LOOPS, Scope
from smr.c.syntax import Kind, Node
from smr.explain.reading import Reading, Spot, unknown
from smr.ir import nodes as n
from smr.ir.expressions import binary, cast, is_float
from smr.ir.nodes import Unsupported

Result = TypeVar("Result")
_FLOATS = (TypeKind.LONGDOUBLE, TypeKind.FLOAT128, TypeKind.HALF, TypeKind.FLOAT, TypeKind.DOUBLE)
_INTEGERS = range(TypeKind.BOOL.value, TypeKind.INT128.value + 1)
_JUMPS = {
    Kind.BREAK_STMT: "it can leave the loop early, by 'break'",
    Kind.RETURN_STMT: "it can leave the loop early, by 'return'",
    Kind.GOTO_STMT: "it has a 'goto'",
}
Spots = Callable[[Node, int | None], Spot]
"""For a node, or for its text up to some offset."""


def _stand_in_type(type_: Type) -> types.Scalar | None:
    if type_.kind in _FLOATS:
        return types.Scalar("f32" if type_.kind == TypeKind.FLOAT else "f64")
    return types.INT if type_.kind.value in _INTEGERS else None


def _subscripts(node: Node) -> list[Node]:
    """From the outermost array inwards."""
    node = node.core
    if node.kind == Kind.ARRAY_SUBSCRIPT_EXPR:
        return [*_subscripts(node.children[0]), node.children[1]]
    if _is_accessor(node):
        owner, arguments = node.call_parts()
        return [*(_subscripts(owner) if owner else []), *arguments]
    return _subscripts(node.owner) if node.kind == Kind.MEMBER_REF_EXPR and node.owner else []


def _is_accessor(node: Node) -> bool:
    is_call = node.kind == Kind.CALL_EXPR and node.callee
    return bool(is_call and node.cursor.spelling in ("operator[]", "operator()", "at"))


class TolerantLifter(Lifter):
    """Within a called function it is strict, so that the call as a whole is what fails."""

    def __init__(
        self,
        root: Node,
        scope: Scope,
        definitions: Definitions,
        reading: Reading,
        spots: Spots,
        wrapping: bool,
    ) -> None:
        super().__init__([root], scope, definitions, wrapping=wrapping)
        self._reading, self._spots = reading, spots
        self._stand_ins: dict[str, n.Variable] = {}

    def _spot(self, node: Node) -> Spot:
        return self._spots(node, None)

    def _or_else(self, lift: Callable[[], Result], fallback: Callable[[Unsupported], Result]) -> Result:
        length, order = len(self._output), self.order
        try:
            return lift()
        except Unsupported as reason:
            if self.is_inlined:
                raise
            del self._output[length:]
            self.order = order
            return fallback(reason)

    def _statement(self, node: Node) -> None:
        lift, length = super()._statement, len(self._output)
        if node.kind in LOOPS and not self.is_inlined:
            node = self._without_exit(node)
        self._or_else(lambda: lift(node), lambda reason: self._skip(node, reason))
        if node.kind in LOOPS and self._output[length:] and isinstance(self._output[-1], n.While):
            is_headed = node.kind != Kind.DO_STMT
            self._reading.note(
                self._output[-1], self._spots(node, node.children[-1].start if is_headed else None)
            )

    def _without_exit(self, loop: Node) -> Node:
        """The strict lifter takes `if (...) break;` for a part of the loop's condition."""
        body = loop.children[-1]
        test = loop.for_parts()[1] if loop.kind == Kind.FOR_STMT else loop.children[0]
        if loop.kind not in LOOPS[:2] or not test or test.constant() or not (exit_ := split_at_exit(body)):
            return loop
        before, leaving, after = exit_
        if not before and not any(
            x.kind in (Kind.ARRAY_SUBSCRIPT_EXPR, Kind.CALL_EXPR) or x.type.kind in _FLOATS
            for x in leaving.descendants()
        ):
            return loop
        spot = self._spot(leaving)
        self._reading.obstruct(f"it leaves the loop early when '{spot.text}'", spot)
        return loop.recast(loop.kind, [*loop.children[:-1], body.recast(Kind.COMPOUND_STMT, before + after)])

    def _effect(self, node: Node) -> None:
        super()._effect(node)
        if self._output and isinstance(last := self._output[-1], n.Do):
            self._reading.note(last.call, self._spot(node))

    def _skip(self, node: Node, reason: Unsupported) -> None:
        core = node.core
        if core.kind == Kind.CALL_EXPR:
            self.emit(n.Do(self._call(core, "", reason)))
        elif node.kind == Kind.DECL_STMT and (
            call := next(
                (
                    x
                    for x in node.descendants()
                    if x.kind == Kind.CALL_EXPR and x.callee and x.callee.kind != Kind.CONSTRUCTOR
                ),
                None,
            )
        ):
            self.emit(n.Do(self._call(call, "", reason)))
        else:
            self._reading.obstruct(_JUMPS.get(node.kind, str(reason)), self._spot(node))

    def _call(self, node: Node, type_: str, reason: Unsupported) -> n.Call:
        name = node.callee.spelling if node.callee else "a pointer"
        arguments = node.call_parts()[1] if node.callee and type_ else []
        operands = [self.value(each) for each in arguments if each.type.kind in _FLOATS]
        call = self._reading.note(n.Call(name, type_, tuple(operands)), self._spot(node))
        if not node.callee:
            self._reading.call_reasons[id(call)] = "it calls a function through a pointer"
        elif self.definitions and self.definitions.of(node.callee):
            cause = re.sub(r"^a function that it calls ", "it ", str(reason))
            self._reading.call_reasons[id(call)] = (
                f"it calls '{name}', which cannot be read in its place: {cause}"
            )
        return call

    def _store(self, place: n.Place, value: n.Expression, node: Node) -> None:
        super()._store(place, value, node)
        store = self._output[-1]
        assert isinstance(store, n.Store)
        self._reading.note_store(
            store, self._spot(node), self._spot(node.children[0].core if node.operator else node)
        )
        self._reading.note(
            value.operands[0]
            if getattr(value, "name", "") == "arith.truncf" and isinstance(value, n.Op)
            else value,
            self._spot(node),
        )

    def _assignment(self, node: Node) -> n.Place:
        lift = super()._assignment
        return self._or_else(lambda: lift(node), lambda reason: self._stand_in_assignment(node, reason))

    def _stand_in_assignment(self, node: Node, reason: Unsupported) -> n.Place:
        target, operator = node.children[0].core, str(node.operator)[:-1]
        kind = _stand_in_type(target.type)
        if (
            not kind
            or not node.children[1:]
            or (operator and not ARITHMETIC[operator][not is_float(kind.type)])
        ):
            raise reason
        old = self.value(target)
        if not isinstance(old, n.Load):
            raise reason
        value = _as(self.value(node.children[1]), kind)
        if self.order.whole is node or not self._reading.obstacles:
            self._obstruct(target, reason)
        value = arithmetic(operator, _as(old, kind), value, kind, True) if operator else value
        self._store(old.place, _as(value, types.Scalar(old.type)), node)
        return old.place

    def place(self, node: Node) -> n.Place:
        return self._reading.note(super().place(node), self._spot(node.core))

    def condition(self, node: Node) -> n.Expression:
        lift = super().condition
        return self._reading.note(
            self._or_else(lambda: lift(node), lambda why: self._unknown(node, "i1", why)),
            self._spot(node.core),
        )

    def loop_condition(self, node: Node) -> n.Expression:
        lift = super().loop_condition
        return self._reading.note(
            self._or_else(lambda: lift(node), lambda why: self._unknown(node, "i1", why)),
            self._spot(node.core),
        )

    def value(self, node: Node) -> n.Expression:
        lift = super().value
        value = self._or_else(lambda: lift(node), lambda reason: self._stand_in(node.bare, reason))
        if node.kind == Kind.CALL_EXPR and not isinstance(value, n.Call | n.Load):
            self._reading.forget(value)
        return self._reading.note(value, self._spot(node.core))

    def _unknown(self, node: Node, type_: str, reason: Unsupported) -> n.Expression:
        self._obstruct(node.core, reason)
        return unknown(type_)

    def _obstruct(self, node: Node, reason: Unsupported) -> None:
        spot, text = self._spot(node), str(reason)
        if "volatile" in text:
            if any("volatile" in each.reason for each in self._reading.obstacles):
                return
            text = f"'{spot.text}' is volatile"
        elif node.kind == Kind.MEMBER_REF_EXPR and _subscripts(node) and "which changes" in text:
            if any("array of structs" in each.reason for each in self._reading.obstacles):
                return
            text = f"'{spot.text}' is a member in an array of structs, and rules take only arrays of numbers"
        self._reading.obstruct(text.replace("'const ", "'"), spot)

    def _stand_in(self, node: Node, reason: Unsupported) -> n.Expression:
        if not (kind := _stand_in_type(node.type)):
            raise reason
        operands = node.children
        if node.is_cast and _stand_in_type(operands[-1].type):
            return _as(self.value(operands[-1]), kind)
        if (
            node.kind == Kind.BINARY_OPERATOR
            and node.operator in ("+", "-", "*", "/")
            and all(_stand_in_type(x.type) for x in operands)
        ):
            left, right = (_as(self.value(each), kind) for each in operands)
            return arithmetic(str(node.operator), left, right, kind, False)
        if node.kind == Kind.CALL_EXPR and not _is_accessor(node):
            return self._call(node, kind.type, reason)
        self._obstruct(node, reason)
        self._reading.guessed_types |= is_float(kind.type)
        if node.kind == Kind.FLOATING_LITERAL:
            return number(node.constant() or 0, kind)
        if node.kind == Kind.DECL_REF_EXPR:
            return n.Load(
                self._stand_ins.setdefault(node.text, n.Variable(node.text, kind.type, live_after=True))
            )
        subscripts = _subscripts(node)
        if not subscripts or not all(_stand_in_type(each.type) == types.INT for each in subscripts):
            return unknown(kind.type)
        return n.Load(self._reading.note(self._element(node, kind.type, subscripts), self._spot(node)))

    def _element(self, node: Node, type_: str, subscripts: Sequence[Node]) -> n.Element:
        name = reduce(
            lambda text, each: text.replace(f"[{each.text}]", "[]"), subscripts, node.text
        ).partition("(")[0]
        array = self._stand_ins.setdefault(name, n.Variable(name, type_, f"memref<?x{type_}>"))
        row = n.Load(self._stand_ins.setdefault(f"{name} row", n.Variable("row", "index")))
        indices = (cast("index_cast", self.value(each), "index") for each in subscripts)
        return n.Element(array, reduce(lambda a, b: binary("addi", binary("muli", a, row), b), indices))


def _as(value: n.Expression, kind: types.Scalar) -> n.Expression:
    return convert(value, types.Scalar(value.type), kind)
