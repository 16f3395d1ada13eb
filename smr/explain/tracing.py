"""Sketches a lifted nest by running it once, symbolically. What the normaliser refuses is a fault."""

from collections.abc import Hashable
from dataclasses import replace

from smr.explain.sketch import (
    CALL,
    COMPARISONS,
    CONVERSIONS,
    FIXED,
    INDEX,
    OPERATOR_OF,
    READ,
    SELECT,
    Access,
    Fault,
    Flaw,
    Loop,
    Sketch,
    Term,
    Test,
    Update,
    fault_in,
    loops_of,
    operands_of,
)
from smr.ir import nodes as n
from smr.ir.expressions import FLOAT_PREDICATES, INTEGER_PREDICATES, is_integer, real_value
from smr.ir.polynomial import Polynomial
from smr.ir.walk import nodes, statements, writes

MAX_TERM_SIZE = 200
MAX_SUBSCRIPT_TERMS = 64


def sketch_of(block: n.Block) -> Sketch:
    tracer = _Tracer(block)
    tracer.run(block)
    tracer.sketch.calls = [each for each in nodes(block) if isinstance(each, n.Call)]
    return tracer.sketch


def _unconverted(value: n.Expression) -> n.Expression:
    return _unconverted(value.operands[0]) if isinstance(value, n.Op) and value.name in CONVERSIONS else value


def _assigned(statement: n.Statement) -> n.Variable | None:
    target = statement.pointer if isinstance(statement, n.Point) else getattr(statement, "place", None)
    return target if isinstance(target, n.Variable) else None


def _step(statement: n.Statement) -> tuple[int, n.Expression] | None:
    """The sign and the size, if it only moves an integer or a pointer on."""
    if isinstance(statement, n.Point):
        return (1, statement.target.offset) if statement.target.base is statement.pointer else None
    if isinstance(statement, n.Store) and isinstance(value := _unconverted(statement.value), n.Op):
        own = [_unconverted(each) == n.Load(statement.place) for each in value.operands]
        if value.name == "arith.addi" and any(own):
            return 1, value.operands[own[0]]
        if value.name == "arith.subi" and own[0]:
            return -1, value.operands[1]
    return None


def _predicate(comparison: n.Op) -> str:
    """Without its sign or order."""
    names = INTEGER_PREDICATES if comparison.name == "arith.cmpi" else FLOAT_PREDICATES
    return names[int(dict(comparison.attributes)["predicate"].split()[0])][-2:]


def _conjuncts(condition: n.Expression) -> list[n.Expression]:
    if isinstance(condition, n.Choice) and condition.otherwise == n.Constant("0", "i1"):
        return _conjuncts(condition.condition) + _conjuncts(condition.then)
    if isinstance(condition, n.Op) and condition.name == "arith.andi":
        return [test for operand in condition.operands for test in _conjuncts(operand)]
    return [condition]


class _Tracer:
    def __init__(self, block: n.Block) -> None:
        self.sketch = Sketch()
        self._written = set(writes(block))
        self._numbers: dict[n.Variable, Polynomial] = {}
        self._arrays: dict[n.Variable, n.Variable] = {}
        self._terms: dict[n.Variable, Term] = {}
        self._open_sums: dict[Access, tuple[Loop, ...]] = {}
        """Scalars that a loop carries, and the loops around the place where they start."""
        self._loops: tuple[Loop, ...] = ()
        self._tests: tuple[Test, ...] = ()

    def run(self, block: n.Block) -> None:
        for statement in block:
            match statement:
                case n.Store(n.Variable() as variable):
                    self._assign(variable, statement)
                case n.Store(n.Element() as element):
                    self._store(element, statement)
                case n.Point(pointer, target):
                    access = self._access(target)
                    assert isinstance(access.base, n.Variable)
                    self._arrays[pointer], self._numbers[pointer] = access.base, access.address
                case n.If():
                    self._branch(statement)
                case n.While():
                    self._loop(statement)

    def _assign(self, variable: n.Variable, store: n.Store) -> None:
        old, value = self._terms.get(variable), self._term(store.value)
        if is_integer(variable.type):
            self._numbers[variable] = self._number(store.value)
        own = old.access if old and old.access and old.access.base is variable else None
        if own and own in value.reads and self._open_sums.get(own) != self._loops:
            self.sketch.updates.append(Update(own, value, self._loops, self._tests, store))
        else:
            self._terms[variable] = value

    def _store(self, element: n.Element, store: n.Store) -> None:
        target, value = self._access(element), self._term(store.value)
        sums = (each for each in value.reads if self._open_sums.get(each) == self._loops)
        if finished := next(sums, None):
            del self._open_sums[finished]
            finished.become(target)
        self.sketch.updates.append(Update(target, value, self._loops, self._tests, store, finished))

    def _branch(self, branch: n.If) -> None:
        condition, outer = self._term(branch.condition), self._tests
        before, ends = (self._numbers, self._terms), []
        for holds, arm in ((True, branch.body), (False, branch.otherwise)):
            self._numbers, self._terms = dict(before[0]), dict(before[1])
            self._tests = (*outer, Test(condition, branch, holds))
            self.run(arm)
            ends.append((self._numbers, self._terms))
        self._tests, (numbers, terms) = outer, ends[0]
        for variable, number in numbers.items():
            if (other := self._numbers.setdefault(variable, number)) != number:
                loops = frozenset(self._loops) if condition.varies else loops_of(number) | loops_of(other)
                self._numbers[variable] = self._symbol(Flaw.IRREGULAR, variable, loops)
        for variable, term in terms.items():
            if (otherwise := self._terms.setdefault(variable, term)) is not term:
                self._terms[variable] = self._compound(SELECT, (condition, term, otherwise), None)

    def _loop(self, source: n.While) -> None:
        loop, outer = Loop(source), self._loops
        self.sketch.loops.append(loop)
        stepping = self._enter(loop, source.prelude + source.body)
        self._loops = (*outer, loop)
        self.run(source.prelude)
        self._read_range(loop, source, stepping)
        self.run(source.body)
        self._loops = outer
        for variable, start in stepping.items():
            self._numbers[variable] = start + self._symbol(Flaw.IRREGULAR, variable, loop.follows)

    def _enter(self, loop: Loop, body: n.Block) -> dict[n.Variable, Polynomial]:
        """Gives each variable its value in any iteration. Returns the first values of those that step."""
        changes: dict[n.Variable, list[n.Statement]] = {}
        for statement in statements(body):
            if variable := _assigned(statement):
                changes.setdefault(variable, []).append(statement)
        branches = tuple(each for each in statements(body) if isinstance(each, n.If))
        conditional = set(map(_assigned, statements(branches)))
        starts = {variable: self._value_of(variable) for variable in changes}
        for variable in changes:
            self._numbers[variable] = self._symbol(Flaw.IRREGULAR, variable, frozenset([loop]))
        stepping = {}
        for variable, assignments in changes.items():
            steps = [step for each in assignments if (step := _step(each))]
            size = sum((self._number(value, loop) * sign for sign, value in steps), Polynomial())
            if len(steps) < len(assignments) or variable in conditional or loops_of(size):
                self._carry(variable)
                continue
            if not all(any(each is statement for statement in body) for each in assignments):
                size = Polynomial.of(object())
            stepping[variable] = starts[variable]
            self._numbers[variable] = starts[variable] + size * Polynomial.of(loop)
            self._terms[variable] = Term(INDEX)
        return stepping

    def _carry(self, variable: n.Variable) -> None:
        old = self._terms.get(variable)
        if not old or not old.access or old.access.base is not variable:
            access = Access(variable, Polynomial(), variable.type, accumulator=variable)
            self._terms[variable], self._open_sums[access] = Term(READ, access=access), self._loops

    def _read_range(self, loop: Loop, source: n.While, stepping: dict[n.Variable, Polynomial]) -> None:
        tests = _conjuncts(source.condition)
        for test in tests:
            if not isinstance(test, n.Op) or test.name != "arith.cmpi":
                loop.fault = loop.fault or Fault(Flaw.UNCOUNTED, test, frozenset([loop]))
                continue
            left, right = map(self._number, test.operands)
            distance, steps = (right - left).linear_in(lambda symbol: symbol is loop) or (Polynomial(), {})
            loop.fault = loop.fault or fault_in(right - left)
            loop.follows |= loops_of(distance) - {loop}
            if not steps and not any(
                isinstance(each, n.Op) and each.name == "smr.distance" for each in test.operands
            ):
                loop.fault = loop.fault or Fault(Flaw.UNCOUNTED, test, frozenset([loop]))
            elif steps and len(tests) == 1 and distance.constant is not None and steps[loop].constant:
                inclusive = _predicate(test) in ("le", "ge")
                loop.trips = -(-(abs(distance.constant) + inclusive) // abs(steps[loop].constant or 1))
        named = (each.place if isinstance(each, n.Load) else each for each in nodes(source.condition))
        indices = [each for each in named if isinstance(each, n.Variable) and each in stepping]
        if loop.fault and loop.fault.flaw is not Flaw.IRREGULAR and loop in loop.fault.loops and not indices:
            loop.fault = Fault(Flaw.UNCOUNTED, source.condition, loop.fault.loops)
        loop.variable = next(iter(indices or stepping), None)
        if loop.variable:
            step = (self._numbers[loop.variable] - stepping[loop.variable]).substitute(
                {loop: Polynomial.of(1)}
            )
            loop.descends = (step.constant or 0) < 0

    def _value_of(self, variable: n.Variable) -> Polynomial:
        return self._numbers.get(variable, Polynomial() if variable.memref else Polynomial.of(variable))

    @staticmethod
    def _symbol(flaw: Flaw, source: Hashable, loops: frozenset[Loop]) -> Polynomial:
        return Polynomial.of(Fault(flaw, source, loops) if loops else source)

    def _number(self, value: n.Expression, entering: Loop | None = None) -> Polynomial:
        value = _unconverted(value)
        around = frozenset(filter(None, (*self._loops, entering)))
        match value:
            case n.Constant(literal, type_) if is_integer(type_):
                return Polynomial.of(int(literal))
            case n.Load(n.Variable() as variable):
                return self._value_of(variable)
            case n.Load(n.Element() as element) if element in self._written:
                return self._symbol(Flaw.OVERWRITTEN, value, around)
            case n.Load(n.Element() as element):
                return self._symbol(Flaw.MEMORY, value, self._access(element).loops)
            case n.Address(n.Element() as element):
                return self._access(element).address + Polynomial.of(("start", element.base))
            case n.Call():
                return self._symbol(Flaw.CALL, value, around)
        parts = [self._number(each, entering) for each in operands_of(value)]
        name, loops = getattr(value, "name", ""), [loops_of(each) for each in parts]
        if name == "arith.addi":
            return parts[0] + parts[1]
        if name in ("arith.subi", "smr.distance"):
            return parts[0] - parts[1]
        if (
            name == "arith.muli"
            and not all(loops)
            and len(parts[0].terms) * len(parts[1].terms) < MAX_SUBSCRIPT_TERMS
        ):
            return parts[0] * parts[1]
        if name == "arith.shli" and 0 <= (bits := parts[1].constant or -1) < 63:
            return parts[0] * (1 << bits)
        inner = next(filter(None, map(fault_in, parts)), None)
        flaw, source = (inner.flaw, inner.source) if inner else (Flaw.NONLINEAR, value)
        return Polynomial.of(Fault(flaw, source, frozenset().union(*loops)) if any(loops) else value)

    def _access(self, element: n.Element) -> Access:
        address = self._value_of(element.base) + self._number(element.offset)
        return Access(self._arrays.get(element.base, element.base), address, element.type, element)

    def _term(self, value: n.Expression) -> Term:
        match value:
            case n.Constant(literal, type_):
                return Term(
                    FIXED, source=value, number=int(literal) if is_integer(type_) else real_value(value)
                )
            case n.Load(n.Variable() as variable):
                known = self._terms.get(variable, Term(FIXED))
                is_named = not known.source or known.operator == FIXED
                return replace(known, source=value) if is_named else known
            case n.Load(n.Element() as element):
                access = self._access(element)
                varies = access.loops or element in self._written
                return Term(READ if varies else FIXED, source=value, access=access)
            case n.Op(name, _, (operand,)) if name in CONVERSIONS:
                inner = self._term(operand)
                return replace(inner, conversions=(*inner.conversions, value))
        operands = tuple(map(self._term, operands_of(value)))
        name = value.name if isinstance(value, n.Op) else CALL if isinstance(value, n.Call) else SELECT
        if isinstance(value, n.Op) and name.startswith("arith.cmp"):
            predicate = _predicate(value)
            is_turned = predicate.startswith("g")
            name = COMPARISONS.get(predicate.replace("g", "l"), name)
            operands = operands[::-1] if is_turned else operands
        return self._compound(OPERATOR_OF.get(name, name), operands, value)

    @staticmethod
    def _compound(operator: str, operands: tuple[Term, ...], source: n.Expression | None) -> Term:
        # The normaliser makes a nest for each answer to a fixed test.
        if operator == SELECT and operands and not operands[0].varies:
            return max(operands[1:], key=lambda arm: arm.size + arm.varies)
        term = Term(operator, operands, source)
        if not term.varies:
            return Term(FIXED, source=source)
        return term if term.size <= MAX_TERM_SIZE else Term(INDEX, source=source)
