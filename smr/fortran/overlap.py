"""An array assignment reads everything before it stores anything. A loop does the same only if no
iteration reads what another one stores. What the subscripts do not prove, the guard must test.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from smr.fortran.output import Output
from smr.ir.nodes import Apart, Element, Expression, If, Load, Statement, While, Widened
from smr.ir.polynomial import Polynomial
from smr.ir.walk import reads
from smr.normalise.integers import Evaluator


def _polynomial(expression: Expression) -> Polynomial:
    return Evaluator([]).integer(expression).value


class Overlap:
    """Of the one element that is stored, in loops over the positions of an array or a `forall`."""

    def __init__(self, output: Output, target: Element) -> None:
        self._output, self._target = output, target
        self._extents: dict[Hashable, Expression] = {
            Widened(Load(counter), False): extent for counter, extent in output.extents.items()
        }

    def guarded(self, block: Sequence[Statement]) -> Iterator[Statement]:
        for statement in block:
            sources = reads(statement.condition if isinstance(statement, If | While) else statement)
            for source in dict.fromkeys(sources):
                if isinstance(source, Element) and not self._is_harmless(source):
                    yield Apart(self._target, source)
            if isinstance(statement, If):
                statement = replace(statement, otherwise=tuple(self.guarded(statement.otherwise)))
            if isinstance(statement, If | While):
                statement = replace(statement, body=tuple(self.guarded(statement.body)))
            yield statement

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
