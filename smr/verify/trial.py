"""Runs both versions of a rule on one input."""

import os
import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from smr.verify.compilation import Compiled
from smr.verify.inputs import Geometry, Input, Stride, measure
from smr.verify.libraries import flush_c_streams
from smr.verify.memory import Memory, contrast
from smr.verify.shape import Scalar, Shape, evaluate

_OFFSET = 3
"""Of a memref that may have any, so that a replacement which ignores it fails."""


@dataclass(frozen=True)
class Outcome:
    replaced: bool
    fault: str | None = None


class Trial:
    def __init__(self, shape: Shape, compiled: Compiled) -> None:
        self.shape, self._compiled = shape, compiled
        self._integers = [each.name for each in shape.scalars if each.dtype.kind == "i"]
        self._geometries: dict[tuple[int | Stride, ...], Geometry | None] = {}

    def geometry(self, input_: Input) -> Geometry | None:
        values = (input_.scalars[name] for name in self._integers)
        key = tuple(value if isinstance(value, Stride) else int(value.real) for value in values)
        if key not in self._geometries:
            self._geometries[key] = measure(self.shape, dict(zip(self._integers, key, strict=True)))
        return self._geometries[key]

    def _arguments(self, input_: Input, geometry: Geometry, memory: Memory) -> list[bytes]:
        arguments, values = [], {**input_.scalars, **geometry.integers}
        for each in self.shape.parameters:
            if isinstance(each, Scalar):
                arguments.append(np.array(values[each.name], each.dtype).tobytes())
                continue
            shift = _OFFSET if each.offset is None else 0
            base = memory.address(each) - shift * each.dtype.itemsize
            layout = (evaluate(part, geometry.integers) for part in (*each.sizes, *each.strides))
            arguments += [struct.pack("q", field) for field in (base, base, each.offset or shift, *layout)]
        return arguments

    def run_pattern(self, input_: Input, geometry: Geometry, starting: Callable[[str], None]) -> Outcome:
        """Shows only whether the pattern survives the input."""
        arguments = self._arguments(input_, geometry, Memory(self.shape, input_, geometry))
        starting("pattern")
        self._compiled.call(arguments, rewritten=False)
        return Outcome(replaced=False)

    def run(self, input_: Input, geometry: Geometry, starting: Callable[[str], None]) -> Outcome:
        """Only in a child process, whose standard output is a file. `starting` is told what runs next."""
        memory = Memory(self.shape, input_, geometry)
        arguments, before = self._arguments(input_, geometry, memory), memory.bytes.copy()
        starting("replacement")
        found = self._compiled.call(arguments, rewritten=True)
        printed = take_output()
        if not self._compiled.replaced:
            return Outcome(replaced=False)
        after = memory.bytes.copy()
        memory.bytes[:] = before
        starting("pattern")
        wanted = self._compiled.call(arguments, rewritten=False)
        if printed != take_output():
            return Outcome(True, f"the replacement prints {first_line(printed)}")
        for a, b in zip(wanted, found, strict=True):
            if memory.mismatches(np.array([a]), np.array([b])).size:
                return Outcome(True, contrast("the result", a, b))
        return Outcome(True, memory.difference(memory.bytes, after))


def take_output() -> bytes:
    flush_c_streams()
    if not (size := os.lseek(1, 0, os.SEEK_CUR)):
        return b""
    text = os.pread(1, size, 0)
    os.ftruncate(1, 0)
    os.lseek(1, 0, os.SEEK_SET)
    return text


def first_line(output: bytes) -> str:
    return repr(" ".join(output.strip().partition(b"\n")[0].decode(errors="replace").split())[:200])
