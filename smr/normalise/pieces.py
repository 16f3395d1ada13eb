"""A piece is one store with the loops perfectly nested around it, which is what distribution leaves."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import permutations

from smr.ir.expressions import (
    Addend,
    addends,
    adding,
    additions,
    binary,
    factors,
    meaning,
    part_of,
    total,
    zero,
)
from smr.ir.nodes import Block, Counter, Load, Loop, Statement, Store
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, nodes, polynomials, reads, with_blocks, with_values
from smr.normalise.assumptions import Facts, varies
from smr.normalise.dependence import Needs, carries_nothing

MAX_PAIRED_LOOPS = 6


@dataclass(frozen=True)
class Piece:
    loops: tuple[Loop, ...]
    """Outermost first. Their bodies do not count."""
    store: Store

    @staticmethod
    def of(statement: Statement) -> "Piece | None":
        loops = []
        while isinstance(statement, Loop) and len(statement.body) == 1:
            loops.append(replace(statement, body=()))
            statement = statement.body[0]
        return Piece(tuple(loops), statement) if isinstance(statement, Store) else None

    @property
    def counters(self) -> list[Counter]:
        return [loop.counter for loop in self.loops]

    @property
    def statement(self) -> Statement:
        result: Statement = self.store
        for loop in reversed(self.loops):
            result = replace(loop, body=(result,))
        return result

    @property
    def is_rectangular(self) -> bool:
        return not any(loop.extent.mentions(self.counters) for loop in self.loops)

    def bounds_others(self, loop: Loop) -> bool:
        return any(other.extent.mentions([loop.counter]) for other in self.loops)

    def uses(self, counter: Counter) -> bool:
        return any(each.mentions([counter]) for each in polynomials((self.store, *self.loops)))

    def in_any_order(self, facts: Facts) -> Needs:
        tiles = {tile for loop in self.loops for tile in loop.tiles}
        return carries_nothing([each for each in self.counters if each not in tiles], (self.store,), facts)

    def with_loop(self, old: Loop, new: Loop | None, value: Polynomial) -> "Piece":
        """`new` in the place of `old`, whose counter has the given value."""
        loops = (new if loop is old else loop for loop in self.loops)
        return Piece(tuple(filter(None, loops)), with_values(self.store, {old.counter: value}))

    def renamings(self, model: "Piece") -> Iterator[Store]:
        """The store in the counters of `model`, for each way to pair loops of equal extents."""
        if len(self.loops) != len(model.loops) or len(self.loops) > MAX_PAIRED_LOOPS:
            return
        for order in permutations(self.loops):
            pairs = list(zip(order, model.loops, strict=True))
            names: dict[Hashable, Polynomial] = {a.counter: Polynomial.of(b.counter) for a, b in pairs}
            if all(a.extent.substitute(names) == b.extent for a, b in pairs):
                yield with_values(self.store, names)

    def does_the_same(self, other: "Piece") -> bool:
        """Given that both may run in any order."""
        return any(same_store(store, other.store) for store in self.renamings(other))


def terms_of(piece: Piece, facts: Facts) -> list[Piece]:
    """A piece for each term of the sum that it stores, so that the terms can go their own ways.

    c = beta * c + a + b;     ->     c = beta * c;  c += a;  c += b;
    """
    store = piece.store
    if part_of(store.place.type) not in ("f32", "f64"):
        return [piece]
    base = base_of(store.place)
    terms = [each for term in addends(store.value) for each in _multiplied_out(term)]
    others = [term for term in terms if base not in nodes(term[1]) and reads(term[1])]
    if not others or not facts.grant(piece.in_any_order(facts)):
        return [piece]
    start = [term for term in terms if term not in others]
    if any(base_of(place) is base and place != store.place for place in reads(store.value)):
        return [piece]
    stores = [adding(store, [term]) for term in others]
    if start != [(False, Load(store.place))]:
        if additions(store) and len(start) > 1:
            return [piece]
        stores.insert(0, replace(store, value=total(start) if start else zero(store.place.type)))
    facts.keep_apart([store.place], reads(store.value))
    return [replace(piece, store=each) for each in stores]


def _multiplied_out(term: Addend) -> list[Addend]:
    """`alpha * (a + b)` as two terms, if `alpha` is the same in every iteration."""
    subtracted, value = term
    varying = [each for each in factors(value) if any(map(varies, polynomials(each)))]
    scale = [each for each in factors(value) if each not in varying]
    if len(varying) != 1 or not scale or len(inner := addends(varying[0], subtracted)) < 2:
        return [term]
    return [(sign, reduce(partial(binary, "mulf"), [*scale, each])) for sign, each in inner]


def same_store(first: Store, other: Store) -> bool:
    return first.place == other.place and meaning((False, first.value)) == meaning((False, other.value))


def for_each_piece(block: Block, change: Callable[[Piece], list[Piece] | None]) -> Block:
    """Where `change` gives nothing for a piece, it is asked about the smaller piece inside."""
    result: list[Statement] = []
    for statement in block:
        if (piece := Piece.of(statement)) and piece.loops and (changed := change(piece)):
            result += [replace(each.statement, location=statement.location) for each in changed]
        else:
            result.append(with_blocks(statement, lambda inner: for_each_piece(inner, change)))
    return tuple(result)


def in_all_blocks(block: Block, change: Callable[[Block], Block]) -> Block:
    """Innermost first."""
    return change(tuple(with_blocks(each, lambda inner: in_all_blocks(inner, change)) for each in block))
