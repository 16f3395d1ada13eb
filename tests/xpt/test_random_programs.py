"""A quick sample. `make transducers` tries thousands."""

from collections import Counter

from random_programs.trial import try_seed


def test_compiled_programs_agree_with_the_interpreter():
    seen = sum(map(try_seed, range(22)), Counter())
    assert (
        min(seen[each] for each in ("adopted", "redone", "buffers", "files", "pipes", "failed", "ended")) > 30
    )
