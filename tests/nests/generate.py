"""Composes an idiom, disguises and perhaps a mutation. A seed and a number always give the same nest."""

from collections.abc import Callable, Sequence
from random import Random

from nests import addressing, fusion, looping, scalars, sections
from nests.idioms import IDIOMS
from nests.mutations import mutate
from nests.nest import K, M, N, Nest
from nests.tree import Expression, Var, elements, loops

LANGUAGES = ("c", "c", "fortran")
ELEMENTS = ("float32", "float64", "float64", "complex64", "complex128")
NEAR_MISSES = 0.4
# Each disguise has its chance in C and in Fortran, and says whether it applied. Order matters:
# each expects no more than what those before it can produce.
Stage = list[tuple[Callable[[Nest], bool], float, float]]
STRUCTURE: Stage = [
    (looping.loop_order, 0.6, 0.6),
    (fusion.two_idioms, 0.08, 0.08),
    (fusion.initialisation, 0.25, 0.25),
    (fusion.scaling, 0.25, 0.25),
    (fusion.bias, 0.08, 0.08),
    (fusion.activation, 0.1, 0.1),
    (scalars.accumulator, 0.5, 0.4),
    (scalars.hoisted_factor, 0.35, 0.3),
    (looping.triangle_as_if, 0.12, 0.12),
    (looping.counting_down, 0.1, 0.1),
    (fusion.batch, 0.06, 0.06),
    (fusion.collapsible, 0.12, 0.12),
    (looping.tiling, 0.15, 0.15),
    (looping.unrolling, 0.15, 0.15),
    (scalars.temporary, 0.08, 0.05),
    (scalars.operand_order, 0.15, 0.1),
]
PLACEMENT: Stage = [
    (looping.openmp, 0.1, 0),
    (looping.do_concurrent, 0, 0.12),
    (addressing.blocks, 0.07, 0.07),
    (addressing.strided, 0.15, 0.15),
    (addressing.packed, 0.3, 0.3),
    (addressing.two_subscripts, 0.2, 0),
    (addressing.row_table, 0.12, 0),
    (addressing.assumed_shape, 0, 0.2),
    (addressing.pointer_arrays, 0, 0.25),
    (looping.index_type, 0.3, 0.1),
    (looping.one_based, 0.08, 0.9),
    (sections.matmul, 0, 0.3),
    (sections.dot_product, 0, 0.25),
    (sections.sum_intrinsic, 0, 0.2),
    (sections.array_section, 0, 0.25),
    (sections.forall, 0, 0.1),
]
WALKS: Stage = [
    (addressing.row_pointer, 0.15, 0),
    (addressing.pointer_walk, 0.18, 0),
    (addressing.running_index, 0.08, 0.08),
    (addressing.index_function, 0.07, 0),
    (looping.while_loop, 0.1, 0.08),
    (looping.do_while, 0.05, 0),
    (looping.not_equal, 0.08, 0),
    (fusion.used_afterwards, 0.15, 0.15),
    (scalars.helper_function, 0.1, 0.06),
]


def _disguise(nest: Nest, stage: Stage) -> None:
    for disguise, in_c, in_fortran in stage:
        if nest.chance(in_c if nest.language == "c" else in_fortran) and disguise(nest):
            nest.disguises.append(disguise.__name__)


def _row_lengths(nest: Nest) -> dict[str, Var]:
    """A loop over part of a triangle has no size of its own, and stands for n. `d` is shaped like `c`."""
    sizes: dict[Expression, Expression] = {loop.index: loop.stop for loop in loops(nest.body)}
    lengths = {each.array.name: sizes.get(each.subscripts[-1]) for each in elements(nest.body)}
    lengths["d"] = lengths["c"]
    return {name: M if size == M else K if size == K else N for name, size in lengths.items()}


def generate(seed: int, number: int, idioms: Sequence[str] = (), languages: Sequence[str] = ()) -> Nest:
    random = Random(f"{seed} {number}")
    language, idiom = (
        random.choice(languages or LANGUAGES),
        random.choice(idioms or [*IDIOMS, "gemm", "gemm"]),
    )
    # BLAS has no rotation by complex factors.
    element = random.choice(ELEMENTS[:3] if idiom == "rot" else ELEMENTS)
    nest = Nest(f"nest{number}", random, language, element, idiom, "flat" if language == "c" else "array")
    nest.body = IDIOMS[idiom][0](nest)
    nest.row_lengths = _row_lengths(nest)
    _disguise(nest, STRUCTURE)
    if nest.chance(NEAR_MISSES):
        mutate(nest)
    _disguise(nest, PLACEMENT)
    nest.arrays = [each for each in nest.parameters if each.kind == "array"]
    addressing.flatten(nest)
    _disguise(nest, WALKS)
    return nest
