"""What differs on Windows, tried with a stand-in for its rules."""

import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from nowcast_pipeline.archive import atomic
from nowcast_pipeline.config import shell
from nowcast_pipeline.errors import FileInUseError

WINDOWS = SimpleNamespace(platform="win32")


@pytest.fixture
def hold_open(monkeypatch):
    """Makes so many attempts to replace a file fail, as they do while a reader has it."""
    replace, refusals = Path.replace, []

    def refusing(scratch, path):
        if refusals:
            raise refusals.pop()
        return replace(scratch, path)

    monkeypatch.setattr(Path, "replace", refusing)
    monkeypatch.setattr(atomic, "sys", WINDOWS)
    monkeypatch.setattr(atomic, "time", SimpleNamespace(sleep=lambda _: None))
    return lambda attempts: refusals.extend([PermissionError(13, "Access is denied")] * attempts)


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path, hold_open):
    atomic.write_text(tmp_path / "a.txt", "old")
    hold_open(3)
    atomic.write_text(tmp_path / "a.txt", "new\n")
    assert (tmp_path / "a.txt").read_bytes() == b"new\n"


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, hold_open):
    atomic.write_text(tmp_path / "a.txt", "old")
    hold_open(1000)
    with pytest.raises(FileInUseError, match=r"a\.txt.*open in another program"):
        atomic.write_text(tmp_path / "a.txt", "new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\연구\home-1", r"C:\연구\home-1"),
        ("C:\\My data\\", '"C:\\My data\\\\"'),
        ("R&D,2=CPI", '"R&D,2=CPI"'),
        ('the "new" index', '"the ""new"" index"'),
        ("", '""'),
    ],
)
def test_printed_commands_are_quoted_for_the_users_shell(monkeypatch, word, quoted):
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform="linux"))
    assert shlex.split(shell.command_line("--home", word)) == ["--home", word]
    monkeypatch.setattr(shell, "sys", WINDOWS)
    assert shell.command_line("--home", word) == f"--home {quoted}"
