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
from smr.mlir.plugin import shared_context
from smr.rules.pfa import Automaton
from smr.search import Nest, search
from smr.sites import Site

Result = TypeVar("Result")
MAX_TRIALS = 8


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
    block = repaired(block, (edit for each in differences for edit in each.edits or ()))
    new_type = next((each.new_type for each in differences if each.new_type), None)
    return retyped(block, new_type) if new_type else block


def examine(block: Block, suspects: list[Difference], depth: int, *, may_match: bool) -> Inquiry[Verdict]:
    """A suspect is a cause if the nest matches without all of them, but not with that one left in.

    With `may_match`, the matcher may take the nest as it is, and something else has turned it down.
    """

    def deep(proof: Proof | None) -> Proof | None:
        return proof if proof and proof.depth >= depth else None

    causes = certain = [each for each in suspects if not each.doubtful]
    if any(each.edits is None for each in certain):
        return Verdict(certain, None)
    proof = deep((yield [_without(block, certain)])[0])
    if not proof and len(certain) < len(suspects):
        causes, proof = suspects, deep((yield [_without(block, suspects)])[0])
    if not proof:
        return Verdict(certain, None)
    if len(causes) == 1 and not may_match:
        return Verdict(causes, proof)
    tried = [each for each in causes if (each.edits or each.new_type) and not each.silent][:MAX_TRIALS]
    results = yield [_without(block, [x for x in causes if x is not each]) for each in tried]
    harmless = [each for each, result in zip(tried, results, strict=True) if deep(result)]
    left = [each for each in causes if each not in harmless and (each in tried or not each.doubtful)]
    if may_match or any(not each.silent for each in left):
        return Verdict(left, proof)
    # Edits can overlap, so that each looks harmless while the others are made.
    return Verdict(certain, proof if causes is certain else None)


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
        for winner in search(sites, lift, automaton, shared_context()):
            # What lies wholly in a called function has no place in a file.
            own = (x for x in winner.matches if not x.location or not x.location.file.startswith("<"))
            if match := max(own, key=lambda each: each.depth, default=None):
                proofs[winner.sites[0].source] = Proof(match.rule, match.depth, str(winner.plan))
        return proofs
    # A repair can leave a nest ill-typed, which must not cost the others their proofs.
    middle = len(blocks) // 2
    return _proofs(blocks[:middle], automaton) + _proofs(blocks[middle:], automaton) if middle else proofs
