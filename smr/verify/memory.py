"""Lays an input's arrays out in one arena, and compares what two runs left there."""

import ctypes
import mmap
from functools import cache
from typing import Any

import numpy as np

from smr.verify.inputs import MAX_BYTES, Geometry, Input, element_text, number_text
from smr.verify.shape import Array, Dtype, Shape

Values = np.ndarray[Any, Dtype]

_NO_ACCESS = 0
_MARGIN = 4096
"""Bytes of other data around each array, which no run may change."""
_LARGEST = 4
_PERIOD = 65_521
"""A prime, so that rows are hardly ever equal."""


class _Arena:
    """Usable bytes in the middle of a far larger mapping, in which a wild access crashes."""

    def __init__(self) -> None:
        mapping = mmap.mmap(-1, 4 * MAX_BYTES, mmap.MAP_PRIVATE)
        whole = np.frombuffer(mapping, np.uint8)
        self._protect = ctypes.CDLL(None).mprotect
        self._protect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
        self._protect(whole.ctypes.data, len(whole), _NO_ACCESS)
        self._bytes, self._open = whole[MAX_BYTES:], 0

    def first(self, size: int) -> Values:
        start, end = self._bytes.ctypes.data, size + -size % mmap.PAGESIZE
        if end != self._open:
            access = mmap.PROT_READ | mmap.PROT_WRITE if end > self._open else _NO_ACCESS
            self._protect(start + min(end, self._open), abs(end - self._open), access)
            self._open = end
        return self._bytes[:size]


_arena = cache(_Arena)


@cache
def _pool(dtype: Dtype, fractions: bool) -> Values:
    random, size = np.random.RandomState(0), (2, _PERIOD)
    parts = random.randint(1, _LARGEST + 1, size) * random.choice([-1.0, 1.0], size)
    if fractions:
        parts = parts - np.sign(parts) * random.uniform(0, 0.5, size)
    if dtype.kind in "ib":
        return np.array(parts[0] > 0 if dtype.kind == "b" else parts[0] * (25 if fractions else 1), dtype)
    return np.array(parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0], dtype)


def prepare(shape: Shape) -> None:
    """Makes what every input needs, so that child processes inherit it."""
    for array in shape.arrays:
        for fractions in (False, True):
            _pool(array.dtype, fractions)


class Memory:
    def __init__(self, shape: Shape, input_: Input, geometry: Geometry) -> None:
        self._shape, self._input, self._geometry = shape, input_, geometry
        self._origins: dict[str, int] = {}
        """Where each array's element 0 is, in bytes."""
        self._regions: list[tuple[Array, slice]] = []
        end = 0
        for array in shape.arrays:
            if not input_.overlap or array.name != input_.overlap.second:
                end = self._place(array, end)
        self.bytes = _arena().first(end)
        for number, (array, region) in enumerate(self._regions):
            self._fill(self.bytes[region].view(array.dtype), number * 7919 % _PERIOD)
        for array in shape.arrays:
            self._condition(array)
        for array in shape.arrays:
            if array.name in input_.zeroed:
                self._scale(array, 0)
        for array in shape.arrays:
            if special := input_.specials.get(array.name):
                index = geometry.element(array.name, special) - geometry.spans[array.name].start
                self._elements(array, self.bytes)[index] = special.value

    def address(self, array: Array) -> int:
        return int(self.bytes.ctypes.data) + self._origins[array.name]

    def _place(self, array: Array, start: int) -> int:
        overlap, spans, size = self._input.overlap, self._geometry.spans, array.dtype.itemsize
        shifts = {array.name: 0}
        if overlap and overlap.first == array.name:
            shifts[overlap.second] = overlap.shift
        low = min(spans[name].start + shift for name, shift in shifts.items())
        high = max(spans[name].stop + shift for name, shift in shifts.items())
        for name, shift in shifts.items():
            self._origins[name] = start + _MARGIN + (shift - low) * size
        region = slice(start, start + ((high - low) * size // _MARGIN + 3) * _MARGIN)
        self._regions.append((array, region))
        return int(region.stop)

    def _fill(self, values: Values, first: int) -> None:
        pool = _pool(values.dtype, self._input.fractions)
        fits = first + len(values) <= _PERIOD
        values[:] = (
            pool[first : first + len(values)] if fits else np.resize(np.roll(pool, -first), len(values))
        )

    def _elements(self, array: Array, memory: Values) -> Values:
        span, origin, size = self._geometry.spans[array.name], self._origins[array.name], array.dtype.itemsize
        return memory[origin + span.start * size : origin + span.stop * size].view(array.dtype)

    def _condition(self, array: Array) -> None:
        """Makes the matrix of a solve diagonally dominant, so that rounding errors do not grow."""
        reaches = self._geometry.reaches[array.name]
        if (
            not self._shape.feeds_back
            or array.dtype.kind not in "fc"
            or all(r.access.rank < 2 for r in reaches)
        ):
            return
        if any(reach.access.divides for reach in reaches) or not self._shape.is_written(array.name):
            self._scale(array, 1 / (2 * _LARGEST << self._geometry.longest.bit_length()))

    def _scale(self, array: Array, factor: float) -> None:
        """Spares the divisors: zeros there would make every result NaN, and hide one that is lost."""
        values = self._elements(array, self.bytes)
        original = values.copy()
        values[:] = original * factor if factor else 0
        for reach in (each for each in self._geometry.reaches[array.name] if each.access.divides):
            divisors = reach.elements() - self._geometry.spans[array.name].start
            values[divisors] = original[divisors] + np.sign(original[divisors].real)

    def mismatches(self, wanted: Values, found: Values) -> Values:
        """Where two results differ by more than the contract allows."""
        if wanted.dtype.kind not in "fc":
            return np.flatnonzero(wanted != found)
        finite = np.isfinite(wanted)
        terms = self._geometry.longest if self._input.fractions else self._geometry.longest**0.5
        scale = float(np.abs(wanted[finite]).max(initial=_LARGEST))
        with np.errstate(all="ignore"):
            close = np.abs(wanted - found) <= 8 * (4 + terms) * self._shape.epsilon * scale
        return np.flatnonzero(np.where(finite, ~close, np.isfinite(found)))

    def difference(self, wanted: Values, found: Values) -> str | None:
        """Compares two copies of `bytes`."""
        if np.array_equal(wanted, found):
            return None
        found = found.copy()
        for array in (each for each in self._shape.arrays if self._shape.is_written(each.name)):
            a, b = self._elements(array, wanted), self._elements(array, found)
            for index in self.mismatches(a, b)[:1]:
                name = element_text(self._shape, array.name, self._geometry.spans[array.name].start + index)
                return contrast(name, a[index], b[index])
            b[:] = a
        for array, region in self._regions:
            for byte in np.flatnonzero(wanted[region] != found[region])[:1]:
                index = (region.start + byte - self._origins[array.name]) // array.dtype.itemsize
                name = element_text(self._shape, array.name, index)
                return f"the replacement writes to {name}, but the pattern does not"
        return None


def contrast(name: str, wanted: object, found: object) -> str:
    return (
        f"{name} is {number_text(wanted)} after the pattern, but {number_text(found)} after the replacement"
    )
