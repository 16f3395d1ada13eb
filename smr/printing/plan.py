"""Walks a plan, and has a language spell what it finds. The names that it adds start with smr_."""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import reduce
from itertools import combinations, count
from typing import Generic

from mlir import ir

from smr.ir.expressions import FLOAT_PREDICATES, INTEGER_PREDICATES
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial
from smr.mlir.plugin import is_statement
from smr.printing.integers import Atom, Bound, Integers, is_arithmetic, op_of
from smr.printing.language import Language, Text, View
from smr.printing.saving import flattened, is_used_at_once, must_be_saved

_OVERLAP_TEST = re.compile(r"smr_(?:(?:disjoint|vector|matrix|along)\(|finite|invertible)")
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
        self.private: set[ir.Value] = set()
        """The variables that only their own loads and stores reach."""
        self._callee = callee
        self._integers = Integers()
        self._numbers = count(1)
        self._depth = 0
        self._known: list[Text] = []

    def plan(self, function: ir.Operation) -> tuple[list[Text], list[str]]:
        """The conditions of the guard, and the statements that it protects."""
        return self._guarded(_ops(function.regions[0])[0])

    def _guarded(self, op: ir.Operation) -> tuple[list[Text], list[str]]:
        ops = _ops(op.regions[0])
        outer = self._known, self._integers
        tests: dict[Text | Polynomial, Text] = {}
        lasting = []
        for step in ops[
            : max((n + 1 for n, step in enumerate(ops) if step.name == "smr.require"), default=0)
        ]:
            # What is left depends on a temporary, which is declared with the work and overlaps nothing.
            is_ready = all(each in self.texts or each in self.views for each in step.operands)
            if step.name == "smr.require" and (is_ready or step.operands[0].owner.name != "smr.disjoint"):
                self._require(step.operands[0], tests)
                lasting += [self.texts[step.operands[0]]] * _tests_only_shapes(step.operands[0])
            elif is_ready and step.name != "memref.alloca":
                self._compute(step)
        conditions = [each for each in dict.fromkeys(tests.values()) if each not in self._known]
        # Overlap tests protect no later test, and cost the most, so they come last.
        conditions.sort(key=lambda condition: bool(_OVERLAP_TEST.match(str(condition))))
        self._known = self._known + lasting
        statements = self._block(ops)
        self._known, self._integers = outer
        return conditions, statements

    def _require(self, condition: ir.Value, tests: dict[Text | Polynomial, Text]) -> None:
        """Adds a test, unless it must hold. A tighter bound takes the place of a looser one."""
        test = op_of(condition)
        if bound := self._integers.bound(condition):
            if not self._integers.implies(bound):
                # In that place, only the looser one's spelling is known to be safe.
                same = next((x for x in tests if isinstance(x, Polynomial) and x == bound.polynomial), None)
                tests[bound.polynomial] = self._bounded(replace(bound, polynomial=same or bound.polynomial))
                self._integers = self._integers.given(bound)
        elif not test or test.name != "smr.within" or not self._integers.is_within(test):
            tests[self.texts[condition]] = self.texts[condition]

    def _bounded(self, bound: Bound) -> Text:
        terms, least = bound.polynomial.terms.items(), bound.least
        larger = Polynomial(term for term in terms if term[1] > 0)
        smaller = larger - bound.polynomial
        if not larger.terms:
            predicate, left, right = "sle", smaller, Polynomial.of(-least)
        elif least == 1:
            predicate, left, right = "sgt", larger, smaller
        else:
            predicate, left, right = "sge", larger, smaller + least
        return self._language.comparison(predicate, self._sum(left), self._sum(right), "index")

    def _sum(self, polynomial: Polynomial) -> Text:
        """Equal polynomials get one spelling, in which what is subtracted comes last."""
        terms = [
            (factor < 0, not atoms, -len(atoms), self._product(atoms, abs(factor)), factor, atoms)
            for atoms, factor in polynomial.terms.items()
        ]
        if not terms:
            return self._zero
        terms.sort(key=lambda term: (*term[:3], str(term[3])))
        total = self._product(terms[0][5], terms[0][4])
        for is_subtracted, _, _, text, _, _ in terms[1:]:
            total = self._arithmetic("subi" if is_subtracted else "addi", total, text)
        return total

    def _product(self, atoms: tuple[Hashable, ...], factor: int) -> Text:
        texts = sorted((self._widened(atom.value) for atom in atoms if isinstance(atom, Atom)), key=str)
        texts += [self._language.constant(factor, "index")] * (factor != 1 or not atoms)
        return reduce(lambda left, right: self._arithmetic("muli", left, right), texts)

    def _widened(self, value: ir.Value) -> Text:
        text, type_ = self.texts[value], str(value.type)
        return (
            text
            if type_ == "index"
            else self._language.operation("arith.index_cast", [text], type_, "index", True)
        )

    def _arithmetic(self, name: str, left: Text, right: Text) -> Text:
        return self._language.operation(f"arith.{name}", [left, right], "index", "index", True)

    def _tidied(self, op: ir.Operation) -> Text | None:
        """The plugin builds addresses and bounds a term at a time, and in no particular order."""
        if (
            op.name == "arith.sitofp"
            and (cast := op_of(op.operands[0]))
            and cast.name.startswith("arith.index_cast")
        ):
            wide = cast.operands[0]
            if str(wide.type) == "index" and self._integers.polynomial(wide) == self._integers.polynomial(
                cast.result
            ):
                return self._language.operation(
                    op.name, [self.texts[wide]], "index", str(op.result.type), True
                )
        widens = op.name in ("arith.index_cast", "arith.extsi") and str(op.result.type) in ("index", "i64")
        if not is_arithmetic(op) and not widens:
            return None
        polynomial = self._integers.polynomial(op.result)
        atoms = [atom.value for atom in polynomial.symbols() if isinstance(atom, Atom)]
        return (
            self._sum(polynomial) if op.result not in atoms and all(x in self.texts for x in atoms) else None
        )

    def _block(self, ops: list[ir.Operation]) -> list[str]:
        ops = flattened(ops)
        lines: list[str] = []
        for position, op in enumerate(ops):
            if op.name == "func.call" and is_used_at_once(op, ops[position + 1 :], self.private):
                self.texts[op.result] = self._call(op)
                continue
            if op.name != "smr.require" and is_statement(op):
                lines += self._statement(op)
                continue
            if not op.results:
                continue
            self._compute(op)
            if op.name in _READS and must_be_saved(op, ops[position + 1 :], self.private):
                lines += self._declare(op.result, self.texts[op.result])
        return lines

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
        if op.name == "func.call":
            text = self._call(op)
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

    def _call(self, op: ir.Operation) -> Text:
        if len(op.results) > 1 or not all(operand in self.texts for operand in op.operands):
            raise Unsupported(f"'{op.name}' cannot be written as source code")
        return self._language.call(self._callee(op), [self.texts[operand] for operand in op.operands])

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
            position = self._arithmetic("addi", position, self._arithmetic("muli", index, stride))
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
        elif (tidied := self._tidied(op)) is not None:
            text = tidied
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
