"""Makes every loop count from 0 by 1, and every subscript a polynomial in the counters.

    for (p = a, i = 1; i <= n; i++, p += k)       loop t < n:
      y[i] = *p;                              ->    y[t + 1] = a[k*t]

A body is run once, symbolically, with a placeholder for each variable that it changes. A variable
that comes out as its placeholder plus a fixed step is an induction variable. The variables that
subscripts and conditions depend on disappear, and those still needed are stored after the nest.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from smr.ir.expressions import binary, cast, integer_predicate, is_integer
from smr.ir.nodes import (
    Assume,
    Block,
    Counter,
    Do,
    Element,
    Expression,
    If,
    Index,
    Loop,
    Op,
    Point,
    Statement,
    Store,
    Unsupported,
    Variable,
    While,
    Widened,
)
from smr.ir.polynomial import Polynomial
from smr.ir.walk import nodes, reads, statements, with_values
from smr.normalise.assumptions import varies
from smr.normalise.integers import Evaluator, Integer

MAX_STATEMENTS = 500
# With bounds and steps this small, no difference of two bounds can overflow.
MAX_BOUND = 1 << 61
MAX_STEP = 1 << 31


@dataclass(eq=False, repr=False)
class Placeholder:
    """The value of a variable when an iteration starts."""

    variable: Variable

    def __repr__(self) -> str:
        return self.variable.name


def count_loops(block: Block) -> tuple[Block, list[Variable]]:
    """Also returns all the variables that the original assigns."""
    if sum(1 for _ in statements(block)) > MAX_STATEMENTS:
        raise Unsupported(f"it has more than {MAX_STATEMENTS} statements")
    induction = _Induction(index_variables(block))
    return induction.block(block) + induction.final_stores(), _assigned(block)


def _assigned(block: Block) -> list[Variable]:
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
    needed = set()
    while pending:
        for place in reads(pending.pop()):
            if isinstance(place, Variable) and is_integer(place.type) and place not in needed:
                needed.add(place)
                pending += sources.get(place, [])
    return [variable for variable in _assigned(block) if variable.memref or variable in needed]


class _Induction(Evaluator):
    def block(self, block: Block) -> Block:
        outer, self.output = self.output, []
        for statement in block:
            self._statement(statement)
        result, self.output = tuple(self.output), outer
        return result

    def final_stores(self) -> Block:
        stores: list[Statement] = []
        overwritten: set[str] = set()
        for variable in (variable for variable in self.values if variable.live_after):
            if variable.memref:
                raise Unsupported(f"the pointer '{variable}' is used after the loop")
            value = Index(self.current(variable).value)
            if any(isinstance(node, Variable) and node.name in overwritten for node in nodes(value)):
                raise Unsupported(f"the last value of '{variable}' depends on another index")
            overwritten.add(variable.name)
            stores.append(Store(variable, cast("index_cast", value, variable.type)))
        return tuple(stores)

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
            case If(condition, body, otherwise):
                condition, before = self.data(condition), dict(self.values)
                body = self.block(body)
                taken, self.values = self.values, before
                otherwise = self.block(otherwise)
                self.values = {v: value if value == taken[v] else None for v, value in self.values.items()}
                self.output.append(replace(statement, condition=condition, body=body, otherwise=otherwise))
            case While():
                self._loop(statement)

    def _loop(self, loop: While) -> None:
        entry = {v: self.values[v] for v in _assigned((loop,)) if v in self.values}
        holders = {variable: Placeholder(variable) for variable in entry}
        for variable, value in entry.items():
            self.values[variable] = value and Integer(
                Polynomial.of(holders[variable]), value.bits, not variable.wraps, base=value.base
            )
        outer, self.output = self.output, []
        for statement in loop.prelude:
            self._statement(statement)
        gap, exact_hit = self._gap(loop.condition)
        head, self.output, leaving = self.output, outer, dict(self.values)
        if not all(isinstance(statement, Assume) for statement in head):
            raise Unsupported("a loop condition has side effects")
        body = self.block(loop.body)

        counter = Counter()
        course: dict[Hashable, Polynomial] = {}
        for variable, start in entry.items():
            end = self.values[variable]
            if start and end and start.base is end.base:
                step = end.value - Polynomial.of(holders[variable])
                if not set(step.symbols()) & set(holders.values()):
                    course[holders[variable]] = start.value + step * Polynomial.of(counter)
        extent, step_checks = self._extent(gap.substitute(course), counter, exact_hit)

        def at(iteration: Polynomial) -> dict[Hashable, Polynomial]:
            return {holder: value.substitute({counter: iteration}) for holder, value in course.items()}

        # What the condition assumes is linear, so it holds throughout if it does at both ends.
        self.output += [*with_values(tuple(head), at(Polynomial())), *step_checks]
        self.output += with_values(tuple(head), at(extent))
        self.output.append(Loop(counter, extent, with_values(body, course), location=loop.location))
        for variable in entry:
            in_prelude = variable in _assigned(loop.prelude)
            last = leaving[variable] if in_prelude else self.values[variable]
            if last is not None:
                last = replace(last, value=last.value.substitute(at(extent if in_prelude else extent - 1)))
            # Only a loop with a fixed extent is assumed to run at all.
            known = last and not varies(extent) and not set(last.value.symbols()) & set(holders.values())
            self.values[variable] = last if known else None

    def _gap(self, condition: Expression) -> tuple[Polynomial, bool]:
        """A value that is positive while the loop runs or, with the flag set, not zero."""
        if (
            not isinstance(condition, Op)
            or condition.name != "arith.cmpi"
            or integer_predicate(condition) == "eq"
        ):
            raise Unsupported("a loop condition is not one comparison of integers")
        predicate = integer_predicate(condition)
        sides = [self.integer(operand) for operand in condition.operands]
        signed = predicate[0] == "s" or (predicate == "ne" and not any(s.unsigned > s.signed for s in sides))
        left, right = (self.exact(side, signed=signed) for side in sides)
        if sides[0].bits == 64:
            self.output += [Assume(side, -MAX_BOUND if signed else 0, MAX_BOUND) for side in (left, right)]
        gap = left - right if predicate[1] == "g" else right - left
        return gap + int(predicate[1:] in ("le", "ge")), predicate == "ne"

    @staticmethod
    def _extent(gap: Polynomial, counter: Counter, exact_hit: bool) -> tuple[Polynomial, list[Assume]]:
        parts = gap.linear_in(lambda symbol: symbol is counter)
        if parts is None or not parts[1]:
            raise Unsupported("a loop does not count towards its bound")
        distance, step = parts[0], parts[1][counter] * -1
        if exact_hit:
            if step.constant not in (1, -1):
                raise Unsupported("a loop may step over its bound")
            return distance * step, [Assume(distance * step, 0, 2 * MAX_BOUND)]
        if step.constant == 1:
            return distance, []
        if step.constant is not None and not 1 <= step.constant <= MAX_STEP:
            raise Unsupported("a loop does not count towards its bound")
        if step.constant is not None and distance.constant is not None:
            return Polynomial.of(-(-distance.constant // step.constant)), []
        rounded_up = binary("divsi", Index(distance + step - 1), Index(step))
        return Polynomial.of(Widened(rounded_up, False)), [Assume(step, 1, MAX_STEP)]
