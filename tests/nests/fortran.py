"""Prints nests as the procedures of one Fortran module."""

from nests.nest import ARRAY_NAMES, SCALARS, SIZES, SPANS_PER_VECTOR, Nest
from nests.tree import (
    ONE,
    ZERO,
    Assign,
    Block,
    Element,
    Expression,
    If,
    Int,
    Loop,
    Node,
    Op,
    Outlined,
    Var,
    exposed,
    variables,
)

TYPES = {"float32": "real(4)", "float64": "real(8)", "complex64": "complex(4)", "complex128": "complex(8)"}
FUNCTIONS = {"conj": "conjg", "imag": "aimag", "%": "mod", "smaller": "min"}
PRECEDENCE = {"pow": 4, "*": 3, "/": 3, "+": 2, "-": 2, "<": 1, "<=": 1, ">": 1, ">=": 1}


class Printer:
    def __init__(self, nest: Nest) -> None:
        self.nest, self.value = nest, TYPES[nest.element]
        self.procedures: list[str] = []

    def subscript(self, node: Expression) -> str:
        match node:
            case Op("section", (first, last, step)):
                return ":".join(map(self.expression, [first + 1, last + 1, *[step] * (step != ONE)]))
        return self.expression(node + 1)

    def expression(self, node: Expression, context: int = 0) -> str:
        match node:
            case Int(value):
                return str(value) if value >= 0 else f"({value})"
            case Var(name):
                return name
            case Element(array, subscripts):
                return f"{array.name}({', '.join(map(self.subscript, reversed(subscripts)))})"
            case Op("+", (left, Int(value))) if value < 0:
                return self.expression(Op("-", (left, Int(-value))), context)
            case Op(name, (left, right)) if level := PRECEDENCE.get(name):
                operator = "**" if name == "pow" else name
                text = f"{self.expression(left, level)} {operator} {self.expression(right, level + 1)}"
                return f"({text})" if level < context else text
            case Op("real", (operand,)) if not self.nest.is_complex:
                return self.expression(operand, context)
            case Op("negate", (operand,)):
                return f"(-{self.expression(operand, 3)})"
            case Op("select", (condition, chosen, other)):
                return self.expression(Op("merge", (chosen, other, condition)))
            case Op("min" | "smaller" | "%" as name, operands) if self.nest.index_type == "long":
                widened = ", ".join(f"int({self.expression(each)}, 8)" for each in operands)
                return f"{FUNCTIONS.get(name, name)}({widened})"
            case Op(name, operands):
                return f"{FUNCTIONS.get(name, name)}({', '.join(map(self.expression, operands))})"
        raise ValueError(node)

    def declaration(self, variable: Var) -> str:
        if variable.kind != "array":
            index = "integer(8)" if self.nest.index_type == "long" else "integer"
            types = {"size": "integer", "index": index, "real": self.value.replace("complex", "real")}
            return f"{types.get(variable.kind, self.value)} :: {variable.name}"
        if self.nest.layout == "array":
            shape = f"{variable.leading.name}, *" if variable.leading else "*"
            return f"{self.value} :: {variable.name}({shape})"
        attribute = ", pointer" if self.nest.layout == "pointer" else ""
        return f"{self.value}{attribute} :: {variable.name}({':, :' if variable.leading else ':'})"

    def block(self, body: Block) -> list[str]:
        return [f"  {line}" for statement in body for line in self.statement(statement)]

    def statement(self, node: Node) -> list[str]:
        match node:
            case Assign(target, value, operator):
                value = Op(operator, (target, value)) if operator else value
                return [f"{self.expression(target)} = {self.expression(value)}"]
            case If(condition, body):
                return [f"if ({self.expression(condition)}) then", *self.block(body), "end if"]
            case Loop():
                return self.loop(node)
            case Outlined(body):
                return [self.procedure(f"{self.nest.name}_part", exposed(body), body)]
        raise ValueError(node)

    def loop(self, loop: Loop) -> list[str]:
        ends = [loop.start, loop.stop - 1]
        first, last = map(self.expression, reversed(ends) if loop.down else ends)
        index, body = loop.index.name, self.block(loop.body)
        step = "-1" if loop.down else self.expression(loop.step)
        if loop.syntax == "while":
            test, advance = (f">= {last}", "- 1") if loop.down else (f"<= {last}", f"+ {step}")
            return [
                f"{index} = {first}",
                f"do while ({index} {test})",
                *body,
                f"  {index} = {index} {advance}",
                "end do",
            ]
        triplet = [first, last] if step == "1" else [first, last, step]
        if loop.syntax == "forall":
            return [f"forall ({index} = {':'.join(triplet)}) {body[0].strip()}"]
        if loop.syntax == "concurrent":
            return [f"do concurrent ({index} = {':'.join(triplet)})", *body, "end do"]
        return [f"do {index} = {', '.join(triplet)}", *body, "end do"]

    def procedure(self, name: str, parameters: list[Var], body: Block) -> str:
        """Adds a subroutine, and gives its call."""
        starts = tuple(Assign(each, ZERO) for each in exposed(body) if each not in parameters)
        declared = sorted(variables(body), key=lambda each: each.kind != "size")
        signature = f"{name}({', '.join(each.name for each in parameters)})"
        lines = [f"  {self.declaration(each)}" for each in declared] + self.block(starts + body)
        self.procedures.append("\n".join([f"subroutine {signature}", *lines, "end subroutine\n"]))
        return f"call {signature}"

    def entry(self, call: str) -> str:
        """The same signature as in C."""
        addresses = ", ".join(f"{name}_at" for name in ARRAY_NAMES)
        arrays = [each for each in self.nest.parameters if each.kind == "array"]
        lines = [
            f"subroutine {self.nest.name}(sizes, scalars, {addresses}) bind(c)",
            f"integer(c_int) :: sizes(*), {', '.join(each.name for each in SIZES)}",
            f"{self.value} :: scalars(*), {', '.join(each.name for each in SCALARS)}",
            f"type(c_ptr), value :: {addresses}",
            *(f"{self.value}, pointer :: {each.name}({':, :' if each.leading else ':'})" for each in arrays),
            "; ".join(f"{each.name} = sizes({number})" for number, each in enumerate(SIZES, 1)),
            "; ".join(f"{each.name} = scalars({number})" for number, each in enumerate(SCALARS, 1)),
        ]
        for each in arrays:
            shape = f"{each.leading.name}, span" if each.leading else f"{SPANS_PER_VECTOR} * span"
            lines.append(f"call c_f_pointer({each.name}_at, {each.name}, [{shape}])")
        return "\n  ".join([*lines, call]) + "\nend subroutine\n"


def source(nests: list[Nest]) -> str:
    parts = ["module nests\nuse iso_c_binding\nimplicit none\ncontains\n"]
    for nest in nests:
        printer = Printer(nest)
        call = printer.procedure(f"{nest.name}_kernel", nest.parameters, nest.body)
        parts += [f"! {nest.description}", *printer.procedures, printer.entry(call)]
    return "\n".join([*parts, "end module\n"])
