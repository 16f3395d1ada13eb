"""Shows that a system of linear constraints has no integer solution, by Fourier-Motzkin elimination.

Each product of symbols counts as one unknown. That, and giving up on a large system, can only make
a system look solvable, which is the safe answer.
"""

from collections.abc import Hashable, Iterable
from math import gcd

from smr.ir.polynomial import Monomial, Polynomial

MAX_INEQUALITIES = 200
_Row = dict[Monomial, int]


def may_hold(equations: Iterable[Polynomial], inequalities: Iterable[Polynomial]) -> bool:
    """Whether all `equations` might be 0 while no `inequalities` is negative."""
    zero, rows = [each.terms for each in equations], [each.terms for each in inequalities]
    while zero:
        equation = zero.pop()
        divisor = gcd(*(factor for unknown, factor in equation.items() if unknown))
        if equation.get((), 0) % divisor if divisor else equation:
            return False
        equation = {unknown: factor // divisor for unknown, factor in equation.items()}
        if unit := next(
            (unknown for unknown, factor in equation.items() if unknown and abs(factor) == 1), ()
        ):
            zero, rows = (
                [_sum(row, 1, equation, -row.get(unit, 0) * equation[unit]) for row in group]
                for group in (zero, rows)
            )
        else:
            rows += [equation, _sum({}, 1, equation, -1)]
    return _survives_elimination(rows)


def _sum(first: _Row, times: int, second: _Row, other_times: int) -> _Row:
    if not other_times:
        return first
    factors = ((key, first.get(key, 0) * times + second.get(key, 0) * other_times) for key in first | second)
    return {unknown: factor for unknown, factor in factors if factor}


def _survives_elimination(rows: list[_Row]) -> bool:
    while len(rows) <= MAX_INEQUALITIES:
        tightest: dict[Hashable, _Row] = {}
        for row in rows:
            if not (divisor := gcd(*(factor for unknown, factor in row.items() if unknown))):
                if row.get((), 0) < 0:
                    return False
                continue
            row = {unknown: factor // divisor for unknown, factor in row.items()}
            side = frozenset(term for term in row.items() if term[0])
            tightest[side] = min(row, tightest.get(side, row), key=lambda each: each.get((), 0))
        limits: dict[Monomial, tuple[list[_Row], list[_Row]]] = {}
        for row in tightest.values():
            for unknown in filter(None, row):
                limits.setdefault(unknown, ([], []))[row[unknown] < 0].append(row)
        if not limits:
            break
        unknown, (lower, upper) = min(limits.items(), key=lambda each: len(each[1][0]) * len(each[1][1]))
        rows = [row for row in tightest.values() if unknown not in row]
        rows += [_sum(low, -high[unknown], high, low[unknown]) for low in lower for high in upper]
    return True
