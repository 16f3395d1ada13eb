"""What names stand for inside a procedure that is inlined."""

from collections.abc import Callable
from dataclasses import dataclass

from smr.fortran.names import Names
from smr.fortran.output import temporary
from smr.fortran.sections import Array
from smr.fortran.symbols import LASTING, Scope, Symbol
from smr.ir.nodes import Element, Expression, Load, Place, Unsupported, Variable

_NOT_PLAIN = LASTING | {
    "common",
    "equivalence",
    "pointer",
    "allocatable",
    "parameter",
    "volatile",
    "external",
}


def is_plain_local(symbol: Symbol, scope: Scope) -> bool:
    """A scalar that starts anew each time, and has one name."""
    is_saved = "dummy" not in symbol.attributes and (scope.saves_all or scope.dialect.static_locals)
    return not (is_saved or symbol.bounds or symbol.attributes & _NOT_PLAIN)


@dataclass(frozen=True)
class Alias:
    """A scalar or structure of the caller."""

    names: Names
    path: str


class Frame(Names):
    def __init__(self, scope: Scope, declared: Callable[[str], Symbol], nest: Names) -> None:
        """`nest` has the names of the place where the patch will stand."""
        self.scope, self._declared, self._nest = scope, declared, nest
        self.bindings: dict[str, Alias | Place | Array] = {}
        self.changes_caller = False

    def declared(self, name: str) -> Symbol:
        return self._declared(name)

    def _binding(self, path: str) -> Alias | Place | Array:
        name, separator, components = path.partition("%")
        if name not in self.bindings:
            self.bindings[name] = self._unbound(name)
        if not components or not isinstance(owner := self.bindings[name], Alias):
            return self.bindings[name]
        alias = Alias(owner.names, owner.path + separator + components)
        if alias.names.symbol(alias.path) is not self.symbol(path):
            raise Unsupported(f"'{name}' has another type than '{owner.path}'")
        return alias

    def _unbound(self, name: str) -> Alias | Variable:
        symbol, scope = self.symbol(name), self.scope
        if symbol.owner is not scope:
            if not symbol.is_same(self._nest.declared(name)):
                raise Unsupported(f"it calls a procedure that uses '{name}', which cannot be named here")
            return Alias(self._nest, name)
        if not is_plain_local(symbol, scope) or name in scope.dummies:
            raise Unsupported(f"it calls a procedure whose '{name}' is not a plain local scalar")
        return temporary(name, self.number_type(name))

    def scalar(self, path: str) -> Expression:
        binding = self._binding(path)
        if isinstance(binding, Array):
            raise Unsupported(f"it uses the array '{path}' as one number")
        return binding.names.scalar(binding.path) if isinstance(binding, Alias) else Load(binding)

    def assigned(self, path: str) -> Place:
        binding = self._binding(path)
        if isinstance(binding, Array) or self.number_type(path) == "i1":
            raise Unsupported(f"it assigns to '{path}', which is not one number")
        self.changes_caller |= isinstance(binding, Alias | Element)
        return binding.names.assigned(binding.path) if isinstance(binding, Alias) else binding

    def array(self, path: str) -> Array:
        binding = self._binding(path)
        if not isinstance(binding, Alias | Array):
            raise Unsupported(f"'{path}' is not an array")
        return binding.names.array(binding.path) if isinstance(binding, Alias) else binding
