"""Joins pieces that do the same to different parts of one range. This undoes unrolling.

    for (t < q) y[2*t] += x[2*t];
    for (t < q) y[2*t + 1] += x[2*t + 1];       ->      for (i < 2*q + r) y[i] += x[i];
    for (t < r) y[2*q + t] += x[2*q + t];

A diagonal joins the triangle beside it in the same way. Pieces that join must each be free to run
in any order, and the later ones must commute with all that they pass.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import gcd

from smr.ir.nodes import Block, Counter, Element, Loop, Statement
from smr.ir.polynomial import Polynomial
from smr.ir.walk import polynomials, reads, rebuilt
from smr.normalise.assumptions import Facts, linear_parts, varies
from smr.normalise.dependence import commute, together
from smr.normalise.pieces import Piece, in_all_blocks, terms_of
from smr.normalise.subscripts import quotient
from smr.normalise.triangles import Triangle

MAX_COPIES = 16
MAX_TERMS = 200
MAX_ATTEMPTS = 1000


def join_pieces(block: Block, facts: Facts) -> Block | None:
    """None if nothing joins."""
    before, optional = facts.merged, dict[Polynomial, bool]()
    block = in_all_blocks(block, lambda inner: _Joiner(inner, facts, optional).joined())
    if facts.merged == before:
        return None
    facts.allow_empty({extent for extent, may_be_empty in optional.items() if may_be_empty}, block)
    return block


def _elements(piece: Piece) -> list[Element]:
    return [place for place in (piece.store.place, *reads(piece.store.value)) if isinstance(place, Element)]


def _first_elements(piece: Piece, later: dict[Hashable, Polynomial] | None = None) -> Hashable:
    origin: dict[Hashable, Polynomial] = dict.fromkeys(piece.counters, Polynomial())
    origin |= later or {}
    return frozenset((each.base, each.address.substitute(origin)) for each in _elements(piece))


@dataclass(eq=False)
class _Term:
    origin: int
    """The position in the block of the statement that it is part of."""
    piece: Piece | None
    rolled: set[Counter] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.start = self.piece and _first_elements(self.piece)
        self.bases = self.piece and {each.base for each in _elements(self.piece)}


class _Joiner:
    def __init__(self, block: Block, facts: Facts, optional: dict[Polynomial, bool]) -> None:
        self._block, self._facts, self._optional = block, facts, optional
        self._attempts = 0
        self._changed: set[int] = set()
        self._terms: list[_Term] = []
        # Splitting a piece assumes things, which matter only if its terms go anywhere.
        self._split: dict[int, Facts] = {}
        for position, statement in enumerate(block):
            piece = Piece.of(statement)
            self._split[position] = scratch = facts.without_assumptions()
            self._terms += [_Term(position, each) for each in (terms_of(piece, scratch) if piece else [None])]

    def joined(self) -> Block:
        if not 1 < len(self._terms) <= MAX_TERMS:
            return self._block
        for step in (self._interleave, self._concatenate, self._add_diagonal):
            while any(term.piece and step(term, term.piece) for term in self._terms):
                pass
        result: list[Statement] = []
        for position, statement in enumerate(self._block):
            if position in self._changed:
                self._facts.grant(self._split[position].assumptions)
                result += [self._statement(term) for term in self._terms if term.origin == position]
            else:
                result.append(statement)
        return tuple(result)

    def _statement(self, term: _Term) -> Statement:
        return term.piece.statement if term.piece else self._block[term.origin]

    def _find(self, wanted: Piece, taken: list[_Term]) -> _Term | None:
        start = _first_elements(wanted)
        fitting = (term for term in self._terms if term.start == start and term not in taken)
        return next((term for term in fitting if term.piece and term.piece.does_the_same(wanted)), None)

    def _join(self, group: list[_Term], whole: Piece, equal: tuple[Polynomial, ...] = ()) -> _Term | None:
        facts, terms = self._facts, self._terms
        positions = sorted(map(terms.index, group))
        pieces = [term.piece for term in group if term.piece]
        if (free := together(piece.in_any_order(facts) for piece in pieces)) is None:
            return None
        for home in (positions[0], positions[-1]):
            passed = [(terms[n], terms[min(n, home) : max(n, home) + 1]) for n in positions]
            needed = together(
                commute((self._statement(term),), (self._statement(other),), facts, equal)
                for term, others in passed
                for other in others
                if other is not term
            )
            if facts.grant(together([free, needed])):
                for loop in whole.loops:
                    facts.enter_loop(loop.counter, loop.extent)
                result = terms[home] = _Term(
                    terms[home].origin, whole, {c for term in group for c in term.rolled}
                )
                self._terms = [term for term in terms if term not in group]
                self._changed.update(term.origin for term in group)
                facts.merged += len(group)
                return result
        return None

    @staticmethod
    def _free_loops(piece: Piece) -> Iterator[Loop]:
        return (loop for loop in piece.loops if not piece.bounds_others(loop) and piece.uses(loop.counter))

    def _interleave(self, term: _Term, piece: Piece) -> bool:
        for loop in self._free_loops(piece):
            steps = [linear_parts(each)[1].get(loop.counter) for each in polynomials(piece.store)]
            divisor = gcd(*(factor for step in steps if step for factor in step.terms.values()))
            for copies in (n for n in range(min(MAX_COPIES, len(self._terms)), 1, -1) if divisor % n == 0):
                whole = replace(loop, counter=Counter(), extent=loop.extent * copies)
                fine = _refined(piece, loop, whole, copies)
                group = [term]
                while len(group) < copies and (
                    found := self._find(
                        fine.with_loop(whole, loop, Polynomial.of(loop.counter) * copies + len(group)), group
                    )
                ):
                    group.append(found)
                if len(group) == copies and not varies(loop.extent) and (result := self._join(group, fine)):
                    result.rolled.add(whole.counter)
                    self._optional[loop.extent] = False
                    return True
        return False

    def _concatenate(self, term: _Term, piece: Piece) -> bool:
        for loop in (each for each in self._free_loops(piece) if not varies(each.extent)):
            # One iteration before or after a loop is a range too.
            neighbours = {
                _first_elements(piece, {loop.counter: at}): at for at in (Polynomial.of(-1), loop.extent)
            }
            for other in self._terms:
                if other is term or not other.piece or other.bases != term.bases:
                    continue
                starts = [neighbours[other.start]] if other.start in neighbours else []
                starts += _offsets(piece, loop, other.piece) if loop.counter in term.rolled else ()
                lengths: list[Polynomial | None] = [None]
                if len(other.piece.loops) == len(piece.loops):
                    lengths = [each.extent for each in other.piece.loops if not varies(each.extent)]
                ranges = dict.fromkeys(product(starts, lengths))
                if any(self._append(term, piece, loop, other, start, length) for start, length in ranges):
                    return True
        return False

    def _append(
        self,
        term: _Term,
        piece: Piece,
        loop: Loop,
        other: _Term,
        start: Polynomial,
        length: Polynomial | None,
    ) -> bool:
        self._attempts += 1
        if self._attempts > MAX_ATTEMPTS:
            return False
        rest = replace(loop, counter=Counter(), extent=length) if length else None
        wanted = piece.with_loop(loop, rest, start + Polynomial.of(rest.counter if rest else 0))
        if other.start != _first_elements(wanted) or not (other.piece and other.piece.does_the_same(wanted)):
            return False
        before = start.constant == -1 and not length
        whole = replace(loop, counter=Counter(), extent=(loop.extent if before else start) + (length or 1))
        gap = (start - loop.extent,) if not before and start != loop.extent else ()
        joined = piece.with_loop(loop, whole, Polynomial.of(whole.counter) - int(before))
        if any(each.constant is not None for each in gap) or not (
            result := self._join([term, other], joined, gap)
        ):
            return False
        for each in gap:
            self._facts.assume_within(each, 0, 0)
        self._facts.assume_positive(whole.extent)
        for extent in filter(None, (loop.extent, length)):
            self._optional.setdefault(extent, True)
        if loop.counter in term.rolled:
            result.rolled.add(whole.counter)
        return True

    def _add_diagonal(self, term: _Term, piece: Piece) -> bool:
        triangle = Triangle.of(piece)
        if not triangle or not any(
            each.piece and len(each.piece.loops) == len(piece.loops) - 1 for each in self._terms
        ):
            return False
        return any(
            (line := self._find(border, [term]))
            and self._join([term, line], triangle.best_walk(self._facts, edge))
            for edge, border in triangle.borders()
        )


def _refined(piece: Piece, loop: Loop, whole: Loop, copies: int) -> Piece:
    """With `whole` in the place of `loop`, in steps that many times shorter."""

    def refine(node: object) -> object:
        if not isinstance(node, Polynomial):
            return node
        step = linear_parts(node)[1].get(loop.counter, Polynomial())
        short = quotient(step, Polynomial.of(copies))
        return node - step * Polynomial.of(loop.counter) + short * Polynomial.of(whole.counter)

    return Piece(tuple(whole if each is loop else each for each in piece.loops), rebuilt(piece.store, refine))


def _offsets(piece: Piece, loop: Loop, other: Piece) -> Iterator[Polynomial]:
    """Guesses at the iteration of `loop` at which `other` starts."""
    for element in _elements(piece):
        start, steps = linear_parts(element.address)
        for partner in (
            each for each in _elements(other) if each.base is element.base and loop.counter in steps
        ):
            step = steps[loop.counter]
            sign = 1 if step.leading[1] > 0 else -1
            yield quotient((linear_parts(partner.address)[0] - start) * sign, step * sign)
