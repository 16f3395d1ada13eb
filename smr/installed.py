"""The files that the build adds to the package."""

from pathlib import Path

import smr


def installed_file(name: str) -> Path:
    """An editable install keeps them in a folder of their own. importlib.resources is slow to import."""
    paths = [Path(folder, name) for folder in smr.__path__]
    return next(filter(Path.exists, paths), paths[0])
