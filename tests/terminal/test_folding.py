import contextlib
import os
import subprocess

import pytest

from arena.terminal.screen import fold
from arena.terminal.text import duration
from support.cli import ARENA, ROOT, arena
from support.leagues import write


@pytest.mark.parametrize(
    ("text", "indent", "folded"),
    [
        ("just twenty columns.", 0, "just twenty columns."),
        ("one two three four five six", 0, "one two three four\nfive six"),
        ("a  b  one two three four", 6, "a  b  one two three\n      four"),
        ("a\n  one two three four five", 0, "a\n  one two three four\n  five"),
        ("a margin of over half the width", 15, "a margin of over\n  half the width"),
        ("漢字漢字 漢字漢字 漢字漢字", 0, "漢字漢字 漢字漢字\n漢字漢字"),
        ("see /a/path/that/is/too/long now", 0, "see\n/a/path/that/is/too/long\nnow"),
        ("Here: arena play a.py b.py --seed 1", 0, "Here:\narena play a.py b.py --seed 1"),
        ("Try out 'arena games --faults'.", 0, "Try out\n'arena games --faults'."),
    ],
)
def test_lines_break_between_words_and_never_in_a_command(text, indent, folded):
    assert fold(text, 20, indent) == folded
    assert fold(text, 0, indent) == text


def test_a_time_too_short_to_show_is_not_shown_as_none():
    assert [duration(s) for s in (0, 1e-6, 1e-5)] == ["0 ms", "<0.01 ms", "0.01 ms"]


def on_a_terminal(args, cwd, width):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, width))
    env = os.environ | {"TERM": "dumb"}
    with subprocess.Popen([*ARENA, *args], cwd=cwd, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux tells of the end
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    return shown.decode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("league")
    bot = (
        f'{{ file = "{ROOT.as_posix()}/tests/fixtures/bots/faulty.py:Overbids", isolate = false }}'
    )
    league = f'bots = ["greedy", {bot}]\nboards = ["europe"]\nrules.max_rounds = 3'
    write(folder, {"cup.toml": league})
    arena("run", "cup.toml", "--workers", 1, cwd=folder)
    return folder


@pytest.mark.parametrize(
    "command", ["bots", "games cup.toml", "games cup.toml --faults", "replay cup.toml 99"]
)
def test_a_terminal_gets_the_words_of_a_pipe_in_lines_that_fit(folder, command):
    done = arena(*command.split(), cwd=folder, status=None)
    piped, shown = done.stdout + done.stderr, on_a_terminal(command.split(), folder, 60)
    assert max(map(len, shown.splitlines())) <= 60 < max(map(len, piped.splitlines()))
    assert shown.split() == piped.split()
