"""docs/architecture.md lists what is promised. Nothing may be missing from it or the code."""

import argparse
import importlib
import re
import subprocess
import sys

import pytest

import powergrid
from arena.cli.main import COMMANDS, load
from support.cli import arena
from support.manual import page

PAGE = page("docs/architecture.md")


def rows(heading):
    """The first table under a heading: what its first cell names, and what its second lists."""
    table = re.search(rf"## {heading}\n.*?\n(\|.*?)\n\n", PAGE, re.DOTALL)[1]
    cells = [line.split("|")[1:3] for line in table.splitlines()[2:]]
    return {name.strip(" `"): set(re.findall("`(.+?)`", listed)) for name, listed in cells}


@pytest.mark.parametrize(("name", "listed"), rows("Python").items())
def test_a_module_exports_what_is_listed(name, listed):
    module = importlib.import_module(name)
    assert set(module.__all__) == listed
    assert all(hasattr(module, each) for each in listed)


def test_the_engines_page_names_every_public_member():
    text = page("docs/game.md")
    state = powergrid.new_game(seed=1)
    for value in (state, state.view(), state.player(), state.board):
        public = [name for name in dir(value) if not name.startswith("_")]
        assert [name for name in public if not re.search(rf"[`.]{name}[`(\[]", text)] == []


def flags(words, parser):
    """Each command under this parser, with its flags."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            return {
                k: v for n, p in action.choices.items() for k, v in flags(f"{words} {n}", p).items()
            }
    return {words: set(parser._option_string_actions) - {"-h", "--help"}}


def test_the_listed_commands_take_the_promised_flags():
    lines = [line for line in page("tests/public_flags.txt").splitlines() if line[0] != "#"]
    promised = dict(line.split(": ") for line in lines)
    actual = {}
    for name in COMMANDS:
        parser, _ = load(name)
        actual |= flags(name, parser)
    assert actual == {name: set(each.split()) for name, each in promised.items()}
    assert set(actual) == set().union(*rows("Commands").values())


def test_help_lists_every_command_once_under_those_who_use_it():
    blocks = [block.splitlines() for block in arena("--help").stdout.split("\n\n")]
    groups = {title: [line.split()[0] for line in lines] for title, *lines in blocks if lines}
    assert sorted(name for names in groups.values() for name in names) == sorted(COMMANDS)
    assert "tune" in groups["Writing a bot:"]
    assert "submit" in groups["Entering a contest:"]
    assert "serve" in groups["Running a league or a contest:"]


def test_importing_arena_and_asking_for_help_load_nothing_heavy():
    code = (
        "import sys, arena.cli.main as m; m.main(['--help']); print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"ray", "grpc", "numpy", "scipy", "pydantic", "rich"} & set(done.stderr.split())
