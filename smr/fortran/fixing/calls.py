"""Spells the calls of a plan, and collects the wrappers that they go through."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from mlir import ir

from smr.fortran.fixing import blas
from smr.fortran.fixing.operations import Text, term, value
from smr.fortran.fixing.terms import called, resolved
from smr.ir.nodes import Unsupported
from smr.ir.polynomial import Polynomial
from smr.launcher.blas import is_routine


@dataclass(frozen=True)
class Reference:
    """A variable or element whose address is passed."""

    path: str
    text: str
    type: str


class Calls:
    def __init__(self, written: Container[str], taken: Container[str]) -> None:
        """`taken` are the names that cannot be given an interface in the file."""
        self._written, self._taken = written, taken
        self.wrappers: dict[str, blas.Wrapper] = {}
        self.addressed: set[str] = set()
        """The temporaries whose addresses matter."""
        self._op: ir.Operation | None = None
        self._letters: dict[str, int | None] = {}
        """What has been stored in each variable, if that was one constant."""
        self._read_letters: set[str] = set()

    def callee(self, op: ir.Operation) -> str:
        self._op = op
        return str(op.attributes["callee"].value)

    def note_assignment(self, target: str, constant: int | None) -> None:
        """A rule in Fortran stores each letter that it passes in a temporary of its own."""
        if target in self._read_letters:
            raise Unsupported("its rule changes an option between calls")
        self._letters[target] = None if target in self._letters else constant

    def spelled(self, symbol: str, operands: Sequence[Text | Reference]) -> Text | str:
        """A statement, or the value of a function."""
        assert self._op is not None
        result = str(self._op.results[0].type) if self._op.results else ""
        arguments = [self._argument(x, str(y.type)) for x, y in zip(operands, self._op.operands, strict=True)]
        if found := blas.translated(*blas.as_cblas(symbol, arguments), result, self._taken):
            wrapper, texts, target = found
        else:
            wrapper = blas.foreign(symbol, arguments, result, is_pure=is_routine(symbol))
            texts, target = [each.text for each in arguments], None
        if not wrapper.is_fortran:
            self.addressed.update(each.text for each in arguments if each.type == blas.ADDRESS)
        if self.wrappers.setdefault(wrapper.name, wrapper) != wrapper:
            raise Unsupported(f"it would call '{symbol}' in two ways")
        call = called(f"@{wrapper.name}", *texts, is_typed=True)
        return value(call, result) if result else f"{target} = {call}" if target else f"call {call}"

    def _argument(self, operand: Text | Reference, type_: str) -> blas.Argument:
        if isinstance(operand, Reference):
            is_written = operand.path in self._written or operand.path.startswith("smr_")
            letter = self._letters.get(operand.text) if operand.type == "i8" else None
            self._read_letters.update([operand.text] * bool(letter))
            return blas.Argument(operand.text, type_, letter, is_written, operand.type)
        constant = resolved(operand).constant if isinstance(operand, Polynomial) else None
        return blas.Argument(term(operand).text, type_, constant)
