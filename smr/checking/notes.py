"""Loops that show the checking runtime each element that a nest writes, and nothing else."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from mlir import ir

from pgc.source import Location
from smr.ir import nodes as n
from smr.ir.expressions import ZERO, compare, is_complex, is_float, width
from smr.ir.polynomial import Polynomial
from smr.ir.walk import base_of, has_calls, polynomials, reads, writes
from smr.mlir.writer import guarded_function, module_text
from smr.normalise import NormalForm
from smr.search import Candidate

_INTEGER, _REAL, _COMPLEX, _SCRATCH = range(4)

Note = Callable[[n.Place], n.Call]


@dataclass(frozen=True)
class Notes:
    module: ir.Module
    arguments: list[n.Variable]

    @property
    def function(self) -> ir.Operation:
        return self.module.body.operations[0].operation


def identity(location: Location, candidate: Candidate[Any]) -> tuple[int, str]:
    """A number for the nest, and its place and rules in characters that are plain in any string."""
    rules = ", ".join(dict.fromkeys(f"'{match.rule}'" for match in candidate.matches if match.replaced))
    description = "".join(f"{quote(os.fsencode(part), safe='/:')};" for part in (str(location), rules))
    return int(hashlib.sha256(description.encode()).hexdigest()[:15], 16), description


def note(function: str, *operands: n.Expression, about: n.Place, type_: str) -> n.Call:
    is_dead = isinstance(about, n.Variable) and not about.live_after
    kind = _SCRATCH if is_dead else _COMPLEX if is_complex(type_) else _REAL if is_float(type_) else _INTEGER
    numbers = (n.Index(Polynomial.of(each)) for each in (max(width(type_) // 8, 1), kind))
    return n.Call(function, "", (*operands, *numbers))


def plain_note(place: n.Place, address_of: Callable[[str], str]) -> n.Call:
    """`address_of` spells a scalar as an array of one element."""
    element = place
    if isinstance(place, n.Variable):
        memref = f"memref<?x{place.type}>"
        alias = n.Variable(address_of(place.name), place.type, memref, only_element=place.name)
        element = n.Element(alias, ZERO)
    return note("smr_check_note", n.Address(element), about=place, type_=place.type)


def notes_of(candidate: Candidate[Any], note_of: Note) -> Notes | None:
    """None if the nest cannot run twice, or it is not known beforehand what it writes."""
    body = candidate.form.body
    if has_calls(body):
        return None
    written = dict.fromkeys(writes(body))
    scalars = (n.Do(note_of(x)) for x in written if isinstance(x, n.Variable) and not x.local)
    try:
        block = (*scalars, *_noted(body, set(map(base_of, written)), note_of))
        function = guarded_function("notes", NormalForm(block, ()))
    except n.Unsupported:
        return None
    assert candidate.module
    return Notes(ir.Module.parse(module_text([function]), candidate.module.context), function.arguments)


def _noted(block: n.Block, changing: set[n.Variable], note_of: Note) -> n.Block:
    result: list[n.Statement] = []
    for statement in block:
        if not (targets := _elements(writes((statement,)))):
            continue
        if isinstance(statement, n.Store):
            result.append(n.Do(note_of(statement.place)))
        elif isinstance(statement, n.Loop):
            body = _noted(statement.body, changing, note_of)
            if any(each.mentions([statement.counter]) for each in polynomials(body)):
                result.append(n.Loop(statement.counter, statement.extent, body))
            else:
                result.append(n.If(compare("sgt", n.Index(statement.extent), ZERO), body, ()))
        elif not isinstance(statement, n.If):
            raise n.Unsupported("a loop is not counted")
        elif changing.isdisjoint(map(base_of, reads(statement.condition))):
            arms = (_noted(arm, changing, note_of) for arm in (statement.body, statement.otherwise))
            result.append(n.If(statement.condition, *arms))
        else:
            # Which arm will run is not known, so the elements must exist either way.
            certain = {each.place for each in block if isinstance(each, n.Store)}
            certain |= set(writes(statement.body)) & set(writes(statement.otherwise))
            certain |= set() if isinstance(statement.condition, n.Choice) else set(reads(statement.condition))
            if not targets <= certain:
                raise n.Unsupported("what it writes depends on what it computes")
            result += _noted(statement.body + statement.otherwise, changing, note_of)
    return tuple(dict.fromkeys(result))


def _elements(places: list[n.Place]) -> set[n.Place]:
    return {each for each in places if isinstance(each, n.Element) and not each.base.local}
