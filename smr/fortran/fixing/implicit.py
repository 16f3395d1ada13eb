"""gfortran makes a variable local to a `block` if nothing declares it and the block is the first to name it."""

import re
from collections.abc import Collection, Iterator

from smr.fortran.fixing.doubts import Doubts
from smr.fortran.fixing.lifting import NamedInputs
from smr.fortran.flow import action, mentions, target
from smr.fortran.program import Program
from smr.fortran.structure import Node


def _has_scope(node: Node) -> bool:
    return node.kind in ("block", "associate") or node.head.text.startswith(("selecttype", "selectrank"))


def _before(nest: Node, enclosed: Collection[Node]) -> Iterator[Node]:
    """The statements in front of a nest whose names are also the nest's."""
    around = set(nest.ancestors())
    for node in nest.unit.executed():
        if node is nest:
            return
        if not any(each in enclosed or _has_scope(each) for each in node.ancestors() if each not in around):
            yield node


def at_risk(
    program: Program,
    nodes: list[Node],
    inputs: NamedInputs,
    used: set[str],
    doubts: Doubts,
    nests: Collection[Node],
) -> list[str]:
    """The variables that must be named in front of the block. `nests` are all that may get one."""
    unit, own = nodes[0].unit, program.statements(nodes[0], nodes[-1])
    names = {
        name
        for name in set().union(*map(mentions, own)) & inputs.types.keys()
        if inputs.scope.find(name) is None and inputs.declared(name).owner is program._scopes.inside(unit)
    }
    unsure = {each.location.line for each in doubts.conditional(unit.head, unit.last)} if names else set()
    for head in (each.head for each in _before(nodes[0], nests) if names):
        is_plain = re.match(r"call|read|print|write", action(head)) and "=" not in action(head)
        is_hidden = head.location.line in unsure
        names -= set() if is_hidden else mentions(head) if is_plain else {target(head) or ""}
    later = [
        x for x in unit.executed() if names and _has_scope(x) and x.head.location.line > own[-1].location.line
    ]
    scoped = set().union(*(mentions(each) for node in later for each in program.statements(node)))
    return sorted(name for name in names if name in used | scoped or inputs.meaning(name).is_read_later())
