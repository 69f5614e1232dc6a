"""The manual's links lead somewhere, and the README's and the engine's examples work."""

import ast
import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

import powergrid
from arena import play
from arena.model.leagues import DEFAULT_ADDRESS
from support.cli import ROOT, Command, arena, wait_until
from support.manual import blocks, page
from support.plugins import install_into
from support.sandbox import needs_sandbox

PAGES = [
    "README.md",
    "CONTRIBUTING.md",
    "CHANGELOG.md",
    *(f"docs/{path.name}" for path in ROOT.glob("docs/*.md")),
]


@pytest.mark.parametrize("name", sorted(PAGES))
def test_every_link_leads_somewhere(name):
    for link, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page(name)):
        target = (ROOT / name).parent / link if link else ROOT / name
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", page(target), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in slugs, link


def test_the_readme_leads_to_every_page():
    assert [name for name in PAGES[1:] if f"({name})" not in page("README.md")] == []


BOT, SCRIPT, PLUGIN = blocks("README.md", "python")


def test_the_readmes_bot_plays(tmp_path):
    (tmp_path / "simple.py").write_text(BOT)
    seats = [
        play([tmp_path / "simple.py", "random", "random"], seed).seats[0] for seed in range(20)
    ]
    assert not any(seat.fault for seat in seats)
    assert sum(seat.place == 1 for seat in seats) > 10


def test_the_readmes_script_runs_and_its_plugin_hears_of_it(tmp_path):
    (tmp_path / "simple.py").write_text(BOT)
    install_into(tmp_path, "mine", PLUGIN)
    code = f"{SCRIPT}print(arena.play(['simple', 'random']).seats[0].bot)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    winner, ratings, verdict, offered = done.stdout.splitlines()
    assert winner.startswith("greedy wins")
    assert ast.literal_eval(ratings).keys() == {"greedy", "simple", "random"}
    assert (verdict, offered) == ("not stronger", "simple")


def commands(block):
    lines = blocks("README.md", "sh")[block].splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines]


@needs_sandbox
def test_the_readmes_contest_rates_an_upload(tmp_path):
    serve, new, submit, watch = commands(1)
    (tmp_path / "tournaments").mkdir()
    shutil.copy(ROOT / serve[1], tmp_path / serve[1])
    assert watch[1] == DEFAULT_ADDRESS  # a test takes a free port instead
    free = "127.0.0.1:0"
    with closing(Command(tmp_path, *serve, free, "--listen", free, "--workers", 1)) as server:
        address = server.says(r"Serving .* at grpc://(\S+)\n")[1]
        arena(*new, cwd=tmp_path)
        arena(*submit, "--to", address, cwd=tmp_path)

        def games():
            bots = json.loads(arena(watch[0], address, "--once", "--json").stdout)["bots"]
            return sum(bot["games"] for bot in bots if bot["name"] == "mine")

        wait_until(games)


def test_the_readmes_commands_for_authors_work(tmp_path):
    run, stats, review, duel = commands(2)
    arena("new", "mine", cwd=tmp_path)
    assert "mine" in arena(*run, "--workers", 1, "--games-per-bot", 4, cwd=tmp_path).stdout
    assert "mine" in arena(*stats, cwd=tmp_path).stdout
    assert "mine" in arena(*review, cwd=tmp_path).stdout
    arena(*duel, "--workers", 1, "--max-games", 8, cwd=tmp_path, status=3)


def test_the_house_league_plays_without_a_fault(tmp_path):
    league, results = ROOT / "tournaments/league.toml", tmp_path / "house.db"
    flags = "--results", results, "--games-per-bot", 4, "--workers", 1, "--json"
    table = json.loads(arena("run", league, *flags).stdout)
    names = [bot["name"] for bot in table["bots"]]
    assert (names[0], names[-1]) == ("search", "random")
    assert not any(bot["faults"] for bot in table["bots"])


EXAMPLES = blocks("docs/game.md", "python") + blocks("docs/rl.md", "python")


# The example that reads a league is run by tests/engine/rl/test_imitation.py.
@pytest.mark.parametrize("code", [code for code in EXAMPLES if "arena.games" not in code], ids=len)
def test_the_engines_examples_run(code):
    names = {}
    exec(code, names)
    assert {"state", "env"} & set(names)


@pytest.mark.parametrize("seats", [2, 3, 4])
def test_the_example_board_plays(tmp_path, seats):
    [text] = blocks("docs/game.md", "toml")
    (tmp_path / "lowlands.toml").write_text(text)
    record = play(["greedy"] * seats, seed=1, board=tmp_path / "lowlands.toml")
    assert not record.truncated
    assert record.board == powergrid.load_board(tmp_path / "lowlands.toml")
