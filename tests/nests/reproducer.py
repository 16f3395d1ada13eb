"""Saves a failed nest as a folder that needs nothing from this package."""

import shlex
from pathlib import Path

from nests.batch import Tools, write_source
from nests.c import TYPES
from nests.inputs import inputs
from nests.nest import SIZE_NAMES, Nest
from nests.trial import Verdict

MAKEFILE = """\
# {failure}
export SMR_STRICT = 1
compare:
\tgcc -c main.c
\t{command} main.o -lm -o original
\t{launcher} {command} main.o -lm -o rewritten
\t./original > original.txt
\t./rewritten > rewritten.txt
\tdiff original.txt rewritten.txt
"""


def save(folder: Path, nest: Nest, verdict: Verdict, tools: Tools) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    given = next(each for each in inputs(nest) if verdict.kind in (each.kind, None))
    given.memory.tofile(folder / "input.bin")
    macros = {
        "NEST": nest.name,
        "REAL": TYPES[nest.element].split()[0],
        "PARTS": 1 + nest.is_complex,
        "LENGTH": len(given.memory),
        "SIZES": f"{', '.join(map(str, given.sizes))} /* {SIZE_NAMES} */",
        "OFFSETS": ", ".join(map(str, given.offsets)),
    }
    definitions = "".join(f"#define {name} {value}\n" for name, value in macros.items())
    (folder / "main.c").write_text(definitions + Path(__file__).with_name("main.c").read_text())
    (folder / "Makefile").write_text(
        MAKEFILE.format(
            failure=f"{given.kind}: {verdict.failure}".replace("\n", "\n# "),
            command=shlex.join(tools.command(write_source(folder, "nest", [nest]))),
            launcher=shlex.join(tools.launcher),
        )
    )
