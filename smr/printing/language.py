"""What the printer asks of a language. Types are MLIR's, and `Text` is the language's own expression."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from mlir import ir

Text = TypeVar("Text")


@dataclass(frozen=True)
class View(Generic[Text]):
    base: str
    element: str
    """The language's name for its type."""
    offset: Text
    sizes: tuple[Text, ...] = ()
    strides: tuple[Text, ...] = ()
    is_variable: bool = False
    only_element: str | None = None

    def dimensions(self) -> list[tuple[Text, Text]]:
        return list(zip(self.sizes, self.strides, strict=True))


class Language(Protocol[Text]):
    """Each also has a run-time library with the tests of a guard, such as `smr_disjoint`."""

    def type_name(self, type_: str) -> str: ...
    def variable(self, name: str, type_: str) -> Text: ...
    def constant(self, value: float, type_: str) -> Text: ...
    def call(self, function: str, arguments: list[Text]) -> Text: ...
    def comparison(self, predicate: str, left: Text, right: Text, type_: str) -> Text: ...
    def operation(self, op: str, operands: list[Text], source: str, target: str, exact: bool) -> Text: ...
    def conjunction(self, conditions: list[Text]) -> Text: ...

    def choice(self, op: ir.Operation, condition: Text, then: Text, otherwise: Text) -> Text:
        """For an `scf.if` that only computes a value."""

    def element(self, view: View[Text], position: Text) -> Text: ...
    def pointer(self, view: View[Text]) -> Text: ...
    def element_size(self, view: View[Text]) -> Text: ...
    def is_measurable(self, reach: Text) -> Text: ...
    def is_finite(self, view: View[Text]) -> Text: ...

    def declaration(self, name: str, type_: str, value: Text | None = None) -> list[str]: ...
    def assignment(self, target: Text, value: Text) -> str: ...
    def call_statement(self, call: Text) -> str: ...
    def counted_loop(self, counter: str, range_: list[Text], type_: str, body: list[str]) -> list[str]: ...
    def while_loop(self, prelude: list[str], test: Text, body: list[str]) -> list[str]: ...

    def branch(self, conditions: list[Text], then: list[str], otherwise: list[str]) -> list[str]:
        """A condition is evaluated only if those before it hold."""


def indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
