"""Prints nests as C. A variable is declared where it is first set, unless it must outlive that block."""

from dataclasses import replace

from nests.nest import ARRAY_NAMES, LIVE, SCALARS, SIZES, Nest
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
    assigned,
    exposed,
    split_constant,
)

PRELUDE = """\
#include <complex.h>
#include <math.h>
#include <stddef.h>
#define MIN(x, y) ((x) < (y) ? (x) : (y))
static inline int at(int row, int column, int width) { return row * width + column; }
"""
TYPES = {
    "float32": "float",
    "float64": "double",
    "complex64": "float complex",
    "complex128": "double complex",
}
FUNCTIONS = {"abs": "fabs", "conj": "conj", "real": "creal", "imag": "cimag", "pow": "pow"}
FORMS = {
    "negate": "(-{})",
    "select": "({} ? {} : {})",
    "min": "MIN({}, {})",
    "smaller": "({1} > {0} ? {0} : {1})",
    "at": "at({}, {}, {})",
    "address": "&{}",
    "next": "*{}++",
    "int": "(int){}",
}
PRECEDENCE = {"*": 3, "/": 3, "%": 3, "+": 2, "-": 2, "<": 1, "<=": 1, ">": 1, ">=": 1}


class Printer:
    def __init__(self, nest: Nest) -> None:
        self.nest, self.value = nest, TYPES[nest.element]
        self.real = self.value.split()[0]
        self.functions: list[str] = []

    def expression(self, node: Expression, context: int = 0) -> str:
        match node:
            case Int(value):
                return str(value)
            case Var(name):
                return name
            case Element(Var(name, "pointer"), (Int(0),)):
                return f"*{name}"
            case Element(array, subscripts):
                return array.name + "".join(f"[{self.expression(each)}]" for each in subscripts)
            case Op("+", (left, Int(value))) if value < 0:
                return self.expression(Op("-", (left, Int(-value))), context)
            case Op(name, (left, right)) if level := PRECEDENCE.get(name):
                text = f"{self.expression(left, level)} {name} {self.expression(right, level + 1)}"
                return f"({text})" if level < context else text
            case Op("address", (Element(array, (*rows, Int(0))),)):
                return self.expression(array[tuple(rows)] if rows else array)
            case Op("address", (Element(array, (offset,)),)):
                return self.expression(Op("+", (array, offset)))
            case Op("real", (operand,)) if not self.nest.is_complex:
                return self.expression(operand, context)
            case Op(name, operands) if name in FUNCTIONS:
                suffix = "f" if self.real == "float" else ""
                return f"{FUNCTIONS[name]}{suffix}({', '.join(map(self.expression, operands))})"
            case Op(name, operands):
                return FORMS[name].format(
                    *(self.expression(each, 4 * (name == "negate")) for each in operands)
                )
        raise ValueError(node)

    def declaration(self, variable: Var) -> str:
        if variable.leading and self.nest.layout == "table":
            return f"{self.value} **{variable.name}"
        if variable.leading:
            return f"{self.value} {variable.name}[][{variable.leading.name}]"
        types = {
            "size": "int ",
            "index": f"{self.nest.index_type} ",
            "value": f"{self.value} ",
            "real": f"{self.real} ",
        }
        return types.get(variable.kind, f"{self.value} *") + variable.name

    def assignment(self, target: Expression, value: Expression, scope: set[Var]) -> str:
        if isinstance(target, Var) and target not in scope:
            scope.add(target)
            return f"{self.declaration(target)} = {self.expression(value)}"
        return f"{self.expression(target)} = {self.expression(value)}"

    def block(self, body: Block, outer: set[Var]) -> list[str]:
        scope = set(outer)
        return [f"  {line}" for statement in body for line in self.statement(statement, scope)]

    def statement(self, node: Node, scope: set[Var]) -> list[str]:
        match node:
            case Assign(target, value, ""):
                return [f"{self.assignment(target, value, scope)};"]
            case Assign(target, value, operator):
                return [f"{self.expression(target)} {operator}= {self.expression(value)};"]
            case If(condition, body):
                return [f"if ({self.expression(condition)}) {{", *self.block(body, scope), "}"]
            case Loop():
                return self.loop(node, set(scope))
            case Outlined(body):
                name, parameters = (
                    f"{self.nest.name}_part",
                    sorted(exposed(body), key=lambda x: x.kind != "size"),
                )
                result = next((each for each in parameters if each in assigned(body)), None)
                self.function(name, parameters, body, result, "static ")
                call = f"{name}({', '.join(each.name for each in parameters)});"
                return [f"{result.name} = {call}" if result else call]
        raise ValueError(node)

    def test(self, loop: Loop) -> str:
        base, constant = split_constant(loop.stop)
        if loop.syntax == "&&" and isinstance(base, Op) and base.name == "min":
            return " && ".join(self.test(replace(loop, stop=each + constant)) for each in base.operands)
        if loop.syntax == "!=":
            return f"{loop.index.name} != {self.expression(loop.stop)}"
        if constant == 1:
            return f"{loop.index.name} <= {self.expression(base)}"
        return f"{loop.index.name} < {self.expression(loop.stop)}"

    def loop(self, loop: Loop, scope: set[Var]) -> list[str]:
        index, start = loop.index.name, self.expression(loop.start)
        if not loop.down:
            first, test = loop.start, self.test(loop)
            step = f"{index}++" if loop.step == ONE else f"{index} += {self.expression(loop.step)}"
        elif self.nest.index_type in ("int", "long"):
            first, test, step = loop.stop - 1, f"{index} >= {start}", f"{index}--"
        else:
            first, test, step = loop.stop, f"{index}-- > {start}", ""
        setup = "" if first == loop.index else self.assignment(loop.index, first, scope)
        body = self.block(loop.body, scope)
        if loop.syntax == "while":
            return [f"{{ {setup};", f"while ({test}) {{", *body, f"  {step};", "} }"]
        if loop.syntax in ("do", "guarded do"):
            guard = "" if loop.syntax == "do" else f"if ({test}) "
            return [f"{{ {setup};", f"{guard}do {{", *body, f"  {step};", f"}} while ({test}); }}"]
        pragma = ["#pragma omp parallel for"] if loop.syntax == "openmp" else []
        return [*pragma, f"for ({setup}; {test}; {step}) {{", *body, "}"]

    def function(
        self, name: str, parameters: list[Var], body: Block, result: Var | None, prefix: str
    ) -> None:
        # Pointers start inside the one block of memory that holds every operand.
        early = [each for each in exposed(body) if each not in parameters]
        starts = tuple(Assign(each, LIVE if each.kind == "pointer" else ZERO) for each in early)
        head = self.declaration(replace(result, name=name)) if result else f"void {name}"
        lines = [
            f"{prefix}{head}({', '.join(map(self.declaration, parameters))}) {{",
            *self.block(starts + body, set(parameters)),
            *([f"  return {result.name};"] if result else []),
            "}\n",
        ]
        self.functions.append("\n".join(lines))

    def entry(self) -> str:
        """The same signature for every nest. Rows in a table are in order, swapped in pairs, or repeated."""
        lines = [f"int {', '.join(f'{each.name} = sizes[{n}]' for n, each in enumerate(SIZES))};"]
        arguments = []
        for each in self.nest.parameters:
            if each in SCALARS:
                arguments.append(f"scalars[{SCALARS.index(each)}]")
            elif each.leading and self.nest.layout == "table":
                offset = f"(scatter == 2 ? r / 2 : r ^ scatter) * {each.leading.name}"
                row = f"({self.value} *){each.name} + {offset}"
                lines.append(f"{self.value} *{each.name}_rows[span];")
                lines.append(f"for (int r = 0; r < span; r++) {each.name}_rows[r] = {row};")
                arguments.append(f"{each.name}_rows")
            else:
                arguments.append(each.name)
        lines.append(f"{self.nest.name}_kernel({', '.join(arguments)});")
        arrays = ", ".join(f"void *{name}" for name in ARRAY_NAMES)
        return (
            f"void {self.nest.name}(int *sizes, {self.value} *scalars, {arrays}) {{\n  "
            + "\n  ".join(lines)
            + "\n}\n"
        )


def source(nests: list[Nest]) -> str:
    parts = [PRELUDE]
    for nest in nests:
        printer = Printer(nest)
        printer.function(
            f"{nest.name}_kernel", nest.parameters, nest.body, None, "__attribute__((noinline)) "
        )
        parts += [f"// {nest.description}", *printer.functions, printer.entry()]
    return "\n".join(parts)
