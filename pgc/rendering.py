"""One variant, with the way back from its text to the PGL."""

from bisect import bisect_right
from dataclasses import dataclass

from pgc.forest import Body, Fork, Picks
from pgc.source import Location, advance
from pgc.syntax import Text


@dataclass(frozen=True)
class Span:
    """The text that one fork stands for."""

    start: int
    end: int
    fork: Fork
    taken: int


class Rendering:
    def __init__(self, body: Body, picks: Picks) -> None:
        self.picks = picks
        self.spans: list[Span] = []  # inner ones first
        self._pieces: list[Text] = []
        self._starts = [0]
        self._add(body)
        self.text = "".join(piece.text for piece in self._pieces)

    def _add(self, body: Body) -> None:
        for node in body:
            start = self._starts[-1]
            if isinstance(node, Text):
                self._pieces.append(node)
                self._starts.append(start + len(node.text))
            else:
                taken = node.taken(self.picks)
                self._add(node.bodies[taken])
                self.spans.append(Span(start, self._starts[-1], node, taken))

    def origin(self, offset: int) -> Location:
        """Where the character at `offset` was written."""
        if not self._pieces:
            return self.spans[-1].fork.location
        index = min(bisect_right(self._starts, offset), len(self._pieces)) - 1
        piece = self._pieces[index]
        return advance(piece.location, piece.text[: offset - self._starts[index]] if piece.verbatim else "")


def origin_in(body: Body, picks: Picks, offset: int) -> Location:
    return Rendering(body, picks).origin(offset)
