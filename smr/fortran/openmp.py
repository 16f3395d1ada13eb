"""OpenMP. A region that starts its own threads and only shares out loops can go as a whole.
Nothing else in a region is touched, so one thread's part never becomes a call that does it all.
"""

import re
from collections.abc import Iterable, Sequence

from smr.fortran.declarations import names_in
from smr.fortran.flow import COUNTED_LOOP, mentions, target
from smr.fortran.inputs import Inputs
from smr.fortran.lifter import Lifter
from smr.fortran.names import root_of
from smr.fortran.source import Statement, bracketed, split
from smr.fortran.structure import Node, unnamed
from smr.ir.expressions import increments
from smr.ir.nodes import Block, Place, Store, Unsupported, Variable
from smr.ir.walk import base_of, reads, statements, writes

_LOOPS = ("paralleldosimd", "paralleldo", "parallelloop", "dosimd", "do", "simd", "taskloop", "loop")
_BLOCKS = (
    *("parallelworkshare", "parallel", "sections", "single", "workshare", "master", "masked", "critical"),
    *("taskgroup", "task", "ordered", "scope"),
)
_OTHERS = ("atomic", "barrier", "flush", "taskwait", "taskyield", "section", "cancel", "threadprivate")
_DIRECTIVE = re.compile(f"(end)?({'|'.join(sorted(_LOOPS + _BLOCKS + _OTHERS, key=len, reverse=True))}|)(.*)")
_WHOLE = ("paralleldo", "paralleldosimd", "parallelloop", "parallelworkshare", "simd")
_HINTS = ("schedule", "collapse", "num_threads", "proc_bind", "if", "safelen", "simdlen", "order")


def _parts(directive: str) -> tuple[bool, str, str]:
    """Whether it ends something, its name, which is empty if unknown, and its clauses."""
    found = _DIRECTIVE.fullmatch(directive)
    assert found
    return bool(found[1]), found[2], found[3]


class Threads:
    """The directives of one procedure."""

    def __init__(self, statements: Sequence[Statement]) -> None:
        self.unknown: str | None = None
        self.read: set[str] = set()
        """The variables whose values a clause may use."""
        self._enclosed: set[Statement] = set()
        regions: list[str] = []
        for statement in statements:
            for directive in statement.closing:
                self._step(directive, regions)
            if regions:
                self._enclosed.add(statement)
            for directive in statement.opening:
                self._step(directive, regions)

    def _step(self, directive: str, regions: list[str]) -> None:
        ends, name, clauses = _parts(directive)
        self.unknown = self.unknown if name else directive
        self.read |= names_in(re.sub(r"(?<![a-z])(?:private|shared)\(.*?\)", ",", clauses))
        if ends and regions[-1:] == [name]:
            regions.pop()
        elif not ends and (name in _BLOCKS or (name == "atomic" and "capture" in clauses)):
            regions.append(name)

    def is_enclosed(self, statement: Statement) -> bool:
        """By a region that starts in front of an earlier statement."""
        return statement in self._enclosed

    def is_outside(self, node: Node) -> bool:
        """Of all directives but its own."""
        loops = (each for each in node.ancestors() if each.kind == "do" and each is not node)
        return not self.is_enclosed(node.head) and not any(each.head.opening for each in loops)

    def is_serial(self, node: Node) -> bool:
        return self.is_outside(node) and not node.head.opening


class _Clauses:
    def __init__(self, text: str) -> None:
        self.private, self.shared, self.copied, self.reduced = (set[str]() for _ in range(4))
        self.private_by_default = False
        lists = {"private": self.private, "shared": self.shared, "firstprivate": self.copied}
        while text := text.removeprefix(",").removeprefix("nowait"):
            name, (inside, text) = text.partition("(")[0], bracketed(text)
            if name == "reduction" and re.fullmatch(r"[-+]:[\w,]+", inside):
                self.reduced |= names_in(inside)
            elif name in lists and "/" not in inside:
                lists[name].update(split(inside))
            elif name == "default" and inside in ("none", "shared", "private"):
                self.private_by_default = inside == "private"
            elif name not in _HINTS or "(" in re.sub(r"omp_get_\w+\(\)", "", inside):
                raise Unsupported(f"it is under the OpenMP clause '{name}'")

    def is_private_by_default(self, name: str) -> bool:
        return self.private_by_default and name not in self.shared | self.copied | self.reduced


def check_only_simd(inner: Iterable[Statement]) -> None:
    for directive in (each for statement in inner for each in statement.opening):
        if not re.fullmatch(r"simd(,?(?:(?:safelen|simdlen)\(\d+\)|reduction\(\+:[\w,]+\)))*", directive):
            raise Unsupported("it has an OpenMP directive inside")


def _clauses(run: Sequence[Node], is_complete: bool) -> tuple[_Clauses, list[_Clauses]]:
    """Those of a region, and of each statement in it."""
    (name, text), *others = (_parts(each)[1:] for each in run[0].head.opening)
    shares = [others, *([_parts(each)[1:] for each in node.head.opening] for node in run[1:])]
    if name == "parallel":
        is_known = all([name for name, _ in each] in (["do"], ["dosimd"]) for each in shares)
    else:
        is_known = name in _WHOLE and not any(shares) and (len(run) == 1 or name in _BLOCKS)
    if not is_known or not is_complete:
        raise Unsupported(f"it is under the OpenMP directive '{name}'")
    return _Clauses(text), [_Clauses("".join(text for _, text in each)) for each in shares]


def _indices(nodes: Iterable[Node]) -> set[str]:
    heads = (each.head for node in nodes for each in node.executed() if each.kind == "do")
    return {loop[1] for head in heads if (loop := COUNTED_LOOP.match(unnamed(head.text)))}


def lift_region(lifter: Lifter, inputs: Inputs, run: Sequence[Node], is_complete: bool) -> Block:
    """As one thread would run it. `is_complete` says that no region goes on after it."""
    region, shares = _clauses(run, is_complete)
    nodes = [each for node in run for each in node.executed()]
    check_only_simd(each.head for each in nodes if each not in run)
    mentioned = set().union(*(mentions(each.head) for each in nodes))
    private = region.private & mentioned | _indices(run)
    private |= {name for each in nodes if (name := target(each.head)) and region.is_private_by_default(name)}
    # A vector loop leaves its index as a plain one does.
    vector_loops = (each for each in nodes if any("simd" in text for text in each.head.opening))
    for meaning in map(inputs.meaning, _indices(vector_loops) - region.private):
        if not meaning.private or meaning.is_read_later():
            raise Unsupported("the index of an OpenMP vector loop is used afterwards")
    block: Block = ()
    with lifter.owning({name: lifter.private_copy(name) for name in private}):
        for node, share in zip(run, shares, strict=True):
            with lifter.owning({name: lifter.private_copy(name) for name in share.private & mentioned}):
                part = lifter.block([node])
            _check_writes(part, region.copied | share.copied, region.reduced | share.reduced)
            block += part
    private = private.union(*(each.private for each in shares))
    for name in inputs.used:
        attributes = inputs.declared(name).attributes
        is_own = name in private or (region.is_private_by_default(name) and "parameter" not in attributes)
        if is_own or "threadprivate" in attributes:
            raise Unsupported(f"each thread has its own '{name}'")
    return block


def _check_writes(block: Block, copied: set[str], reduced: set[str]) -> None:
    for place in (each for each in writes(block) if not base_of(each).local):
        name = root_of(base_of(place).name)
        if name in copied or (isinstance(place, Variable) and name not in reduced):
            raise Unsupported(f"several threads assign to '{name}'")
    stores = [each for each in statements(block) if isinstance(each, Store)]
    for name in reduced:
        # A thread sees only its own part of a sum.
        updates = [each for each in stores if _is_shared(each.place, name)]
        uses = [each for each in reads(block) if _is_shared(each, name)]
        if len(uses) != len(updates) or not all(map(increments, updates)):
            raise Unsupported(f"it does more with the sum '{name}' than add to it")


def _is_shared(place: Place, name: str) -> bool:
    return base_of(place).name == name and not base_of(place).local
