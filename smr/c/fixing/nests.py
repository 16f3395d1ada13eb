"""A winner as its author wrote it, with the functions that were read in the place of their calls."""

from dataclasses import dataclass
from functools import cached_property

from clang.cindex import Cursor

from smr.c.fixing.macros import Lookup
from smr.c.fixing.passages import Passage, Passages
from smr.c.program import Procedure, Statement
from smr.c.surroundings import end_of
from smr.c.syntax import Kind, Node
from smr.ir.nodes import Unsupported
from smr.search import Candidate


@dataclass(eq=False)
class WrittenNest:
    winner: Candidate[Statement]
    passages: Passages

    @property
    def run(self) -> list[Statement]:
        return [site.source for site in self.winner.sites]

    @property
    def procedure(self) -> Procedure:
        return self.run[0].procedure

    @property
    def outermost(self) -> Node:
        """The function around its lambda, or else its own."""
        around = (each for each in self.passages.program.functions if each.start <= self.start < each.end)
        return next(around, self.procedure.node)

    @property
    def start(self) -> int:
        return self.run[0].node.start

    @cached_property
    def end(self) -> int:
        return end_of(self.run[-1].node, self.passages.program)

    @cached_property
    def statements(self) -> list[Node]:
        return self.procedure.siblings(self.run[0].node, self.run[-1].node)

    @property
    def passage(self) -> Passage:
        return self.passages.read(self.start, self.end)

    @cached_property
    def macro(self) -> Lookup:
        return self.passages.macros.at(self.start)

    @cached_property
    def helpers(self) -> list[Node]:
        found: dict[Cursor, Node] = {}
        pending = list(self.statements)
        while pending:
            for call in (node for node in pending.pop().descendants() if node.kind == Kind.CALL_EXPR):
                definition = self.passages.program.definitions.of(call.callee) if call.callee else None
                if definition and definition.node.cursor not in found:
                    found[definition.node.cursor] = definition.node
                    pending.append(definition.node)
        return list(found.values())

    @cached_property
    def _defaults(self) -> list[Node]:
        """Earlier declarations of its helpers that have default arguments."""
        first = (Node(x.cursor.canonical, x.unit) for x in self.helpers if x.cursor.canonical != x.cursor)
        return [
            each for each in first if any("=" in x.text for x in each.children if x.kind == Kind.PARM_DECL)
        ]

    @cached_property
    def nodes(self) -> list[Node]:
        """All that the plan was made from."""
        return [
            node for root in self.statements + self.helpers + self._defaults for node in root.descendants()
        ]

    @cached_property
    def texts(self) -> list[Passage]:
        """Its own, and those of its helpers."""
        found = [self.passage]
        for helper in self.helpers + self._defaults:
            name = helper.cursor.spelling
            try:
                found.append(self.passages.read(helper.start, helper.end))
            except Unsupported as reason:
                raise Unsupported(f"it relies on '{name}', and {reason}") from None
            if found[-1].conditions or not self.passages.is_compiled_with(helper.start, self.start):
                raise Unsupported(f"it relies on '{name}', which depends on an #if")
        return found

    @property
    def may_have_names(self) -> bool:
        """For what its plan has as numbers."""
        if self.passages.program.unit.is_cxx or any(text.expansions for text in self.texts):
            return True
        return any(node.kind == Kind.DECL_REF_EXPR and not node.variable for node in self.nodes)

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end

    def declares(self, declaration: Cursor) -> bool:
        """Itself or in a helper."""
        offset = declaration.location.offset
        return self.holds(offset) or any(each.start <= offset < each.end for each in self.helpers)

    def can_repeat(self, node: Node) -> bool:
        """Whether the text of an expression means the same in front of the nest."""
        named = (each.cursor.referenced for each in node.descendants() if each.kind in _REFERENCES)
        return self.holds(node.start) and not any(each and self.holds(each.location.offset) for each in named)


_REFERENCES = (Kind.DECL_REF_EXPR, Kind.TYPE_REF)
