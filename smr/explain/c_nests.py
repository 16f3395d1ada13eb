"""The loops of a C or C++ file, also those in which the search does not look."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from smr.c import rows
from smr.c.origin import Origins
from smr.c.program import Pragma, Procedure, Program, Statement
from smr.c.scope import LOOPS
from smr.c.syntax import Kind, Node
from smr.explain.c_lifter import TolerantLifter
from smr.explain.reading import Nest, Obstacle, Reading, Spot
from smr.findings import Span
from smr.ir.nodes import Element, Unsupported
from smr.ir.walk import nodes
from smr.reports.text import source_lines
from smr.search import Candidate
from smr.silence import is_silenced


class CNests(Program):
    """The same program, lifted another way."""

    def __init__(self, program: Program, winners: list[Candidate[Statement]]) -> None:
        vars(self).update(vars(program))
        self._origins = Origins(program)
        self._taken: dict[Procedure, list[tuple[int, int, int]]] = {}
        for winner in winners:
            first, last = winner.sites[0].source, winner.sites[-1].source
            depth = max(1, *(each.depth for each in winner.matches))
            self._taken.setdefault(first.procedure, []).append((first.node.start, last.node.end, depth))

    def nests(self) -> list[Nest]:
        """Of a template, those of its first instance. A match in any instance counts."""
        statements = (site.source for body in self.loop_sites() for site in body)
        procedures = dict.fromkeys(each.procedure for each in statements)
        chosen: dict[int, Procedure] = {}
        for procedure in procedures:
            chosen.setdefault(procedure.node.start, procedure)
        return [
            nest
            for procedure in chosen.values()
            if not procedure.node.cursor.spelling.startswith("smr_")
            for nest in self._nests_in(procedure.node.children[-1], procedure, None)
        ]

    def _matches(self, procedure: Procedure) -> list[tuple[int, int, int]]:
        return [
            each
            for other, taken in self._taken.items()
            if other.node.start == procedure.node.start
            for each in taken
        ]

    def _nests_in(self, node: Node, procedure: Procedure, region: Obstacle | None) -> Iterator[Nest]:
        """`region` is the directive that it is under."""
        if not node.kind.is_statement() or _is_silenced(node):
            return
        pragmas = self.pragmas_before(node) if procedure.directives else []
        inside = region or next(map(self._region, filter(self._is_directive, pragmas)), None)
        inner = [nest for child in node.children for nest in self._nests_in(child, procedure, inside)]
        if node.kind not in LOOPS:
            yield from inner
            return
        near = [each for each in self._matches(procedure) if each[0] < node.end and node.start < each[1]]
        span = self._span(node.start, node.start + 1)
        yield Nest(
            span.start if span else node.location,
            node.location,
            partial(self._read, node, procedure, region),
            inner,
            max((depth for *_, depth in near), default=0),
            any(start <= node.start and node.end <= end for start, end, _ in near),
            _has_silenced(node),
        )

    def _span(self, start: int, end: int) -> Span | None:
        return self._origins.span(start, start + len(self.text[start:end].rstrip()))

    def _spot(self, start: int, end: int) -> Spot:
        return Spot(lambda: self._span(start, end), lambda: self.unit.spell(start, end))

    def _pragma_spot(self, pragma: Pragma) -> Spot:
        def find() -> Span | None:
            at = self.unit.location_at(pragma.start)
            line = "".join(source_lines(at.file)[at.line - 1 : at.line]).rstrip()
            first = line.find("#") + 1
            return Span(replace(at, column=first), replace(at, column=len(line) + 1)) if first else None

        return Spot(find, lambda: f"#pragma {pragma.text}")

    def _region(self, directive: Pragma) -> Obstacle:
        reason = "it is inside {0}, a construct that can only be replaced as a whole"
        return Obstacle(reason, self._pragma_spot(directive))

    def _read(self, loop: Node, procedure: Procedure, region: Obstacle | None) -> Reading:
        reading, scope = Reading(procedure.symbol), procedure.scope
        lifter = TolerantLifter(
            loop, scope, self.definitions, reading, self._spot, wrapping=self.dialect.wrapping
        )
        reading.block = lifter.block([loop])
        reading.surrounding = lambda: region or self._own_directive(loop, lifter)
        reading.caveat = partial(_row_pointers, reading)
        return reading

    def _own_directive(self, loop: Node, lifter: TolerantLifter) -> Obstacle | None:
        try:
            self._check_directives([loop], lifter)
        except Unsupported as reason:
            inner = self._directives_between(loop.start, loop.end) if "inside" in str(reason) else []
            first, *_ = *inner, *filter(self._is_directive, self.pragmas_before(loop))
            return Obstacle(str(reason), self._pragma_spot(first))
        return None


def _is_silenced(node: Node) -> bool:
    return node.kind in (*LOOPS, Kind.IF_STMT, Kind.COMPOUND_STMT) and is_silenced(node.location)


def _has_silenced(node: Node) -> bool:
    return _is_silenced(node) or any(
        _has_silenced(each) for each in node.children if each.kind.is_statement()
    )


def _row_pointers(reading: Reading, depth: int, is_alone: bool) -> Obstacle | None:
    tables = rows.tables_in(reading.block)
    spot = reading.spot(
        tuple(each for each in nodes(reading.block) if isinstance(each, Element) and each.base in tables)
    )
    if not spot or (depth > 1 and not is_alone):
        return None
    why = (
        "which costs as much to check as one loop does"
        if depth == 1
        else "and it is not known which of the rows' elements it touches"
    )
    return Obstacle(f"'{spot.text}' is reached through a pointer for each row, {why}", spot)
