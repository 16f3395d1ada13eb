"""The shape of a program, as far as the search for idioms needs it."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Source = TypeVar("Source")


@dataclass(eq=False)
class Site(Generic[Source]):
    """A statement, and the blocks of statements in it."""

    source: Source
    is_loop: bool
    blocks: "list[list[Site[Source]]]"


def loops_in(block: list[Site[Source]]) -> list[Site[Source]]:
    """The outermost ones."""
    return [loop for site in block for loop in ([site] if site.is_loop else loops_below(site))]


def loops_below(site: Site[Source]) -> list[Site[Source]]:
    return [loop for block in site.blocks for loop in loops_in(block)]
