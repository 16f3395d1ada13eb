"""Chooses inputs.

A guard joins many tests, so an input that is odd in every way never reaches the replacement. The search
first finds a plain input that does, and then makes that odd in one way at a time, and in a few at once.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, permutations
from random import Random

from smr.verify.inputs import Input, Overlap, Special, Stride
from smr.verify.shape import Role, Scalar, Shape

Change = Callable[[Input], Input]

_SCALES = (2, 5, 9, 17, 33, 70, 128, 256, 512, 1024)
_LARGE_SCALES = tuple(1 << power for power in range(11, 25))
_ATTEMPTS_PER_SCALE = 24
_COMBINATIONS = 30
_TIGHT = Stride(1, 0)
_ODD_STRIDES = (
    _TIGHT,
    Stride(1, -1),
    Stride(0, 0),
    Stride(0, 1),
    Stride(2, 1),
    Stride(-1, 0),
    Stride(-1, -2),
)
_PLACES = ((0.0,), (1.0,), (0.7, 0.3))


def _plain_value(scalar: Scalar, position: int) -> complex | Stride:
    """No two are alike, so that a replacement cannot confuse them unnoticed."""
    if scalar.role is Role.STRIDE:
        return Stride(1, position + 1)
    values = {"b": True, "i": position + 2, "f": position + 2.0, "c": complex(position + 2, -1)}
    return values[scalar.dtype.kind]


def plain(shape: Shape, scale: int) -> Input:
    """Non-square and padded."""
    values = {
        each.name: _plain_value(each, shape.named(each.role).index(each.name)) for each in shape.scalars
    }
    return Input(values).having({name: scale + n for n, name in enumerate(shape.named(Role.EXTENT))})


def _near(scalar: Scalar, thresholds: Sequence[float]) -> list[complex | Stride]:
    if scalar.dtype.kind == "b":
        return [False]
    values = [threshold + step for threshold in thresholds for step in (0, 1, -1, 0.5)]
    if scalar.role is Role.STRIDE:
        return [Stride(0, int(value)) for value in values]
    return [int(value) if scalar.dtype.kind == "i" else value for value in values]


def openers(shape: Shape, thresholds: Sequence[float]) -> Iterator[Input]:
    """Inputs that may pass a guard, growing: plain ones, and then some with the condition's own constants."""
    random = Random(0)
    scales = sorted({*_SCALES, *(int(each) + 1 for each in thresholds if each > 1)})
    yield from (plain(shape, scale) for scale in sorted({*scales, *_LARGE_SCALES}))
    for scale in scales:
        start = plain(shape, scale)
        usual: dict[Role, list[complex | Stride]] = {
            Role.EXTENT: [scale, scale - 1],
            Role.STRIDE: [_TIGHT],
            Role.OFFSET: [0],
        }
        for attempt in range(_ATTEMPTS_PER_SCALE * len(shape.scalars)):
            values = {}
            for scalar in shape.scalars:
                choices = [start.scalars[scalar.name], *usual.get(scalar.role, [])]
                if random.random() < attempt % 4 / 4:
                    choices = _near(scalar, thresholds) or choices
                values[scalar.name] = random.choice(choices)
            yield Input(values)


def _setting(name: str, value: complex | Stride) -> Change:
    return lambda input_: input_.having({name: value})


def _planting(name: str, special: Special) -> Change:
    return lambda input_: replace(input_, specials={**input_.specials, name: special})


def _zeroing(name: str) -> Change:
    return lambda input_: replace(input_, zeroed=tuple(dict.fromkeys((*input_.zeroed, name))))


def _together(*changes: Change) -> Change:
    def change(input_: Input) -> Input:
        for each in changes:
            input_ = each(input_)
        return input_

    return change


def _extents(shape: Shape, input_: Input) -> dict[str, int]:
    return {
        name: value for name in shape.named(Role.EXTENT) if isinstance(value := input_.scalars[name], int)
    }


def _size_changes(shape: Shape, base: Input) -> Iterator[Change]:
    extents = _extents(shape, base)
    largest = max(extents.values(), default=0)
    for order in islice(permutations(extents.values()), 1, 6):
        yield _together(*map(_setting, extents, order))
    yield _together(*(_setting(name, largest) for name in extents))
    for name, value in extents.items():
        yield from (
            _setting(name, size) for size in (-1, 0, 1, value + 1, value + 2, value + 3, 2 * value + 1)
        )
        # The others grow, so that a threshold on their product still holds.
        for size in (1, 2) if len(extents) > 1 else ():
            grown = math.ceil(abs(math.prod(extents.values())) ** (1 / (len(extents) - 1)))
            yield _together(
                *(_setting(other, grown + n) for n, other in enumerate(extents)), _setting(name, size)
            )


def _scalar_changes(shape: Shape, thresholds: Sequence[float]) -> Iterator[Change]:
    for scalar in shape.scalars:
        values: list[complex | Stride] = [0.0, 1.0, -1.0, 0.5, math.nan, math.inf, -math.inf]
        if scalar.dtype.kind in "ib":
            values = list(_ODD_STRIDES) if scalar.role is Role.STRIDE else [0, 1, -1, 7]
        # A threshold on a product is far too large for a stride or a factor.
        near = _near(scalar, [each for each in thresholds if scalar.role is Role.EXTENT or abs(each) <= 16])
        yield from (_setting(scalar.name, value) for value in dict.fromkeys(values + near))
    for stride in (_TIGHT, Stride(-1, 0)):
        yield _together(*(_setting(name, stride) for name in shape.named(Role.STRIDE)))


def _data_changes(shape: Shape) -> Iterator[Change]:
    yield partial(replace, fractions=True)
    for first, second in permutations(shape.arrays, 2):
        if first.dtype == second.dtype:
            for shift in (0, 1) if first.name < second.name else (1,):
                yield partial(replace, overlap=Overlap(first.name, second.name, shift))
    floats = [each.name for each in shape.scalars if each.dtype.kind in "fc"]
    zeros = {name: _setting(name, 0.0) for name in floats}
    nans = {name: _setting(name, math.nan) for name in floats}
    for array in shape.arrays:
        zeros[array.name] = _zeroing(array.name)
        accesses = shape.accesses_of(array.name)
        if array.dtype.kind in "fc" and accesses:
            widest = max(range(len(accesses)), key=lambda n: accesses[n].rank)
            nans[array.name] = _planting(array.name, Special(widest, _PLACES[-1], math.nan))
            for access in range(len(accesses)):
                for place, value in zip(_PLACES, (math.nan, math.inf, -math.inf), strict=True):
                    yield _planting(array.name, Special(access, place, value))
                if accesses[access].divides:
                    singular = _planting(array.name, Special(access, _PLACES[0], 0.0))
                    yield from (_together(singular, _zeroing(each.name)) for each in shape.arrays)
    yield from (*zeros.values(), *nans.values())
    # Libraries skip work that a zero scales, and with it a NaN.
    yield from (_together(zeros[a], nans[b]) for a in zeros for b in nans if a != b)


def variations(shape: Shape, base: Input, thresholds: Sequence[float]) -> Iterator[Input]:
    changes = [*_size_changes(shape, base), *_scalar_changes(shape, thresholds), *_data_changes(shape)]
    yield from (change(base) for change in changes)
    random = Random(0)
    for _ in range(_COMBINATIONS):
        yield _together(*random.choices(changes, k=3))(base)


def simpler(shape: Shape, input_: Input) -> Iterator[Input]:
    """Inputs that are one step nearer to a tiny and dense one, the longest steps first."""
    if input_.overlap:
        yield replace(input_, overlap=None)
    if input_.fractions:
        yield replace(input_, fractions=False)
    for name in input_.zeroed:
        yield replace(input_, zeroed=tuple(each for each in input_.zeroed if each != name))
    for name in input_.specials:
        yield replace(input_, specials={key: each for key, each in input_.specials.items() if key != name})
    extents = _extents(shape, input_)
    for power in range(1, max(extents.values(), default=0).bit_length() + 1):
        smaller = {name: value - max(value >> power, 1) for name, value in extents.items() if value > 0}
        # All at once, for a guard that wants them equal.
        yield from (
            input_.having(each) for each in (smaller, *({name: smaller[name]} for name in smaller)) if each
        )
    for scalar in (each for each in shape.scalars if each.role is not Role.EXTENT):
        ladder: list[complex | Stride] = [1, 2] if scalar.dtype.kind in "ib" else [1.0, 2.0]
        if scalar.role is not Role.DATA:
            ladder = [_TIGHT, Stride(1, 1), Stride(-1, 0)] if scalar.role is Role.STRIDE else [0, 1]
        for value in ladder:
            if value == input_.scalars[scalar.name]:
                break
            yield input_.having({scalar.name: value})
