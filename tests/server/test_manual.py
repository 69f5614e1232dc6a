"""The settings and the program that the manual shows for a server."""

import subprocess
import sys

import pytest

from arena.league.file import load_league
from arena.server.links import allowances
from support.contests import HOUSE, Served
from support.manual import blocks


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("manual"), HOUSE, 'allow = ["127.0.0.1"]') as served:
        yield served


def test_the_example_of_allowed_targets_loads(tmp_path):
    [text] = [block for block in blocks("docs/server.md", "toml") if "allow =" in block]
    (tmp_path / "league.toml").write_text(text)
    league = load_league(tmp_path / "league.toml", served=True)
    assert len(allowances(league.server.allow)) == len(league.server.allow) == 4


def test_the_smallest_entrant_is_rated(served):
    _, program = blocks("docs/protocol.md", "python")
    argv = [sys.executable, "-P", "-c", program, served.target]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as entrant:
        try:
            assert entrant.stdout.readline().startswith("Rated games begin")
            served.has_games("first", 4)
            served.call("Withdraw", name="first")
            assert entrant.wait(60) == 0
        finally:
            entrant.kill()
