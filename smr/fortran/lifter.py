"""Lifts Fortran statements, exactly as written. Anything it does not understand raises Unsupported."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from smr.fortran.assignments import Assignments
from smr.fortran.flow import COUNTED_LOOP, action
from smr.fortran.operators import convert
from smr.fortran.output import temporary
from smr.fortran.source import Statement, bracketed, outline, split
from smr.fortran.structure import ASSIGNMENT, NAME, Node, unnamed
from smr.fortran.syntax import Tree, parse
from smr.ir.expressions import is_integer
from smr.ir.nodes import Block, Expression, If, Load, Unsupported, Variable, While
from smr.silence import REASON, is_silenced


class Lifter(Assignments):
    def block(self, nodes: Sequence[Node]) -> Block:
        with self._output.captured() as block:
            for node in nodes:
                with self._located(node.head):
                    self._node(node)
        return tuple(block)

    @contextmanager
    def _located(self, statement: Statement) -> Iterator[None]:
        outer, self._output.location = self._output.location, statement.location
        try:
            yield
        except Unsupported as reason:
            reason.location = reason.location or statement.location
            raise
        self._output.location = outer

    def private_copy(self, name: str) -> Load:
        if self._names.symbol(name).bounds or self._names.symbol(name).attributes & {
            "pointer",
            "allocatable",
        }:
            raise Unsupported(f"it has its own copy of '{name}', which is not a plain scalar")
        return Load(temporary(name, self._names.number_type(name)))

    def _node(self, node: Node) -> None:
        if is_silenced(node.head.location):
            raise Unsupported(REASON)
        if node.kind == "do":
            self._loop(node)
        elif node.kind == "if":
            self._branches(node.arms)
        elif node.kind == "forall":
            self._forall(node, [])
        elif node.kind == "block":
            self._block_construct(node)
        elif node.kind:
            raise Unsupported(f"it has a '{node.kind}' construct")
        elif action(node.head) == node.head.text:
            self._action(node.head)
        else:
            condition = self._condition(node.head)
            with self._output.captured() as body:
                self._action(node.head)
            self._output.statements.append(If(condition, tuple(body), (), location=node.head.location))

    def _block_construct(self, node: Node) -> None:
        raise Unsupported("it has a 'block' construct")

    def _iteration(self, nodes: Sequence[Node]) -> Block:
        """The body of a loop, in which `if (...) cycle` skips the rest."""
        for position, node in enumerate(nodes):
            if not node.kind and action(node.head) == "cycle" != node.head.text:
                with self._output.captured() as block:
                    block += self.block(nodes[:position])
                    condition = self._condition(node.head)
                return (
                    *block,
                    If(condition, (), self._iteration(nodes[position + 1 :]), location=node.head.location),
                )
        return self.block(nodes)

    def _action(self, statement: Statement) -> None:
        text = action(statement)
        if ASSIGNMENT.fullmatch(outline(text)):
            self._assignment(text, [])
        elif text.startswith("forall("):
            self._forall_assignment(bracketed(text)[1], [bracketed(text)[0]], [])
        elif call := re.fullmatch(rf"call({NAME})(?:\((.*)\))?", text):
            self._call(call[1], list(filter(None, split(call[2] or ""))), statement)
        elif text != "continue":
            raise Unsupported("it has a statement that is not an assignment")

    def _call(self, name: str, arguments: list[str], statement: Statement) -> None:
        raise Unsupported(f"it calls '{name}'")

    def _condition(self, statement: Statement) -> Expression:
        if (value := self._value(parse(bracketed(statement.text)[0]))).type != "i1":
            raise Unsupported("a condition is not logical")
        return value

    def _branches(self, arms: list[tuple[Statement, list[Node]]]) -> None:
        if not arms:
            return
        (head, body), *others = arms
        if "(" not in head.text:
            return self._output.statements.extend(self.block(body))
        condition, then = self._condition(head), self.block(body)
        with self._output.captured() as otherwise:
            self._branches(others)
        self._output.statements.append(If(condition, then, tuple(otherwise), location=head.location))

    def _loop(self, node: Node) -> None:
        text, output = unnamed(node.head.text), self._output
        if re.match(r"do\d*,?while\(\)$", outline(text)):
            with output.captured() as prelude:
                condition = self._condition(node.head)
            body = self.block(node.arms[0][1])
            return output.statements.append(While(tuple(prelude), condition, body, location=output.location))
        if re.match(r"do\d*,?concurrent\(\)", outline(text)):
            return self._concurrent(*bracketed(text), node)
        if not (control := COUNTED_LOOP.match(text)):
            raise Unsupported("a loop has no bounds")
        index = self._names.assigned(control[1])
        if not is_integer(index.type):
            raise Unsupported(f"the loop variable '{control[1]}' is real")
        if not isinstance(index, Variable):
            raise Unsupported(f"the loop variable '{control[1]}' stands for an element")
        with output.counted_loop(index, self._bounds(self._limits(split(control[2])), index.type)):
            output.statements += self._iteration(node.arms[0][1])

    def _bounds(self, limits: list[Tree], type_: str) -> list[Expression]:
        return [convert(self._value(each), type_) for each in limits]

    def _concurrent(self, header: str, locality: str, node: Node) -> None:
        """One order of its iterations is as good as another."""
        output, indices = self._output, self._indices(header)
        own = {name: Load(temporary(name, type_)) for name, type_, _ in indices}
        bounds = [list(map(output.saved, self._bounds(limits, type_))) for _, type_, limits in indices]
        with ExitStack() as loops:
            for index, limits in reversed(list(zip(own.values(), bounds, strict=True))):
                assert isinstance(index.place, Variable)
                loops.enter_context(output.counted_loop(index.place, limits))
            for kind, names in re.findall(r"(\w+)\((.*?)\)", locality):
                if kind not in ("local", "local_init", "shared", "default") and not names.startswith("+:"):
                    raise Unsupported(f"a concurrent loop has '{kind}({names})'")
                for name in split(names) if kind.startswith("local") else []:
                    own[name] = self.private_copy(name)
                    if kind == "local_init":
                        output.store(own[name].place, self._names.scalar(name))
            with self.owning(own):
                output.statements += self._iteration(node.arms[0][1])
