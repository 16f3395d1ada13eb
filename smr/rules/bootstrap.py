"""`python -m smr.rules.bootstrap PLUGIN OUTPUT RULES...` builds rules before the plugin is installed."""

import sys
from pathlib import Path

from pgc.command import write_output
from smr.mlir import plugin
from smr.rules.build import build
from smr.rules.pfa import encode

if __name__ == "__main__":
    plugin.path, output, *rules = map(Path, sys.argv[1:])
    write_output(output, [encode(build(rules).document)])
