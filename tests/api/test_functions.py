"""The Python API, called from a script and from a thread."""

import json
import os
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import arena
import powergrid
from support.cli import Command, wait_until
from support.cli import arena as command
from support.leagues import BOT, write
from support.manual import blocks
from support.sandbox import needs_sandbox

SHORT = {"seed": 1, "seats": 2, "rules": {"max_rounds": 2}, "clock": {"move": 60}}
LEAGUE = SHORT | {"bots": ["greedy", "random"]}
SHORT_FILE = "seed = 1\nseats = 2\nrules.max_rounds = 2\nclock.move = 60\n"
LAST_MOVE = """\
import json, sys

for line in sys.stdin:
    request = json.loads(line)
    if "start" in request:
        print("ready", flush=True)
    elif decision := request.get("decision"):
        print(decision["legal_moves"][-1]["text"], flush=True)
"""
MEDDLER = """\
import os
import arena

class Meddler(arena.Bot):
    def act(self, view):
        print("thinking")
        os.environ["MEDDLED"] = "1"
        os.chdir("/")
        return view.legal_moves()[-1]
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"short.toml": SHORT_FILE + 'bots = ["greedy", "random"]', "mine.py": BOT})
    return tmp_path


def script(code):
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def printed(*args):
    return json.loads(command(*args, "--json", status=None).stdout)


@pytest.mark.parametrize("number", [0, 1])
def test_the_manuals_examples_run(number):
    assert script(blocks("docs/python.md", "python")[number]).returncode == 0


def test_each_result_is_the_commands_json_and_one_that_is_read_back_says_so():
    plan = arena.run("short.toml", dry_run=True, workers=1)
    assert plan.to_dict() == printed("run", "short.toml", "--dry-run", "--workers", 1)
    assert not Path("short.db").exists()
    assert arena.run(Path("short.toml"), workers=1).to_dict() == printed("run", "short.toml")
    for options, flags in [
        ({}, []),
        ({"bot": "greedy"}, ["--bot", "greedy"]),
        ({"head_to_head": True, "anchor": "random"}, ["--head-to-head", "--anchor", "random"]),
    ]:
        table = arena.standings("short.toml", **options)
        assert table.to_dict() == printed("standings", "short.toml", *flags)
        assert ("Head to head" in str(table)) == bool(options)
    duel = arena.duel("mine.py", "greedy", league="short.toml", max_games=4, workers=1)
    tuned = arena.tune("planner", option={"pace": (1, 3)}, games=2, league=SHORT, workers=1)
    for result, args in [
        (duel, ["duel", "mine.py", "greedy", "--max-games", 4]),
        (tuned, ["tune", "planner", "--option", "pace=1..3", "--games", 2]),
    ]:
        again = command(*args, "--league", "short.toml", "--json", status=None)
        assert json.loads(again.stdout) == result.to_dict()
        assert "No game" in again.stderr


def test_a_dict_plays_the_games_of_its_file(capsys):
    Path("short.toml").write_text(SHORT_FILE + 'bots = ["greedy", { file = "mine.py" }]')
    Path("elsewhere").mkdir()
    league = SHORT | {"bots": ("greedy", {"file": Path("mine.py")}), "anchor": None}
    arena.run(league, results="elsewhere/dict.db", workers=1)
    arena.run("short.toml", workers=1)
    one, other = (
        {game.key: [turn.move for turn in game.moves] for game in arena.games(path)}
        for path in ("elsewhere/dict.db", "short.db")
    )
    assert one == other
    assert len(one) == 4
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: arena.run("short.toml", wokers=1), "no option 'wokers'. Did you mean 'workers'"),
        (lambda: arena.run("short.toml", json=True), "to_dict"),
        (lambda: arena.run("short.toml", workers=0), "workers: write a whole number"),
        (lambda: arena.run("short.toml", workers=1.5), "workers: write a whole number"),
        (lambda: arena.run("short.toml", restart="no"), "restart: give True or False"),
        (lambda: arena.run("short.toml", clock="soon"), "clock: write a time"),
        (lambda: arena.run("short.toml", clock=0), "clock: no bot"),
        (lambda: arena.run("short.toml", results=""), "results: give the name of a file"),
        (lambda: arena.run("gone.toml"), "no league file"),
        (lambda: arena.run(None), "league: give the path"),
        (lambda: arena.run(), "missing a required argument"),
        (lambda: arena.run(LEAGUE), "results="),
        (lambda: arena.run(LEAGUE | {"seats": 9, 3: 4}, results="x.db"), "2 problems"),
        (lambda: arena.standings("short.toml"), "short.db"),
        (lambda: arena.standings(LEAGUE), "results="),
        (lambda: arena.duel(arena.Bot, "greedy"), "must be saved in a file"),
        (lambda: arena.duel("greedy", "nobody"), "no bot named 'nobody'"),
        (lambda: arena.duel("greedy", "random", alpha=float("nan")), "alpha: write a number"),
        (lambda: arena.tune("planner", option={"pace": 3}), "two ends"),
        (lambda: arena.ask("greedy", {"players": []}), "market|players"),
        (lambda: arena.ask("greedy", "gone.json"), "gone.json"),
        (lambda: arena.ask("greedy", "short.toml"), "not a position"),
        (lambda: arena.ask("greedy", ""), "folder|directory"),
        (lambda: arena.ask("greedy", [3]), "not a list"),
        (lambda: arena.ask(3, powergrid.new_game()), "not a bot"),
    ],
)
def test_bad_input_is_an_arena_error(call, message):
    with pytest.raises(arena.ArenaError, match=message):
        call()
    assert not list(Path().glob("*.db"))


def test_a_clock_has_no_bank_and_a_duel_on_another_clock_is_played_afresh():
    arena.run(LEAGUE, results="timed.db", clock="40s", workers=1)
    assert {(game.clocks.move, game.clocks.bank) for game in arena.games("timed.db")} == {(40, 0)}
    duel = "duel", "greedy", "random", "--league", "short.toml", "--max-games", 2, "--workers", 1
    for clock, move in (("30s", 30), ("1min", 60)):
        results = printed(*duel, "--clock", clock)["results"]
        assert [game.clocks.move for game in arena.games(results)] == [move, move]


def test_the_callers_process_is_left_as_it_was_also_after_two_runs_on_ray():
    Path("meddler.py").write_text(MEDDLER)
    done = script(f"""
import os, signal, sys, threading

def state():
    handlers = [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
    streams = sys.stdin, sys.stdout, sys.stderr
    return handlers, os.getcwd(), dict(os.environ), streams, sys.excepthook

signal.signal(signal.SIGINT, lambda *_: None)
before = state()
import arena
assert "numpy" not in sys.modules
league = {LEAGUE!r}
meddled = league | dict(bots=["greedy", dict(file="meddler.py", isolate=False)])
print(arena.run(meddled, results="one.db", workers=1).games)
assert state() == before
print(arena.run(meddled, results="default.db").games)
assert state() == before and "worker" not in [each.name for each in threading.enumerate()]
print(arena.run(league, results="two.db", workers=2).games)
assert state() == before and "ray" not in sys.modules
more = lambda: print(arena.run(league, results="two.db", workers=2, games_per_bot=8).games)
thread = threading.Thread(target=more)
thread.start()
thread.join()
assert state() == before
""")
    assert done.stdout.split() == ["4", "4", "4", "8"], done.stderr


def test_threads_play_side_by_side():
    def play(name):
        return arena.run(LEAGUE, results=name, games_per_bot=40, workers=1)

    with ThreadPoolExecutor(2) as threads:
        one, other = threads.map(play, ["one.db", "other.db"])
    assert one.games == 40
    assert [(row.name, row.elo) for row in one.bots] == [(row.name, row.elo) for row in other.bots]


def test_ctrl_c_keeps_the_games_and_then_reaches_the_caller(capsys):
    interrupts = f"import os\n{BOT}    def game_over(self, result): os.kill({os.getpid()}, 2)\n"
    Path("mine.py").write_text(interrupts)
    league = SHORT | {"bots": ["greedy", {"file": "mine.py", "isolate": False}]}
    before = signal.getsignal(signal.SIGINT)
    for stored in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            arena.run(league, results="x.db", workers=1)
        assert len(list(arena.games("x.db"))) == stored
    assert signal.getsignal(signal.SIGINT) is before
    assert "The same call goes on" in capsys.readouterr().err


class Loader(arena.Bot):
    def load(self):
        self.choice = -1

    def act(self, view):
        return view.legal_moves()[self.choice]


@pytest.mark.parametrize("bot", [Loader, Loader(), "mine.py", f"stdio:{sys.executable} last.py"])
def test_any_bot_is_asked_in_any_form_of_a_position(bot):
    Path("last.py").write_text(LAST_MOVE)
    state = powergrid.new_game(3, seed=4)
    for _ in range(30):
        state.play(state.legal_moves()[0])
    while len(state.legal_moves()) < 3:
        state.play(state.legal_moves()[0])
    before = state.to_dict()
    Path("kept.json").write_text(json.dumps({"number": 31, "position": before}))
    files = "kept.json", Path("kept.json")
    for position in (state, before, state.view(), state.view().to_dict(), *files):
        assert arena.ask(bot, position) == state.legal_moves()[-1]
    assert state.to_dict() == before


@pytest.mark.parametrize(
    ("answer", "message"),
    [("1 / 0", "ZeroDivisionError"), ("__import__('powergrid').Pass()", "illegal")],
)
def test_a_bot_that_fails_is_not_answered_for(answer, message):
    Path("mine.py").write_text(BOT.replace("view.legal_moves()[-1]", answer))
    with pytest.raises(arena.ArenaError, match=f"mine failed.*{message}"):
        arena.ask("mine.py", powergrid.new_game(seed=1))


@needs_sandbox
def test_a_confined_bot_is_asked_in_its_sandbox(home):
    looks = f"[-1 if __import__('os').path.exists({str(home / 'short.toml')!r}) else 0]"
    with zipfile.ZipFile("theirs.zip", "w") as archive:
        archive.writestr("bot.py", BOT.replace("[-1]", looks))
    state = powergrid.new_game(seed=1)
    assert arena.ask("theirs.zip", state) == state.legal_moves()[0]


def test_a_bot_is_asked_at_an_address(home):
    state = powergrid.new_game(seed=1)
    with closing(Command(home, "host", "mine.py", "--listen", "127.0.0.1:0")) as host:
        address = host.says(r"grpc://\S+:\d+")[0]
        assert arena.ask(address, state) == state.legal_moves()[-1]


def test_standings_are_read_from_a_server(home):
    Path("open.toml").write_text('seats = 2\ngames_per_bot = 2\nbots = ["greedy", "random"]')
    with closing(Command(home, "serve", "open.toml", "--listen", "127.0.0.1:0")) as server:
        address = server.says(r"Serving .* at grpc://(\S+)\n")[1]
        wait_until(lambda: arena.standings(address).games == 2)
        assert arena.standings(address).to_dict() == printed("standings", address)


def test_a_dicts_results_are_no_part_of_a_bot_that_brings_the_working_folder(capsys):
    Path("last.py").write_text(LAST_MOVE)
    bot = {"name": "last", "command": [sys.executable, "-m", "last"], "protocol": "stdio"}
    for _ in range(2):
        table = arena.run(SHORT | {"bots": ["greedy", bot]}, results="x.db", workers=1)
    assert [row.faults for row in table.bots] == [0, 0]
    assert "Nothing to play" in capsys.readouterr().err


def test_a_duel_has_the_gap_of_its_json():
    duel = arena.duel("greedy", "random", league=SHORT, max_games=20, workers=1)
    assert duel.elo is not None
    for name in ("elo", "low", "high"):
        assert getattr(duel, name) == pytest.approx(duel.to_dict()[name], abs=0.06)


def test_pytest_shows_a_crash_once_and_none_of_the_arenas_code():
    Path("mine.py").write_text(BOT.replace("view.legal_moves()[-1]", "1 / 0"))
    test = "def test_it():\n    arena.ask('mine.py', powergrid.new_game(seed=1))"
    Path("test_mine.py").write_text(f"import arena, powergrid\n{test}")
    said = script("import pytest; pytest.main(['-q', 'test_mine.py'])").stdout
    assert "ArenaError: mine failed" in said
    assert said.count("1 / 0") == 1
    assert str(Path("arena", "api")) not in said


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"bots": ["../mine/bot.py"]}, '{"file": "../mine/bot.py"}'),
        ({"bots": ["bot.py:Mine"]}, '{"file": "bot.py:Mine"}'),
        ({"bots": ["bot.py:bold=true"]}, '{"file": "bot.py", "options": {"bold": True}}'),
        ({"bots": ["planner:pace=2"]}, '{"name": "planner", "options": {"pace": 2}}'),
        ({"bots": [Loader]}, '{"file": "bot.py"}. A class must be saved'),
        ({"bots": [{"command": "./bot"}]}, '"name": "mine"'),
        ({"bots": []}, '{"name": "greedy"}'),
        ({"bots": "greedy"}, "give a list"),
        ({"clock": "1s"}, '{"move": "1s"}'),
        ({"move": "1s"}, 'in the dict "clock"'),
        ({"schedule": "gauntlet"}, '"baseline": True'),
    ],
)
def test_advice_about_a_dict_shows_a_dict(keys, advice):
    with pytest.raises(arena.ArenaError) as refusal:
        arena.run(LEAGUE | keys, results="x.db")
    assert advice in str(refusal.value)
    assert "[[" not in str(refusal.value)
