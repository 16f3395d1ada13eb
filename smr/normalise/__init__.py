"""Removes spelling from a nest, so that few rules match many programs.

Rules and code go through the same steps. A step that cannot prove itself legal records what it
assumes, and the guard tests that before the normal form runs. Some steps would hide a pattern as
often as they reveal one, so they give code further forms, and the best match decides.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from smr.normalise.forms import NormalForm, normal_forms, normalise

__all__ = ["NormalForm", "normal_forms", "normalise"]


def __getattr__(name: str) -> object:
    """A lifter that needs one step's helpers does not wait for all the steps to load."""
    if name not in __all__:
        raise AttributeError(f"module 'smr.normalise' has no attribute '{name}'")
    return getattr(import_module("smr.normalise.forms"), name)
