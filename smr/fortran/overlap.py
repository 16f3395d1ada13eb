"""An array assignment reads everything before it stores anything. A loop does the same only if no
iteration reads what another one stores. What the subscripts do not prove, the guard must test.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from smr.fortran.output import Output
from smr.ir.nodes import Apart, Element, Expression, If, Load, Statement, Store, While, Widened
from smr.ir.polynomial import Polynomial
from smr.ir.walk import reads
from smr.normalise.integers import Evaluator


def _polynomial(expression: Expression) -> Polynomial:
    return Evaluator([]).integer(expression).value


def _with_tests(
    block: Sequence[Statement], tests: Callable[[Statement, list[Element]], Iterable[Apart]]
) -> Iterator[Statement]:
    """`tests` is given each statement, and the elements that it reads itself."""
    for statement in block:
        sources = reads(statement.condition if isinstance(statement, If | While) else statement)
        yield from tests(statement, [each for each in dict.fromkeys(sources) if isinstance(each, Element)])
        if isinstance(statement, If):
            statement = replace(statement, otherwise=tuple(_with_tests(statement.otherwise, tests)))
        if isinstance(statement, If | While):
            statement = replace(statement, body=tuple(_with_tests(statement.body, tests)))
        yield statement


def with_arguments_apart(
    output: Output, body: Sequence[Statement], scalars: list[Element]
) -> Iterator[Statement]:
    """Programs pass an element along with its array, which is forbidden, and get what their compiler does."""

    def owner(element: Element) -> object:
        return element if element in scalars else output.subscripts.get(element, (element,))[0]

    def tests(statement: Statement, sources: list[Element]) -> Iterable[Apart]:
        if not isinstance(statement, Store) or not isinstance(place := statement.place, Element):
            return []
        return [Apart(place, each) for each in sources + scalars if owner(each) != owner(place)]

    return _with_tests(body, tests)


class Overlap:
    """Of the one element that is stored, in loops over the positions of an array or a `forall`."""

    def __init__(self, output: Output, target: Element) -> None:
        self._output, self._target = output, target
        self._extents: dict[Hashable, Expression] = {
            Widened(Load(counter), False): extent for counter, extent in output.extents.items()
        }

    def guarded(self, block: Sequence[Statement]) -> Iterator[Statement]:
        return _with_tests(
            block,
            lambda _, sources: [Apart(self._target, each) for each in sources if not self._is_harmless(each)],
        )

    def is_one_to_one(self, counters: Sequence[Expression]) -> bool:
        """Whether each of these counters has a subscript to itself."""
        moving = [self._counters(_polynomial(each)) for each in self._output.subscripts[self._target][1]]
        return all({Widened(counter, False)} in moving for counter in counters)

    def _counters(self, subscript: Polynomial) -> set[Hashable]:
        return self._extents.keys() & subscript.symbols()

    def _is_harmless(self, source: Element) -> bool:
        array, stored = self._output.subscripts[self._target]
        other, read = self._output.subscripts.get(source, (None, ()))
        if array is not other:
            return False
        pairs = [(_polynomial(a), _polynomial(b)) for a, b in zip(stored, read, strict=True)]
        # Two columns are the same column, or share nothing.
        if all(a == b or not self._counters(a) | self._counters(b) for a, b in pairs):
            return True
        return any(self._is_below(a, b) or self._is_below(b, a) for a, b in pairs)

    def _is_below(self, a: Polynomial, b: Polynomial) -> bool:
        highest, lowest = self._extreme(a, 1), self._extreme(b, -1)
        return highest is not None and lowest is not None and ((lowest - highest).constant or 0) > 0

    def _extreme(self, subscript: Polynomial, direction: int) -> Polynomial | None:
        if (parts := subscript.linear_in(self._extents.__contains__)) is None:
            return None
        extreme, steps = parts
        for counter, step in steps.items():
            last = _polynomial(self._extents[counter]) - 1
            if step.constant is None or self._counters(last):
                return None
            extreme += last * step * int(step.constant * direction > 0)
        return extreme
