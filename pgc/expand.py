"""A PGL file as the rules that it stands for."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from pgc import limits, pat
from pgc.checking import check_family
from pgc.counting import count_family
from pgc.forest import Body, Family, Picks, assignments, size_of
from pgc.library import Library
from pgc.pat import Code, Rule
from pgc.rendering import Rendering, origin_in
from pgc.resolve import Resolver
from pgc.sifting import Gist, sift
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
        self.names = frozenset(library.names)  # of its definitions and types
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

    def longest_pattern(self) -> int:
        return max((size_of(family.pattern) for family in self._families), default=0)

    def rules(self) -> Iterator[Rule]:
        self._check_count()
        yield from filter(None, self._rules(spell))

    def sifted_rules(self, empty: Gist) -> Iterator[Rule | None]:
        """Of the variants with the same types and gist, only the first. None stands for a run of others."""
        return self._rules(partial(sift, empty=empty))

    def _rules(
        self, variants: Callable[[Body, Picks], Iterator[tuple[str, Picks] | None]]
    ) -> Iterator[Rule | None]:
        for family, types, condition, replacement in self._typed_families():
            for variant in variants(family.pattern, types):
                if variant is None:
                    yield None
                    continue
                text, picks = variant
                pattern = Code(text, partial(origin_in, family.pattern, dict(picks)))
                yield Rule(self._language, pattern, condition, replacement, family.location)

    def pat(self) -> Iterator[bytes]:
        """The rules as a PAT file, in pieces."""
        self._check_count()
        for family, types, condition, replacement in self._typed_families():
            before, after = pat.opening(self._language), pat.closing(condition, replacement)
            yield from spell_in_batches(family.pattern, types, before, after, family.location)

    def _check_count(self) -> None:
        if self.count() > limits.VARIANTS_WRITTEN:
            largest = self._families[self._counts.index(max(self._counts))]
            message = f"the file has {self.count():,} variants; the limit is {limits.VARIANTS_WRITTEN:,}"
            raise SourceError(largest.location, message)

    def _typed_families(self) -> Iterator[tuple[Family, Picks, Code | None, Code | None]]:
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
