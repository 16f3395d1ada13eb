"""Decides which parts of a program to rewrite, whatever its language.

Every loop is a candidate, with all that is inside it. So is every short run of statements, if some
rule is more than one loop. Those that pass the sieve are normalised and matched. Of those that
overlap, the one with the larger idioms wins, and on a tie the smaller one: a loop around an idiom
stays as the user wrote it unless restructuring it finds something better.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, islice
from typing import TYPE_CHECKING, Generic

from pgc.source import Location
from smr.ir.nodes import Block, If, Loop, Unsupported, Variable
from smr.ir.sifting import may_match
from smr.mlir.literals import quoted
from smr.mlir.loading import load_bindings
from smr.rules.pfa import Automaton
from smr.sites import Site, Source

if TYPE_CHECKING:
    from mlir import ir

    from smr.mlir.writer import Function
    from smr.normalise import NormalForm

# Room in a run of statements for temporaries, which the normal form drops.
SPARE_STATEMENTS = 2
SHORT_LOOP = 16
# Candidates are matched this many at a time, so that those which fail give their memory back.
BATCH = 500


@dataclass(frozen=True)
class Match:
    rule: str
    replaced: bool
    location: Location | None
    depth: int
    statements: int
    around: int
    """The loops of the candidate that it is inside."""

    @property
    def weight(self) -> int:
        """One idiom outweighs any realistic number of smaller ones."""
        return 1 << 12 * (8 * self.depth + min(self.statements, 8)) if self.replaced else 1


@dataclass(frozen=True)
class Nest:
    """A run of statements, as a front end lifts it."""

    block: Block
    procedure: str
    """The symbol of the procedure that it is in."""
    results: Sequence[Variable] = ()
    may_allocate: bool = False
    """Whether its patch can fall back on the original if memory cannot be had."""


@dataclass(eq=False)
class Candidate(Generic[Source]):
    sites: Sequence[Site[Source]]
    choice: int
    """Which of their normal forms this is."""
    form: NormalForm
    function: Function
    plan: ir.Operation | None = None
    """The function after smr-plan."""
    module: ir.Module | None = None
    """Keeps the plan alive."""
    matches: list[Match] = field(default_factory=list)

    @property
    def weight(self) -> int:
        replaced = [match for match in self.matches if match.replaced]
        # Memory pays only for the reuse of data, which takes three loops.
        if self.form.allocates and not any(match.depth > 2 for match in replaced):
            return 0
        # Restructuring may well slow down what stays as loops, so that must not be most of the work.
        if replaced and max(match.around + match.depth for match in replaced) < _depth(self.form.body):
            return 0
        # One call for a whole range is better than one for each of its tiles.
        return sum(match.weight * (1 + match.replaced * self.form.merged) for match in self.matches)


def _depth(block: Block) -> int:
    """Leaves out loops that are known to be short."""
    loops = (each for each in block if isinstance(each, Loop | If))
    return max(
        (
            _depth(each.body + each.otherwise)
            if isinstance(each, If)
            else _depth(each.body) + int((each.extent.constant or SHORT_LOOP) >= SHORT_LOOP)
            for each in loops
        ),
        default=0,
    )


Lift = Callable[[Sequence[Source]], Nest]
"""May raise Unsupported."""


def search(
    blocks: Sequence[list[Site[Source]]],
    lift: Lift[Source],
    automaton: Automaton,
    context: ir.Context | None = None,
    attributes: str = "",
) -> list[Candidate[Source]]:
    """The winners, in source order. `attributes` are for the module that the plugin sees."""
    ending: dict[Site[Source], list[Candidate[Source]]] = {}
    runs = (run for block in blocks for run in _runs(block, automaton))
    candidates = (candidate for run in runs for candidate in _candidates(run, lift, automaton))
    while batch := list(islice(candidates, BATCH)):
        _plan(batch, automaton, context, attributes)
        for candidate in batch:
            if candidate.matches:
                ending.setdefault(candidate.sites[-1], []).append(candidate)
    return [winner for block in blocks for winner in _best(block, ending)[1]]


_numbers = count()


def _candidates(
    run: Sequence[Site[Source]], lift: Lift[Source], automaton: Automaton
) -> Iterator[Candidate[Source]]:
    with suppress(Unsupported, RecursionError):
        nest = lift([site.source for site in run])
        if not may_match(nest.block, automaton.sieve):
            return
        # Most files never get here, and need not wait for these.
        from smr.mlir.writer import guarded_function
        from smr.normalise import normal_forms

        procedure = f"smr.procedure = {quoted(nest.procedure)}"
        for choice, form in enumerate(normal_forms(nest.block, may_allocate=nest.may_allocate)):
            yield Candidate(
                run, choice, form, guarded_function(f"smr.{next(_numbers)}", form, nest.results, procedure)
            )


def _plan(
    batch: list[Candidate[Source]], automaton: Automaton, context: ir.Context | None, attributes: str
) -> None:
    load_bindings()
    from mlir import ir

    from smr.mlir.plugin import run_pass, shared_context
    from smr.mlir.writer import module_text

    text = module_text((each.function for each in batch), attributes)
    module = ir.Module.parse(text, context or shared_context())
    run_pass("smr-plan", module.operation, automaton.path)
    for candidate, function in zip(batch, list(module.body.operations), strict=False):
        candidate.matches = [_match(entry) for entry in function.attributes["smr.matches"]]
        if candidate.matches:
            candidate.plan, candidate.module = function.operation, module
        else:
            function.operation.erase()


def _match(entry: ir.DictAttr) -> Match:
    from mlir import ir

    from smr.mlir.plugin import source_location

    location = source_location(ir.Location.from_attr(entry["location"], entry.context))
    return Match(
        entry["rule"].value,
        entry["replaced"].value,
        location,
        entry["depth"].value,
        entry["statements"].value,
        entry["around"].value,
    )


def _runs(block: list[Site[Source]], automaton: Automaton) -> Iterator[Sequence[Site[Source]]]:
    longest = 1 if automaton.single_loops else automaton.longest + SPARE_STATEMENTS
    for first, site in enumerate(block):
        if site.is_loop or not automaton.single_loops:
            yield from (block[first:end] for end in range(first + 1, min(first + longest, len(block)) + 1))
        for inner in site.blocks:
            yield from _runs(inner, automaton)


def _best(
    block: list[Site[Source]], ending: dict[Site[Source], list[Candidate[Source]]]
) -> tuple[int, list[Candidate[Source]]]:
    """The heaviest set of candidates in a block that do not overlap, and its weight."""
    weights = [0]
    choices: list[tuple[int, list[Candidate[Source]]]] = []
    for position, site in enumerate(block):
        inside = [_best(inner, ending) for inner in site.blocks]
        weight = weights[-1] + sum(weight for weight, _ in inside)
        choice = 1, [winner for _, winners in inside for winner in winners]
        for candidate in sorted(ending.get(site, []), key=lambda each: len(each.sites)):
            other = weights[position + 1 - len(candidate.sites)] + candidate.weight
            if other > weight:
                weight, choice = other, (len(candidate.sites), [candidate])
        weights.append(weight)
        choices.append(choice)
    groups, position = [], len(block)
    while position:
        length, winners = choices[position - 1]
        groups.append(winners)
        position -= length
    return weights[-1], [winner for winners in reversed(groups) for winner in winners]
