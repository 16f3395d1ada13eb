"""The checking version of a patch, in Fortran."""

import re
from dataclasses import replace

from smr.checking.notes import identity, notes_of, plain_note
from smr.fortran.addition import Addition, public_names
from smr.fortran.printer import Patch, print_plan
from smr.fortran.winners import Winner

_NUMBER = "integer(8), value :: "
_SUBROUTINES = {
    "smr_check_begin": ("id, text", f"{_NUMBER}id", "character(kind=1), intent(in) :: text(*)"),
    "smr_check_note": (
        "place, bytes, family",
        "import",
        "type(c_ptr), value :: place",
        f"{_NUMBER}bytes, family",
    ),
    "smr_check_call": ("",),
    "smr_check_skip": ("",),
    "smr_check_swap": ("",),
    "smr_check_end": ("id", f"{_NUMBER}id"),
}
# They claim to be pure, so that pure procedures can be checked too.
INTERFACES = {
    name: [f"pure subroutine {name}({dummies}) bind(c)", *declarations, "end subroutine"]
    for name, (dummies, *declarations) in _SUBROUTINES.items()
} | {"smr_check_idle": ["pure integer(4) function smr_check_idle() bind(c)", "end function"]}


def check(
    winner: Winner, patch: Patch, written: set[str], name: str, callees: list[str], *, can_end: bool
) -> Addition:
    """`can_end` says whether a statement can follow the nest."""
    candidate, lifted = winner
    number, description = identity(lifted.nodes[0].head.location, candidate)
    work, procedures, public = ["call smr_check_skip()"], patch.procedures, [*INTERFACES, *public_names(name)]
    name = f"{name}_notes"
    if notes := can_end and notes_of(candidate, lambda place: plain_note(place, str)):
        noting = print_plan(
            notes.function,
            notes.arguments,
            lifted.inputs,
            written,
            lambda op: op.attributes["callee"].value,
            name,
        )
        counting = _counting(patch, callees)
        counts = ["call smr_check_call()"] * (counting == patch)
        work = [noting.call, *counts, patch.call, "call smr_check_swap()"]
        procedures, public = counting.procedures + noting.procedures, [*public, name]
    opening = [f"if ({condition}) then" for condition in patch.conditions]
    before = [
        "if (smr_check_idle() /= 0) then",
        f"call smr_check_begin({number}_8, '{description}')",
        *patch.preparation,
        *opening,
        *work,
        *["end if"] * (len(opening) + 1),
    ]
    return Addition(before, [f"call smr_check_end({number}_8)"] * can_end, procedures, public)


def _counting(patch: Patch, callees: list[str]) -> Patch:
    lines = []
    for line in patch.procedures:
        calls = not set(callees).isdisjoint(re.findall(r"(\w+)\(", line))
        lines += [*["call smr_check_call()"] * calls, line]
    return replace(patch, procedures=lines)
