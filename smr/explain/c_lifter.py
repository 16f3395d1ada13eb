"""Lifts C and C++ without giving up. What it cannot lift becomes an obstacle, and gets a stand-in."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeVar

from clang.cindex import Type, TypeKind

from smr.c import types
from smr.c.jumps import split_at_exit
from smr.c.operators import arithmetic, convert, number
from smr.c.syntax import Kind, Node
from smr.explain.c_spots import NotingLifter
from smr.explain.reading import reworded, unknown
from smr.ir import nodes as n
from smr.ir.expressions import cast, is_float
from smr.ir.nodes import Unsupported

Result = TypeVar("Result")
_FLOATS = (TypeKind.LONGDOUBLE, TypeKind.FLOAT128, TypeKind.HALF, TypeKind.FLOAT, TypeKind.DOUBLE)
_INTEGERS = range(TypeKind.BOOL.value, TypeKind.INT128.value + 1)
_OPERATORS = ("+", "-", "*", "/")
_REWORDINGS = {
    r"it has a '(break|return)' statement": r"it can leave the loop early, by '\1'",
    r"it reaches memory through (.*), which changes": r"its struct or pointer depends on \1, which changes",
    r"it reaches memory through (.*), which may change": r"it uses the address that \1 returns",
    r"it computes with the type '(?:const )?(.*)'": r"it uses the type '\1', which no rule can have",
    r"it walks a (.*)": r"it walks a \1, which is not known to be contiguous",
    r"a function that it calls (.*)": r"it \1",
}


def _stand_in_type(type_: Type) -> types.Scalar | None:
    if type_.kind in _FLOATS:
        return types.Scalar("f32" if type_.kind == TypeKind.FLOAT else "f64")
    return types.INT if type_.kind.value in _INTEGERS else None


def _as(value: n.Expression, kind: types.Scalar) -> n.Expression:
    return convert(value, types.Scalar(value.type), kind)


def _is_call(node: Node) -> bool:
    return bool(node.kind == Kind.CALL_EXPR and node.callee and node.callee.kind != Kind.CONSTRUCTOR)


def _is_accessor(node: Node) -> bool:
    return _is_call(node) and node.cursor.spelling in ("operator[]", "operator()", "at")


def _subscripts(node: Node) -> list[Node]:
    """From the outermost array inwards."""
    node = node.core
    if node.kind == Kind.ARRAY_SUBSCRIPT_EXPR:
        return [*_subscripts(node.children[0]), node.children[1]]
    if _is_accessor(node):
        owner, arguments = node.call_parts()
        return [*(_subscripts(owner) if owner else []), *arguments]
    return _subscripts(node.owner) if node.kind == Kind.MEMBER_REF_EXPR and node.owner else []


def _is_about_data(test: Node) -> bool:
    kinds = (Kind.ARRAY_SUBSCRIPT_EXPR, Kind.CALL_EXPR)
    return any(each.kind in kinds or each.type.kind in _FLOATS for each in test.descendants())


class TolerantLifter(NotingLifter):
    """Within a called function it is strict, so that the call as a whole is what fails."""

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
        lift = super()._statement
        if node.kind in (Kind.FOR_STMT, Kind.WHILE_STMT) and not self.is_inlined:
            node = self._without_exit(node)
        self._or_else(lambda: lift(node), lambda reason: self._skip(node, reason))

    def _without_exit(self, loop: Node) -> Node:
        """The strict lifter takes `if (...) break;` for a part of the loop's condition."""
        body = loop.children[-1]
        test = loop.for_parts()[1] if loop.kind == Kind.FOR_STMT else loop.children[0]
        if not test or not (exit_ := split_at_exit(body)) or test.constant():
            return loop
        before, leaving, after = exit_
        if not before and not _is_about_data(leaving):
            return loop
        self._reading.obstruct("it leaves the loop early when {0}", self._spot(leaving))
        return loop.recast(loop.kind, [*loop.children[:-1], body.recast(Kind.COMPOUND_STMT, before + after)])

    def _skip(self, node: Node, reason: Unsupported) -> None:
        calls = filter(_is_call, node.descendants() if node.kind == Kind.DECL_STMT else [])
        if call := node.core if node.core.kind == Kind.CALL_EXPR else next(calls, None):
            self.emit(n.Do(self._call(call, "", reason)))
        else:
            self._reading.obstruct(reworded(reason, _REWORDINGS), self._head(node))

    def _call(self, node: Node, type_: str, reason: Unsupported) -> n.Call:
        name = node.callee.spelling if node.callee else "pointer"
        arguments = node.call_parts()[1] if node.callee and type_ else []
        operands = [self.value(each) for each in arguments if each.type.kind in _FLOATS]
        call = self._reading.note(n.Call(name, type_, tuple(operands)), self._spot(node))
        reasons = self._reading.call_reasons
        if not node.callee:
            reasons[id(call)] = "it calls a function through a pointer"
        elif self.definitions and self.definitions.of(node.callee) and not str(reason).startswith("it calls"):
            reasons[id(call)] = f"it calls '{name}', which cannot be inlined: {reworded(reason, _REWORDINGS)}"
        return call

    def _assignment(self, node: Node) -> n.Place:
        lift = super()._assignment
        return self._or_else(lambda: lift(node), lambda reason: self._stand_in_assignment(node, reason))

    def _stand_in_assignment(self, node: Node, reason: Unsupported) -> n.Place:
        target, operator = node.children[0].core, str(node.operator)[:-1]
        if (
            not (kind := _stand_in_type(target.type))
            or not node.children[1:]
            or operator not in ("", *_OPERATORS)
        ):
            raise reason
        if not isinstance(old := self.value(target), n.Load) or old.place in self.inputs.read_only:
            raise reason
        value = _as(self.value(node.children[1]), kind)
        if not self._reading.obstacles:
            self._obstruct(target, reason)
        value = arithmetic(operator, _as(old, kind), value, kind, True) if operator else value
        self._store(old.place, _as(value, types.Scalar(old.type)), node)
        return old.place

    def condition(self, node: Node) -> n.Expression:
        lift = super().condition
        return self._or_else(lambda: lift(node), lambda reason: self._unknown_test(node, reason))

    def loop_condition(self, node: Node) -> n.Expression:
        lift = super().loop_condition
        return self._or_else(lambda: lift(node), lambda reason: self._unknown_test(node, reason))

    def _unknown_test(self, node: Node, reason: Unsupported) -> n.Expression:
        self._obstruct(node.core, reason)
        return self._reading.note(unknown("i1"), self._spot(node.core))

    def value(self, node: Node) -> n.Expression:
        lift = super().value

        def stand_in(reason: Unsupported) -> n.Expression:
            return self._reading.note(self._stand_in(node.bare, reason), self._spot(node.core))

        return self._or_else(lambda: lift(node), stand_in)

    def _obstruct(self, node: Node, reason: Unsupported) -> None:
        text = reworded(reason, _REWORDINGS)
        if "volatile" in text:
            text = "{0} is volatile"
        elif node.kind == Kind.MEMBER_REF_EXPR and _subscripts(node) and "which changes" in text:
            text = "{0} is a member in an array of structs, and rules take only arrays of numbers"
        elif _is_accessor(node):
            text = "{0} calls an operator that cannot be inlined"
        self._reading.obstruct(text, self._spot(node))

    def _stand_in(self, node: Node, reason: Unsupported) -> n.Expression:
        if not (kind := _stand_in_type(node.type)):
            raise reason
        operands = node.children
        if node.is_cast and _stand_in_type(operands[-1].type):
            return _as(self.value(operands[-1]), kind)
        is_arithmetic = node.kind == Kind.BINARY_OPERATOR and node.operator in _OPERATORS
        if is_arithmetic and all(_stand_in_type(each.type) for each in operands):
            left, right = (_as(self.value(each), kind) for each in operands)
            return arithmetic(str(node.operator), left, right, kind, False)
        if node.kind == Kind.CALL_EXPR and not _is_accessor(node):
            return self._call(node, kind.type, reason)
        self._obstruct(node, reason)
        self._reading.guessed_types |= is_float(kind.type)
        if node.kind == Kind.FLOATING_LITERAL:
            return number(node.constant() or 0, kind)
        if node.kind == Kind.DECL_REF_EXPR:
            return n.Load(self._reading.stand_in(node.text, kind.type))
        subscripts = _subscripts(node)
        if not subscripts or any(_stand_in_type(each.type) != types.INT for each in subscripts):
            return unknown(kind.type)
        return n.Load(self._element(node, kind.type, subscripts))

    def _element(self, node: Node, type_: str, subscripts: Sequence[Node]) -> n.Element:
        name = reduce(lambda text, each: text.replace(f"[{each.text}]", "[]"), subscripts, node.text)
        name = name.partition("(")[0] if _is_accessor(node) else name
        indices = [cast("index_cast", self.value(each), "index") for each in subscripts]
        return self._reading.note(self._reading.stand_in_element(name, type_, indices), self._spot(node))
