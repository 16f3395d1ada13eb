"""The inputs of a nest. All operands lie in one block of memory, so that any stray write shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nests.nest import ARRAY_NAMES, LARGEST_TILE, SCALARS, SIZE_NAMES, SPANS_PER_VECTOR, Nest

Memory = NDArray[Any]
# The first decides whether the idiom was found.
KINDS = (
    "large",
    "medium",
    "whole tiles",
    "tiny",
    "empty",
    "zero factor",
    "not finite",
    "zeros beside not finite",
    "overlapping",
    "nearly apart",
    "rows that overlap",
    "backwards",
)
MARGIN = 64


@dataclass
class Input:
    """The scalars are at the start of the memory. Offsets count elements."""

    kind: str
    sizes: list[int]
    offsets: list[int]
    memory: Memory


def _is_defined(nest: Nest, kind: str) -> bool:
    is_flat_c = nest.language == "c" and nest.layout != "array" and not nest.is_parallel
    if kind == "rows that overlap":
        return is_flat_c
    if kind == "backwards":
        return is_flat_c and nest.index_type in ("int", "long")
    if kind in ("overlapping", "nearly apart"):
        may_alias = nest.language == "c" or nest.layout == "pointer" or "blocks" in nest.disguises
        return may_alias and not nest.is_parallel
    # An array type cannot have rows of no length.
    return kind != "empty" or not (nest.layout == "array" and "packed" in nest.disguises)


def _dimensions(nest: Nest, kind: str, random: Random) -> list[int]:
    scale = 1 if any(each.leading for each in nest.arrays) else 8
    if kind == "large":
        return [random.randint(65, 80), scale * random.randint(100, 110) + 1, random.randint(49, 63)]
    if kind == "whole tiles":
        return [32, scale * 96, 16]
    if kind == "tiny":
        return [random.randint(1, 5) for _ in "mnk"]
    m, n, k = random.randint(17, 30), scale * random.randint(65, 100), random.randint(9, 20)
    if kind == "empty":
        return random.choice([[0, n, k], [m, 0, k], [m, n, 0], [n, 0, n]])
    return [n, m, k] if kind == "medium" and nest.idiom in ("gemv", "ger", "gemm") else [m, n, k]


def _sizes(nest: Nest, kind: str, random: Random) -> dict[str, int]:
    sizes = dict(zip("mnk", _dimensions(nest, kind, random), strict=True))
    reach = max(sizes.values())
    gap = reach + (LARGEST_TILE + 12 if nest.mutation else 2)
    has_parts = {"batch", "blocks", "collapsible"} & set(nest.disguises)
    span = 2 * gap if has_parts else gap + gap % 2
    sizes |= {f"ld{name}": span + random.randint(0, 5) for name in "abcd"}
    sizes |= {"inc": random.randint(1, 3), "tile": random.choice([1, 5, 8, 24, LARGEST_TILE]), "batch": 2}
    sizes |= {"gap": gap, "span": span, "scatter": random.randint(0, 1)}
    if kind in ("overlapping", "nearly apart"):
        sizes["gap"] = (
            random.randint(0, 3) if kind == "overlapping" else random.choice([sizes[x] for x in "mnk"]) - 1
        )
    if kind == "rows that overlap":
        sizes |= random.choice([{"inc": 0, "scatter": 2}, {}]) | {
            f"ld{random.choice('abcc')}": random.choice([0, 5, reach - 1])
        }
    if kind == "backwards":
        sizes |= {name: -sizes[name] for name in ("inc", f"ld{random.choice('abc')}")}
    return sizes


def _regions(nest: Nest, kind: str, sizes: dict[str, int], random: Random) -> tuple[dict[str, int], int]:
    """Where each array starts, and where the memory ends."""
    span, matrices = sizes["span"], [each.name for each in nest.arrays if each.leading]
    offsets, lengths, end = {}, {}, MARGIN
    for name in ARRAY_NAMES:
        lengths[name] = (span + 5) * (span + 2) if name in matrices else SPANS_PER_VECTOR * span
        offsets[name] = end + (lengths[name] if kind == "backwards" else 0)
        end = offsets[name] + lengths[name] + MARGIN
    if kind in ("overlapping", "nearly apart"):
        other = random.choice([each.name for each in nest.arrays if each.name != "c"] or ["a"])
        row = _row_length(nest, other, sizes)
        last = (sizes[random.choice("mn")] - 1) * row if row else sizes["n"] - 1
        offsets["c"] = offsets[other] + (random.choice([0, 1, -1, row]) if kind == "overlapping" else last)
        end += lengths["c"]
    return offsets, end


def _row_length(nest: Nest, name: str, sizes: dict[str, int]) -> int:
    return next((sizes[each.leading.name] for each in nest.arrays if each.name == name and each.leading), 0)


def _diagonal(nest: Nest, sizes: dict[str, int]) -> list[int]:
    """Of `a`, for each item of a batch."""
    items, length = range(1 + ("batch" in nest.disguises)), _row_length(nest, "a", sizes)
    swap = nest.layout == "table" and sizes["scatter"] == 1
    return [((item * sizes["gap"] + i) ^ swap) * length + i for item in items for i in range(sizes["n"] + 1)]


def _input(nest: Nest, kind: str, random: Random) -> Input:
    sizes = _sizes(nest, kind, random)
    offsets, end = _regions(nest, kind, sizes, random)
    numbers = np.random.default_rng(random.getrandbits(32))
    parts = numbers.integers(-3, 4, (1 + nest.is_complex) * end, dtype=np.int8)
    memory = parts.astype(np.finfo(nest.element).dtype).view(nest.element)
    for place in range(len(SCALARS)):
        memory[place] = random.choice([2, -2, 3, 0.5]) + (1j if nest.is_complex else 0)
    if kind == "zeros beside not finite":
        memory[MARGIN:][numbers.random(end - MARGIN) < 0.6] = 0
    if nest.idiom in ("trsv", "trsm"):
        # A heavy diagonal keeps a solve well conditioned.
        memory[MARGIN : offsets["b"]] /= 64
        diagonal = np.array(_diagonal(nest, sizes))
        memory[offsets["a"] + diagonal] = numbers.choice([1, -1, 2, -2, 4], len(diagonal))
    if kind == "zero factor":
        memory[random.randrange(len(SCALARS))] = 0
    if kind in ("zero factor", "not finite", "zeros beside not finite"):
        name = random.choice(nest.arrays).name
        row, column = random.randrange(17), random.randrange(17)
        length = _row_length(nest, name, sizes)
        place = row * length + random.choice([row, column, column]) if length else column * sizes["inc"]
        place = random.randrange(len(SCALARS)) if random.random() < 0.1 else offsets[name] + place
        memory[place] = random.choice([np.nan, np.inf])
    return Input(kind, [sizes[name] for name in SIZE_NAMES.split()], list(offsets.values()), memory)


def inputs(nest: Nest) -> Iterator[Input]:
    for kind in KINDS:
        if _is_defined(nest, kind):
            yield _input(nest, kind, Random(f"{nest.name} {nest.description} {kind}"))
