"""smr build"""

import sys
from argparse import Namespace

from pgc.command import write_output
from pgc.source import FileError, Location
from smr.commands.wording import counted
from smr.rules.build import build
from smr.rules.pfa import check_output, encode


def main(options: Namespace) -> None:
    check_output(options.output)
    result = build(options.patterns, language=options.lang, interactive=True)
    write_output(options.output, [encode(result.document)])
    if options.dot:
        from smr.rules.drawing import drawings  # networkx is slow to import

        try:
            options.dot.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError(
                Location(str(options.dot), 1, 1), f"cannot make the folder: {error.strerror}"
            ) from None
        for name, text in drawings(result).items():
            write_output(options.dot / name, [text.encode()])
    variants, forms = (
        counted(result.variants, "variant", "variants"),
        counted(len(result.entries), "normal form", "normal forms"),
    )
    print(f"{options.output}: {variants}, {forms}", file=sys.stderr)
