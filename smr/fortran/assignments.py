"""Lifts assignments to numbers and arrays, and the `forall` around them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from smr.fortran import arrays
from smr.fortran.arrays import Operand
from smr.fortran.names import Names, Overlay
from smr.fortran.operators import convert
from smr.fortran.overlap import Overlap
from smr.fortran.sections import Range, Section
from smr.fortran.source import bracketed, split
from smr.fortran.structure import ASSIGNMENT, NAME, Node, unnamed
from smr.fortran.syntax import Tree, parse
from smr.fortran.values import Values, designator
from smr.ir.expressions import cast
from smr.ir.nodes import Block, Element, Expression, Unsupported
from smr.ir.walk import reads

_Index = tuple[str, str, list[Tree]]
"""Of a `forall` or concurrent loop: its name, type, bounds and step."""


class Assignments(Values):
    @contextmanager
    def _using(self, names: Names) -> Iterator[None]:
        outer, self._names = self._names, names
        yield
        self._names = outer

    @contextmanager
    def owning(self, values: Mapping[str, Expression]) -> Iterator[None]:
        with self._using(Overlay(self._names, values)):
            yield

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

    @staticmethod
    def _limits(texts: list[str]) -> list[Tree]:
        if len(texts) not in (2, 3):
            raise Unsupported("a loop needs two bounds")
        return [parse(each) for each in [*texts, "1"][:3]]
