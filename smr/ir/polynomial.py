"""Integer polynomials, in which `(s*n + i)*n + j` and `j + i*n + n*n*s` are equal."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from math import prod

Monomial = tuple[Hashable, ...]


class Polynomial:
    """An immutable sum of products of symbols. Any hashable object can be a symbol."""

    __slots__ = ("terms",)

    def __init__(self, terms: Iterable[tuple[Monomial, int]] = ()) -> None:
        sums: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            key = tuple(sorted(monomial, key=hash)) if len(monomial) > 1 else monomial
            sums[key] = sums.get(key, 0) + coefficient
        self.terms = {monomial: coefficient for monomial, coefficient in sums.items() if coefficient}

    @staticmethod
    def of(value: Hashable) -> Polynomial:
        """An integer as a constant, and anything else as a symbol."""
        if isinstance(value, Polynomial):
            return value
        return Polynomial([((), value) if isinstance(value, int) else ((value,), 1)])

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else self.terms.get((), 0)

    def symbols(self) -> list[Hashable]:
        return [symbol for monomial in self.terms for symbol in monomial]

    def ordered_terms(self) -> list[tuple[list[Hashable], int]]:
        """The terms in an order that is the same in every run, with the constant last."""
        terms = [(sorted(monomial, key=str), coefficient) for monomial, coefficient in self.terms.items()]
        return sorted(terms, key=lambda term: (not term[0], term[1] < 0, list(map(str, term[0]))))

    def substitute(self, values: Mapping[Hashable, Polynomial]) -> Polynomial:
        if not any(symbol in values for symbol in self.symbols()):
            return self
        products = (
            prod(
                (Polynomial.of(values.get(symbol, symbol)) for symbol in monomial),
                start=Polynomial.of(factor),
            )
            for monomial, factor in self.terms.items()
        )
        return Polynomial(term for product in products for term in product.terms.items())

    def linear_in(
        self, chosen: Callable[[Hashable], bool]
    ) -> tuple[Polynomial, dict[Hashable, Polynomial]] | None:
        """The part free of the chosen symbols, and the coefficient of each; None if not linear."""
        groups: dict[Hashable, list[tuple[Monomial, int]]] = {}
        for monomial, coefficient in self.terms.items():
            found = [symbol for symbol in monomial if chosen(symbol)]
            if len(found) > 1:
                return None
            rest = tuple(symbol for symbol in monomial if not chosen(symbol))
            groups.setdefault(found[0] if found else None, []).append((rest, coefficient))
        free = Polynomial(groups.pop(None, ()))
        return free, {symbol: Polynomial(terms) for symbol, terms in groups.items()}

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *Polynomial.of(other).terms.items()])

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + Polynomial.of(other) * -1

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        right = Polynomial.of(other).terms.items()
        return Polynomial((a + b, x * y) for a, x in self.terms.items() for b, y in right)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __repr__(self) -> str:
        products = (
            "*".join(map(str, symbols if factor == 1 and symbols else [factor, *symbols]))
            for symbols, factor in self.ordered_terms()
        )
        return " + ".join(products) or "0"
