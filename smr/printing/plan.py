"""Walks a plan, and has a language spell what it finds. The names that it adds start with smr_."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import combinations, count
from typing import Generic

from mlir import ir

from smr.ir.expressions import FLOAT_PREDICATES, INTEGER_PREDICATES
from smr.ir.nodes import Unsupported
from smr.mlir.plugin import is_statement
from smr.printing.language import Language, Text, View

_OVERLAP_TESTS = ("smr_disjoint(", "smr_vector(", "smr_matrix(", "smr_along(", "smr_finite", "smr_invertible")
_READS = ("memref.load", "scf.if", "smr.finite", "smr.invertible")

Callee = Callable[[ir.Operation], str]
"""Gives the language's name for the function that a call op names."""


def _tests_only_shapes(condition: ir.Value) -> bool:
    """Such a test stays true throughout the nest, whereas data may change."""
    test = condition.owner if isinstance(condition, ir.OpResult) else None
    if test is None or test.name not in ("arith.cmpi", "smr.disjoint", "smr.injective"):
        return False
    return test.name != "arith.cmpi" or str(test.operands[0].type) == "index"


def _ops(region: ir.Region) -> list[ir.Operation]:
    return [op.operation for block in region.blocks for op in block.operations]


class Printer(Generic[Text]):
    """Needs `texts` or `views` for the arguments, and leaves `counters` and `allocations` to be made."""

    def __init__(self, language: Language[Text], callee: Callee) -> None:
        self._language = language
        self._zero, self._one = language.constant(0, "index"), language.constant(1, "index")
        self.texts: dict[ir.Value, Text] = {}
        self.views: dict[ir.Value, View[Text]] = {}
        self.counters: list[str] = []
        self.allocations: list[tuple[View[Text], Text]] = []
        self._callee = callee
        self._numbers = count(1)
        self._depth = 0
        self._known: list[Text] = []

    def plan(self, function: ir.Operation) -> tuple[list[Text], list[str]]:
        """The conditions of the guard, and the statements that it protects."""
        return self._guarded(_ops(function.regions[0])[0])

    def _guarded(self, op: ir.Operation) -> tuple[list[Text], list[str]]:
        ops = _ops(op.regions[0])
        conditions, lasting = [], []
        for step in ops[
            : max((n + 1 for n, step in enumerate(ops) if step.name == "smr.require"), default=0)
        ]:
            # What is left depends on a temporary, which is declared with the work and overlaps nothing.
            is_ready = all(each in self.texts or each in self.views for each in step.operands)
            if step.name == "smr.require" and (is_ready or step.operands[0].owner.name != "smr.disjoint"):
                conditions.append(self.texts[step.operands[0]])
                lasting += conditions[-1:] * _tests_only_shapes(step.operands[0])
            elif is_ready and step.name != "memref.alloca":
                self._compute(step)
        conditions = [each for each in dict.fromkeys(conditions) if each not in self._known]
        # Overlap tests protect no later test, and cost the most, so they come last.
        conditions.sort(key=lambda condition: str(condition).startswith(_OVERLAP_TESTS))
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
            if op.name in _READS and self._must_be_saved(op, ops[position + 1 :]):
                lines += self._declare(op.result, self.texts[op.result])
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

    def _declare(self, value: ir.Value, initial: Text | None = None) -> list[str]:
        name, type_ = f"smr_{next(self._numbers)}", str(value.type)
        self.texts[value] = self._language.variable(name, type_)
        return self._language.declaration(name, type_, initial)

    def _declare_results(self, op: ir.Operation) -> list[str]:
        return [line for result in op.results for line in self._declare(result)]

    def _statement(self, op: ir.Operation) -> list[str]:
        language = self._language
        if op.name == "memref.store":
            target = self._at(self.views[op.operands[1]], [self.texts[index] for index in op.operands[2:]])
            return [language.assignment(target, self.texts[op.operands[0]])]
        if op.name == "memref.alloca" and op.result.type.rank == 0:
            name, type_ = f"smr_{next(self._numbers)}", str(op.result.type.element_type)
            self.views[op.result] = View(name, language.type_name(type_), self._zero, is_variable=True)
            return language.declaration(name, type_)
        if op.name == "memref.alloc" and len(op.operands) == 1 and op.parent.parent.name == "func.func":
            name, type_ = f"smr_{next(self._numbers)}", str(op.result.type.element_type)
            self.views[op.result] = View(name, language.type_name(type_), self._zero)
            self.allocations.append((self.views[op.result], self.texts[op.operands[0]]))
            return []
        if op.name == "func.call" and len(op.results) <= 1 and all(x in self.texts for x in op.operands):
            text = language.call(self._callee(op), [self.texts[operand] for operand in op.operands])
            return self._declare(op.result, text) if op.results else [language.call_statement(text)]
        if op.name == "smr.guarded":
            return self._guarded_statement(op)
        if op.name == "scf.for" and not op.results:
            return self._loop(op)
        if op.name == "scf.if" and not any(isinstance(x.type, ir.MemRefType) for x in op.results):
            results = self._declare_results(op)
            then, otherwise = (self._arm(op, region) for region in op.regions)
            return results + language.branch([self.texts[op.operands[0]]], then, otherwise)
        if op.name == "scf.while" and not op.operands:
            head = _ops(op.regions[0])
            prelude, test = self._block(head), self.texts[head[-1].operands[0]]
            return language.while_loop(prelude, test, self._block(_ops(op.regions[1])))
        raise Unsupported(f"'{op.name}' cannot be written as source code")

    def _yielded(self, op: ir.Operation, region: ir.Region) -> list[str]:
        values = _ops(region)[-1].operands if op.results else []
        return [
            self._language.assignment(self.texts[result], self.texts[value])
            for result, value in zip(op.results, values, strict=True)
        ]

    def _arm(self, op: ir.Operation, region: ir.Region) -> list[str]:
        return self._block(_ops(region)) + self._yielded(op, region)

    def _guarded_statement(self, op: ir.Operation) -> list[str]:
        results = self._declare_results(op)
        conditions, work = self._guarded(op)
        work += self._yielded(op, op.regions[0])
        if conditions:
            work = self._language.branch(conditions, work, self._arm(op, op.regions[1]))
        return results + work

    def _loop(self, op: ir.Operation) -> list[str]:
        name = f"smr_i{self._depth}"
        self.counters += [name] * (name not in self.counters)
        self.texts[op.regions[0].blocks[0].arguments[0]] = self._language.variable(name, "index")
        range_ = [self.texts[operand] for operand in op.operands]
        self._depth += 1
        body = self._block(_ops(op.regions[0]))
        self._depth -= 1
        return self._language.counted_loop(name, range_, str(op.operands[0].type), body)

    def _at(self, view: View[Text], indices: list[Text]) -> Text:
        position = view.offset
        for index, stride in zip(indices, view.strides, strict=True):
            step = self._language.operation("arith.muli", [index, stride], "index", "index", True)
            position = self._language.operation("arith.addi", [position, step], "index", "index", True)
        return self._language.element(view, position)

    def _reach(self, dimensions: Iterable[tuple[Text, Text]]) -> Text:
        ordered = sorted(dimensions, key=str)
        innermost = [part for dimension in ordered[:2] for part in dimension]
        reach = self._language.call(("smr_point", "smr_vector", "smr_matrix")[len(innermost) // 2], innermost)
        for size, stride in ordered[2:]:
            reach = self._language.call("smr_along", [size, stride, reach])
        return reach

    def _compute(self, op: ir.Operation) -> None:
        if op.operands and op.operands[0] in self.views:
            return self._compute_from_view(op, self.views[op.operands[0]])
        operands, type_ = [self.texts[operand] for operand in op.operands], str(op.results[0].type)
        source = str(op.operands[0].type) if operands else ""
        if op.name == "arith.constant":
            text = self._language.constant(op.attributes["value"].value, type_)
        elif op.name in ("arith.cmpi", "arith.cmpf"):
            predicate = (INTEGER_PREDICATES if op.name == "arith.cmpi" else FLOAT_PREDICATES)[
                op.attributes["predicate"].value
            ]
            text = self._language.comparison(predicate, operands[0], operands[1], source)
        elif op.name == "scf.if":
            for inner in (inner for region in op.regions for inner in _ops(region)[:-1]):
                self._compute(inner)
            then, otherwise = (self.texts[_ops(region)[-1].operands[0]] for region in op.regions)
            text = self._language.choice(op, operands[0], then, otherwise)
        elif op.name == "smr.within":
            rank = (len(operands) - 3) // 2
            reach = self._reach(zip(operands[3 : 3 + rank], operands[3 + rank :], strict=True))
            text = self._language.call("smr_within", [*operands[:3], reach])
        else:
            exact = type_ == "index" or (
                "overflowFlags" in op.attributes and "nsw" in str(op.attributes["overflowFlags"])
            )
            text = self._language.operation(op.name, operands, source, type_, exact)
        self.texts[op.result] = text

    def _mixed(self, op: ir.Operation, attribute: str, dynamic: list[Text]) -> tuple[Text, ...]:
        static = op.attributes[attribute]
        return tuple(
            dynamic.pop(0) if ir.ShapedType.is_dynamic_size(each) else self._language.constant(each, "index")
            for each in static
        )

    def _compute_from_view(self, op: ir.Operation, view: View[Text]) -> None:
        operands = [self.texts[operand] for operand in op.operands[1:] if operand in self.texts]
        if op.name == "memref.reinterpret_cast":
            (offset,), sizes, strides = (
                self._mixed(op, f"static_{part}", operands) for part in ("offsets", "sizes", "strides")
            )
            self.views[op.result] = replace(view, offset=offset, sizes=sizes, strides=strides)
        elif op.name == "memref.cast":
            self.views[op.result] = view
        elif op.name == "memref.extract_strided_metadata":
            self.views[op.results[0]] = replace(view, offset=self._zero, sizes=(), strides=())
            self.texts.update(zip(op.results[1:], (view.offset, *view.sizes, *view.strides), strict=False))
        elif op.name == "memref.dim" and str(operands[0]).isdigit():
            self.texts[op.result] = view.sizes[int(str(operands[0]))]
        elif op.name == "memref.load":
            self.texts[op.result] = self._at(view, operands)
        elif op.name == "smr.address":
            self.texts[op.result] = self._language.pointer(view)
        else:
            self.texts[op.result] = self._test(op, view)

    def _test(self, op: ir.Operation, view: View[Text]) -> Text:
        language = self._language
        if op.name == "smr.disjoint":
            views = sorted((view, self.views[op.operands[1]]), key=lambda each: str(language.pointer(each)))
            parts = [
                (language.pointer(v), language.element_size(v), self._reach(v.dimensions())) for v in views
            ]
            return language.call("smr_disjoint", [*parts[0], *parts[1]])
        if op.name == "smr.injective":
            dimensions = sorted(view.dimensions(), key=str)
            strides = [stride for _, stride in dimensions if stride != self._one]
            tests = [language.is_measurable(self._reach(dimensions))]
            tests += [language.comparison("ne", stride, self._zero, "index") for stride in strides]
            tests += [language.call("smr_nested", [*a, *b]) for a, b in combinations(dimensions, 2)]
            return language.conjunction(tests)
        if op.name == "smr.finite":
            return language.is_finite(view, op.attributes["growth"].value if "growth" in op.attributes else 0)
        if op.name == "smr.invertible":
            return language.is_invertible(view)
        raise Unsupported(f"'{op.name}' cannot be written as source code")
