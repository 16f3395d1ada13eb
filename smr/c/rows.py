"""Runs a plan on matrices of row pointers, which it has seen as strided ones.

    if (sizes) {
      note what the nest touches;
      if (smr_open(...)) { if (the rest of the guard) plan; smr_close(...); }
    }

rows.h gives each matrix a start and a stride: its own if the rows are evenly spaced, or else a copy's.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from mlir import ir

from smr.c.inputs import Rows
from smr.c.printer import guarded as guarded_lines
from smr.c.printer import print_plan
from smr.ir import nodes as n
from smr.ir.expressions import width
from smr.ir.polynomial import Polynomial
from smr.ir.walk import children, nodes, statements, writes
from smr.mlir.writer import guarded_function, module_text
from smr.normalise import NormalForm
from smr.normalise.assumptions import Disjoint, Facts, linear_parts, varies
from smr.printing.language import indented
from smr.search import Candidate

MAX_REGIONS = 64
MIN_ITERATIONS = 1024
_ZERO, _ONE = Polynomial(), Polynomial.of(1)


@dataclass(frozen=True)
class _Region:
    """As smr_region in rows.h. Pairs are a row and a column."""

    table: Rows
    first: tuple[Polynomial, Polynomial]
    down: tuple[Polynomial, Polynomial] = (_ZERO, _ZERO)
    count: Polynomial = _ONE
    across: tuple[Polynomial, Polynomial] = (_ZERO, _ZERO)
    length: Polynomial = _ONE
    growth: Polynomial = _ZERO


@dataclass
class _Footprint:
    """All that a nest touches, and whether it writes there."""

    regions: dict[_Region, bool] = field(default_factory=lambda: defaultdict(bool))
    views: dict[n.View, bool] = field(default_factory=lambda: defaultdict(bool))
    deepest: list[Polynomial] = field(default_factory=list)
    """The extents of its deepest loops."""


def tables_in(block: object) -> list[Rows]:
    return list(dict.fromkeys(node for node in nodes(block) if isinstance(node, Rows)))


def may_pay(block: n.Block) -> bool:
    """Looking at each row's pointer costs as much as a single loop does."""
    return sum(isinstance(each, n.While) for each in statements(block)) > 1


def is_worthwhile(candidate: Candidate[Any], inside: list[Candidate[Any]]) -> bool:
    """`inside` are the winners within it that need no table."""
    try:
        _footprint(candidate)
    except n.Unsupported:
        return False
    return _depth(candidate) > max([1, *map(_depth, inside)])


def _depth(candidate: Candidate[Any]) -> int:
    return max((match.depth for match in candidate.matches if match.replaced), default=0)


def guarded(candidate: Candidate[Any], conditions: list[str], work: list[str]) -> list[str]:
    footprint, tables = _footprint(candidate), tables_in(candidate.form.body)
    late = [each for each in conditions if re.search(r"smr_table\[|smr_disjoint\(|smr_finite\(", each)]
    opening = f"smr_open(&smr_all, smr_work, {int(_depth(candidate) > 2)})"
    layout = [
        f"smr_rows smr_table[{max(table.number for table in tables) + 1}];",
        f"smr_region smr_regions[{len(footprint.regions)}];",
        f"smr_span smr_spans[{len(footprint.views) + 2 * len(tables)}];",
        "smr_layout smr_all;",
        "smr_begin(&smr_all, smr_table, sizeof smr_table / sizeof *smr_table, smr_regions, smr_spans);",
        *(
            f"smr_note_table(&smr_all, {t.number}, {t.table}, {t.step}, {width(t.type) // 8});"
            for t in tables
        ),
        *_printed(list(_notes(footprint)), "smr_all", candidate),
        *guarded_lines([opening], [*guarded_lines(late, work), "smr_close(&smr_all, smr_done);"]),
    ]
    loops = _printed([_note("loop", extent) for extent in footprint.deepest], "smr_work", candidate)
    lines = ["double smr_work = 1;", *loops, *guarded_lines([f"smr_work >= {MIN_ITERATIONS}"], layout)]
    return guarded_lines([each for each in conditions if each not in late], lines)


def _printed(notes: list[n.Call], target: str, candidate: Candidate[Any]) -> list[str]:
    """The calls in a block of their own, each with the address of `target` first."""
    assert candidate.module
    function = guarded_function("notes", NormalForm(tuple(map(n.Do, notes)), ()))
    module = ir.Module.parse(module_text([function]), candidate.module.context)
    operation = module.body.operations[0].operation
    patch = print_plan(operation, function.arguments, lambda call: str(call.attributes["callee"].value))
    return [
        "{",
        *indented([re.sub(r"^smr_note_\w+\(", rf"\g<0>&{target}, ", line) for line in patch.statements]),
        "}",
    ]


def _footprint(candidate: Candidate[Any]) -> _Footprint:
    body, facts = candidate.form.body, Facts()
    tables, arguments = tables_in(body), candidate.function.arguments
    leaves = any(each.offset_in in tables for each in arguments) or any(
        isinstance(each, n.Address | n.Call) for each in nodes(body)
    )
    if leaves or not tables or set(tables_in(tuple(arguments))) != set(tables):
        raise n.Unsupported("the address of a row is used for more than its elements")
    _check_strides_only_select_rows(body)
    found, stored, certain = _Footprint(), writes(body), set[_Region]()
    for element, loops, is_certain in _accesses(body, (), True, facts):
        found.deepest = max(found.deepest, [facts.bounds[loop.counter] for loop in loops], key=len)
        if isinstance(element.base, Rows):
            region, is_exact = _region(element.base, element, loops, facts)
            found.regions[region] |= element in stored
            certain.update([region] * (is_certain and is_exact))
        else:
            found.views[facts.view(element)] |= element in stored
    for variable in (node for node in nodes(body) if isinstance(node, n.Variable)):
        for home in variable.homes:
            found.views[home] |= variable in stored
    for test in (each for each in candidate.form.assumptions if isinstance(each, Disjoint)):
        for view in (each for each in (test.first, test.second) if each.base not in tables):
            found.views[view] |= False
    if set(found.regions) - certain or len(found.regions) + len(found.views) > MAX_REGIONS:
        raise n.Unsupported("it is not known which elements of the rows are touched")
    return found


def _notes(footprint: _Footprint) -> Iterator[n.Call]:
    for each, written in footprint.regions.items():
        lines = (*each.down, each.count, *each.across, each.length, each.growth)
        yield _note("region", each.table.number, int(written), *each.first, *lines)
    for view, written in footprint.views.items():
        size = width(view.base.type) // 8
        yield _note("span", n.Address(n.Element(view.base, n.Index(view.offset))), size, int(written))
        yield from (_note("dimension", *dimension, size) for dimension in view.dimensions)


def _note(what: str, *operands: int | Polynomial | n.Address) -> n.Call:
    values = (each if isinstance(each, n.Address) else n.Index(Polynomial.of(each)) for each in operands)
    return n.Call(f"smr_note_{what}", "", tuple(values))


def _check_strides_only_select_rows(body: n.Block) -> None:
    """A stride is made up, so nothing may be computed from it. Nor may a bound be read from the rows."""
    strides = {table.stride for table in tables_in(body)}

    def below(node: object) -> list[Any]:
        if not isinstance(node, n.Element) or not isinstance(node.base, Rows):
            return children(node)
        return [symbol for symbol in node.address.symbols() if not _is_stride(symbol, node.base)]

    everything = list(nodes(body, below))
    symbols = tuple(node for node in everything if isinstance(node, n.Widened))
    if any(isinstance(node, n.Variable) and node in strides for node in everything) or tables_in(symbols):
        raise n.Unsupported("it computes with the distance between rows")


def _is_stride(symbol: Hashable, table: Rows) -> bool:
    return isinstance(symbol, n.Widened) and symbol.value == n.Load(table.stride)


def _accesses(
    node: Any, loops: tuple[n.Loop, ...], certain: bool, facts: Facts
) -> Iterator[tuple[n.Element, tuple[n.Loop, ...], bool]]:
    """Each with the loops around it, and whether it runs in all their iterations."""
    if isinstance(node, n.Element):
        yield node, loops, certain
    if isinstance(node, n.Loop):
        facts.enter_loop(node.counter, node.extent)
        loops = (*loops, node)
    for position, child in enumerate(children(node)):
        yield from _accesses(
            child, loops, certain and not (position and isinstance(node, n.If | n.Choice)), facts
        )


def _split(address: Polynomial, table: Rows) -> tuple[Polynomial, Polynomial]:
    parts = address.linear_in(lambda symbol: _is_stride(symbol, table))
    if parts is None:
        raise n.Unsupported("it computes with the distance between rows")
    return sum(parts[1].values(), _ZERO), parts[0]


def _region(table: Rows, element: n.Element, loops: tuple[n.Loop, ...], facts: Facts) -> tuple[_Region, bool]:
    """Also says whether the loops reach all of it."""
    address, extents = element.address, {loop.counter: loop.extent for loop in loops}
    # A triangle's inner counter may make the outer one superfluous, when it counts from the other end.
    for loop in reversed(loops):
        mirrored = address.substitute({loop.counter: loop.extent - Polynomial.of(loop.counter) - 1})
        address = min(address, mirrored, key=lambda each: len(linear_parts(each)[1]))
    start, steps = linear_parts(address)
    used = [loop.counter for loop in loops if loop.counter in steps]
    if len(used) > 2:
        raise n.Unsupported("a row or column depends on more than two loops")
    sizes, growth, exact = [facts.bounds[counter] for counter in used], _ZERO, True
    varying = [counter for counter, extent in extents.items() if varies(extent)]
    if len(varying) > 1:
        raise n.Unsupported("more than one loop over the rows has a bound that varies")
    for counter in varying:
        base, slopes = linear_parts(extents[counter])
        (outer, slope), *others = slopes.items()
        if used == [outer, counter] and not others:
            sizes[1], growth = base, slope
        elif others or outer in used:
            # Unless the loop is never empty, some iterations of the outer one touch nothing.
            ends = (base, base + slope * (facts.bounds[outer] - 1))
            least = ends[(slope.constant or 0) < 0].constant
            exact = not others and counter not in used and least is not None and least > 0
    moves = [(_split(steps[counter], table), size) for counter, size in zip(used, sizes, strict=True)]
    moves = [((_ZERO, _ZERO), _ONE)] * (2 - len(moves)) + moves
    if growth == _ZERO and moves[0][0] == (_ZERO, _ONE):
        moves.reverse()
    (down, count), (across, length) = moves
    return _Region(table, _split(start, table), down, count, across, length, growth), exact
