"""`arena tune`, with real bots."""

import json
import shlex
import signal
import sys
import tomllib
from dataclasses import replace

import pytest

from arena import games
from arena.errors import InputError
from arena.model.bots import Clocks, Range
from arena.programs.description import check_ranges, read_range
from arena.programs.parse import parse_bot
from arena.results.reader import Results
from arena.seats.pool import Pool
from powergrid_bots import Planner
from support.cli import Command, arena, wait_until
from support.sandbox import needs_sandbox

# With one round, whoever keeps the most money wins. So the less that it wastes, the better.
BOT = """\
import os
import arena
from powergrid import Offer

with open(os.environ.get("PROCESSES_LOG", os.devnull), "a") as log:
    print(os.getpid(), file=log)

class Spender(arena.Bot):
    def __init__(self, waste=20, useless=0.5):
        if waste > 30:
            raise ValueError("too wasteful")
        self.waste = waste

    def act(self, view):
        move = view.legal_moves()[0]
        if isinstance(move, Offer):
            return Offer(move.plant, move.bid + 30 * (self.rng.random() < self.waste / 25))
        return view.legal_moves()[-1]
"""
PROGRAM = """\
import json, sys

for line in sys.stdin:
    request = json.loads(line)
    if start := request.get("start"):
        spends = json.loads(start["options"])["style"] != "thrifty"
        print("ready", flush=True)
    elif decision := request.get("decision"):
        moves = [move["text"] for move in decision["legal_moves"]]
        buys = [move for move in moves if spends and move.startswith("buy")]
        print((buys or moves)[-1], flush=True)
"""
QUICK = ("--league", "short.toml", "--workers", 1)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PROCESSES_LOG", str(tmp_path / "processes.log"))
    (tmp_path / "spender.py").write_text(BOT)
    (tmp_path / "short.toml").write_text(
        "seed = 1\nseats = 2\nrules.max_rounds = 1\nclock.move = 60\n"
    )
    return tmp_path


def tune(home, *args):
    return json.loads(arena("tune", *args, *QUICK, "--json", cwd=home).stdout)


def test_it_tunes_from_the_bots_own_values_in_a_few_processes_and_one_version(home):
    args = "spender.py", "--option", "waste=8..25", "--games", 300
    found = tune(home, *args)
    assert (found["start"], found["options"]) == ({"waste": 20}, {"waste": 8})
    assert (found["better"], found["at_bound"], found["games"]) == (True, ["waste"], 300)
    assert 0 < found["low"] < found["elo"]
    assert found["faults"] == 0
    processes = (home / "processes.log").read_text().split()
    assert len(processes) == 4  # to read its values, to try the ends, and one for each seat
    with Results(home / found["results"]) as results:
        assert (len(results.entrants()), results.count()) == (1, 400)
    *_, table, _, named, _, verdict = arena("tune", *args, *QUICK, cwd=home).stdout.splitlines()
    assert tomllib.loads(table) == {"options": {"waste": 8}}
    assert shlex.split(named) == ["spender.py:waste=8"]
    assert verdict.startswith("The tuned options are stronger")
    arena("verify", found["results"], cwd=home)
    arena("standings", found["results"], cwd=home)
    refusal = arena("duel", "greedy", "miser", "--results", found["results"], cwd=home, status=2)
    assert "arena tune" in refusal.stderr


def test_it_says_when_it_has_found_nothing(home):
    args = "spender.py", "--option", "useless=0..1", "--games", 20, "--against", "greedy"
    output = arena("tune", *args, *QUICK, cwd=home).stdout
    assert "found nothing" in output.splitlines()[-1]
    assert "options =" not in output


def test_a_program_is_tuned_with_the_ranges_of_its_bot_toml(home):
    (home / "program").mkdir()
    (home / "program" / "bot.py").write_text(PROGRAM)
    (home / "program" / "bot.toml").write_text(
        f"command = {json.dumps([sys.executable, 'bot.py'])}\nprotocol = 'stdio'\n"
        "[tune]\nstyle = { choices = ['lavish', 'thrifty'] }\n"
    )
    found = tune(home, "program/", "--games", 100)
    assert (found["start"], found["options"]) == ({"style": "lavish"}, {"style": "thrifty"})
    assert found["better"]


def test_a_stopped_tuning_goes_on_to_the_same_result(home):
    with (home / "short.toml").open("a") as league:
        league.write("[[bots]]\nfile = 'spender.py'\n[bots.tune]\nuseless = [0.0, 1.0]\n")
        league.write("waste = { range = [0, 25], start = 12 }\n")
    running = Command(home, "tune", "spender", "--games", 100_000, *QUICK)
    try:
        running.says("Playing")
        with Results(home / "tune-spender-2p.db") as results:
            wait_until(lambda: results.count() > 50)
        running.process.send_signal(signal.SIGTERM)
        running.says("same command")
        running.says(r"values after \d+ games, not yet put to the test")
        running.process.wait()
    finally:
        running.close()
    with Results(home / "tune-spender-2p.db") as results:
        games = results.count() + 40
    resumed = tune(home, "spender", "--games", games)
    fresh = tune(home, "spender", "--games", games, "--results", "fresh.db")
    assert resumed | {"results": "fresh.db"} == fresh
    assert fresh["start"] == {"useless": 0.5, "waste": 12}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((), "--option NAME=LOW..HIGH"),
        (("--option", "wast=0..10"), "Did you mean 'waste'"),
        (("--option", "waste=0..40"), "cannot start with waste = 40: ValueError: too wasteful"),
        (("--option", "waste=0..4", "--option", "waste=1..2"), "two ranges"),
    ],
)
def test_a_mistake_is_named_before_any_game(home, args, message):
    done = arena("tune", "spender.py", *args, *QUICK, cwd=home, status=None)
    assert done.returncode
    assert message in done.stderr
    assert not list(home.glob("*.db"))


def own_values(bot, names):
    with Pool() as pool:
        return pool.option_defaults(bot, names, Clocks(start=60))


def test_a_bot_that_takes_any_option_shows_its_values():
    found = own_values(parse_bot("planner"), ["size_5", "nothing"])
    assert found == {"size_5": Planner().weights.size_5}


@needs_sandbox
def test_a_sandboxed_bot_shows_its_values_from_its_sandbox(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import os, arena\n"
        "class Mine(arena.Bot):\n"
        "    def __init__(self, folder=os.getcwd()): ...\n"
    )
    bot = replace(parse_bot(str(tmp_path / "bot.py")), sandbox=True)
    assert own_values(bot, ["folder"]) == {"folder": "/bot"}


def test_a_broken_bot_shows_no_values(tmp_path):
    (tmp_path / "bot.py").write_text("import nothing_of_the_kind")
    assert own_values(parse_bot(str(tmp_path / "bot.py")), ["margin"]) == {}


def test_a_bot_is_not_shown_tokens_while_its_values_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_TOKEN", "secret")
    (tmp_path / "bot.py").write_text(
        "import os, arena\n"
        "class Mine(arena.Bot):\n"
        "    def __init__(self, seen=os.environ.get('ARENA_TOKEN', 'nothing')): ...\n"
    )
    assert own_values(parse_bot(str(tmp_path / "bot.py")), ["seen"]) == {"seen": "nothing"}


def test_ranges_as_they_are_typed():
    assert read_range("a=-2..4") == ("a", Range(-2, 4))
    assert read_range(" a = .5 .. 1e3") == ("a", Range(0.5, 1000.0))
    assert not read_range("a=0.0..10")[1].whole
    for text in ("a", "a=1", "a=0-10", "a=0...5", "a=x..y", "a=5..1", "a=0..inf", "a=nan..1"):
        with pytest.raises(ValueError, match=r"rite|numbers"):
            read_range(text)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("5", r"write \[0, 10\]"),
        ("[1, 2, 3]", "choices"),
        ("[false, true]", "choices"),
        ("[3, 3]", "lower end first"),
        ("{ range = [0, 1], log = true }", "above 0"),
        ("{ range = [0, 1], start = 2 }", "from 0 to 1"),
        ("{ rang = [0, 1] }", "Did you mean 'range'"),
        ("{ choices = ['a'] }", "2 to 100"),
        ("{ choices = ['a', 'a'] }", "twice"),
        ("{ choices = ['a', 'b'], start = 'c' }", "one of the choices"),
    ],
)
def test_a_bad_range_is_refused_with_its_name(written, message, tmp_path):
    with pytest.raises(ValueError, match=f"^margin: .*{message}"):
        check_ranges(tomllib.loads(f"margin = {written}"))
    (tmp_path / "bot.toml").write_text(f"command = 'sh'\ntune.margin = {written}")
    with pytest.raises(InputError, match="tune: margin: "):
        parse_bot(f"{tmp_path}/")


def test_a_trial_that_crashed_can_be_debugged_with_its_options(home):
    crash = "        if 23 <= self.waste < 25:\n            raise ValueError(f'at {self.waste}')\n"
    (home / "spender.py").write_text(BOT.replace("        move = ", f"{crash}        move = "))
    found = tune(home, "spender.py", "--option", "waste=10..25", "--games", 8)
    assert found["faults"]
    listed = arena("games", found["results"], "--faults", "--json", cwd=home).stdout
    game = json.loads(listed.splitlines()[0])
    [fault] = [seat["fault"] for seat in game["seats"] if seat["fault"]]
    done = arena(
        "replay", found["results"], game["id"], "--debug", "spender.py", cwd=home, status=1
    )
    assert fault["message"] in done.stderr


@pytest.mark.parametrize(
    ("parameter", "typed", "whole"),
    [
        ("waste=1.0", "", False),
        ("waste: float = 1", "", False),
        ("waste=1.0", ":waste=2", False),
        ("waste=1", "", True),
    ],
)
def test_a_float_option_is_searched_continuously(home, parameter, typed, whole):
    (home / "spender.py").write_text(BOT.replace("waste=20", parameter))
    found = tune(home, f"spender.py{typed}", "--option", "waste=0..2", "--games", 10)
    tried = {
        seat.options["waste"] for game in games(home / found["results"]) for seat in game.seats
    }
    assert (tried <= {0, 1, 2}) == whole
