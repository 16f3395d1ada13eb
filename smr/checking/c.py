"""The checking version of a patch, in C."""

import re
from dataclasses import replace

from smr.c.inputs import Rows, array_type
from smr.c.printer import Patch, print_plan
from smr.c.program import Statement
from smr.checking.notes import identity, note, notes_of, plain_note
from smr.ir import nodes as n
from smr.ir.polynomial import Polynomial
from smr.ir.walk import writes
from smr.search import Candidate

PROTOTYPES = {
    name: f'extern {returns} {name}({parameters}) __asm__("{name}");'
    for returns, name, parameters in (
        ("int", "smr_check_idle", "void"),
        ("void", "smr_check_begin", "long, const char *"),
        ("void", "smr_check_note", "const void *, long, long"),
        ("void", "smr_check_note_in_row", "const void *, long, long, long"),
        ("void", "smr_check_call", "void"),
        ("void", "smr_check_skip", "void"),
        ("void", "smr_check_swap", "void"),
        ("void", "smr_check_end", "long"),
    )
}


def counted_callee(name: str) -> str:
    return f"(smr_check_call(), {name})"


class Check:
    """`patch` stands for the plan. `begin` goes before its guard, `swap` after, and `end` after the nest."""

    def __init__(self, candidate: Candidate[Statement], patch: Patch) -> None:
        first = candidate.sites[0].source
        number, description = identity(first.node.location, candidate)
        self.begin = f'smr_check_begin({number}L, "{description}");'
        self.end = f"smr_check_end({number}L);"
        notes = None if _may_write_register(candidate) else notes_of(candidate, _note)
        if notes is None:
            self.patch, self.swap = replace(patch, statements=[], allocations={}), "smr_check_skip();"
            return
        lines = print_plan(
            notes.function, notes.arguments, lambda op: op.attributes["callee"].value
        ).statements
        counts = [] if any("smr_check_call" in line for line in patch.statements) else ["smr_check_call();"]
        self.patch = replace(patch, statements=["{", *lines, *counts, "}", "{", *patch.statements, "}"])
        self.swap = "smr_check_swap();"


def _may_write_register(candidate: Candidate[Statement]) -> bool:
    """Such a variable has no address."""
    scalars = {x.name for x in writes(candidate.form.body) if isinstance(x, n.Variable) and not x.local}
    declarations = re.findall(r"\bregister\b[^;]*", candidate.sites[0].source.procedure.node.text)
    return not scalars.isdisjoint(re.findall(r"\w+", " ".join(declarations)))


def _note(place: n.Place) -> n.Call:
    if not isinstance(place, n.Element) or not isinstance(rows := place.base, Rows):
        return plain_note(place, "(&{})".format)
    parts = place.address.linear_in(lambda x: isinstance(x, n.Widened) and x.value == n.Load(rows.stride))
    assert parts
    table = n.Variable(f"((const char *){rows.table})", "i8", array_type("i8", anywhere=False))
    entry = n.Element(table, n.Index(sum(parts[1].values(), Polynomial()) * rows.step))
    return note("smr_check_note_in_row", n.Address(entry), n.Index(parts[0]), about=place, type_=place.type)
