"""What the names of a program stand for."""

import difflib
import re
from collections.abc import Iterable

from pgc.source import Location, SourceError
from xpt import limits
from xpt.model import NUMBERS, Number, Resource
from xpt.syntax import Term

Meaning = Resource | Number | bytes
_NUMBERED = re.compile(r"(s|input|output)_(0|[1-9][0-9]*)")


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name.lower(), by_lower, 1)
    return f"; did you mean '{by_lower[close[0]]}'?" if close else ""


def described(meaning: Meaning) -> str:
    if isinstance(meaning, Resource):
        return f"{'a' if meaning.kind == 'stack' else 'an'} {meaning.kind}"
    return "a string" if isinstance(meaning, bytes) else "a number"


class Names:
    def __init__(self, inferred: dict[str, str]) -> None:
        """`inferred` has the types that stacks without one are known to need so far, and gets any others."""
        self._meanings: dict[str, Meaning] = {}
        self._inferred = inferred
        self._untyped: set[str] = set()
        self._counts = {"input": 0, "output": 0, "stack": 0}

    def declare(self, name: Term, meaning: Meaning) -> None:
        kind = meaning.kind if isinstance(meaning, Resource) else "parameter"
        numbered = _NUMBERED.fullmatch(name.text)
        if name.text in self._meanings:
            raise SourceError(name.location, f"'{name.text}' has been declared or used already")
        if name.text == "_" or (numbered and not kind.startswith(numbered[1])):
            raise SourceError(name.location, f"'{name.text}' cannot be the name of {described(meaning)}")
        if isinstance(meaning, Resource):
            self._count(meaning, int(numbered[2][:9]) if numbered and kind != "stack" else 0, name.location)
            if not meaning.element:
                self._untyped.add(name.text)
                meaning.element = self._inferred.get(name.text, "i64")
        self._meanings[name.text] = meaning

    def _count(self, resource: Resource, number: int, where: Location) -> None:
        kind = resource.kind.replace("array", "stack")
        self._counts[kind] += 1
        most = limits.STACKS if kind == "stack" else limits.STREAMS
        if max(self._counts[kind], number + 1) > most:
            raise SourceError(where, f"a program may have {most} {kind}s{' and arrays' * (kind == 'stack')}")
        if resource.length + sum(each.length for each in self.of_kind("array")) > limits.ARRAY_ELEMENTS:
            raise SourceError(where, f"a program's arrays may have {limits.ARRAY_ELEMENTS:,} elements in all")

    def find(self, name: Term) -> Meaning:
        if name.text not in self._meanings:
            if name.text == "_":
                raise SourceError(name.location, "'_' discards a value, and has none")
            if not (numbered := _NUMBERED.fullmatch(name.text)):
                hint = suggestion(name.text, [*self._meanings, "input_0", "output_0", "s_0"])
                hint = hint or f"; for a variable, add 'stack {name.text}'"
                raise SourceError(name.location, f"'{name.text}' is not declared{hint}")
            is_stack = numbered[1] == "s"
            self.declare(
                name, Resource("stack" if is_stack else numbered[1], name.text, "" if is_stack else "u8")
            )
        return self._meanings[name.text]

    def resource(self, term: Term, *kinds: str) -> Resource:
        meaning = self.find(term) if term.kind == "name" else None
        if isinstance(meaning, Resource) and meaning.kind in kinds:
            return meaning
        wanted = " or ".join(described(Resource(kind, "", "")) for kind in kinds)
        found = f", but '{term.text}' is {described(meaning)}" if meaning is not None else ""
        raise SourceError(term.location, f"expected {wanted}{found}")

    def note_flow(self, target: Resource, type_: str) -> None:
        if target.name in self._untyped and NUMBERS.index(type_) > NUMBERS.index(target.element):
            self._inferred[target.name] = target.element = type_

    def of_kind(self, *kinds: str) -> tuple[Resource, ...]:
        return tuple(x for x in self._meanings.values() if isinstance(x, Resource) and x.kind in kinds)

    def streams(self, kind: str) -> tuple[Resource, ...]:
        """A numbered one has its number's place. The gaps go to named ones, and then to unused ones."""
        numbered = {int(m[2]): x for x in self.of_kind(kind) if (m := _NUMBERED.fullmatch(x.name))}
        named = [each for each in self.of_kind(kind) if each not in numbered.values()]
        count = max(len(numbered) + len(named), max(numbered, default=0) + 1)
        return tuple(
            numbered.get(place) or (named.pop(0) if named else Resource(kind, f"{kind}_{place}", "u8"))
            for place in range(count)
        )
