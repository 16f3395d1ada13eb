"""What smr-cc adds to a Fortran file for one nest."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Addition:
    before: list[str]
    after: list[str]
    procedures: list[str]
    """For the file's module."""
    public: list[str]


def public_names(patch: str) -> list[str]:
    return [patch, f"{patch}_fits", f"{patch}_applies"]
