"""Collects the statements of a nest. Lifting an expression may add some, such as the loop of a `sum`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pgc.source import Location
from smr.fortran.operators import infix
from smr.fortran.sections import ONE, ORIGIN, Array, minus
from smr.ir.expressions import compare
from smr.ir.nodes import (
    Block,
    Constant,
    Element,
    Expect,
    Expression,
    If,
    Load,
    Place,
    Statement,
    Store,
    Unsupported,
    Variable,
    While,
)
from smr.ir.walk import reads

_LARGEST = (1 << 63) - 1


def temporary(name: str, type_: str) -> Variable:
    return Variable(name, type_, wraps=False, local=True)


def check_defined(block: Block, defined: frozenset[Place] = frozenset()) -> frozenset[Place]:
    """A temporary must get a value before it is read. With `-finit-local-zero`, programs do not give one."""
    for statement in block:
        if isinstance(statement, While):
            defined = check_defined(statement.prelude, defined)
        for place in reads(statement.condition if isinstance(statement, If | While) else statement):
            if isinstance(place, Variable) and place.local and place not in defined:
                raise Unsupported(f"'{place}' may be read before it has a value", statement.location)
        if isinstance(statement, If):
            defined = check_defined(statement.body, defined) & check_defined(statement.otherwise, defined)
        elif isinstance(statement, While):
            check_defined(statement.body, defined)
        elif isinstance(statement, Store) and isinstance(statement.place, Variable):
            defined |= {statement.place}
    return defined


class Output:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.location: Location | None = None
        """Of the statement that is being lifted."""
        self.extents: dict[Variable, Expression] = {}
        """Of the loops over the elements of an array, by their counters."""
        self.subscripts: dict[Element, tuple[Array, Sequence[Expression]]] = {}

    @contextmanager
    def captured(self) -> Iterator[list[Statement]]:
        """Keeps what is added apart from the statements so far."""
        outer, self.statements = self.statements, []
        yield self.statements
        self.statements = outer

    def store(self, place: Place, value: Expression) -> None:
        self.statements.append(Store(place, value, location=self.location))

    def saved(self, value: Expression) -> Expression:
        """The value that it has now."""
        if isinstance(value, Constant):
            return value
        self.store(copy := temporary("value", value.type), value)
        return Load(copy)

    def element(self, array: Array, subscripts: Sequence[Expression]) -> Element:
        element = array.element(subscripts)
        self.subscripts[element] = array, subscripts
        return element

    def expect_equal(self, a: Expression, b: Expression) -> None:
        if a != b:
            self.statements.append(Expect(minus(a, b), 0, 0))

    def expect_at_least(self, value: Expression, least: int) -> None:
        self.statements.append(Expect(value, least, _LARGEST))

    @contextmanager
    def counted_loop(self, index: Variable, limits: Sequence[Expression]) -> Iterator[None]:
        """The bound and step are fixed on entry. The guard tests that a variable step is positive."""
        (first, last, step), location = limits, self.location
        bound, stride = temporary("bound", index.type), temporary("step", index.type)
        downwards = isinstance(step, Constant) and int(step.literal) < 0
        test = compare("sge" if downwards else "sle", Load(index), Load(bound))
        entry: Block = Store(bound, last), Store(stride, step), Store(index, first)
        with self.captured() as body:
            yield
        advance = Store(index, infix("+", Load(index), Load(stride)))
        self.statements += [*entry, While((), test, (*body, advance), location=location)]

    @contextmanager
    def positions(self, shape: Sequence[Expression]) -> Iterator[list[Expression]]:
        """Loops from 0 over each extent, with the first innermost."""
        if not shape:
            yield []
            return
        counter = temporary("position", "index")
        self.extents[counter] = shape[-1]
        with (
            self.counted_loop(counter, [ORIGIN, minus(shape[-1], ONE), ONE]),
            self.positions(shape[:-1]) as inner,
        ):
            yield [*inner, Load(counter)]
