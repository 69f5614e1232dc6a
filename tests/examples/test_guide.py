"""The code and the commands of docs/bots.md and docs/improving.md work as they are written."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from support.cli import arena
from support.manual import blocks

GUIDE = "docs/bots.md"
LOOP = "docs/improving.md"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where the guide's reader stands, with each of its Python files saved."""
    home = tmp_path_factory.mktemp("guide")
    arena(*shlex.split(blocks(GUIDE, "sh")[0].splitlines()[0], comments=True)[1:], cwd=home)
    for code in blocks(GUIDE, "python"):
        if name := re.match(r"# (\w+\.py)\n", code):
            (home / "mine" / name[1]).write_text(code)
    (home / "mine/bonus.json").write_text('{"green": 5}')
    return home / "mine"


def test_the_first_five_minutes(folder):
    _, cd, *lines = (
        shlex.split(line, comments=True) for line in blocks(GUIDE, "sh")[0].splitlines()
    )
    assert cd == ["cd", folder.name]
    brief = {"run": ["--workers", 1, "--games-per-bot", 4]}
    played, checked, ran = (
        arena(*words[1:], *brief.get(words[1], []), cwd=folder).stdout for words in lines
    )
    assert "Result after" in played
    assert "mine passed" in checked
    assert re.search(r"^\d +mine ", ran, re.M)


def test_its_bots_play_without_a_fault(folder):
    entries = """
        [[bots]]
        file = "thrifty.py"
        [[bots]]
        file = "weighted.py"
        include = ["bonus.json"]
        [[bots]]
        file = "lookahead.py"
        options.futures = 1
        [[bots]]
        file = "judge.py"
        options.futures = 1
    """
    settings = 'seats = 6\nboards = ["europe"]\nrules.max_rounds = 3\nclock.move = 60\n'
    (folder / "all.toml").write_text(settings + blocks(GUIDE, "toml")[0] + entries)
    done = arena("run", "all.toml", "--workers", 1, "--json", cwd=folder)
    faults = {bot["name"]: bot["faults"] for bot in json.loads(done.stdout)["bots"]}
    names = ["timid", "bold", "thrifty", "weighted", "lookahead", "judge"]
    assert faults == dict.fromkeys(names, 0)


def test_a_game_from_python(folder):
    output = subprocess.check_output([sys.executable, "try_it.py"], cwd=folder, text=True)
    assert re.findall(r"\('(\w+)', \d, None\)", output)[:2] == ["Bidder", "greedy"]
    assert output.count("None") == 3


def test_the_loop_from_a_loss_to_a_tuning(tmp_path):
    arena("new", "mine", cwd=tmp_path)
    home, one = tmp_path / "mine", ("--workers", 1)
    arena("run", "league.toml", *one, "--games-per-bot", 8, cwd=home)
    (stats, lost, replay), [duel], [tune] = (
        [shlex.split(line)[1:] for line in block.splitlines()] for block in blocks(LOOP, "sh")
    )
    assert "beside the winners" in arena(*stats, cwd=home).stdout
    assert "mine" in arena(*lost, cwd=home).stdout
    assert "After round 1" in arena(*replay, cwd=home).stdout
    code = (home / "bot.py").read_text()
    for hunk in blocks(LOOP, "diff")[0].split("\n\n"):
        old, *new = (line[1:] for line in hunk.splitlines())
        assert old in code
        code = code.replace(old, "\n".join(new))
    (home / "bot.py").write_text(code)
    verdict = json.loads(arena(*duel, *one, "--max-games", 12, "--json", cwd=home, status=3).stdout)
    assert (verdict["old"], verdict["faults"]) == ("mine@1", {})
    assert verdict["identical"] < verdict["compared"]
    tuned = json.loads(arena(*tune, *one, "--games", 2, "--json", cwd=home).stdout)
    assert tuned["start"] == {"city_worth": 20, "premium": 2}
