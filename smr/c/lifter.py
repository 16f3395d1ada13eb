"""Lifts C statements, exactly as written. Anything it does not understand raises Unsupported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import TypeVar

from clang.cindex import Cursor, TypeKind

from pgc.source import Location
from smr.c import calls, control, inlining, types
from smr.c.checks import expectation, lift_check
from smr.c.definitions import Definition, Definitions
from smr.c.fixed import Frame, constant_value
from smr.c.inputs import Inputs
from smr.c.memory import ELSEWHERE
from smr.c.operators import (
    ARITHMETIC,
    COMPARISONS,
    arithmetic,
    comparison,
    convert,
    extreme,
    negation,
    number,
    operand_of,
    unary,
)
from smr.c.order import Order
from smr.c.scope import Scope
from smr.c.syntax import ASSIGNMENTS, Kind, Node
from smr.c.tables import row_of
from smr.c.types import INT, Scalar
from smr.ir import nodes as n
from smr.ir.expressions import (
    binary,
    cast,
    compare,
    from_parts,
    integer,
    is_complex,
    is_float,
    part_of,
    parts,
    real,
    width,
)
from smr.ir.nodes import Block, Element, Expression, Load, Place, Store, Unsupported, Variable
from smr.ir.walk import has_calls
from smr.silence import REASON, is_silenced

Result = TypeVar("Result")
_ORIGIN = integer(0, "index")


class Lifter:
    def __init__(
        self,
        statements: Sequence[Node],
        scope: Scope,
        definitions: Definitions | None = None,
        *,
        wrapping: bool = False,
    ):
        """A rule has no `definitions`. With `wrapping`, signed overflow is defined, as under -fwrapv."""
        self.inputs = Inputs(statements, scope, definitions, wrapping=wrapping)
        self.definitions, self._wrapping = definitions, wrapping
        self._output: list[n.Statement] = []
        self.callees: dict[str, Cursor] = {}
        self.order = Order()
        self.inlined: list[Definition] = []
        self.result: Variable | None = None

    def inside(self, frame: Frame) -> Lifter:
        """The lifter for the body of a call."""
        lifter = copy(self)
        lifter.inputs, lifter._output, lifter.result = self.inputs.inside(frame), [], None
        return lifter

    @property
    def is_inlined(self) -> bool:
        return self.inputs.frame.caller is not None

    def emit(self, *statements: n.Statement) -> None:
        self._output += statements

    def location(self, node: Node) -> Location:
        return ELSEWHERE if self.is_inlined else node.location

    def block(self, statements: Sequence[Node | None]) -> Block:
        return self._captured(lambda: self._statements(statements))[0]

    def full_expression(self, node: Node, lift: Callable[[Node], Result]) -> tuple[Block, Result]:
        outer, self.order = self.order, Order(node)
        result = self._captured(lambda: lift(node))
        self.order = outer
        return result

    def _captured(self, lift: Callable[[], Result]) -> tuple[Block, Result]:
        """The side effects of lifting something, apart from the statements so far."""
        outer, self._output = self._output, []
        try:
            result = lift()
            return tuple(self._output), result
        finally:
            self._output = outer

    def _without_effects(self, lift: Callable[[], Result]) -> Result:
        effects, result = self._captured(lift)
        if effects:
            raise Unsupported("an assignment happens only under a condition within an expression")
        return result

    def _statements(self, statements: Sequence[Node | None]) -> None:
        for node in filter(None, statements):
            try:
                self._statement(node)
            except Unsupported as reason:
                reason.location = reason.location or node.location
                raise

    def _statement(self, node: Node) -> None:
        kind, children = node.kind, node.children
        if (kind == Kind.COMPOUND_STMT or kind in control.STATEMENTS) and is_silenced(node.location):
            raise Unsupported(REASON)
        if kind == Kind.COMPOUND_STMT:
            self._statements(children)
        elif kind == Kind.DECL_STMT:
            for declaration in children:
                self._declaration(declaration)
        elif kind in control.STATEMENTS:
            self.emit(*control.STATEMENTS[kind](self, node))
        elif kind.is_expression():
            self._discarded(node)
        elif node.operator == "leave" and children and (result := self.result):
            effects, value = self.full_expression(children[0], self.value)
            self.emit(*effects, Store(result, value))
        elif node.operator == "leave":
            self._statements(children)
        elif kind != Kind.NULL_STMT:
            raise Unsupported(f"it has a '{kind.name.removesuffix('_STMT').lower()}' statement")

    def _declaration(self, node: Node) -> None:
        if node.kind in (Kind.FUNCTION_DECL, Kind.STATIC_ASSERT):
            return
        if node.kind != Kind.VAR_DECL:
            raise Unsupported("it declares a type")
        if value := node.initializer():
            self.emit(*self.full_expression(value, lambda value: self._initialise(node, value))[0])
        else:
            self._declared(node)

    def _declared(self, node: Node) -> Variable:
        variable = self.inputs.named(node.cursor)
        if variable.memref and "[" in node.type.spelling and types.pointee(node.type).get_size() < 0:
            raise Unsupported("it declares a pointer to an array of variable length")
        return variable

    def _initialise(self, node: Node, value: Node) -> None:
        if self.definitions and inlining.needs_binding(node) and self.inputs.frame.scope.owns(node.cursor):
            inlining.bind(self, node, self, value, is_pure=False)
        elif (variable := self._declared(node)).memref:
            self.emit(n.Point(variable, self.pointer(value)))
        else:
            self._store(variable, self.value(value), node)

    def _discarded(self, node: Node) -> None:
        node = node.core
        if node.operator == ",":
            for child in node.children:
                self._discarded(child)
        elif node.is_cast and node.type.kind == TypeKind.VOID:
            self._discarded(node.children[-1])
        elif node.operator == "__extension__" or node.kind == Kind.StmtExpr:
            self._statements(node.children)
        elif node.kind == Kind.CONDITIONAL_OPERATOR and (check := lift_check(self, node)) is not None:
            self.emit(*check)
        else:
            self.emit(*self.full_expression(node, self._effect)[0])

    def _discarded_within(self, node: Node) -> None:
        """The left of a comma in a larger expression."""
        node = node.core
        if node.operator == ",":
            for child in node.children:
                self._discarded_within(child)
        elif node.operator in ASSIGNMENTS:
            self.order.note_assignment(node.children[0].core, self._assignment(node))
        elif node.is_cast and node.type.kind == TypeKind.VOID:
            self._discarded_within(node.children[-1])
        elif has_calls(self.value(node)):
            raise Unsupported("it calls a function within an expression")

    def _effect(self, node: Node) -> None:
        if node.operator in ASSIGNMENTS:
            self._assignment(node)
        elif node.kind == Kind.CALL_EXPR:
            calls.statement(self, node)
        elif constant_value(node) is None and (not node.variable or node.type.is_volatile_qualified()):
            raise Unsupported("it has a statement that is neither an assignment nor a call")

    def _store(self, place: Place, value: Expression, node: Node) -> None:
        if place in self.inputs.read_only:
            raise Unsupported(f"it changes '{place}' in a copy")
        self.emit(Store(place, value, location=self.location(node)))

    def _assigned(self, target: Node) -> Variable:
        assert target.variable
        if self.is_inlined and not self.inputs.frame.scope.owns(target.variable):
            raise Unsupported(f"a function that it calls assigns '{target.text}'")
        return self.inputs.named(target.variable, target)

    def _assignment(self, node: Node) -> Place:
        target, operator = node.children[0].core, str(node.operator)
        operand = node.children[1] if len(node.children) > 1 else None
        if types.is_pointer(target.type):
            return self._pointer_assignment(target, operator, operand)
        if target.type.kind == TypeKind.ENUM and node.unit.is_cxx:
            raise Unsupported("it assigns to an enumeration")
        is_variable = target.variable and target.variable not in self.inputs.bound
        place = self._assigned(target) if is_variable else self.place(target)
        kind = types.scalar(target.type)
        if isinstance(place, Variable) and not is_variable and not self._lent(target):
            raise Unsupported(f"it assigns '{place}' through '{target.text}'")
        if operand and operator == "=":
            if self.order.whole is node and inlining.is_steady(place):
                self.order.whole = operand
            value = convert(calls.unfused(self, operand, place), types.scalar(operand.type), kind)
        else:
            symbol = operator[:-1] if operand else operator.strip("x")[0]
            # clang has converted the right operand to the type of the computation, except for shifts.
            promoted = INT if not is_float(kind.type) and width(kind.type) < 32 else kind
            common = types.scalar(operand.type) if operand and symbol not in ("<<", ">>") else promoted
            if is_complex(kind.type):
                common = Scalar("complex<f64>") if part_of(common.type) == "f64" else kind
            right = self._operand(operand, common) if operand else number(1, common)
            if has_calls(place):
                raise Unsupported("it calls a function in the subscript of an update")
            result = arithmetic(symbol, operand_of(Load(place), kind, common), right, common, self._wrapping)
            value = convert(result, common, kind)
        self._store(place, value, node)
        return place

    def _pointer_assignment(self, target: Node, operator: str, operand: Node | None) -> Variable:
        if not target.variable or target.variable in self.inputs.bound:
            raise Unsupported("it stores a pointer in memory")
        pointer = self._assigned(target)
        if operand and operator == "=":
            position = self.pointer(operand)
        else:
            steps = self.index(operand) if operand else integer(1, "index")
            position = self._advance(Element(pointer, _ORIGIN), target, steps, backwards="-" in operator)
        self._output.append(n.Point(pointer, position))
        return pointer

    def _assignment_value(self, node: Node) -> Variable:
        """A variable that holds the value of an assignment within an expression."""
        target, postfix = node.children[0].core, str(node.operator).startswith("x")
        if (not target.variable or target.variable in self.inputs.bound) and (
            postfix or types.is_pointer(target.type)
        ):
            raise Unsupported("it increments memory within an expression")
        if postfix:
            old = self._assigned(target)
            copy = self.inputs.copy_of(old)
            self._output.append(
                n.Point(copy, Element(old, _ORIGIN)) if old.memref else Store(copy, Load(old))
            )
            self.order.note_assignment(target, self._assignment(node))
            return copy
        self.order.note_assignment(target, place := self._assignment(node))
        if isinstance(place, Variable):
            return place
        store = self._output.pop()
        assert isinstance(store, Store)
        copy = Variable("value", place.type, local=True)
        self._output += [replace(store, place=copy), replace(store, value=Load(copy))]
        return copy

    def place(self, node: Node) -> Place:
        node = node.bare
        if node.is_implicit_cast and types.is_alike(node.type, node.children[0].type):
            return self.place(node.children[0])
        if lent := self._lent(node):
            return lent
        if node.kind == Kind.DECL_REF_EXPR and node.variable:
            if not isinstance(bound := self.inputs.bound.get(node.variable), Element | None):
                raise Unsupported(f"it takes the address of '{node.text}'")
            return bound or self.inputs.named(node.variable, node)
        if node.kind == Kind.MEMBER_REF_EXPR:
            field = self.inputs.field(node)
            return Element(field, _ORIGIN) if field.memref else field
        if node.operator == "at":
            container, index = node.children[0], self.value(node.children[1])
            self.emit(*expectation(compare("ult", index, self.inputs.size(container))))
            return self._advance(
                self.pointer(container), container, cast("index_castui", index, "index"), backwards=False
            )
        if node.kind == Kind.ARRAY_SUBSCRIPT_EXPR:
            return self._sum(node.children, backwards=False)
        if node.kind == Kind.UNARY_OPERATOR and node.operator == "*":
            return self.pointer(node.children[0])
        if (definition := calls.definition(self, node)) and types.is_reference(definition.returns):
            return inlining.inlined_location(self, node, definition, Lifter.place)
        raise Unsupported(f"it uses the expression '{node.text}'", node.location)

    def _lent(self, node: Node) -> Place | None:
        """The variable behind a reference, or behind `*pointer`."""
        name = node.children[0].core if node.kind == Kind.UNARY_OPERATOR and node.operator == "*" else node
        bound = self.inputs.bound.get(name.variable) if name.kind == Kind.DECL_REF_EXPR else None
        return bound.place if isinstance(bound, n.Address) else None

    def index(self, node: Node) -> Expression:
        return cast(
            "index_castui" if types.scalar(node.type).unsigned else "index_cast", self.value(node), "index"
        )

    def _advance(self, start: Element, pointer: Node, steps: Expression, backwards: bool) -> Element:
        if types.is_array(row := types.pointee(pointer.type)):
            steps = binary("muli", steps, self.inputs.row_length(start.base, row))
        return Element(start.base, binary("subi" if backwards else "addi", start.offset, steps))

    def _sum(self, operands: list[Node], backwards: bool) -> Element:
        pointer, steps = operands if types.is_pointer(operands[0].type) else reversed(operands)
        return self._advance(self.pointer(pointer), pointer, self.index(steps), backwards)

    def pointer(self, node: Node) -> Element:
        """Where a pointer points, or an array starts."""
        node = node.bare
        if not types.is_pointer(node.type):
            raise Unsupported("it makes a pointer from an integer")
        if node.kind == Kind.DECL_REF_EXPR and node.variable:
            if isinstance(bound := self.inputs.bound.get(node.variable), Element):
                return bound
            if bound:
                raise Unsupported(f"it computes with the address in '{node.text}'")
            if not types.is_container(node.type):
                return Element(self.inputs.named(node.variable, node), _ORIGIN)
        elif node.is_cast:
            if types.same_elements(node.type, node.children[-1].type, implicit=node.is_implicit_cast):
                return self.pointer(node.children[-1])
        elif node.operator in ASSIGNMENTS:
            return Element(self._assignment_value(node), _ORIGIN)
        elif node.kind == Kind.BINARY_OPERATOR and node.operator in ("+", "-"):
            return self._sum(node.children, backwards=node.operator == "-")
        elif node.operator == "end":
            (container,) = node.children
            size = cast("index_castui", self.inputs.size(container), "index")
            return self._advance(self.pointer(container), container, size, backwards=False)
        elif node.operator == "&" and not types.is_array(node.children[0].type):
            if isinstance(place := self.place(node.children[0]), Element):
                return place
            raise Unsupported(f"it takes the address of '{place}'")
        elif definition := calls.definition(self, node):
            return inlining.inlined_location(self, node, definition, Lifter.pointer)
        elif types.is_array(node.type) and node.kind != Kind.MEMBER_REF_EXPR:
            place = self.place(node)
            assert isinstance(place, Element)
            return place
        try:
            return Element(self.inputs.fixed_pointer(node), _ORIGIN)
        except Unsupported:
            if row := row_of(self, node):
                return row
            raise

    def distance(self, operands: list[Node]) -> Expression:
        if any(types.is_array(types.pointee(each.type)) for each in operands):
            raise Unsupported("it compares or subtracts pointers to arrays")
        return n.Op("smr.distance", "index", tuple(n.Address(self.pointer(each)) for each in operands))

    def loop_condition(self, node: Node) -> Expression:
        """Pointers that end a loop are in one array, and so a whole number of elements apart."""
        node = node.bare
        while node.is_implicit_cast and node.type.kind == node.children[0].type.kind == TypeKind.BOOL:
            node = node.children[0].bare
        if node.operator == "!":
            return negation(self.loop_condition(node.children[0]))
        if node.operator in COMPARISONS and types.is_pointer(node.children[0].type):
            return comparison(str(node.operator), self.distance(node.children), _ORIGIN, Scalar("index"))
        return self.condition(node)

    def _operand(self, node: Node, result: Scalar) -> Expression:
        # clang makes an integer complex, where C and gcc leave it real.
        if node.is_implicit_cast and node.type.kind == TypeKind.COMPLEX != node.children[0].type.kind:
            node = node.children[0]
        return operand_of(self.value(node), types.scalar(node.type), result)

    def condition(self, node: Node) -> Expression:
        node, operator = node.bare, node.bare.operator
        if node.is_implicit_cast and node.type.kind == TypeKind.BOOL:
            return self.condition(node.children[0])
        if operator in COMPARISONS and not types.is_pointer(node.children[0].type):
            left, right = map(self.value, node.children)
            return comparison(str(operator), left, right, types.scalar(node.children[0].type))
        if operator == "!":
            return negation(self.condition(node.children[0]))
        if operator in ("&&", "||"):
            left, right = (
                self.condition(node.children[0]),
                self._without_effects(lambda: self.condition(node.children[1])),
            )
            return (
                n.Choice(left, right, integer(0, "i1"))
                if operator == "&&"
                else n.Choice(left, integer(1, "i1"), right)
            )
        if types.is_pointer(node.type):
            return Load(self.inputs.is_not_null(node))
        value, kind = self.value(node), types.scalar(node.type)
        if isinstance(value, n.Op) and value.name == "arith.extui" and value.operands[0].type == "i1":
            return value.operands[0]
        return comparison("!=", value, number(0, kind), kind)

    def value(self, node: Node) -> Expression:
        node = node.bare
        operator, children, kind = node.operator, node.children, types.scalar(node.type)
        if node.is_cast:
            return convert(self.value(children[-1]), types.scalar(children[-1].type), kind)
        if node.kind == Kind.DECL_REF_EXPR and (bound := self.inputs.bound.get(node.variable)):
            return Load(self.place(node)) if isinstance(bound, Element | n.Address) else bound
        if (constant := constant_value(node)) is not None:
            return number(constant, kind)
        if operator == ",":
            self._discarded_within(children[0])
            return self.value(children[1])
        if operator == "size":
            return self.inputs.size(children[0])
        if operator in ("min", "max"):
            return extreme(operator, self.value(children[0]), self.value(children[1]), kind)
        if operator == "complex":
            return from_parts(*[*map(self.value, children), *[real(0, part_of(kind.type))] * 2][:2])
        if node.kind == Kind.IMAGINARY_LITERAL:
            return from_parts(*reversed(parts(self.value(children[0]))))
        if operator == "__extension__":
            return self.value(children[0])
        if operator in ("real", "imag") and is_float(kind.type):
            return parts(self.value(children[0]))[operator == "imag"]
        if node.kind == Kind.CALL_EXPR:
            return calls.value(self, node)
        if node.kind == Kind.CONDITIONAL_OPERATOR:
            condition = self.condition(children[0])
            return n.Choice(
                condition, *self._without_effects(lambda: [self.value(arm) for arm in children[1:]])
            )
        if operator in ASSIGNMENTS:
            return Load(self._assignment_value(node))
        if operator in COMPARISONS and types.is_pointer(children[0].type):
            raise Unsupported("it compares pointers")
        if operator in COMPARISONS or operator in ("!", "&&", "||"):
            return cast("extui", self.condition(node), kind.type)
        if operator == "-" and types.is_pointer(children[0].type):
            return cast("index_cast", self.distance(children), kind.type)
        if node.kind == Kind.BINARY_OPERATOR and operator in ARITHMETIC:
            left, right = (self._operand(child, kind) for child in children)
            return arithmetic(str(operator), left, right, kind, self._wrapping)
        if operator in ("+", "-", "~", "conj"):
            return unary(str(operator), self.value(children[0]), kind, self._wrapping)
        return Load(self.place(node))
