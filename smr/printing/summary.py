"""Says in a few plain words what a plan tests when the program runs."""

from typing import Any

from smr.search import Candidate


def conditions(candidate: Candidate[Any]) -> tuple[str, ...]:
    return ()
