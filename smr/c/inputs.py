"""Turns the things that a nest names into variables: identifiers, and fixed expressions like `a->data`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from clang.cindex import Cursor, StorageClass, Type, TypeKind

from smr.c import types
from smr.c.scope import Scope, assigned_variable, is_automatic
from smr.c.syntax import Kind, Node, is_invalid
from smr.ir.expressions import binary, cast, integer, width
from smr.ir.nodes import Expression, Load, Unsupported, Variable, View
from smr.ir.polynomial import Polynomial

_PURE_OPERATORS = {"+", "-", "*", "/", "%", "<<", ">>", "&", "^", "|", "~"}
_LITERALS = (Kind.INTEGER_LITERAL, Kind.CHARACTER_LITERAL)


def array_type(element: str, *, anywhere: bool) -> str:
    """A rule's arrays may be bound to any part of a buffer."""
    return f"memref<?x{element}, strided<[1], offset: ?>>" if anywhere else f"memref<?x{element}>"


def _check_understood(type_: Type) -> None:
    """libclang goes on with `int` where a header uses a type that only the real compiler has."""
    while type_.kind != TypeKind.INVALID:
        if type_.kind == TypeKind.TYPEDEF and is_invalid(type_.get_declaration()):
            raise Unsupported(f"the type '{type_.spelling}' is not understood")
        if type_.kind == TypeKind.TYPEDEF:
            type_ = type_.get_declaration().underlying_typedef_type
        elif type_.kind == TypeKind.ELABORATED:
            type_ = type_.get_named_type()
        else:
            type_ = type_.element_type if types.is_array(type_) else type_.get_pointee()


class Inputs:
    """The variables of one run of statements."""

    def __init__(self, statements: Sequence[Node], scope: Scope, *, wrapping: bool, is_rule: bool) -> None:
        self._scope, self._wrapping, self._is_rule = scope, wrapping, is_rule
        self._span = (statements[0].start, statements[-1].end) if statements else (0, 0)
        everything = [node for statement in statements for node in statement.descendants()]
        self._declared = {node.cursor for node in everything if node.kind == Kind.VAR_DECL}
        outer = (
            child
            for statement in statements
            if statement.kind == Kind.DECL_STMT
            for child in statement.children
        )
        self._confined = self._declared - {node.cursor for node in outer}
        self._changing = self._declared | set(filter(None, map(assigned_variable, everything)))
        self._variables: dict[Cursor | str, Variable] = {}
        self._cells: dict[str, View] = {}
        self._rows: dict[Variable, tuple[str, int]] = {}

    def named(self, declaration: Cursor) -> Variable:
        if declaration not in self._variables:
            self._variables[declaration] = self._declare(declaration)
        return self._variables[declaration]

    def changed_variables(self) -> list[Variable]:
        return [variable for key, variable in self._variables.items() if key in self._changing]

    def copy_of(self, variable: Variable) -> Variable:
        """A temporary of the same type."""
        copy = replace(variable, local=True, live_after=False, homes=())
        if variable.memref:
            self._rows[copy] = self._rows[variable]
        return copy

    def _declare(self, declaration: Cursor) -> Variable:
        name, type_ = declaration.spelling, declaration.type.get_canonical()
        _check_understood(declaration.type)
        is_object = types.is_array(type_) and declaration.kind != Kind.PARM_DECL
        if is_object and declaration in self._declared:
            raise Unsupported(f"it declares the array '{name}'")
        exposed = self._scope.is_exposed(declaration) and not is_object and not type_.is_const_qualified()
        local = declaration in self._declared
        if self._is_rule and is_automatic(declaration):
            # A rule can give an address only to a call.
            exposed = False
        elif local and self._scope.is_exposed(declaration):
            raise Unsupported(f"its variable '{name}' is static, or its address is taken")
        homes = (self._cell(name, 8 if types.is_pointer(type_) else type_.get_size()),) if exposed else ()
        if types.is_pointer(type_):
            variable = self._array(name, type_, homes)
        else:
            kind = types.scalar(type_)
            may_overflow = self._wrapping or kind.unsigned or kind.type not in ("i32", "i64")
            variable = Variable(name, kind.type, unsigned=kind.unsigned, wraps=may_overflow, homes=homes)
        if declaration in self._changing and declaration not in self._confined:
            variable.live_after = self._scope.is_live_after(declaration, *self._span)
        variable.live_after &= not (self._is_rule and local)
        variable.local = local and not variable.live_after
        return variable

    def _array(self, text: str, pointer: Type, homes: tuple[View, ...], may_trap: bool = False) -> Variable:
        element, rank = types.element_of(pointer)
        if element.boolean:
            raise Unsupported("it uses an array of bool")
        name = f"(({types.c_name(element.type, element.unsigned)} *){text})" if rank else text
        memref = array_type(element.type, anywhere=self._is_rule)
        array = Variable(
            name, element.type, memref, unsigned=element.unsigned, homes=homes, may_trap=may_trap
        )
        self._rows[array] = text, rank
        return array

    def _cell(self, text: str, size: int) -> View:
        if text not in self._cells:
            start = Variable(f"((const char *)&{text})", "i8", array_type("i8", anywhere=False))
            self._cells[text] = View(start, Polynomial(), ((Polynomial.of(size), Polynomial.of(1)),))
        return self._cells[text]

    def fixed_pointer(self, node: Node) -> Variable:
        """A pointer that is evaluated in the user's own words, and must therefore not change."""
        text = f"({node.text})" if node.kind == Kind.CSTYLE_CAST_EXPR or node.operator else node.text
        if text not in self._variables:
            _check_understood(node.cursor.type)
            homes: list[View] = []
            may_trap = self._evaluate(node, homes)
            self._variables[text] = self._array(text, node.type, tuple(homes), may_trap)
        return self._variables[text]

    def field(self, node: Node) -> Variable:
        """A scalar member, as an array of one element."""
        if (text := f"(&{node.text})") not in self._variables:
            _check_understood(node.cursor.type)
            homes: list[View] = []
            may_trap, kind = self._locate(node, homes), types.scalar(node.type)
            memref = array_type(kind.type, anywhere=False)
            self._variables[text] = Variable(
                text,
                kind.type,
                memref,
                only_element=node.text,
                unsigned=kind.unsigned,
                homes=tuple(homes),
                may_trap=may_trap,
            )
        return self._variables[text]

    def _evaluate(self, node: Node, homes: list[View]) -> bool:
        """Collects the memory that computing `node` reads, and says whether that may trap."""
        if node.kind in (Kind.PAREN_EXPR, Kind.CSTYLE_CAST_EXPR) or node.is_implicit_cast:
            if (
                "[" in node.type.spelling
                and node.kind == Kind.CSTYLE_CAST_EXPR
                and node.type.get_pointee().get_size() < 0
            ):
                raise Unsupported("it casts to an array of variable length")
            return self._evaluate(node.children[-1], homes)
        if node.kind in _LITERALS or (node.kind == Kind.DECL_REF_EXPR and not node.variable):
            return False
        unary = node.kind == Kind.UNARY_OPERATOR
        if unary and node.operator == "&":
            return self._locate(node.children[0], homes)
        if node.operator in _PURE_OPERATORS and not (unary and node.operator == "*"):
            return any(
                [*(self._evaluate(child, homes) for child in node.children), node.operator in ("/", "%")]
            )
        may_trap = self._locate(node, homes)
        if node.type.is_volatile_qualified() or node.type.kind == TypeKind.ATOMIC:
            raise Unsupported("it uses a volatile object")
        is_parameter = node.variable is not None and node.variable.kind == Kind.PARM_DECL
        reachable = not node.variable or self._scope.is_exposed(node.variable)
        if reachable and (is_parameter or not types.is_array(node.type)):
            homes.append(self._cell(node.text, 8 if is_parameter else node.type.get_size()))
        return may_trap

    def _locate(self, node: Node, homes: list[View]) -> bool:
        """The same for the address of an lvalue."""
        node = node.bare
        if node.kind == Kind.DECL_REF_EXPR and node.variable and node.variable not in self._changing:
            if node.variable.storage_class == StorageClass.REGISTER and node.type.kind == TypeKind.RECORD:
                raise Unsupported(f"'{node.text}' is a register, and has no address to test")
            return False
        if node.kind == Kind.MEMBER_REF_EXPR:
            member, (owner,) = node.cursor.referenced, node.children
            packed = member.semantic_parent.type.get_align() < node.type.get_align()
            if member.is_bitfield() or packed or is_invalid(member):
                raise Unsupported(f"'{member.spelling}' is a bit-field or packed")
            if not types.is_pointer(owner.type):
                return self._locate(owner, homes)
        elif node.kind != Kind.ARRAY_SUBSCRIPT_EXPR and (node.kind, node.operator) != (
            Kind.UNARY_OPERATOR,
            "*",
        ):
            raise Unsupported(f"it reaches memory through '{node.text}', which changes", node.location)
        for child in node.children:
            self._evaluate(child, homes)
        return True

    def row_length(self, array: Variable, row: Type) -> Expression:
        """How many scalars make up `row`, the type of `array` after some subscripts."""
        if not types.is_array(row):
            return integer(1, "index")
        if row.kind == TypeKind.CONSTANTARRAY:
            return binary(
                "muli", integer(row.element_count, "index"), self.row_length(array, types.pointee(row))
            )
        bound = re.search(r"\[(\w+)\]|\[", row.spelling)
        if bound and bound[1] and (declaration := self._scope.constant_named(bound[1])):
            length = self.named(declaration)
            widened = cast("index_castui" if length.unsigned else "index_cast", Load(length), "index")
            return binary("muli", widened, self.row_length(array, types.pointee(row)))
        # The bound was evaluated where the array was declared, and only sizeof remembers it.
        text, rank = self._rows[array]
        if array.local or self._is_rule:
            raise Unsupported(f"the bounds of '{text}' must be constants, or variables that do not change")
        size = width(array.type) // 8
        text = f"(long)(sizeof {text}{'[0]' * (rank - types.element_of(row)[1])} / {size})"
        return Load(self._variables.setdefault(text, Variable(text, "index", may_trap=array.may_trap)))

    def is_not_null(self, node: Node) -> Variable:
        if (
            text := f"({node.text} != 0)" if not node.operator else f"(({node.text}) != 0)"
        ) not in self._variables:
            homes: list[View] = []
            may_trap = self._evaluate(node, homes)
            self._variables[text] = Variable(text, "i1", homes=tuple(homes), may_trap=may_trap)
        return self._variables[text]
