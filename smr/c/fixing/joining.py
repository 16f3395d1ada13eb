"""Joins drafts that share text: instances of a template, inclusions of a header, and nests in nests."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from smr.c.fixing.drafts import Draft
from smr.c.fixing.nests import WrittenNest
from smr.c.fixing.places import Place, live_inclusions
from smr.c.fixing.replacement import Replacement
from smr.c.fixing.support import support_for
from smr.c.origin import Inclusion
from smr.findings import Fix


@dataclass(frozen=True)
class Proposal:
    nest: WrittenNest
    place: Place
    draft: Draft


def fixes_of(proposals: list[Proposal]) -> dict[WrittenNest, Fix | str]:
    """Or the obstacle."""
    by_file: dict[str, list[Proposal]] = defaultdict(list)
    for proposal in proposals:
        by_file[os.path.realpath(proposal.place.file.name)].append(proposal)
    return {nest: outcome for each in by_file.values() for nest, outcome in _in_file(each)}


def _in_file(proposals: list[Proposal]) -> Iterator[tuple[WrittenNest, Fix | str]]:
    by_range: dict[tuple[int, int], list[Proposal]] = defaultdict(list)
    for proposal in proposals:
        by_range[proposal.place.start, -proposal.place.end].append(proposal)
    starts = {start for start, _ in by_range}
    members: dict[Replacement, list[Proposal]] = {}
    open_: list[Replacement] = []
    for _, same in sorted(by_range.items(), key=lambda item: item[0]):
        place, drafts = same[0].place, _agreed(same)
        while open_ and open_[-1].place.end <= place.start:
            open_.pop()
        if not drafts or (open_ and open_[-1].place.end < place.end):
            why = (
                "it overlaps another fix"
                if drafts
                else "its file is included more than once, with different meanings"
            )
            yield from ((each.nest, why) for each in same)
            continue
        replacement = Replacement(place, drafts, neighbours=starts)
        if open_:
            open_[-1].inner.append(replacement)
        open_.append(replacement)
        members.setdefault(open_[0], []).extend(same)
    if not (fixed := [each for same in members.values() for each in same]):
        return
    code = "\n".join(line for each in fixed for line in each.draft.lines)
    routines = [(routine, each.draft.naming) for each in fixed for routine in each.draft.routines]
    support = support_for(fixed[0].nest, code, routines)
    for replacement, same in members.items():
        fix = Fix((replacement.edit(),), (support,) if support else ())
        yield from ((each.nest, fix) for each in same)


def _agreed(same: list[Proposal]) -> list[Draft] | None:
    """Those of each inclusion, if they are the same for all."""
    drafts: dict[Inclusion, set[Draft]] = {each: set() for each in live_inclusions(same[0].nest)}
    for proposal in same:
        drafts.setdefault(proposal.nest.passage.extent.inclusion, set()).add(proposal.draft)
    first, *others = drafts.values()
    return sorted(first, key=lambda draft: draft.lines) if all(each == first for each in others) else None
