"""Makes every loop count from 0 by 1, and every subscript a polynomial in the counters.

    for (p = a, i = 1; i <= n; i++, p += k)       loop t < n:
      y[i] = *p;                              ->    y[t + 1] = a[k*t]

A body is run once, symbolically, with a placeholder for each variable that it changes. A variable
that comes out as its placeholder plus a fixed step is an induction variable. The variables that
subscripts and conditions depend on disappear, and those still needed are stored after the nest.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import reduce

from smr.ir.expressions import cast, integer_predicate, is_integer, is_risky
from smr.ir.nodes import (
    Apart,
    Assume,
    Block,
    Choice,
    Constant,
    Counter,
    Do,
    Element,
    Expect,
    Expression,
    If,
    Index,
    Load,
    Loop,
    Op,
    Point,
    Statement,
    Store,
    Unsupported,
    Variable,
    While,
)
from smr.ir.polynomial import Ceiling, Polynomial, least
from smr.ir.walk import acts, base_of, nodes, reads, statements, with_values
from smr.normalise.assumptions import varies
from smr.normalise.integers import MAX_BOUND, MAX_COUNT, MAX_STEP, Evaluator, Integer, is_ordering, selected

MAX_STATEMENTS = 500


@dataclass(eq=False, repr=False)
class Placeholder:
    """The value of a variable when an iteration starts."""

    variable: Variable

    def __repr__(self) -> str:
        return self.variable.name


@dataclass(frozen=True)
class Counted:
    body: Block
    epilogue: Block
    """Stores the indices and pointers that are needed later."""
    assigned: list[Variable]
    """By the original."""


def count_loops(block: Block) -> Counted:
    if sum(1 for _ in statements(block)) > MAX_STATEMENTS:
        raise Unsupported(f"it has more than {MAX_STATEMENTS} statements")
    induction = _Induction(index_variables(block))
    body, epilogue = induction.block(block), induction.final_stores()
    return Counted(body + tuple(induction.output), epilogue, assigned_in(block))


def assigned_in(block: Block) -> list[Variable]:
    targets = (
        getattr(statement, "pointer", getattr(statement, "place", None)) for statement in statements(block)
    )
    return list(dict.fromkeys(target for target in targets if isinstance(target, Variable)))


def index_variables(block: Block) -> list[Variable]:
    """The variables that the nest assigns and that its subscripts or loop conditions depend on."""
    sources: dict[object, list[Expression]] = {}
    pending: list[Expression] = []
    for node in nodes(block):
        if isinstance(node, Store):
            sources.setdefault(node.place, []).append(node.value)
        elif isinstance(node, Element | While):
            pending.append(node.offset if isinstance(node, Element) else node.condition)
        elif isinstance(node, Expect):
            pending.append(node.value)
    needed = set()
    while pending:
        for place in reads(pending.pop()):
            if isinstance(place, Variable) and is_integer(place.type) and place not in needed:
                needed.add(place)
                pending += sources.get(place, [])
    return [variable for variable in assigned_in(block) if variable.memref or variable in needed]


class _Induction(Evaluator):
    def block(self, block: Block) -> Block:
        outer, self.output = self.output, []
        for statement in block:
            self._statement(statement)
        result, self.output = tuple(self.output), outer
        return result

    def final_stores(self) -> Block:
        """Every value is computed before a variable that it reads is assigned."""
        live = [variable for variable in self.values if variable.live_after]
        saved: list[Statement] = []
        stores: list[Store] = []
        for variable in live:
            last = self.current(variable)
            value: Expression = Index(last.value)
            if len(live) > 1 and last.value.constant is None:
                saved.append(Store(copy := Variable("last", "index", local=True), value))
                value = Load(copy)
            if (
                last.base
                and last.base is not variable
                and last.base in live
                and self.current(last.base).base is not last.base
            ):
                raise Unsupported(f"the last value of '{variable}' depends on another pointer")
            if variable.memref and not variable.name.isidentifier():
                raise Unsupported(f"the pointer '{variable}' is used after the loop")
            target = Variable(variable.name, "index", offset_in=last.base) if last.base else variable
            stores.append(Store(target, cast("index_cast", value, target.type)))
        moves_on = [
            each for each in stores if (to := base_of(each.place)).offset_in and to.offset_in.name == to.name
        ]
        return (*saved, *(each for each in stores if each not in moves_on), *moves_on)

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Store(Variable() as variable, value) if variable in self.values:
                number = self.integer(value)
                if not variable.wraps:
                    number = Integer(self.exact(number, signed=True), number.bits, True, number.unsigned)
                self.values[variable] = number
            case Point(pointer, target):
                target = self.element(target)
                self.values[pointer] = Integer(target.address, 64, base=target.base)
            case Store(place, value):
                value = self.data(value)
                place = self.element(place) if isinstance(place, Element) else place
                self.output.append(replace(statement, place=place, value=value))
            case Do(call):
                self.output.append(replace(statement, call=self.data(call)))
            case If(condition, (While(body, again, ()) as loop,), ()) if condition == again:
                self._loop(replace(loop, prelude=(), body=body))
            case If():
                self._branch(statement)
            case Expect(value, low, high):
                self.output.append(Assume(self.integer(value).value, low, high))
            case Apart(first, second):
                self.output.append(Apart(self.element(first), self.element(second)))
            case While():
                try:
                    self._loop(statement)
                except Unsupported as reason:
                    reason.location = reason.location or statement.location
                    raise

    def _branch(self, branch: If) -> None:
        condition, before = self.data(branch.condition), dict(self.values)
        body = self.block(branch.body)
        taken, self.values = self.values, dict(before)
        otherwise = self.block(branch.otherwise)
        skipped, self.values = self.values, before
        # As in `if (end > n) end = n;`.
        clamps = taken != skipped and not acts(body + otherwise) and is_ordering(branch.condition)
        test = self.gap(branch.condition) if clamps else None
        for variable, then in taken.items():
            other = skipped[variable]
            if then != other and test and then and other:
                self.values[variable] = selected(test, then, other)
            else:
                self.values[variable] = then if then == other else None
        self.output.append(replace(branch, condition=condition, body=body, otherwise=otherwise))

    def _loop(self, loop: While) -> None:
        before = dict(self.values)
        entry = {v: self.values[v] for v in assigned_in((loop,)) if v in self.values}
        # A value that holds only on a condition is of no use, unless the loop starts from it.
        for variable in (v for v, value in entry.items() if value and value.given):
            entry[variable] = self.current(variable) if _starts_from(loop, variable) else None
        holders = {variable: Placeholder(variable) for variable in entry}
        for variable, value in entry.items():
            self.values[variable] = value and Integer(
                Polynomial.of(holders[variable]), value.bits, not variable.wraps, base=value.base
            )
        outer, self.output = self.output, []
        for statement in loop.prelude:
            self._statement(statement)
        gaps = [(self.gap(test), _is_inequality(test)) for test in _conjuncts(loop.condition)]
        head, self.output, leaving = tuple(self.output), outer, dict(self.values)
        tests_last = not all(isinstance(statement, Assume) for statement in head)
        if tests_last and loop.body:
            raise Unsupported("a loop condition has side effects")
        body = self.block(loop.body)

        counter, placeholders = Counter(), set(holders.values())
        course: dict[Hashable, Polynomial] = {}
        for variable, start in entry.items():
            end = self.values[variable]
            if start and end and start.base is end.base and not end.given:
                step = end.value - Polynomial.of(holders[variable])
                if not step.mentions(placeholders):
                    course[holders[variable]] = start.value + step * Polynomial.of(counter)

        def at(iteration: Polynomial) -> dict[Hashable, Polynomial]:
            return {holder: value.substitute({counter: iteration}) for holder, value in course.items()}

        extent = self._extent([(gap.substitute(course), flag) for gap, flag in gaps], counter)
        if not tests_last and not loop.prelude and extent.constant is not None and extent.constant < 1:
            self.output += with_values(head, at(Polynomial()))
            self.values = before
            return
        if tests_last:
            self.output.append(Assume(extent, 0, MAX_COUNT))
            self.output.append(Loop(counter, extent + 1, with_values(head, course), location=loop.location))
        else:
            # What the condition assumes is linear, so it holds throughout if it does at both ends.
            self.output += [*with_values(head, at(Polynomial())), *with_values(head, at(extent))]
            self.output.append(Loop(counter, extent, with_values(body, course), location=loop.location))
        for variable in entry:
            in_prelude = variable in assigned_in(loop.prelude)
            last = leaving[variable] if in_prelude else self.values[variable]
            if last is not None:
                # A loop with a fixed extent is assumed to run, but may be merged into one that does.
                steps = in_prelude or holders[variable] in course
                needed = [extent - 1] if not steps else [extent] if varies(extent) else []
                final, *given = (
                    each.substitute(at(extent if in_prelude else extent - 1))
                    for each in (last.value, *last.given)
                )
                known = not any(each.mentions(placeholders) for each in (final, *given))
                last = replace(last, value=final, given=(*needed, *given)) if known else None
            self.values[variable] = last

    def _extent(self, gaps: list[tuple[Polynomial, bool]], counter: Counter) -> Polynomial:
        """Each gap is positive while the loop runs or, with its flag set, not zero."""
        extents: list[Polynomial] = []
        for gap, exact_hit in gaps:
            parts = gap.linear_in(lambda symbol: symbol is counter)
            if (
                parts is None
                or not parts[1]
                or any(each.mentions([counter]) for each in (parts[0], *parts[1].values()))
            ):
                raise Unsupported("a loop does not count towards its bound")
            distance, step = parts[0], -parts[1][counter]
            if exact_hit:
                if step.constant not in (1, -1):
                    raise Unsupported("a loop may step over its bound")
                self.output.append(Assume(distance * step, 0, 2 * MAX_BOUND))
            elif step.constant is None:
                self.output.append(Assume(step, 1, MAX_STEP))
            elif not 1 <= step.constant <= MAX_STEP:
                raise Unsupported("a loop does not count towards its bound")
            extents.append(distance * step if exact_hit else Ceiling((distance, step)).folded())
            if len(extents) < len(gaps) and not varies(extents[-1]):
                # The next test is made only if this one holds.
                self.output.append(Assume(extents[-1], 1, MAX_COUNT))
            elif len(extents) < len(gaps) and any(
                map(is_risky, nodes(tuple(gap for gap, _ in gaps[len(extents) :])))
            ):
                raise Unsupported("a pointer or bound is read only under a condition")
        return reduce(least, extents)


def _starts_from(loop: While, variable: Variable) -> bool:
    for node in nodes((loop.prelude, loop.condition, loop.body)):
        if isinstance(node, Store | Point) and variable is getattr(
            node, "place", getattr(node, "pointer", None)
        ):
            return list(nodes(node)).count(variable) > 1
        if node is variable:
            break
    return True


def _conjuncts(condition: Expression) -> list[Expression]:
    if isinstance(condition, Choice) and condition.otherwise == Constant("0", "i1"):
        return _conjuncts(condition.condition) + _conjuncts(condition.then)
    if isinstance(condition, Op) and (condition.name, condition.type) == ("arith.andi", "i1"):
        return [test for operand in condition.operands for test in _conjuncts(operand)]
    if not is_ordering(condition) and not _is_inequality(condition):
        raise Unsupported("a loop condition is not a comparison of integers")
    return [condition]


def _is_inequality(test: Expression) -> bool:
    return isinstance(test, Op) and test.name == "arith.cmpi" and integer_predicate(test) == "ne"
