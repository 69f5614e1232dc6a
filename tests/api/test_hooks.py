"""The hooks, with examples/plugin installed by pip, and with plugins that misbehave."""

import json
import os
import shutil
import subprocess
import sys
import textwrap

import pytest

from arena import games
from support.cli import ROOT, arena
from support.manual import blocks
from support.plugins import install_into
from support.runs import Background, moves, stored

EXAMPLE = ROOT / "examples/plugin"
SHORT = "seed = 1\nrules.max_rounds = 2\nclock.move = 60\n"
FIVE = 'bots = ["greedy", "random", "builder", "miser", "valuer"]\n'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    package = shutil.copytree(EXAMPLE, folder / "plugin")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder / "site", package], check=True)
    return folder / "site"


@pytest.fixture
def installed(site, tmp_path, monkeypatch):
    """Commands find the example, and any plugin that a test puts in this folder."""
    folders = [site, tmp_path / "site", *filter(None, [os.getenv("PYTHONPATH")])]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, folders)))
    monkeypatch.setenv("CAUTIOUS_NEWS", str(tmp_path / "news"))
    return tmp_path / "site"


def league(folder, text, name="league"):
    (path := folder / f"{name}.toml").write_text(SHORT + text)
    return path


def run(path, *args, status=0):
    return arena("run", path, "--workers", 1, "--json", *args, status=status)


def test_the_example_offers_a_bot_and_a_board_and_hears_of_every_game(installed, tmp_path):
    listing = json.loads(arena("bots", "--json").stdout)
    assert listing["bots"][-1] == {
        "name": "cautious",
        "package": "cautious-bot",
        "summary": "Greedy, but keeps some money back at auctions.",
    }
    assert listing["schedules"] == ["round_robin", "gauntlet", "swiss"]
    bots = 'bots = ["random", { name = "cautious", options = { reserve = 5 } }]'
    path = league(tmp_path, f'seats = 2\nboards = ["Alps"]\n{bots}')
    for count in (2, 4):
        table = json.loads(run(path, "--games-per-bot", count).stdout)
    assert [(bot["games"], bot["faults"]) for bot in table["bots"]] == [(4, 0), (4, 0)]
    assert {game.board.id for game in games(path)} == {"alps"}
    news = (tmp_path / "news").read_text().splitlines()
    assert [line.split(":")[0] for line in news if "wins" in line] == [f"Game {n}" for n in "1234"]
    assert news[-1] == f"{table['bots'][0]['name']} leads after 4 games"
    assert "Result after" in arena("play", "cautious", "--board", "alps", "--quiet").stdout


def test_the_swiss_gives_the_same_games_on_ray_and_after_an_interrupt_and_a_kill(
    installed, tmp_path
):
    text = f'schedule = "swiss"\nseats = 3\ngames_per_bot = 600\n{FIVE}'
    whole, broken = league(tmp_path, text, "whole"), league(tmp_path, text, "broken")
    assert "later rounds depend" in arena("run", whole, "--dry-run").stdout
    run(whole)
    with Background(tmp_path, "run", broken, "--workers", 1) as first:
        first.until(lambda: stored(broken))
        first.process.kill()
    killed_at = stored(broken)
    with Background(tmp_path, "run", broken, "--workers", 2) as second:
        second.until(lambda: stored(broken) > killed_at + 30)
        second.press_ctrl_c()
        assert second.status() == 130
    assert stored(broken) < stored(whole)
    run(broken)
    assert moves(broken) == moves(whole)
    assert "Nothing to play" in run(broken).stderr


def test_the_manual_shows_the_example_and_a_schedule_that_works(installed, tmp_path):
    assert blocks("docs/python.md", "toml")[0] in (EXAMPLE / "pyproject.toml").read_text()
    assert len((EXAMPLE / "cautious_bot/swiss.py").read_text().splitlines()) < 60
    offer(installed, blocks("docs/python.md", "python")[2], "play_off")
    path = league(tmp_path, f'schedule = "mine"\nseats = 2\n{FIVE}')
    counts = sorted(bot["games"] for bot in json.loads(run(path).stdout)["bots"])
    assert counts == [16, 16, 16, 28, 28]


def offer(folder, code, function):
    hook = f"@arena.hookimpl\ndef arena_schedules(): return {{'mine': {function}}}\n"
    install_into(folder, "schedules", f"import arena, itertools\n{code}\n{hook}")


@pytest.mark.parametrize(
    ("then", "cause"),
    [
        ("raise SystemExit", "SystemExit"),
        ("yield [('greedy', 'gredy')]", "named 'gredy'"),
        ("yield ['greedy', 'random']", "each of 2 names"),
        ("yield []", "without a lineup"),
    ],
)
def test_a_schedule_that_goes_wrong_is_named_and_loses_no_game(installed, tmp_path, then, cause):
    offer(installed, f"def bad(league):\n    yield [league.bots[:2]]\n    {then}", "bad")
    path = league(tmp_path, f'schedule = "mine"\nseats = 2\n{FIVE}')
    said = run(path, status=1).stderr
    assert "the schedule mine of schedules failed" in said
    assert cause in said
    assert stored(path) == 4


def listener(folder, module, body):
    hook = "import arena, time\n@arena.hookimpl\ndef arena_games_stored(records):\n"
    install_into(folder, module, hook + textwrap.indent(body, "    "))


def test_plugins_that_fail_or_print_cost_no_game_and_hide_no_other(installed, tmp_path):
    install_into(installed, "unloadable", "import not_installed")
    listener(installed, "failing", "print('noise')\nraise SystemExit('no network')")
    done = run(league(tmp_path, f"seats = 2\n{FIVE}"))
    assert json.loads(done.stdout)["games"] == 40
    assert done.stderr.count("failing failed in arena_games_stored") == 1
    assert "unloadable is broken" in done.stderr
    assert len((tmp_path / "news").read_text().splitlines()) == 41


def test_a_hook_that_hangs_holds_up_no_game_and_no_other_plugin(installed, tmp_path):
    listener(installed, "hanging", "time.sleep(600)")
    path = league(tmp_path, f"seats = 2\ngames_per_bot = 160\n{FIVE}")
    news = tmp_path / "news"
    with Background(tmp_path, "run", path, "--workers", 1) as running:
        running.until(lambda: news.exists() and "leads after 400 games" in news.read_text())
        running.press_ctrl_c()
        assert running.status() == 0
        assert "hanging is too slow" in running.output
    assert stored(path) == 400


def test_a_built_in_bot_imports_no_other_plugin_and_a_plugins_bot_no_schedule(installed):
    code = (
        "import sys, arena; arena.play(['valuer', 'greedy'], max_rounds=1)\n"
        "assert 'cautious_bot' not in sys.modules\n"
        "from arena.programs import plugins; plugins.find('cautious')\n"
        "assert 'numpy' not in sys.modules\n"
    )
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0


def test_the_games_of_a_duel_or_a_tuning_are_no_news(installed, tmp_path):
    options = "--league", league(tmp_path, "seats = 2"), "--workers", 1, "--results"
    duel, tuning = tmp_path / "duel.db", tmp_path / "tuning.db"
    arena("duel", "greedy", "random", "--max-games", 2, *options, duel, status=None)
    arena("tune", "planner", "--option", "pace=1..3", "--games", 2, *options, tuning, status=None)
    assert list(games(duel))
    assert list(games(tuning))
    assert not (tmp_path / "news").exists()


def test_a_learner_plays_on_a_plugins_board(installed):
    pytest.importorskip("gymnasium")
    code = """
import functools, gymnasium
from arena.rl import LearnerEnv
batch = functools.partial(gymnasium.make_vec, "PowerGrid-v0", 2)
for make in (LearnerEnv, batch):
    new = functools.partial(make, opponents=["random"])
    alps, _ = new(board="alps").reset(seed=1)
    assert (new().reset(seed=1, options={"board": "alps"})[0] == alps).all()
    assert (new().reset(seed=1)[0] != alps).any()
"""
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0
