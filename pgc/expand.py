"""A PGL file as the rules that it stands for."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pgc import limits, pat
from pgc.checking import check_family
from pgc.counting import count_family
from pgc.forest import Body, Family, Picks, assignments
from pgc.library import Library
from pgc.pat import Code, Rule
from pgc.rendering import Rendering, origin_in
from pgc.resolve import Resolver
from pgc.source import FileError, Location, SourceError
from pgc.variants import spell, spell_in_batches


class Program:
    """The declarations of a PGL file. Making one expands nothing; `load` also checks the variants."""

    def __init__(self, path: Path, language: str) -> None:
        if language not in ("c", "f90"):
            raise ValueError(f"PGL is written for 'c' or 'f90', not {language!r}")
        library = Library(path, language)
        resolver = Resolver(library, language)
        self._language = language
        self._families = list(map(resolver.family, library.declarations))
        self._counts = list(map(count_family, self._families))
        self.files = library.files  # the real paths of the file and of its imports
        self.warnings = list(resolver.warnings.values())
        if not self._families:
            self.warnings.append(
                FileError(Location(str(path), 1, 1), "there is no 'decl', so there are no rules")
            )

    def check(self) -> None:
        for family in self._families:
            check_family(family, self._language)

    def count(self) -> int:
        return sum(self._counts)

    def rules(self) -> Iterator[Rule]:
        for family, types, condition, replacement in self._typed_families():
            for text, picks in spell(family.pattern, types):
                pattern = Code(text, partial(origin_in, family.pattern, dict(picks)))
                yield Rule(self._language, pattern, condition, replacement, family.location)

    def pat(self) -> Iterator[bytes]:
        """The rules as a PAT file, in pieces."""
        for family, types, condition, replacement in self._typed_families():
            before, after = pat.opening(self._language), pat.closing(condition, replacement)
            yield from spell_in_batches(family.pattern, types, before, after, family.location)

    def _typed_families(self) -> Iterator[tuple[Family, Picks, Code | None, Code | None]]:
        if self.count() > limits.VARIANTS_WRITTEN:
            largest = self._families[self._counts.index(max(self._counts))]
            message = f"the file has {self.count():,} variants; the limit is {limits.VARIANTS_WRITTEN:,}"
            raise SourceError(largest.location, message)
        for family in self._families:
            for types in assignments(family.types):
                yield family, types, _code(family.condition, types), _code(family.replacement, types)


def load(path: Path, language: str = "c") -> Program:
    """Read a PGL file, and make sure that its variants are valid code."""
    program = Program(path, language)
    program.check()
    return program


def _code(body: Body | None, types: Picks) -> Code | None:
    if body is None:
        return None
    rendering = Rendering(body, types)
    return Code(rendering.text, rendering.origin)
