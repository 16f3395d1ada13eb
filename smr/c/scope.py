"""What a whole function says about its variables: who can reach them, and where they are still needed."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate

from clang.cindex import Cursor, StorageClass, TLSKind

from smr.c import references, types
from smr.c.syntax import ASSIGNMENTS, FUNCTIONS, Kind, Node

LOOPS = (Kind.FOR_STMT, Kind.WHILE_STMT, Kind.DO_STMT, Kind.CXX_FOR_RANGE_STMT)
Span = tuple[int, int]


@dataclass(frozen=True)
class _Read:
    assigned_at: int
    """Where an assignment ends that always comes before the read."""
    position: int
    loop: Span | None
    """The outermost loop that can repeat the read without repeating that assignment."""

    @property
    def last(self) -> int:
        """Where the text ends from which control can get here without a jump."""
        return self.loop[1] if self.loop else self.position

    def may_see(self, start: int, end: int) -> bool:
        """Whether control can get here from the text in that range, and miss the assignment."""
        repeats = self.loop is not None and self.loop[0] < start and end <= self.last
        return self.assigned_at <= end and (self.position >= end or repeats)


class _Reads:
    """Those of one variable, ordered so that a question about one loop need not look at all."""

    def __init__(self, reads: list[_Read], labels: list[int]) -> None:
        self._reads = sorted(reads, key=lambda read: read.assigned_at)
        self._reach = list(accumulate((max(read.last, read.position) for read in self._reads), max))
        labels = sorted(labels)
        self._after_jump = any(
            bisect_left(labels, read.assigned_at) < bisect_right(labels, read.last) for read in reads
        )

    def may_see(self, start: int, end: int) -> bool:
        first = bisect_left(self._reach, end)
        stop = bisect_right(self._reads, end, key=lambda read: read.assigned_at)
        return self._after_jump or any(self._reads[at].may_see(start, end) for at in range(first, stop))


def assigned_variable(node: Node) -> Cursor | None:
    return node.children[0].core.variable if node.operator in ASSIGNMENTS else None


def is_automatic(variable: Cursor) -> bool:
    in_function = variable.kind == Kind.PARM_DECL or variable.semantic_parent.kind in FUNCTIONS
    lasting = variable.storage_class in (StorageClass.STATIC, StorageClass.EXTERN)
    return in_function and not lasting and variable.tls_kind == TLSKind.NONE


class Scope:
    def __init__(self, function: Node, read_by_directives: Collection[str] = ()) -> None:
        self._read_by_directives = read_by_directives
        self._escaped: set[Cursor] = set()
        self._modified: set[Cursor] = set()
        self._named: dict[str, set[Cursor]] = defaultdict(set)
        self._reads: dict[Cursor, list[_Read]] = defaultdict(list)
        self._ordered_reads: dict[Cursor, _Reads] = {}
        self._labels: list[int] = []
        self._own: set[Cursor] = set()
        self._captured: set[Cursor] = set()
        self.function = function
        self.declared_names: set[str] = set()
        self._visit(function, {}, ())
        if function.unit.is_cxx:
            self._find_references()

    def owns(self, variable: Cursor) -> bool:
        """Whether each call of the function makes the variable anew."""
        return variable in self._own

    def keeps_its_value(self, variable: Cursor) -> bool:
        fixed = variable.type.get_canonical().is_const_qualified()
        return self.owns(variable) and (
            fixed or not (variable in self._modified or variable in self._escaped)
        )

    def is_unique(self, variable: Cursor) -> bool:
        return self._named[variable.spelling] == {variable}

    def is_exposed(self, variable: Cursor) -> bool:
        """Whether a pointer or another function can reach it."""
        return variable in self._escaped or variable in self._captured or not self.owns(variable)

    def is_live_after(self, variable: Cursor, start: int, end: int) -> bool:
        """Whether a value that the text in that range leaves in the variable may be read."""
        if self.is_exposed(variable) or variable.spelling in self._read_by_directives:
            return True
        if variable not in self._ordered_reads:
            self._ordered_reads[variable] = _Reads(self._reads[variable], self._labels)
        return self._ordered_reads[variable].may_see(start, end)

    def constant_named(self, name: str) -> Cursor | None:
        """The only variable of that name, if it keeps its first value."""
        if len(self._named[name]) != 1:
            return None
        (variable,) = self._named[name]
        return None if variable in self._modified or self.is_exposed(variable) else variable

    def _visit(self, node: Node, assigned: dict[Cursor, int], loops: tuple[Span, ...]) -> None:
        """`assigned` says where each variable was last assigned for certain."""
        kind, children = node.kind, node.children
        if kind.is_declaration():
            self.declared_names.add(node.cursor.spelling)
        if kind == Kind.DECL_REF_EXPR and (variable := node.variable):
            at = assigned.get(variable, -1)
            self._reads[variable].append(_Read(at, node.start, next((s for s in loops if s[0] >= at), None)))
            self._named[variable.spelling].add(variable)
        elif kind in (Kind.VAR_DECL, Kind.PARM_DECL):
            self._named[node.cursor.spelling].add(node.cursor)
            if is_automatic(node.cursor):
                self._own.add(node.cursor)
            if types.is_reference(node.type) or any(child.kind.is_attribute() for child in children):
                self._escaped.add(node.cursor)
        elif kind in (Kind.LABEL_STMT, Kind.CASE_STMT, Kind.DEFAULT_STMT):
            self._labels.append(node.start)
        elif kind == Kind.ASM_STMT or node.operator == "&":
            operands = node.descendants() if kind == Kind.ASM_STMT else _possible_objects(children[0])
            self._escaped.update(filter(None, (operand.variable for operand in operands)))
        elif variable := assigned_variable(node):
            self._modified.add(variable)
            children = children[node.operator == "=" :]

        if kind == Kind.COMPOUND_STMT:
            return self._visit_block(children, assigned, loops)
        if kind == Kind.SWITCH_STMT and children[1].kind == Kind.COMPOUND_STMT:
            self._visit(children[0], assigned, loops)
            return self._visit_block(children[1].children, assigned, loops, in_switch=True)
        if kind in LOOPS:
            start = node.start
            if kind == Kind.FOR_STMT and (first := node.for_parts()[0]):
                self._visit(first, assigned, loops)
                assigned, children, start = assigned | _assignments(first), children[1:], first.end
            loops = (*loops, (start, node.end))
        for child in children:
            self._visit(child, assigned, loops)

    def _find_references(self) -> None:
        self._escaped.update(references.escaping(self.function))
        for node in self.function.descendants():
            if node.kind == Kind.LAMBDA_EXPR and node is not self.function:
                self._captured |= references.captured(node)
            self._escaped.update(*(self._named[name] for name in references.hidden_names(node)))

    def _visit_block(
        self, block: list[Node], outer: dict[Cursor, int], loops: tuple[Span, ...], in_switch: bool = False
    ) -> None:
        assigned = dict(outer)
        for statement in block:
            while in_switch and statement.kind in (Kind.CASE_STMT, Kind.DEFAULT_STMT):
                assigned, statement = dict(outer), statement.children[-1]
            self._visit(statement, assigned, loops)
            assigned |= _assignments(statement)


def _possible_objects(operand: Node) -> list[Node]:
    """What `&operand` may point to, if that is a whole variable."""
    operand = operand.bare
    if operand.kind in (Kind.ARRAY_SUBSCRIPT_EXPR, Kind.MEMBER_REF_EXPR) or operand.operator == "*":
        return []
    return list(operand.descendants())


def _assignments(statement: Node) -> dict[Cursor, int]:
    """The variables that a statement certainly gives a new value."""
    if statement.kind == Kind.DECL_STMT:
        return {child.cursor: statement.end for child in statement.children if child.kind == Kind.VAR_DECL}
    if statement.operator not in ("=", ","):
        return {}
    found = _assignments(statement.children[0].core) | _assignments(statement.children[1].core)
    if statement.operator == "=" and (variable := assigned_variable(statement)):
        found[variable] = statement.end
    return found
