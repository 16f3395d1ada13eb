"""Lifts Fortran statements, exactly as written. Anything it does not understand raises Unsupported."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from smr.fortran import arrays
from smr.fortran.arrays import Operand
from smr.fortran.flow import COUNTED_LOOP, action
from smr.fortran.names import Names, Overlay
from smr.fortran.operators import convert
from smr.fortran.output import temporary
from smr.fortran.overlap import Overlap
from smr.fortran.sections import Range, Section
from smr.fortran.source import Statement, bracketed, outline, split
from smr.fortran.structure import ASSIGNMENT, NAME, Node, unnamed
from smr.fortran.syntax import Tree, parse
from smr.fortran.values import Values, designator
from smr.ir.expressions import cast, is_integer
from smr.ir.nodes import Block, Element, Expression, If, Load, Unsupported, Variable, While
from smr.ir.walk import reads

_Index = tuple[str, str, list[Tree]]
"""Of a `forall` or concurrent loop: its name, type, bounds and step."""


class Lifter(Values):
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

    @contextmanager
    def _using(self, names: Names) -> Iterator[None]:
        outer, self._names = self._names, names
        yield
        self._names = outer

    @contextmanager
    def owning(self, values: Mapping[str, Expression]) -> Iterator[None]:
        with self._using(Overlay(self._names, values)):
            yield

    def private_copy(self, name: str) -> Load:
        if self._names.symbol(name).bounds or self._names.symbol(name).attributes & {
            "pointer",
            "allocatable",
        }:
            raise Unsupported(f"it has its own copy of '{name}', which is not a plain scalar")
        return Load(temporary(name, self._names.number_type(name)))

    def _node(self, node: Node) -> None:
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

    def _assignment(self, text: str, forall: list[Expression]) -> None:
        """`forall` has the counters of those around it."""
        output = self._output
        target, _, value = parse(text, "Assignment_Stmt").items
        path, subscripts = designator(target) or ("", None)
        if not path or (forall and subscripts is None):
            raise Unsupported(f"it assigns to '{target}'")
        if subscripts is None and not self._names.symbol(path).bounds:
            place = self._names.assigned(path)
            return output.store(place, convert(self._value(value), place.type))
        with output.captured() as prelude:
            section, operand = self._section(path, subscripts), self._operand(value)
        if subscripts is None:
            self._assigns_whole(path, operand)
        if not section.ranges and not forall:
            output.statements += prelude
            element = output.element(section.array, section.subscripts_at(()))
            return output.store(element, convert(self._scalar(operand), element.type))
        if not forall or section.ranges:
            if forall and any(isinstance(each, Element) for each in reads(tuple(prelude))):
                raise Unsupported("a 'forall' assigns arrays, and computes a scalar from others")
            output.statements += prelude
            prelude.clear()
        self._store_at_once(section, operand, tuple(prelude), forall)

    @staticmethod
    def _scalar(operand: Operand) -> Expression:
        if operand.shape:
            raise Unsupported("it assigns an array to one number")
        return operand.at(())

    def _assigns_whole(self, path: str, operand: Operand) -> None:
        """An allocatable array keeps its memory, because the guard tests that the shapes agree."""

    def _store_at_once(
        self, section: Section, operand: Operand, prelude: Block, forall: list[Expression]
    ) -> None:
        output = self._output
        shape = arrays.elements(output, section, "").shape
        arrays.conform(output, shape, operand.shape or shape)
        with output.positions([each.value for each in shape]) as at:
            target = output.element(section.array, section.subscripts_at(at))
            with output.captured() as body:
                output.store(target, convert(operand.at(at), target.type))
            overlap = Overlap(output, target)
            if not overlap.is_one_to_one(forall):
                raise Unsupported("a 'forall' may assign to an element twice")
            output.statements += overlap.guarded([*prelude, *body])

    def _forall(self, node: Node, headers: list[str]) -> None:
        """Each of its assignments is complete before the next one starts."""
        text = unnamed(node.head.text)
        if ASSIGNMENT.fullmatch(node.head.outline):
            return self._forall_assignment(text, headers, [])
        if not text.startswith("forall("):
            raise Unsupported("a 'forall' has a mask")
        header, assignment = bracketed(text)
        if assignment:
            return self._forall_assignment(assignment, [*headers, header], [])
        for inner in node.arms[0][1]:
            self._forall(inner, [*headers, header])

    def _forall_assignment(self, text: str, headers: list[str], counters: list[Expression]) -> None:
        if not headers:
            return self._assignment(text, counters)
        indices = self._indices(headers[0])
        with self._output.captured() as prelude:
            ranges = [Range.between(*map(self._index, limits)) for _, _, limits in indices]
        if any(isinstance(each, Element) for each in reads((*prelude, *(each.extent for each in ranges)))):
            raise Unsupported("a 'forall' reads its bounds from an array")
        self._output.statements += prelude
        with self._output.positions([each.extent for each in ranges]) as at:
            values = {
                name: cast("index_cast", range_.at(position), type_)
                for (name, type_, _), range_, position in zip(indices, ranges, at, strict=True)
            }
            with self.owning(values):
                self._forall_assignment(text, headers[1:], counters + at)

    def _indices(self, header: str) -> list[_Index]:
        given = re.match(r"integer(?:\((?:kind=)?(\w+)\))?::", header)
        default = self._names.scope.dialect.integer_kind
        type_ = given and self._type("integer", given[1] and parse(given[1]), default)
        indices = []
        for text in split(header[given.end() if given else 0 :]):
            if not (control := re.fullmatch(rf"({NAME})=([^=].*)", text)):
                raise Unsupported("a 'forall' or concurrent loop has a mask")
            limits = self._limits(split(control[2], ":"))
            indices.append((control[1], type_ or self._names.number_type(control[1]), limits))
        return indices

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

    @staticmethod
    def _limits(texts: list[str]) -> list[Tree]:
        if len(texts) not in (2, 3):
            raise Unsupported("a loop needs two bounds")
        return [parse(each) for each in [*texts, "1"][:3]]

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
