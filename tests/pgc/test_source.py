import os
import pickle
from pathlib import Path

import pytest

from pgc.source import Location, SourceError, atomic_output, read_text, report


def test_errors_survive_pickling():
    error = pickle.loads(pickle.dumps(SourceError(Location("a.c", 2, 3), "wrong")))
    assert (str(error.location), error.message) == ("a.c:2:3", "wrong")


def test_report_quotes_the_line(save, capsys):
    save("one\r\n\ttwo three\r\n", "a.c")
    report(SourceError(Location("a.c", 2, 6), "wrong"))
    assert capsys.readouterr().err == "a.c:2:6: error: wrong\n\ttwo three\n\t    ^\n"


def test_report_shows_part_of_a_long_line(save, capsys):
    save("a" * 1000 + "X" + "a" * 1000, "a.c")
    report(SourceError(Location("a.c", 1, 1001), "wrong"))
    _, line, caret = capsys.readouterr().err.splitlines()
    assert len(line) < 200
    assert line[caret.index("^")] == "X"


@pytest.mark.parametrize(("file", "line"), [("absent", 1), ("binary", 1), ("short", 9), (".", 1)])
def test_report_without_a_line_to_quote(save, capsys, file, line):
    save(b"\0\1\2", "binary")
    save("one", "short")
    report(SourceError(Location(file, line, 1), "wrong"))
    assert capsys.readouterr().err == f"{file}:{line}:1: error: wrong\n"


def test_read_text(save):
    assert read_text(save("\ufeffé\r\nb\rc")) == "é\nb\nc"
    with pytest.raises(SourceError, match=r"rule\.pgl:2:3: byte 0xe9 is not UTF-8"):
        read_text(save(b"\xef\xbb\xbfa\r\nbc\xe9"))
    with pytest.raises(SourceError, match="cannot read"):
        read_text(Path())


def test_an_old_file_survives_a_failure(save):
    path = save("old")
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(Path().iterdir()) == [path]


def test_permissions(tmp_path):
    path = tmp_path / "out"
    previous = os.umask(0o027)
    try:
        with atomic_output(path):
            pass
    finally:
        os.umask(previous)
    assert path.stat().st_mode & 0o777 == 0o640
    path.chmod(0o755)
    with atomic_output(path):
        pass
    assert path.stat().st_mode & 0o777 == 0o755


def test_output_goes_through_a_link(save):
    target, link = save("old"), Path("link")
    link.symlink_to(target)
    with atomic_output(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert target.read_text() == "new"


@pytest.mark.parametrize("name", ["absent/out", "."])
def test_unwritable_output(tmp_path, name):
    with pytest.raises(SourceError, match="cannot write"), atomic_output(tmp_path / name):
        pass
