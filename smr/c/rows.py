"""Runs a plan on matrices of row pointers, which it has seen as strided ones.

    if (sizes) {
      note what the nest touches;
      if (smr_open(...)) { if (the rest of the guard) plan; smr_close(...); }
    }

rows.h gives each matrix a start and a stride: its own if the rows are evenly spaced, or else a copy's.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from mlir import ir

from smr.c.inputs import Rows
from smr.c.printer import guarded as guarded_lines
from smr.c.printer import print_plan
from smr.ir import nodes as n
from smr.ir.expressions import width
from smr.ir.polynomial import Polynomial
from smr.ir.walk import children, has_calls, nodes, statements, writes
from smr.mlir.writer import guarded_function, module_text
from smr.normalise import NormalForm
from smr.normalise.assumptions import Disjoint, Facts, linear_parts, varies
from smr.printing.language import indented
from smr.search import Candidate

MAX_REGIONS = 64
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


def tables_in(block: n.Block) -> list[Rows]:
    return list(dict.fromkeys(node for node in nodes(block) if isinstance(node, Rows)))


def may_pay(block: n.Block) -> bool:
    """Looking at each row's pointer costs as much as a single loop does."""
    return sum(isinstance(each, n.While) for each in statements(block)) > 1


def is_worthwhile(candidate: Candidate[Any]) -> bool:
    try:
        _notes(candidate)
    except n.Unsupported:
        return False
    return _depth(candidate) > 1


def _depth(candidate: Candidate[Any]) -> int:
    return max((match.depth for match in candidate.matches if match.replaced), default=0)


def guarded(candidate: Candidate[Any], conditions: list[str], work: list[str]) -> list[str]:
    notes = _notes(candidate)
    function = guarded_function("notes", NormalForm(tuple(map(n.Do, notes)), ()))
    assert candidate.module
    module = ir.Module.parse(module_text([function]), candidate.module.context)
    printed = print_plan(
        module.body.operations[0].operation,
        function.arguments,
        lambda call: str(call.attributes["callee"].value),
    )
    tables = tables_in(candidate.form.body)
    counts = [sum(note.callee == name for note in notes) for name in ("smr_note_region", "smr_note_span")]
    late = [
        each
        for each in conditions
        if "smr_table[" in each or "smr_disjoint(" in each or "smr_finite(" in each
    ]
    lines = [
        f"smr_rows smr_table[{max(table.number for table in tables) + 1}];",
        f"smr_region smr_regions[{counts[0]}];",
        f"smr_span smr_spans[{counts[1] + 2 * len(tables)}];",
        "smr_layout smr_all;",
        "smr_begin(&smr_all, smr_table, sizeof smr_table / sizeof *smr_table, smr_regions, smr_spans);",
        *(
            f"smr_note_table(&smr_all, {each.number}, {each.table}, {each.step}, {width(each.type) // 8});"
            for each in tables
        ),
        *(
            line.replace("(", "(&smr_all, ", 1) if line.lstrip().startswith("smr_note") else line
            for line in printed.statements
        ),
        *guarded_lines(
            [f"smr_open(&smr_all, {int(_depth(candidate) > 2)})"],
            [*guarded_lines(late, work), "smr_close(&smr_all, smr_done);"],
        ),
    ]
    early = guarded_lines([each for each in conditions if each not in late], [])
    return [*early[:-1], *indented(lines), "}"]


def _notes(candidate: Candidate[Any]) -> list[n.Call]:
    """Calls that describe all that the nest touches, and how much work it is."""
    body, facts = candidate.form.body, Facts()
    tables = tables_in(body)
    if has_calls(body) or any(each.offset_in in tables for each in candidate.function.arguments):
        raise n.Unsupported("a pointer into a row leaves the nest")
    _check_strides_only_select_rows(body)
    stored = writes(body)
    regions: dict[_Region, bool] = {}
    certain: set[_Region] = set()
    views: dict[n.View, bool] = {}
    work: dict[tuple[Polynomial, ...], None] = {}
    for element, loops, is_certain in _accesses(body, (), True, facts):
        work[tuple(facts.bounds[loop.counter] for loop in loops)] = None
        if isinstance(element.base, Rows):
            region, is_exact = _region(element.base, element, loops, facts)
            regions[region] = regions.get(region, False) or element in stored
            certain.update([region] * (is_certain and is_exact))
        else:
            views[facts.view(element)] = views.get(facts.view(element), False) or element in stored
    if set(regions) - certain or len(regions) + len(views) > MAX_REGIONS:
        raise n.Unsupported("it is not known which elements of the rows are touched")
    for variable in (node for node in nodes(body) if isinstance(node, n.Variable)):
        views |= {home: views.get(home, False) or variable in stored for home in variable.homes}
    for test in (each for each in candidate.form.assumptions if isinstance(each, Disjoint)):
        views |= {
            view: views.get(view, False) for view in (test.first, test.second) if view.base not in tables
        }
    notes = [
        _note(
            "region",
            each.table.number,
            int(written),
            *each.first,
            *each.down,
            each.count,
            *each.across,
            each.length,
            each.growth,
        )
        for each, written in regions.items()
    ]
    for view, written in views.items():
        start = n.Address(n.Element(view.base, n.Index(view.offset)))
        notes.append(_note("span", start, width(view.base.type) // 8, int(written)))
        notes += [
            _note("dimension", size, stride, width(view.base.type) // 8) for size, stride in view.dimensions
        ]
    deepest = max(work, key=len)
    return notes + [_note("loop", extent) for extent in deepest]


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
    if any(isinstance(node, n.Variable) and node in strides for node in everything) or tables_in(symbols):  # type: ignore[arg-type]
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
