import pytest

from pgc.expand import load
from pgc.source import SourceError


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes a file into a fresh working directory, and returns its relative path."""
    monkeypatch.chdir(tmp_path)

    def write(text, name="rule.pgl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path.relative_to(tmp_path)

    return write


@pytest.fixture
def expand(save):
    """The rules of a PGL text, which are as many as its count says."""

    def rules(text, language="c"):
        program = load(save(text), language)
        found = list(program.rules())
        assert len(found) == program.count()
        return found

    return rules


@pytest.fixture
def bodies(expand):
    """The C patterns of a PGL text, each on one line and without its wrapper."""
    return lambda text: [" ".join(rule.pattern.text.split("{", 1)[1].split()[:-1]) for rule in expand(text)]


@pytest.fixture
def refusal(save):
    """`file:line:column: message` for a PGL text that must not load."""

    def error(text, language="c"):
        with pytest.raises(SourceError) as caught:
            load(save(text), language)
        return str(caught.value)

    return error
