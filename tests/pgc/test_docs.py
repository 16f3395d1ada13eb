"""The manuals' complete examples load, and their C compiles."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pgc.expand import load
from pgc.pat import read_pat

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLES = [
    pytest.param(match[1], match[2], id=f"{page}-{number}")
    for page in ("pgl.md", "pat.md")
    for number, match in enumerate(
        re.finditer(r"^```(pgl|pat)\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)
    )
]


@pytest.mark.parametrize(("kind", "text"), EXAMPLES)
def test_example(save, kind, text):
    if kind == "pat":
        rules = list(read_pat(save(text)))
        assert rules
    else:
        rules = list(load(save(text), "f90" if "--lang f90" in text else "c").rules())
        assert f" {len(rules)} variants" in text
    units = {
        code.text
        for rule in rules
        if rule.language == "c"
        for code in (rule.pattern, rule.replacement)
        if code
    }
    if units and shutil.which("cc"):
        files = [save(unit, f"{number}.c") for number, unit in enumerate(units)]
        subprocess.run(["cc", "-fsyntax-only", "-Werror=implicit-function-declaration", *files], check=True)
