"""The control flow of a unit, as far as it says whether a variable is read again after a nest."""

import re
from collections.abc import Callable
from functools import cache

from smr.fortran.declarations import names_in
from smr.fortran.source import Statement, bracketed
from smr.fortran.structure import ASSIGNMENT, NAME, Node, unnamed

COUNTED_LOOP = re.compile(rf"do\d*,?({NAME})=(.*)")
_JUMP = re.compile(r"goto|^assign|^if\(.*\)\d+,|[(,](?:err|end|eor)=\d|call.*[(,][*&]\d")
# Without blanks, these run into the name that follows them.
_KEYWORD = re.compile(
    r"(?:call|goto|return|(?:error)?stop|pause|print|read|rewind|backspace|endfile|flush|assign\d+to)(.+)"
)


@cache
def mentions(statement: Statement) -> set[str]:
    names = names_in(statement.text)
    names |= {rest[1] for name in names if (rest := _KEYWORD.match(name))}
    loop = COUNTED_LOOP.match(unnamed(statement.text))
    return names | {loop[1]} if loop else names


def assigned(node: Node) -> tuple[str, str] | None:
    """The variable that a statement sets whenever it runs, and the text that it reads first."""
    text = unnamed(node.head.text)
    found = COUNTED_LOOP.match(text) if node.kind == "do" else re.match(rf"({NAME})=(?!>)(.*)", text)
    return (found[1], found[2]) if found else None


def action(statement: Statement) -> str:
    """What a statement does, apart from the condition of a one-line `if`."""
    conditional = statement.outline.startswith("if()") and not ASSIGNMENT.fullmatch(statement.outline)
    return bracketed(statement.text)[1] if conditional else statement.text


def target(statement: Statement) -> str | None:
    """The variable that a statement may set."""
    found = COUNTED_LOOP.match(unnamed(statement.text)) if "," in statement.outline else None
    found = found or re.match(rf"({NAME})=", action(statement))
    return found[1] if found else None


class Flow:
    """It has every path that the program has, and a few more."""

    def __init__(self, unit: Node) -> None:
        self._following: dict[Node, set[Node]] = {}
        self._inside: dict[Node, set[Node]] = {}
        self._link(unit.arms[0][1], set())
        self._labelled: dict[int | None, set[Node]] = {}
        for node in self._following:
            self._labelled.setdefault(node.head.label, set()).add(node)
            if node.kind:
                for statement in (node.last, *(head for head, _ in node.arms[1:])):
                    self._labelled.setdefault(statement.label, set()).update(self._around(node))
        self._labelled.pop(None, None)
        self._jumps = {node: self._labels(node.head) for node in self._following}
        self.targets: set[int | None] = set().union(*self._jumps.values())

    def _link(self, block: list[Node], following: set[Node]) -> None:
        for node in reversed(block):
            self._following[node] = following
            self._inside[node] = {arm[0] for _, arm in node.arms if arm}
            for _, arm in node.arms:
                self._link(arm, self._around(node) if node.kind == "do" else following)
            following = {node}

    def _around(self, node: Node) -> set[Node]:
        """Where control may go from the end of a construct's body."""
        tests_again = node.kind == "do" and not assigned(node)
        return self._following[node] | self._inside[node] | ({node} if tests_again else set())

    def _labels(self, statement: Statement) -> set[int | None]:
        if not _JUMP.search(statement.text) or ASSIGNMENT.fullmatch(statement.outline):
            return set()
        if re.search(r"goto[a-z]", statement.text):
            return set(self._labelled)
        numbers = set(map(int, re.findall(r"\d{1,9}", action(statement))))
        return {label for label in self._labelled if label in numbers}

    def _successors(self, node: Node) -> set[Node]:
        successors = self._following[node] | self._inside[node]
        successors = successors.union(*(self._labelled[label] for label in self._jumps[node]))
        if action(node.head).startswith(("exit", "cycle")):
            return successors.union(
                *(self._around(each) for each in node.ancestors() if each in self._inside)
            )
        return successors

    def is_read_after(self, nest: Node, name: str, means_same: Callable[[Node], bool]) -> bool:
        """`means_same` says whether the name is surely the same variable in another statement."""
        pending, seen = list(self._following[nest]), set()
        while pending:
            if (node := pending.pop()) in seen:
                continue
            seen.add(node)
            target = assigned(node)
            if target and target[0] == name and name not in names_in(target[1]) and means_same(node):
                continue
            heads = (node.head, *(head for head, _ in node.arms), *(each.head for each in node.declarations))
            if any(name in mentions(head) for head in heads):
                return True
            pending += self._successors(node)
        return False
