"""Integer polynomials, in which `(s*n + i)*n + j` and `j + i*n + n*n*s` are equal."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping
from dataclasses import dataclass

Monomial = tuple[Hashable, ...]


class Polynomial:
    """An immutable sum of products of symbols. Any hashable object can be a symbol."""

    __slots__ = ("_hash", "_ordered", "terms")

    def __init__(self, terms: Iterable[tuple[Monomial, int]] = ()) -> None:
        sums: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            key = tuple(sorted(monomial, key=hash)) if len(monomial) > 1 else monomial
            sums[key] = sums.get(key, 0) + coefficient
        self.terms = {key: value for key, value in sums.items() if value} if 0 in sums.values() else sums
        self._hash: int | None = None
        self._ordered: list[tuple[list[Hashable], int]] | None = None

    @staticmethod
    def _from(terms: dict[Monomial, int]) -> Polynomial:
        """For terms that are already sorted, and not zero."""
        result = object.__new__(Polynomial)
        result.terms, result._hash, result._ordered = terms, None, None
        return result

    @staticmethod
    def of(value: Hashable) -> Polynomial:
        """An integer as a constant, and anything else as a symbol."""
        if isinstance(value, Polynomial):
            return value
        if isinstance(value, int):
            return Polynomial._from({(): int(value)} if value else {})
        return Polynomial._from({(value,): 1})

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else self.terms.get((), 0)

    @property
    def leading(self) -> tuple[Monomial, int]:
        """The term that outgrows the others. Zero has none."""
        return max(self.terms.items(), key=lambda term: (len(term[0]), sorted(map(str, term[0]))))

    def symbols(self) -> list[Hashable]:
        return [symbol for monomial in self.terms for symbol in monomial]

    def mentions(self, symbols: Container[Hashable]) -> bool:
        for monomial in self.terms:
            for symbol in monomial:
                if symbol in symbols or (
                    isinstance(symbol, Compound) and any(part.mentions(symbols) for part in symbol.parts)
                ):
                    return True
        return False

    def ordered_terms(self) -> list[tuple[list[Hashable], int]]:
        """The terms in an order that is the same in every run, with the constant last."""
        if self._ordered is None:
            terms = [(sorted(monomial, key=str), coefficient) for monomial, coefficient in self.terms.items()]
            if len(terms) > 1:
                terms.sort(key=lambda term: (not term[0], term[1] < 0, list(map(str, term[0]))))
            self._ordered = terms
        return self._ordered

    def substitute(self, values: Mapping[Hashable, Polynomial]) -> Polynomial:
        if not self.mentions(values):
            return self

        terms: list[tuple[Monomial, int]] = []
        for monomial, factor in self.terms.items():
            product: list[tuple[Monomial, int]] = [((), factor)]
            for symbol in monomial:
                value = values.get(symbol)
                if value is None and isinstance(symbol, Compound):
                    value = type(symbol)(tuple(part.substitute(values) for part in symbol.parts)).folded()
                parts = [((symbol,), 1)] if value is None else value.terms.items()
                product = [(a + b, x * y) for a, x in product for b, y in parts]
            terms += product
        return Polynomial(terms)

    def linear_in(
        self, chosen: Callable[[Hashable], bool]
    ) -> tuple[Polynomial, dict[Hashable, Polynomial]] | None:
        """The part free of the chosen symbols, and the coefficient of each; None if not linear."""
        groups: dict[Hashable, dict[Monomial, int]] = {None: {}}
        for monomial, coefficient in self.terms.items():
            if not (found := list(filter(chosen, monomial))):
                groups[None][monomial] = coefficient
            elif len(found) > 1:
                return None
            else:
                at = monomial.index(found[0])
                groups.setdefault(found[0], {})[monomial[:at] + monomial[at + 1 :]] = coefficient
        free = Polynomial._from(groups.pop(None))
        return free, {symbol: Polynomial._from(terms) for symbol, terms in groups.items()}

    def _plus(self, other: Polynomial | int, sign: int) -> Polynomial:
        terms = self.terms.copy()
        for monomial, coefficient in Polynomial.of(other).terms.items():
            if total := terms.get(monomial, 0) + sign * coefficient:
                terms[monomial] = total
            else:
                del terms[monomial]
        return Polynomial._from(terms)

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return self._plus(other, 1)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self._plus(other, -1)

    def __neg__(self) -> Polynomial:
        return self * -1

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return Polynomial._from({a: x * other for a, x in self.terms.items()} if other else {})
        return Polynomial([(a + b, x * y) for a, x in self.terms.items() for b, y in other.terms.items()])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __repr__(self) -> str:
        products = (
            "*".join(map(str, symbols if factor == 1 and symbols else [factor, *symbols]))
            for symbols, factor in self.ordered_terms()
        )
        return " + ".join(products) or "0"


@dataclass(frozen=True)
class Compound:
    """A symbol that is a function of polynomials, and changes with them."""

    parts: tuple[Polynomial, ...]

    def folded(self) -> Polynomial:
        raise NotImplementedError


class Select(Compound):
    """The second part where the first is positive, and elsewhere the third."""

    def folded(self) -> Polynomial:
        test, then, otherwise = self.parts
        if test.constant is not None or then == otherwise:
            return then if (test.constant or 0) > 0 else otherwise
        return Polynomial.of(self)


class Ceiling(Compound):
    """How many steps of the second part, which is positive, cover the first. None is 0 or less."""

    def folded(self) -> Polynomial:
        distance, step = (part.constant for part in self.parts)
        if step == 1:
            return self.parts[0]
        return Polynomial.of(self if distance is None or not step else -(-distance // step))


def least(first: Polynomial, second: Polynomial) -> Polynomial:
    return Select((second - first, first, second)).folded()
