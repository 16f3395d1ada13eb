"""The loops and array assignments of a Fortran file."""

from collections.abc import Iterator
from functools import cache, partial

from smr.explain.fortran_lifter import TolerantLifter
from smr.explain.fortran_spots import WrittenStatement
from smr.explain.reading import Nest, Obstacle, Reading
from smr.fortran.flow import target
from smr.fortran.inputs import Inputs
from smr.fortran.program import Program
from smr.fortran.source import Unreadable
from smr.fortran.structure import Node
from smr.fortran.winners import Winner
from smr.ir.nodes import Unsupported
from smr.ir.walk import has_calls
from smr.silence import is_silenced
from smr.sites import Site


class FortranNests(Program):
    """The same program, lifted another way."""

    def __init__(self, program: Program, winners: list[Winner]) -> None:
        vars(self).update(vars(program), _regions={})
        self._taken = {
            node: max(1, *(each.depth for each in winner.matches))
            for winner, lifted in winners
            for node in lifted.nodes
        }

    def nests(self) -> list[Nest]:
        return [nest for block in self.sites() for nest in self._nests(block)]

    def _loops(self, block: list[Site[Node]]) -> Iterator[Site[Node]]:
        """Also those that do not start their OpenMP region, which have no site."""
        for site in block:
            others = self._regions[site.source][1:]
            if site.is_loop:
                yield site
            else:
                yield from (loop for inner in site.blocks for loop in self._loops(inner))
            yield from (loop for node in others for loop in self._loops(self._block([node])))

    def _nests(self, block: list[Site[Node]]) -> Iterator[Nest]:
        for site in self._loops(block):
            node = site.source
            if is_silenced(node.head.location) or node.unit.name.startswith("smr_"):
                continue
            inside = [node, *node.executed()]
            around = [self._taken[each] for each in node.ancestors() if each in self._taken]
            yield Nest(
                node.head.location,
                node.head.location,
                partial(self._read, node),
                [nest for inner in site.blocks for nest in self._nests(inner)],
                max([*around, *(self._taken.get(each, 0) for each in inside)]),
                bool(around),
                any(is_silenced(each.head.location) for each in inside if each.kind),
                is_implied=not node.kind,
            )

    def _read(self, node: Node) -> Reading:
        reading, meanings, dialect = Reading(self.link_name(node)), self._meanings, self.source.dialect
        written = WrittenStatement(node.head, dialect.fixed, dialect.line_length)
        try:
            inputs = Inputs(
                self.scopes.around(node),
                cache(partial(meanings.meaning, node)),
                partial(meanings.is_intrinsic, node),
                set(filter(None, map(target, self.statements(node)))),
                strided=False,
            )
            lifter = TolerantLifter(inputs, self.scopes, self.helpers, reading, written, self._is_built_in)
            reading.block = lifter.block([node])
        except (Unsupported, Unreadable) as reason:
            reading.obstruct(reason.message if isinstance(reason, Unreadable) else str(reason), None)
            return reading
        reading.surrounding = partial(self._surrounding, node, reading)
        if lifter.library_depths:
            reading.caveat = _library_call
        return reading

    def _surrounding(self, node: Node, reading: Reading) -> Obstacle | None:
        """The strict lifter tests that first. What it finds in a statement has a place, and is known."""
        try:
            self.lift([node])
        except Unsupported as reason:
            if not reason.location or not (
                reading.obstacles or reading.stand_ins or has_calls(reading.block)
            ):
                return Obstacle(str(reason), None)
        return None


def _library_call(depth: int, is_alone: bool) -> Obstacle | None:
    reason = "it has a 'matmul' that no rule takes as a whole, and which would be slower as loops"
    return Obstacle(reason, None) if is_alone else None
