"""What the names in a statement stand for. A component has a path, such as `layers(l)%weights`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from smr.fortran.declarations import names_in
from smr.fortran.sections import Array
from smr.fortran.source import split
from smr.fortran.symbols import Record, Scope, Symbol, type_of
from smr.ir.nodes import Expression, Load, Place, Unsupported, Variable

_FORBIDDEN = {"volatile", "asynchronous", "codimension", "external", "assumed-rank", "type", "cray_pointee"}


def root_of(path: str) -> str:
    return path.partition("%")[0].partition("(")[0]


class Names(ABC):
    scope: Scope
    hidden: frozenset[str] = frozenset()
    """The names that a construct has taken from the scope."""

    @abstractmethod
    def declared(self, name: str) -> Symbol: ...

    @abstractmethod
    def scalar(self, path: str) -> Expression: ...

    @abstractmethod
    def assigned(self, path: str) -> Place: ...

    @abstractmethod
    def array(self, path: str) -> Array: ...

    def fix_element(self, array: str, subscripts: list[str]) -> None:
        """Makes sure that an element of an array of structures is the same one throughout the nest."""
        raise Unsupported(f"it uses a component of an element of '{array}'")

    def symbol(self, path: str) -> Symbol:
        owner, _, name = path.rpartition("%")
        if owner:
            subscripts = split(owner[:-1].rpartition("(")[2]) if owner.endswith(")") else []
            owner = owner.rpartition("(")[0] if subscripts else owner
            record = type_of(parent := self.symbol(owner), owner)
            if subscripts and len(subscripts) == len(parent.bounds):
                self.fix_element(owner, subscripts)
            if (
                len(parent.bounds) != len(subscripts)
                or not isinstance(record, Record)
                or name not in record.components
            ):
                raise Unsupported(f"'{path}' is not a known component of a scalar")
            symbol = record.components[name]
        else:
            symbol = self.declared(name)
        if forbidden := symbol.attributes & _FORBIDDEN:
            raise Unsupported(f"'{path}' is declared {min(forbidden)}")
        return symbol

    def number_type(self, path: str) -> str:
        """Also of a logical scalar."""
        symbol = self.symbol(path)
        if not isinstance(type_ := type_of(symbol, path), str) or (type_ == "i1" and symbol.bounds):
            raise Unsupported(f"'{path}' does not hold numbers")
        return type_


class Overlay(Names):
    """Inside a construct that has scalars of its own, which only borrow the names of others."""

    def __init__(self, outer: Names, own: Mapping[str, Expression]) -> None:
        self._outer, self._own = outer, own
        self.scope, self.hidden = outer.scope, outer.hidden.union(own)

    def declared(self, name: str) -> Symbol:
        return Symbol(self._own[name].type) if name in self._own else self._outer.declared(name)

    def fix_element(self, array: str, subscripts: list[str]) -> None:
        if names_in(",".join(subscripts)) & self._own.keys():
            super().fix_element(array, subscripts)
        self._outer.fix_element(array, subscripts)

    def scalar(self, path: str) -> Expression:
        return self._own[path] if path in self._own else self._outer.scalar(path)

    def assigned(self, path: str) -> Place:
        match self._own.get(path):
            case None:
                return self._outer.assigned(path)
            case Load(Variable() as variable) if variable.type != "i1":
                return variable
        raise Unsupported(f"it assigns to '{path}'")

    def array(self, path: str) -> Array:
        return self._outer.array(path)
