"""Lifts C statements, exactly as written. Anything it does not understand raises Unsupported."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from clang.cindex import Cursor, LinkageKind, TypeKind

from smr.c import types
from smr.c.inputs import Inputs
from smr.c.operators import (
    ARITHMETIC,
    COMPARISONS,
    arithmetic,
    comparison,
    convert,
    math_op,
    number,
    operand_of,
)
from smr.c.scope import ASSIGNMENTS, Scope
from smr.c.syntax import Kind, Node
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
    negated,
    part_of,
    parts,
    real,
    real_value,
    width,
)
from smr.ir.nodes import Block, Element, Expression, Load, Place, Store, Unsupported, Variable
from smr.ir.walk import has_calls

Result = TypeVar("Result")
_CONSTANTS = (Kind.INTEGER_LITERAL, Kind.FLOATING_LITERAL, Kind.CHARACTER_LITERAL, Kind.CXX_UNARY_EXPR)
_ORIGIN = integer(0, "index")
ELEMENT_TESTS = {"smr_all_finite": "smr.finite", "smr_safe_divisors": "smr.invertible"}


class Lifter:
    def __init__(
        self, statements: Sequence[Node], scope: Scope, *, wrapping: bool = False, is_rule: bool = False
    ):
        """With `wrapping`, signed overflow is defined, as under -fwrapv."""
        self.inputs = Inputs(statements, scope, wrapping=wrapping, is_rule=is_rule)
        self._wrapping, self._is_rule = wrapping, is_rule
        self._output: list[n.Statement] = []
        self.callees: dict[str, Cursor] = {}

    def block(self, statements: Sequence[Node | None]) -> Block:
        return self._captured(lambda: self._statements(statements))[0]

    def _captured(self, lift: Callable[[], Result]) -> tuple[Block, Result]:
        """The side effects of lifting something, apart from the statements so far."""
        outer, self._output = self._output, []
        result = lift()
        block, self._output = tuple(self._output), outer
        return block, result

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
        if kind == Kind.COMPOUND_STMT:
            self._output += self.block(children)
        elif kind == Kind.DECL_STMT:
            for declaration in children:
                self._declaration(declaration)
        elif kind == Kind.IF_STMT:
            condition = self.condition(children[0])
            self._output.append(
                n.If(condition, self.block(children[1:2]), self.block(children[2:]), location=node.location)
            )
        elif kind == Kind.DO_STMT:
            once = self.block(children[:1])
            prelude, condition = self._captured(lambda: self._loop_condition(children[1]))
            self._output.append(n.While(once + prelude, condition, (), location=node.location))
        elif kind in (Kind.FOR_STMT, Kind.WHILE_STMT):
            first, test, step, body = (
                node.for_parts() if kind == Kind.FOR_STMT else (None, children[0], None, children[1])
            )
            if test is None:
                raise Unsupported("a loop has no condition")
            self._output += self.block([first])
            prelude, condition = self._captured(lambda: self._loop_condition(test))
            self._output.append(n.While(prelude, condition, self.block([body, step]), location=node.location))
        elif kind.is_expression():
            self._effect(node.bare)
        elif kind != Kind.NULL_STMT:
            raise Unsupported(f"it has a '{kind.name.removesuffix('_STMT').lower()}' statement")

    def _declaration(self, node: Node) -> None:
        if node.kind == Kind.FUNCTION_DECL:
            return
        if node.kind != Kind.VAR_DECL:
            raise Unsupported("it declares a type")
        variable, value = self.inputs.named(node.cursor), node.initializer()
        if variable.memref and "[" in node.type.spelling and types.pointee(node.type).get_size() < 0:
            raise Unsupported("it declares a pointer to an array of variable length")
        if value and variable.memref:
            self._output.append(n.Point(variable, self._pointer(value)))
        elif value:
            self._store(variable, self.value(value), node)

    def _effect(self, node: Node) -> None:
        if node.operator == ",":
            for child in node.children:
                self._effect(child.bare)
        elif node.operator in ASSIGNMENTS:
            self._assignment(node)
        elif node.kind == Kind.CSTYLE_CAST_EXPR and node.type.kind == TypeKind.VOID:
            self._effect(node.children[-1].core)
        elif node.kind == Kind.CALL_EXPR:
            call = self._call(node)
            self._output += [n.Do(call, location=node.location)] * has_calls(call)
        elif not node.variable or node.type.is_volatile_qualified():
            raise Unsupported("it has a statement that is neither an assignment nor a call")

    def _store(self, place: Place, value: Expression, node: Node) -> None:
        self._output.append(Store(place, value, location=node.location))

    def _assignment(self, node: Node) -> Place:
        target, operator = node.children[0].bare, str(node.operator)
        operand = node.children[1] if len(node.children) > 1 else None
        if types.is_pointer(target.type):
            return self._pointer_assignment(target, operator, operand)
        place, kind = self._place(target), types.scalar(target.type)
        if operand and operator == "=":
            value = self.value(operand)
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
        if not target.variable:
            raise Unsupported("it stores a pointer in memory")
        pointer = self.inputs.named(target.variable)
        if operand and operator == "=":
            position = self._pointer(operand)
        else:
            steps = self._index(operand) if operand else integer(1, "index")
            position = self._advance(Element(pointer, _ORIGIN), target, steps, backwards="-" in operator)
        self._output.append(n.Point(pointer, position))
        return pointer

    def _assignment_value(self, node: Node) -> Variable:
        """A variable that holds the value of an assignment within an expression."""
        target, postfix = node.children[0].bare, str(node.operator).startswith("x")
        if not target.variable and (postfix or types.is_pointer(target.type)):
            raise Unsupported("it increments memory within an expression")
        if postfix:
            old = self.inputs.named(target.variable)
            copy = self.inputs.copy_of(old)
            self._output.append(
                n.Point(copy, Element(old, _ORIGIN)) if old.memref else Store(copy, Load(old))
            )
            self._assignment(node)
            return copy
        if isinstance(place := self._assignment(node), Variable):
            return place
        store = self._output.pop()
        assert isinstance(store, Store)
        copy = Variable("value", place.type, local=True)
        self._output += [replace(store, place=copy), replace(store, value=Load(copy))]
        return copy

    def _place(self, node: Node) -> Place:
        if node.kind == Kind.DECL_REF_EXPR and node.variable:
            return self.inputs.named(node.variable)
        if node.kind == Kind.MEMBER_REF_EXPR:
            return Element(self.inputs.field(node), _ORIGIN)
        if node.kind == Kind.ARRAY_SUBSCRIPT_EXPR:
            return self._sum(node.children, backwards=False)
        if node.kind == Kind.UNARY_OPERATOR and node.operator == "*":
            return self._pointer(node.children[0])
        raise Unsupported(f"it uses the expression '{node.text}'", node.location)

    def _index(self, node: Node) -> Expression:
        return cast(
            "index_castui" if types.scalar(node.type).unsigned else "index_cast", self.value(node), "index"
        )

    def _advance(self, start: Element, pointer: Node, steps: Expression, backwards: bool) -> Element:
        if types.is_array(row := types.pointee(pointer.type)):
            steps = binary("muli", steps, self.inputs.row_length(start.base, row))
        return Element(start.base, binary("subi" if backwards else "addi", start.offset, steps))

    def _sum(self, operands: list[Node], backwards: bool) -> Element:
        pointer, steps = operands if types.is_pointer(operands[0].type) else reversed(operands)
        return self._advance(self._pointer(pointer), pointer, self._index(steps), backwards)

    def _pointer(self, node: Node) -> Element:
        """Where a pointer points, or an array starts."""
        node = node.bare
        if not types.is_pointer(node.type):
            raise Unsupported("it makes a pointer from an integer")
        if node.kind == Kind.DECL_REF_EXPR and node.variable:
            return Element(self.inputs.named(node.variable), _ORIGIN)
        if node.is_implicit_cast or node.kind == Kind.CSTYLE_CAST_EXPR:
            if types.same_elements(node.type, node.children[-1].type, implicit=node.is_implicit_cast):
                return self._pointer(node.children[-1])
        elif node.operator in ASSIGNMENTS:
            return Element(self._assignment_value(node), _ORIGIN)
        elif node.kind == Kind.BINARY_OPERATOR and node.operator in ("+", "-"):
            return self._sum(node.children, backwards=node.operator == "-")
        elif node.operator == "&" and not types.is_array(node.children[0].type):
            if isinstance(place := self._place(node.children[0].bare), Element):
                return place
            raise Unsupported(f"it takes the address of '{place}'")
        elif types.is_array(node.type) and node.kind != Kind.MEMBER_REF_EXPR:
            place = self._place(node)
            assert isinstance(place, Element)
            return place
        return Element(self.inputs.fixed_pointer(node), _ORIGIN)

    def _distance(self, operands: list[Node]) -> Expression:
        if any(types.is_array(types.pointee(each.type)) for each in operands):
            raise Unsupported("it compares or subtracts pointers to arrays")
        return n.Op("smr.distance", "index", tuple(n.Address(self._pointer(each)) for each in operands))

    def _loop_condition(self, node: Node) -> Expression:
        """Pointers that end a loop are in one array, and so a whole number of elements apart."""
        node = node.bare
        if node.operator in COMPARISONS and types.is_pointer(node.children[0].type):
            return comparison(str(node.operator), self._distance(node.children), _ORIGIN, Scalar("index"))
        return self.condition(node)

    def _operand(self, node: Node, result: Scalar) -> Expression:
        # clang makes an integer complex, where C and gcc leave it real.
        if node.is_implicit_cast and node.type.kind == TypeKind.COMPLEX != node.children[0].type.kind:
            node = node.children[0]
        return operand_of(self.value(node), types.scalar(node.type), result)

    def condition(self, node: Node) -> Expression:
        node, operator = node.bare, node.bare.operator
        if operator in COMPARISONS and not types.is_pointer(node.children[0].type):
            left, right = map(self.value, node.children)
            return comparison(str(operator), left, right, types.scalar(node.children[0].type))
        if operator == "!":
            return binary("xori", self.condition(node.children[0]), integer(1, "i1"))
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
        if node.is_implicit_cast or node.kind == Kind.CSTYLE_CAST_EXPR:
            return convert(self.value(children[-1]), types.scalar(children[-1].type), kind)
        if node.kind in _CONSTANTS or (node.kind == Kind.DECL_REF_EXPR and not node.variable):
            if (constant := node.constant()) is None:
                raise Unsupported(f"'{node.text}' is not a constant")
            return number(constant, kind)
        if node.kind == Kind.IMAGINARY_LITERAL:
            return from_parts(*reversed(parts(self.value(children[0]))))
        if operator == "__extension__":
            return self.value(children[0])
        if operator in ("real", "imag") and is_float(kind.type):
            return parts(self.value(children[0]))[operator == "imag"]
        if node.kind == Kind.CALL_EXPR:
            return self._call(node)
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
            return cast("index_cast", self._distance(children), kind.type)
        if node.kind == Kind.BINARY_OPERATOR and operator in ARITHMETIC:
            left, right = (self._operand(child, kind) for child in children)
            return arithmetic(str(operator), left, right, kind, self._wrapping)
        if operator in ("+", "-", "~"):
            return self._unary(str(operator), self.value(children[0]), kind)
        return Load(self._place(node))

    def _unary(self, operator: str, operand: Expression, kind: Scalar) -> Expression:
        if operator == "~" and is_complex(kind.type):
            return n.Op("complex.conj", kind.type, (operand,))
        if operator == "~":
            return binary("xori", operand, integer(-1, kind.type))
        if operator == "+":
            return operand
        if isinstance(operand, n.Constant):
            return (
                real(-real_value(operand), kind.type)
                if is_float(kind.type)
                else number(-int(operand.literal), kind)
            )
        if is_float(part_of(kind.type)):
            return negated(operand)
        return arithmetic("-", number(0, kind), operand, kind, self._wrapping)

    def _call(self, node: Node) -> Expression:
        callee, *arguments = node.children
        function = callee.core.cursor.referenced if callee.core.kind == Kind.DECL_REF_EXPR else None
        if not function or function.kind != Kind.FUNCTION_DECL:
            raise Unsupported("it calls through a pointer")
        name, signature = function.spelling, function.type.get_canonical()
        if name in ELEMENT_TESTS:
            if len(arguments) != 1:
                raise Unsupported(f"{name.removeprefix('smr_')} takes one argument")
            return cast("extui", self._element_test(name, arguments[0].core), "i32")
        returns = (
            ""
            if node.type.kind == TypeKind.VOID or types.is_pointer(node.type)
            else types.scalar(node.type).type
        )
        is_library = function.linkage == LinkageKind.EXTERNAL and not function.get_definition()
        given = ["" if types.is_pointer(each.type) else types.scalar(each.type).type for each in arguments]
        if is_library and (op := math_op(name, returns, given)):
            return n.Op(op, returns, tuple(map(self.value, arguments)))
        if name == "__builtin_complex":
            return from_parts(*map(self.value, arguments))
        if name.startswith(("__builtin_inf", "__builtin_huge_val")):
            return real(float("inf"), returns)
        if (
            signature.kind != TypeKind.FUNCTIONPROTO
            or signature.is_function_variadic()
            or name.startswith("__builtin")
        ):
            raise Unsupported(f"it calls '{name}', which has no fixed parameters")
        self.callees[name] = function
        return n.Call(name, returns, tuple(map(self._argument, arguments)))

    def _argument(self, node: Node) -> Expression:
        if not types.is_pointer(node.type):
            return self.value(node)
        while (node.is_implicit_cast or node.kind == Kind.CSTYLE_CAST_EXPR) and types.is_pointer(
            node.children[-1].type
        ):
            node = node.children[-1].bare
        target = node.children[0].bare if node.operator == "&" else None
        if self._is_rule and target and target.kind == Kind.COMPOUND_LITERAL_EXPR:
            copy = Variable("argument", types.scalar(target.type).type, local=True)
            if len(values := target.children[-1].children) != 1:
                raise Unsupported("a compound literal does not hold one number")
            self._store(copy, self.value(values[0]), node)
            return n.Address(copy)
        if self._is_rule and target and target.variable and not types.is_pointer(target.type):
            return n.Address(self.inputs.named(target.variable))
        return n.Address(self._pointer(node))

    def _element_test(self, name: str, operand: Node) -> Expression:
        if name == "smr_all_finite" and not types.is_pointer(operand.type):
            value = self.value(operand)
            if is_float(part := part_of(value.type)):
                numbers = parts(value) if is_complex(value.type) else (value,)
                sizes = [n.Op("math.absf", part, (each,)) for each in numbers]
                tests = [compare("olt", size, real(float("inf"), part)) for size in sizes]
                return binary("andi", *tests) if tests[1:] else tests[0]
        array = self.inputs.named(operand.variable) if operand.variable else None
        if array is None or not array.memref or not is_float(part_of(array.type)):
            if name == "smr_all_finite":
                raise Unsupported(
                    "all_finite takes a floating-point value, or a parameter that points to some"
                )
            raise Unsupported("safe_divisors takes a parameter that points to floating-point numbers")
        return n.Op(ELEMENT_TESTS[name], "i1", (n.Memref(array),))
