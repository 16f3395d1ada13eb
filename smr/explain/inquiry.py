"""Asks the real matcher which of the suspected differences keep a nest from matching."""

import os
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from mlir import ir

from smr.explain.differences import Difference
from smr.explain.repairs import repaired, retyped
from smr.ir.nodes import Block
from smr.mlir.plugin import new_context
from smr.rules.pfa import Automaton
from smr.search import Nest, search
from smr.sites import Site

Result = TypeVar("Result")
MAX_DOUBTS = 6


@dataclass(frozen=True)
class Proof:
    rule: str
    depth: int
    plan: str


Inquiry = Generator[list[Block], list[Proof | None], Result]
"""Yields nests, and is sent the deepest match of each. That lets one run of the plugin serve a whole file."""


@dataclass(frozen=True)
class Verdict:
    causes: list[Difference]
    proof: Proof | None
    """That the nest matches without them."""


def _without(block: Block, differences: Sequence[Difference]) -> Block:
    block = repaired(
        block, (edit for each in differences for edit in iter(each.edits if each.edits is not None else ()))
    )
    new_type = next((each.new_type for each in differences if each.new_type), None)
    return retyped(block, new_type) if new_type else block


def examine(block: Block, suspects: list[Difference], depth: int) -> Inquiry[Verdict]:
    """A doubtful suspect is a cause if the nest matches without all, but not with that one left in."""

    def deep(proof: Proof | None) -> Proof | None:
        return proof if proof and proof.depth >= depth else None

    certain = [each for each in suspects if not each.doubtful]
    doubtful = [each for each in suspects if each.doubtful]
    if any(each.edits is None for each in certain):
        return Verdict(certain, None)
    proof = deep((yield [_without(block, certain)])[0])
    if proof or not doubtful:
        return Verdict(certain, proof)
    if not (proof := deep((yield [_without(block, certain + doubtful)])[0])):
        return Verdict(certain, None)
    if len(doubtful) == 1:
        return Verdict(certain + doubtful, proof)
    tried = doubtful[:MAX_DOUBTS]
    results = yield [_without(block, certain + [x for x in doubtful if x is not each]) for each in tried]
    needed = [each for each, result in zip(tried, results, strict=True) if not deep(result)]
    return Verdict(certain + needed, proof if needed and tried == doubtful else None)


def tolerating_bugs() -> suppress:
    """An explanation is not worth the matches of its file."""
    return suppress(RecursionError if os.environ.get("SMR_STRICT") == "1" else Exception)


def answer(inquiries: Sequence[Inquiry[Result]], automaton: Automaton) -> list[Result]:
    """Runs them side by side."""
    results: dict[int, Result] = {}
    replies: dict[int, list[Proof | None] | None] = dict.fromkeys(range(len(inquiries)))
    while replies:
        questions = {}
        for number, reply in replies.items():
            try:
                questions[number] = (
                    next(inquiries[number]) if reply is None else inquiries[number].send(reply)
                )
            except StopIteration as end:
                results[number] = end.value
        proofs = iter(_proofs([block for blocks in questions.values() for block in blocks], automaton))
        replies = {number: [next(proofs) for _ in blocks] for number, blocks in questions.items()}
    return [results[number] for number in sorted(results)]


def _proofs(blocks: list[Block], automaton: Automaton) -> list[Proof | None]:
    def lift(run: Sequence[int]) -> Nest:
        return Nest(blocks[run[0]], "", may_allocate=True)

    proofs: list[Proof | None] = [None] * len(blocks)
    sites = [[Site(number, True, [])] for number in range(len(blocks))]
    with tolerating_bugs(), suppress(ir.MLIRError):
        for winner in search(sites, lift, automaton, new_context()) if blocks else ():
            # What lies wholly in a called function has no place in a file.
            own = (x for x in winner.matches if not x.location or not x.location.file.startswith("<"))
            if match := max(own, key=lambda each: each.depth, default=None):
                proofs[winner.sites[0].source] = Proof(match.rule, match.depth, str(winner.plan))
        return proofs
    # A repair can leave a nest ill-typed, which must not cost the others their proofs.
    middle = len(blocks) // 2
    return _proofs(blocks[:middle], automaton) + _proofs(blocks[middle:], automaton) if middle else proofs
