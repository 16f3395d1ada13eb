"""How much PGL we take on. A few lines of it can describe more than any machine can hold."""

from pgc.source import Location, SourceError

FILE_MIB = 1
STATEMENT_TOKENS = 100_000
NESTING = 100
PIECES = 1_000_000
VARIANT_CHARACTERS = 100_000
TESTED_COMBINATIONS = 4096
STEPS = 2_000_000
CHECKED_CHARACTERS = 2_000_000
COUNT_DIGITS = 1000
VARIANTS_WRITTEN = 20_000_000


class Budget:
    """An amount of work, and what to say once it is used up."""

    def __init__(self, amount: int, excuse: str) -> None:
        self._left = amount
        self._excuse = f"{excuse} (the limit is {amount:,})"

    def spend(self, amount: int, location: Location) -> None:
        self._left -= amount
        if self._left < 0:
            raise SourceError(location, self._excuse)


def check_nesting(depth: int, location: Location) -> None:
    if depth > NESTING:
        raise SourceError(location, f"nested more than {NESTING} levels deep")
