"""A generated program, and the parameters that every one is called with."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from nests.tree import Block, Loop, Node, Var, loops, rewrite, variables, walk

# `gap` separates the matrices of a batch, or the blocks of one array. `span` is the number of rows.
SIZE_NAMES = "m n k lda ldb ldc ldd inc tile batch gap span scatter"
SIZES = [Var(name, "size") for name in SIZE_NAMES.split()]
M, N, K, LDA, LDB, LDC, LDD, INC, TILE, BATCH, GAP, SPAN, SCATTER = SIZES
ALPHA, BETA = SCALARS = Var("alpha", "value"), Var("beta", "value")
ARRAY_NAMES = ("a", "b", "c", "d", "bias", "live")
LIVE = Var("live", "array")
LARGEST_TILE = 32
# A vector has room for a stride, and for several blocks.
SPANS_PER_VECTOR = 12


def vector(name: str) -> Var:
    return Var(name, "array")


def matrix(name: str) -> Var:
    return Var(name, "array", Var(f"ld{name}", "size"))


@dataclass
class Nest:
    name: str
    random: Random
    language: str
    element: str
    idiom: str
    layout: str
    body: Block = ()
    disguises: list[str] = field(default_factory=list)
    mutation: str | None = None
    index_type: str = "int"
    # The arrays as they were before their subscripts were flattened.
    arrays: list[Var] = field(default_factory=list)
    row_lengths: dict[str, Var] = field(default_factory=dict)
    temporaries: int = 0

    @property
    def is_complex(self) -> bool:
        return self.element.startswith("complex")

    @property
    def is_parallel(self) -> bool:
        return any(loop.syntax in ("openmp", "concurrent") for loop in loops(self.body))

    @property
    def parameters(self) -> list[Var]:
        used = variables(self.body)
        arrays = sorted((each for each in used if each.kind == "array"), key=lambda each: each.name)
        return [each for each in (*SIZES, *SCALARS) if each in used] + arrays

    @property
    def description(self) -> str:
        mutation = f"; near miss: {self.mutation}" if self.mutation else ""
        return f"{self.element} {self.idiom}: {', '.join(self.disguises) or 'plain'}{mutation}"

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def fresh(self, stem: str) -> str:
        self.temporaries += 1
        return f"{stem}{self.temporaries}"

    def change_one(self, change: Callable[[Node], Node | Block | None]) -> bool:
        """Applies the change at one random place where it gives something, if there is any."""
        places = list(walk(self.body))
        self.random.shuffle(places)
        changes = ((place, new) for place in places if (new := change(place)) is not None)
        place, new = next(changes, (None, None))
        self.body = rewrite(self.body, lambda node: new if node is place else None)
        return place is not None

    def change_loop(self, change: Callable[[Loop], Node | Block | None]) -> bool:
        return self.change_one(lambda node: change(node) if isinstance(node, Loop) else None)
