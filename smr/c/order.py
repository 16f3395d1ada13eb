"""Refuses an expression whose result may depend on the order in which its parts run.

The lifter puts the side effects within an expression in front of it. In C that is right, because
anything that could tell is undefined. Calls are another matter, and C++ defines some orders.
"""

from smr.c.inputs import Reachable
from smr.c.syntax import Kind, Node
from smr.ir.nodes import Place, Unsupported, Variable


class Order:
    """Of one full expression."""

    def __init__(self, root: Node | None = None) -> None:
        self._root = root
        self._has_call = self._changes_memory = False
        self.whole = root
        """The part that may be a call with side effects, because nothing else could see them."""

    def note_call(self, call: Node, is_pure: bool) -> None:
        if not is_pure and not (self.whole and self.whole.core is call):
            raise Unsupported("it calls a function with side effects within an expression")
        self._has_call = True
        self._check()

    def note_assignment(self, target: Node, place: Place) -> None:
        is_private = isinstance(place, Variable) and not place.homes and not isinstance(place, Reachable)
        self._changes_memory |= not is_private
        self._check()
        if target.unit.is_cxx and self._root:
            names = (node.variable for node in self._root.descendants() if node.kind == Kind.DECL_REF_EXPR)
            if target.variable and (
                not is_private or sum(name == target.variable for name in names if name) > 1
            ):
                raise Unsupported(f"it assigns '{target.text}' within an expression that may also read it")

    def _check(self) -> None:
        if self._has_call and self._changes_memory:
            raise Unsupported("an expression has both a call and an assignment that the call might see")
