"""Prints a plan as C. Its leaves keep the user's spelling, and the names that it adds start with smr_."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import combinations, count

from mlir import ir

from smr.c import spelling
from smr.c.spelling import POSTFIX, PREFIX, Text, call, constant, infix
from smr.c.types import c_name
from smr.ir.expressions import FLOAT_PREDICATES, INTEGER_PREDICATES
from smr.ir.nodes import Unsupported, Variable
from smr.mlir.plugin import is_statement

_ZERO, _ONE = constant(0, "index"), constant(1, "index")
_OVERLAP_TESTS = ("smr_disjoint(", "smr_vector(", "smr_matrix(", "smr_along(", "smr_finite(")


def _index_op(name: str, left: Text, right: Text) -> Text:
    return spelling.operation(f"arith.{name}", [left, right], "index", "index", exact=True)


@dataclass(frozen=True)
class _View:
    base: str
    element: str
    """Its C type."""
    offset: Text = _ZERO
    sizes: tuple[Text, ...] = ()
    strides: tuple[Text, ...] = ()
    is_variable: bool = False
    only_element: str | None = None

    def pointer(self) -> Text:
        if self.is_variable:
            return Text(f"&{self.base}", "", PREFIX)
        return (
            Text(self.base, "") if self.offset == _ZERO else infix(Text(self.base, ""), "+", self.offset, "")
        )

    def at(self, indices: list[Text]) -> Text:
        position = self.offset
        for index, stride in zip(indices, self.strides, strict=True):
            position = _index_op("addi", position, _index_op("muli", index, stride))
        if self.is_variable or (self.only_element and position == _ZERO):
            return Text(self.only_element or self.base, self.element)
        return Text(f"{self.base}[{position}]", self.element)

    def dimensions(self) -> list[tuple[Text, Text]]:
        return list(zip(self.sizes, self.strides, strict=True))

    def bytes(self) -> Text:
        return Text(f"sizeof({self.element})", "")


def _reach(dimensions: Iterable[tuple[Text, Text]]) -> Text:
    ordered = sorted(dimensions, key=str)
    innermost = [part for dimension in ordered[:2] for part in dimension]
    reach = call(("smr_point", "smr_vector", "smr_matrix")[len(innermost) // 2], innermost, "")
    for size, stride in ordered[2:]:
        reach = call("smr_along", [size, stride, reach], "")
    return reach


def _all(conditions: list[Text]) -> Text:
    result, *others = conditions
    for other in others:
        result = infix(result, "&&", other, "int")
    return result


def _tests_only_shapes(condition: ir.Value) -> bool:
    """Such a test stays true throughout the nest, whereas data may change."""
    test = condition.owner if isinstance(condition, ir.OpResult) else None
    if test is None or test.name not in ("arith.cmpi", "smr.disjoint", "smr.injective"):
        return False
    return test.name != "arith.cmpi" or str(test.operands[0].type) == "index"


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _ops(region: ir.Region) -> list[ir.Operation]:
    return [op.operation for block in region.blocks for op in block.operations]


@dataclass(frozen=True)
class Patch:
    conditions: list[str]
    statements: list[str]


Callee = Callable[[ir.Operation], str]
"""Gives the C name for the function that a call op names."""


def print_plan(function: ir.Operation, arguments: list[Variable], callee: Callee) -> Patch:
    printer = _Printer(callee)
    for value, variable in zip(function.regions[0].blocks[0].arguments, arguments, strict=True):
        name = c_name(variable.type, variable.unsigned)
        if isinstance(value.type, ir.MemRefType):
            printer.views[value] = _View(
                variable.name, name, is_variable=not variable.memref, only_element=variable.only_element
            )
        else:
            printer.texts[value] = Text(variable.name, name, PREFIX if variable.type == "index" else POSTFIX)
    conditions, statements = printer.guarded(_ops(function.regions[0])[0])
    counters = [f"long {', '.join(printer.counters)};"] if printer.counters else []
    return Patch([condition.within(5) for condition in conditions], counters + statements)


class _Printer:
    def __init__(self, callee: Callee) -> None:
        self.texts: dict[ir.Value, Text] = {}
        self.views: dict[ir.Value, _View] = {}
        self.counters: list[str] = []
        self._callee = callee
        self._numbers = count(1)
        self._depth = 0
        self._known: list[Text] = []

    def guarded(self, op: ir.Operation) -> tuple[list[Text], list[str]]:
        ops = _ops(op.regions[0])
        conditions, lasting = [], []
        for step in ops[
            : max((n + 1 for n, step in enumerate(ops) if step.name == "smr.require"), default=0)
        ]:
            if step.name == "smr.require":
                conditions.append(self.texts[step.operands[0]])
                lasting += conditions[-1:] * _tests_only_shapes(step.operands[0])
            elif step.name != "memref.alloca":
                self._compute(step)
        conditions = [each for each in dict.fromkeys(conditions) if each not in self._known]
        # Overlap tests protect no later test, and cost the most, so they come last.
        conditions.sort(key=lambda condition: condition.text.startswith(_OVERLAP_TESTS))
        outer, self._known = self._known, self._known + lasting
        statements = self._block(ops)
        self._known = outer
        return conditions, statements

    def _block(self, ops: list[ir.Operation]) -> list[str]:
        lines: list[str] = []
        for position, op in enumerate(ops):
            if op.name != "smr.require" and is_statement(op):
                lines += self._statement(op)
                continue
            if not op.results:
                continue
            self._compute(op)
            if op.name in ("memref.load", "scf.if", "smr.finite") and self._must_be_saved(
                op, ops[position + 1 :]
            ):
                lines.append(self._save(op.result, self.texts[op.result]))
        return lines

    @staticmethod
    def _must_be_saved(read: ir.Operation, following: list[ir.Operation]) -> bool:
        """Whether memory may change between a read and a use of it."""
        upcoming = next(
            (op for op in following if op.name != "smr.require" and is_statement(op)), following[-1]
        )
        pending, seen = [read], set()
        while pending:
            for use in (use for result in pending.pop().results for use in result.uses):
                user = use.owner.operation
                if user.name == "scf.yield" and not is_statement(user.parent):
                    user = user.parent
                if user in seen or (user.name == "smr.require" and user in following):
                    continue
                seen.add(user)
                if is_statement(user) or not user.results:
                    if user != upcoming or user.name == "scf.for":
                        return True
                else:
                    pending.append(user)
        return False

    def _save(self, value: ir.Value, text: Text) -> str:
        type_ = c_name(str(value.type))
        self.texts[value] = Text(f"smr_{next(self._numbers)}", type_)
        return f"const {type_} {self.texts[value]} = {text};"

    def _statement(self, op: ir.Operation) -> list[str]:
        if op.name == "memref.store":
            target = self.views[op.operands[1]].at([self.texts[index] for index in op.operands[2:]])
            return [f"{target} = {self.texts[op.operands[0]]};"]
        if op.name == "memref.alloca" and op.result.type.rank == 0:
            view = self.views[op.result] = _View(
                f"smr_{next(self._numbers)}", c_name(str(op.result.type.element_type)), is_variable=True
            )
            return [f"{view.element} {view.base};"]
        if (
            op.name == "func.call"
            and len(op.results) <= 1
            and all(each in self.texts for each in op.operands)
        ):
            text = call(self._callee(op), [self.texts[operand] for operand in op.operands], "")
            return [self._save(op.result, text) if op.results else f"{text};"]
        if op.name == "smr.guarded":
            return self._guarded_statement(op)
        if op.name == "scf.for" and not op.results:
            return self._loop(op)
        if op.name == "scf.if" and all(
            isinstance(each.type, ir.IntegerType | ir.FloatType) for each in op.results
        ):
            results = self._declare(op)
            return results + self._branch(
                self.texts[op.operands[0]], *(self._arm(op, region) for region in op.regions)
            )
        if op.name == "scf.while" and not op.operands:
            head = _ops(op.regions[0])
            prelude, test = self._block(head), self.texts[head[-1].operands[0]]
            body = self._block(_ops(op.regions[1]))
            if not prelude:
                return [f"while ({test}) {{", *_indented(body), "}"]
            return ["for (;;) {", *_indented([*prelude, f"if (!{test.within(PREFIX)}) break;", *body]), "}"]
        raise Unsupported(f"'{op.name}' cannot be written in C")

    def _declare(self, op: ir.Operation) -> list[str]:
        for result in op.results:
            self.texts[result] = Text(f"smr_{next(self._numbers)}", c_name(str(result.type)))
        return [f"{self.texts[result].type} {self.texts[result]};" for result in op.results]

    def _yielded(self, op: ir.Operation, region: ir.Region) -> list[str]:
        values = _ops(region)[-1].operands if op.results else []
        return [
            f"{self.texts[result]} = {self.texts[value]};"
            for result, value in zip(op.results, values, strict=True)
        ]

    def _arm(self, op: ir.Operation, region: ir.Region) -> list[str]:
        return self._block(_ops(region)) + self._yielded(op, region)

    @staticmethod
    def _branch(condition: Text, then: list[str], otherwise: list[str]) -> list[str]:
        return [
            f"if ({condition}) {{",
            *_indented(then),
            *(["} else {", *_indented(otherwise)] if otherwise else []),
            "}",
        ]

    def _guarded_statement(self, op: ir.Operation) -> list[str]:
        results = self._declare(op)
        conditions, work = self.guarded(op)
        work += self._yielded(op, op.regions[0])
        return results + (
            self._branch(_all(conditions), work, self._arm(op, op.regions[1])) if conditions else work
        )

    def _loop(self, op: ir.Operation) -> list[str]:
        name = f"smr_i{self._depth}"
        self.counters += [name] * (name not in self.counters)
        counter = self.texts[op.regions[0].blocks[0].arguments[0]] = Text(name, "long")
        start, end, step = (self.texts[operand] for operand in op.operands)
        self._depth += 1
        body = self._block(_ops(op.regions[0]))
        self._depth -= 1
        test = spelling.comparison("slt", counter, end, str(op.operands[0].type))
        return [
            f"for ({name} = {start}; {test}; {f'{name}++' if step == _ONE else f'{name} += {step}'}) {{",
            *_indented(body),
            "}",
        ]

    def _compute(self, op: ir.Operation) -> None:
        if op.operands and op.operands[0] in self.views:
            return self._compute_from_view(op, self.views[op.operands[0]])
        operands, type_ = [self.texts[operand] for operand in op.operands], str(op.results[0].type)
        source = str(op.operands[0].type) if operands else ""
        if op.name == "arith.constant":
            text = constant(op.attributes["value"].value, type_)
        elif op.name in ("arith.cmpi", "arith.cmpf"):
            predicate = (INTEGER_PREDICATES if op.name == "arith.cmpi" else FLOAT_PREDICATES)[
                op.attributes["predicate"].value
            ]
            text = spelling.comparison(predicate, operands[0], operands[1], source)
        elif op.name == "scf.if":
            for inner in (inner for region in op.regions for inner in _ops(region)[:-1]):
                self._compute(inner)
            then, otherwise = (self.texts[_ops(region)[-1].operands[0]] for region in op.regions)
            text = spelling.choice(operands[0], then, otherwise, type_)
        elif op.name == "smr.within":
            rank = (len(operands) - 3) // 2
            text = call(
                "smr_within",
                [*operands[:3], _reach(zip(operands[3 : 3 + rank], operands[3 + rank :], strict=True))],
                "int",
            )
        else:
            exact = type_ == "index" or (
                "overflowFlags" in op.attributes and "nsw" in str(op.attributes["overflowFlags"])
            )
            text = spelling.operation(op.name, operands, source, type_, exact)
        self.texts[op.result] = text

    def _mixed(self, op: ir.Operation, attribute: str, dynamic: list[Text]) -> tuple[Text, ...]:
        static = op.attributes[attribute]
        return tuple(
            dynamic.pop(0) if ir.ShapedType.is_dynamic_size(each) else constant(each, "index")
            for each in static
        )

    def _compute_from_view(self, op: ir.Operation, view: _View) -> None:
        operands = [self.texts[operand] for operand in op.operands[1:] if operand in self.texts]
        if op.name == "memref.reinterpret_cast":
            (offset,), sizes, strides = (
                self._mixed(op, f"static_{part}", operands) for part in ("offsets", "sizes", "strides")
            )
            self.views[op.result] = replace(view, offset=offset, sizes=sizes, strides=strides)
        elif op.name == "memref.cast":
            self.views[op.result] = view
        elif op.name == "memref.extract_strided_metadata":
            self.views[op.results[0]] = replace(view, offset=_ZERO, sizes=(), strides=())
            self.texts.update(zip(op.results[1:], (view.offset, *view.sizes, *view.strides), strict=False))
        elif op.name == "memref.dim" and operands[0].text.isdigit():
            self.texts[op.result] = view.sizes[int(operands[0].text)]
        elif op.name == "memref.load":
            self.texts[op.result] = view.at(operands)
        elif op.name == "smr.address":
            self.texts[op.result] = view.pointer()
        else:
            self.texts[op.result] = self._test(op, view)

    def _test(self, op: ir.Operation, view: _View) -> Text:
        if op.name == "smr.disjoint":
            views = sorted((view, self.views[op.operands[1]]), key=lambda each: each.pointer().text)
            return call(
                "smr_disjoint",
                [x for v in views for x in (v.pointer(), v.bytes(), _reach(v.dimensions()))],
                "int",
            )
        if op.name == "smr.injective":
            dimensions = sorted(view.dimensions(), key=str)
            tests = [Text(f"{_reach(dimensions)}.measurable", "int")]
            tests += [
                spelling.comparison("ne", stride, _ZERO, "index")
                for _, stride in dimensions
                if stride != _ONE
            ]
            return _all(tests + [call("smr_nested", [*a, *b], "int") for a, b in combinations(dimensions, 2)])
        if op.name == "smr.finite":
            shape = ", ".join(str(part) for dimension in view.dimensions() for part in dimension)
            rank = constant(len(view.sizes), "index")
            return call(
                "smr_finite",
                [view.pointer(), view.bytes(), rank, Text(f"(long[]){{{shape or 0}}}", "")],
                "int",
            )
        raise Unsupported(f"'{op.name}' cannot be written in C")
