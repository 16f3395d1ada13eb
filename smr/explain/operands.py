"""Compares the subscripts of a rule's operands with the code's, and which operands are the same."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from smr.explain import repairs
from smr.explain.differences import GRAVE, PLAIN, SLIGHT, Difference, Target, listed, loop_name
from smr.explain.reading import Reading
from smr.explain.sketch import Access, Fault, Flaw, Loop, Term, Update, fault_in
from smr.ir import nodes as n
from smr.ir.walk import nodes

_FLAWS = {
    Flaw.MEMORY: "the subscript {0} of {1} is read from memory",
    Flaw.OVERWRITTEN: "the subscript {0} of {1} is kept in memory that the loop changes",
    Flaw.NONLINEAR: "{0} makes the subscript of {1} not linear in {2}",
    Flaw.IRREGULAR: "{3}, which gives the position of {1}, does not change by a fixed step",
    Flaw.CALL: "the subscript of {1} depends on {0}, which may be anything",
}


@dataclass(frozen=True)
class _Operand:
    wanted: Access
    found: Access
    subject: object
    loops: Mapping[Loop, Loop]
    reading: Reading
    is_target: bool = False
    is_apart: bool = False
    """Whether a repair must leave equal elements as they are, because they are the result."""

    def differ(self, reason: str, cost: float, change: str, *subjects: object) -> Difference:
        return Difference(reason, subjects or [self.subject], cost, _Replacement(self), change)


@dataclass(frozen=True)
class _Replacement:
    """Gives an operand an array of its own, and the rule's subscript. Few are ever made."""

    operand: _Operand

    def __iter__(self) -> Iterator[repairs.Edit]:
        operand, old, wanted = self.operand, self.operand.found.element, self.operand.wanted
        loops = ((own, new) for own, new in operand.loops.items() if own in wanted.loops)
        units = {new: bool(wanted.stride(own).constant) for own, new in loops}
        if old and (plain := repairs.plain_element(old.type, units)):
            for node in [old] if operand.is_apart else nodes(operand.reading.block):
                if isinstance(node, n.Element) and node == old:
                    yield node, lambda _: plain


def operand_differences(
    rule: Update,
    code: Update,
    pairs: Sequence[tuple[Access, Term]],
    loops: Mapping[Loop, Loop],
    earlier: Sequence[tuple[Update, Update]],
    reading: Reading,
) -> Iterator[Difference]:
    assert code.source
    result = Target(code.source) if isinstance(code.source.place, n.Element) else code.target.element
    target = _Operand(rule.target, code.target, result or Target(code.source), loops, reading, True)
    yield from _subscript(target)
    written = [(rule.target, code.target), *((a.target, b.target) for a, b in earlier)]
    if any(a.base == rule.target.base and b.base != code.target.base for a, b in written):
        yield Difference("it assigns {0}, where the rule assigns another array", [target.subject], 2 * GRAVE)
    arrays: dict[object, Access] = {}
    for position, (wanted, term) in enumerate(pairs):
        assert term.access
        is_result = any(wanted.base != a.base and term.access.is_same(b) for a, b in written)
        operand = _Operand(wanted, term.access, term.source, loops, reading, is_apart=is_result)
        if wanted.is_same(rule.target):
            yield from _in_place(operand, target)
            continue
        if twin := next((other for access, other in pairs[:position] if access.is_same(wanted)), None):
            yield from _repeated(term, twin)
            continue
        if arrays.setdefault(wanted.base, term.access).base != term.access.base or any(
            wanted.base == a.base and term.access.base != b.base for a, b in written
        ):
            yield Difference("it reads {0}, where the rule uses one array twice", [term.source], 2 * PLAIN)
        elif not term.access.element:
            reason = "{0} carries a value from one iteration to the next, where the rule reads an array"
            yield Difference(reason, [term.source], 2 * PLAIN)
        elif own := list(_subscript(operand)):
            yield from own
        if any(wanted.base != a.base and term.access.base == b.base for a, b in written):
            yield _feedback(operand, code.target)


def _repeated(term: Term, first: Term) -> Iterator[Difference]:
    if term.access and first.access and not term.access.is_same(first.access):
        reason = "it reads {0} and {1}, where the rule reads one element twice"
        edits = [(term.source, lambda _: first.source)] if term.access.type == first.access.type else None
        yield Difference(reason, [term.source, first.source], PLAIN, edits, "with one element")


def _in_place(operand: _Operand, target: _Operand) -> Iterator[Difference]:
    old, element = operand.found.element, target.found.element
    if not operand.found.is_same(target.found):
        is_shifted = operand.found.base == target.found.base
        yield Difference(
            "it reads {0} and writes {1}, where the rule updates one element in place",
            [operand.subject, target.subject],
            PLAIN if is_shifted or operand.found.loops == target.found.loops else 2 * GRAVE,
            [(old, lambda _: element)] if old and element and old.type == element.type else None,
            "in place",
        )


def _feedback(operand: _Operand, target: Access) -> Difference:
    distance = (operand.found.address - target.address).constant
    reason = "it reads {0} from the array that it writes, where the rule has a separate input"
    if distance and operand.found.base == target.base:
        reason = "{0} is an element that another iteration writes, where the rule has a separate input"
    return replace(operand.differ(reason, SLIGHT, "with a separate input"), doubtful=True)


def _follows(loops: frozenset[Loop], order: Mapping[Loop, Loop]) -> str:
    names = sorted(loop_name(each) for each in order.values() if each in loops)
    return listed(names) if names else "no loop"


def _subscript(operand: _Operand) -> Iterator[Difference]:
    wanted, found, loops = operand.wanted, operand.found, operand.loops
    needed = frozenset(loops[each] for each in wanted.loops if each in loops)
    given = found.loops.intersection(loops.values())
    if fault := fault_in(found.address):
        yield _flawed(operand, fault, SLIGHT + PLAIN * (needed != given))
    elif needed != given:
        yield _other_loops(operand, needed, given)
    elif given:
        strides = [found.stride(each) for each in given]
        if any(wanted.stride(each).constant for each in loops) and all(
            x.constant not in (1, -1) for x in strides
        ):
            reason = "no loop walks {0} one element at a time, as the rule needs"
            yield replace(operand.differ(reason, SLIGHT, "with adjacent elements"), doubtful=True)
        elif any(found.stride(x).terms and (found.stride(x).leading[1] < 0) != x.descends for x in given):
            reason = "it walks {0} against the direction of its loop, which the rule does not allow"
            yield replace(operand.differ(reason, 0, "in one direction"), doubtful=True)


def _other_loops(operand: _Operand, needed: frozenset[Loop], given: frozenset[Loop]) -> Difference:
    has, wants = _follows(given, operand.loops), _follows(needed, operand.loops)
    cost = PLAIN if len(needed ^ given) <= 1 + (len(needed) == len(given)) else 2 * PLAIN
    if not operand.found.element:
        reason = f"it sums into the one variable {{0}}, where the rule has an element for each {wants}"
        return Difference(reason, [operand.subject], 2 * GRAVE)
    if operand.is_target and (not needed or not given):
        cost = 2 * GRAVE
    role = "result" if operand.is_target else "operand"
    reason = f"{{0}} depends on {has}, where the rule's {role} depends on {wants}"
    return operand.differ(reason, cost + SLIGHT * operand.is_target, f"with a subscript in {wants}")


def _flawed(operand: _Operand, fault: Fault, cost: float) -> Difference:
    culprit = operand.subject if isinstance(fault.source, n.Variable) else fault.source
    subjects = culprit, operand.subject, _follows(fault.loops, operand.loops), fault.source
    return operand.differ(_FLAWS[fault.flaw], cost, "with a linear subscript", *subjects)
