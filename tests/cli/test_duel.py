import json
import re
import signal
import subprocess

import pytest

from arena import games
from arena.results.database import NoResults
from arena.results.reader import Results
from support.cli import ARENA, arena, wait_until
from support.leagues import write

QUICK = ("--seats", 2, "--elo1", 150, "--seed", 1, "--workers", 1)
# Moody loses at once, or builds a city and wins slowly. Idle never builds.
RIVALS = """\
import time
import arena

class Idle(arena.Bot):
    def act(self, view):
        return view.legal_moves()[-1]

class Moody(arena.Bot):
    def __init__(self):
        self.sulking = self.rng.random() < 0.25

    def act(self, view):
        if self.sulking:
            raise ValueError("not today")
        time.sleep(0.01)
        return view.legal_moves()[0]
"""
RIVALRY = """
rules.max_rounds = 1
clock.move = "off"
bots = [{ file = "rivals.py:Moody", isolate = false }, { file = "rivals.py:Idle", isolate = false }]
"""


def duel(folder, *args, status):
    return json.loads(arena("duel", *args, "--json", cwd=folder, status=status).stdout)


def stored(path):
    try:
        with Results(path) as results:
            return results.count(everything=True)
    except NoResults:
        return 0


def test_a_stronger_bot_passes_and_asking_again_plays_nothing(tmp_path):
    first = arena("duel", "greedy", "random", *QUICK, cwd=tmp_path).stdout.splitlines()[-1]
    assert first.startswith("greedy is stronger than random: Elo ")
    path = tmp_path / "duel-greedy-random-2p.db"
    games = stored(path)
    again = arena("duel", "greedy", "random", *QUICK, cwd=tmp_path).stdout
    assert "No game was played" in again  # A slow machine adds a line of progress.
    assert again.splitlines()[-1] == first
    assert stored(path) == games
    arena("verify", path)


def test_a_bot_is_not_stronger_than_itself(tmp_path):
    verdict = duel(tmp_path, "greedy", "greedy", *QUICK, "--seats", 4, status=1)
    assert (verdict["verdict"], verdict["new"]) == ("not stronger", "greedy (new)")
    assert verdict["deals"] == [0, 0, verdict["games"] / 2, 0, 0]
    assert verdict["identical"] == verdict["compared"] == verdict["games"] / 2
    assert verdict["llr"] <= verdict["bounds"][0]
    assert verdict["low"] < verdict["elo"] == 0 < verdict["high"]


def test_it_counts_the_deals_in_which_a_change_never_showed(tmp_path):
    rare = """from powergrid_bots import Greedy
class Rare(Greedy):
    def limit(self, view, plant):
        return 0 if plant.number == 13 else super().limit(view, plant)
"""
    write(tmp_path, {"rare.py": rare})
    args = "rare.py", "greedy", "--seed", 1, "--workers", 1, "--max-games", 40
    output = arena("duel", *args, cwd=tmp_path, status=3).stdout
    moves = [
        [turn.move for turn in game.moves] for game in games(tmp_path / "duel-rare-greedy-4p.db")
    ]
    same = sum(one == other for one, other in zip(moves[::2], moves[1::2], strict=True))
    assert 0 < same < 20
    assert f"In {same} of 20 deals both games were the same, move for move" in output


def test_the_cap_leaves_it_undecided_and_a_higher_one_goes_on(tmp_path):
    capped = duel(tmp_path, "greedy", "random", *QUICK, "--max-games", 5, status=3)
    assert (capped["verdict"], capped["games"]) == ("undecided", 4)
    resumed = duel(tmp_path, "greedy", "random", *QUICK, status=0)
    assert resumed == duel(tmp_path, "greedy", "random", *QUICK, "--restart", status=0)


def test_the_verdict_is_the_same_on_ray(tmp_path):
    write(tmp_path, {"rivals.py": RIVALS, "cup.toml": RIVALRY})
    bots = "Moody", "Idle", "--league", "cup.toml", *QUICK
    alone = duel(tmp_path, *bots, status=0)
    assert alone["faults"]["Moody"] > 0
    assert duel(tmp_path, *bots, "--workers", 3, "--restart", status=0) == alone


def test_a_league_lends_its_bots_and_settings_and_an_edit_starts_again(tmp_path):
    league = 'seats = 3\nrules.max_rounds = 2\nbots = [{{ name = "mine", plugin = "{}" }}]'
    args = "duel", "mine", "random", "--league", "cup.toml", "--max-games", 4, "--workers", 1
    write(tmp_path, {"cup.toml": league.format("greedy")})
    arena(*args, cwd=tmp_path, status=3)
    write(tmp_path, {"cup.toml": league.format("random")})
    assert "mine has changed" in arena(*args, cwd=tmp_path, status=3).stdout
    with Results(tmp_path / "duel-mine-random-3p.db") as results:
        assert (results.count(), results.count(everything=True)) == (4, 8)
        assert results.settings.rules.max_rounds == 2


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_duel_keeps_its_games_and_gives_its_figures(tmp_path, sent):
    args = ["duel", "greedy", "greedy", "--elo1", "0.01", "--workers", "1", "--results", "d.db"]
    with subprocess.Popen(
        [*ARENA, *args], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            games = wait_until(lambda: max(stored(tmp_path / "d.db") - 1, 0))
            run.send_signal(sent)
            output, error = run.communicate(timeout=60)
        finally:
            run.kill()
    assert "The same command goes on" in error
    assert re.match(r"It is undecided .*: Elo \+0 \(95%: .* games.$", output.splitlines()[-1])
    assert run.returncode == 130
    assert stored(tmp_path / "d.db") >= games


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["gone.py", "greedy"], 2, "no file"),
        (["greedy", "random", "--elo0", 30], 2, "--elo1 (20) must be above --elo0 (30)"),
        (["greedy", "random", "--alpha", 5], 2, "from 0.0001 to 0.4"),
        (["greedy", "random", "--elo1", "nan"], 2, "from -800 to 800"),
        (["greedy", "random", "--seats", 2, "--filler", "greedy"], 2, "room for 0 fillers"),
        (["broken.py", "greedy", "--workers", 1], 1, "SyntaxError"),
    ],
)
def test_a_refused_duel_leaves_no_results(tmp_path, args, status, message):
    write(tmp_path, {"broken.py": "def ("})
    error = arena("duel", *args, cwd=tmp_path, status=status).stderr
    assert message in error
    assert "--skip-broken" not in error
    assert not list(tmp_path.glob("*.db"))
