import itertools
import json
import os
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from arena import ask
from arena.cli.main import main
from powergrid import State, new_game, parse_move
from support.cli import ARENA, ROOT, arena
from support.leagues import write

FAULTY = ROOT / "tests/fixtures/bots/faulty.py"
# Its error holds a digest of all that it has seen, heard and drawn.
DICEY = """
    import hashlib
    import arena

    class Dicey(arena.Bot):
        def __init__(self, last=30):
            self.last, self.seen, self.turns = last, hashlib.sha256(), 0

        def observe(self, seat, move):
            self.seen.update(f"{seat} {move}".encode())

        def act(self, view):
            self.turns += 1
            self.seen.update(f"{view.to_dict()} {self.rng.random()}".encode())
            if self.turns == self.last:
                digest = self.seen.hexdigest()
                raise ValueError(digest)
            return self.rng.choice(view.legal_moves())
"""
WRITTEN = json.dumps(new_game(3, seed=1).to_dict())
SHELL = r"""
while read -r line; do
    case $line in
        *'"start"'*) echo ready ;;
        *PHASE_RESOURCES*) echo "no idea what to buy" >&2; exit 3 ;;
        *'"decision"'*) echo "$line" | grep -o '"text": *"[^"]*' | head -n 1 | cut -d '"' -f 4 ;;
    esac
done
"""
LEAGUE = f"""
    boards = ["europe"]
    rules.max_rounds = 12
    clock = {{ move = 60, bank = 0 }}
    [[bots]]
    name = "dice"
    file = "dicey.py"
    [[bots]]
    name = "early"
    file = "dicey.py"
    options.last = 5
    [[bots]]
    name = "cheat"
    file = "{FAULTY}:Overbids"
    [[bots]]
    name = "greedy"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("league")
    write(folder, {"league.toml": LEAGUE, "dicey.py": DICEY})
    arena("run", "league.toml", "--workers", 1, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def game(folder):
    return json.loads(arena("replay", "league.toml", 1, "--json", cwd=folder).stdout)


def fault_of(game, bot):
    return next(seat["fault"] for seat in game["seats"] if seat["bot"] == bot)


def at_a_terminal(*args, cwd, typed):
    keyboard, terminal = os.openpty()
    env = {**os.environ, "PYTHONBREAKPOINT": "", "TERM": "dumb"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with subprocess.Popen([*ARENA, *map(str, args)], cwd=cwd, env=env, **streams) as process:
        os.close(terminal)
        screen = b""
        with os.fdopen(keyboard, "r+b", buffering=0) as device:
            for prompts, line in enumerate(typed, 1):
                while screen.count(b"(Pdb)") < prompts:
                    screen += device.read(4096)
                device.write(f"{line}\n".encode())
            try:
                while data := device.read(4096):
                    screen += data
            except OSError:  # how Linux reports that the other end has closed
                pass
    return process.returncode, screen.decode()


def test_json_is_the_listed_game_and_its_moves(folder, game):
    listed = json.loads(arena("games", "league.db", "--json", cwd=folder).stdout.splitlines()[0])
    assert game == listed | {"moves": game["moves"]}
    assert set(game["moves"][0]) == {"seat", "move", "seconds", "note"}
    assert game["moves"][0]["move"].startswith("offer ")


def test_every_move_is_told_and_a_fault_stands_before_the_stand_ins_move(folder, game):
    output = arena("replay", "league.db", 1, cwd=folder).stdout
    names = [game["seats"][move["seat"]]["bot"] for move in game["moves"]]
    assert re.findall(r"^ {0,3}\d+  (\S+) [a-z]", output, re.M) == names
    number = fault_of(game, "dice")["move"] + 1
    words = " ".join(output.split())
    assert re.search(rf"dice: crash .* From here, greedy plays for it\. {number} dice ", words)


def test_html_is_one_file_and_replaces_only_a_page(folder, tmp_path):
    for _ in range(2):
        arena("replay", folder / "league.db", 1, "--html", "game.html", cwd=tmp_path)
    assert "cheat" in (tmp_path / "game.html").read_text(encoding="utf-8")
    refused = arena("replay", "league.db", 1, "--html", "dicey.py", cwd=folder, status=2)
    assert "is not a web page" in refused.stderr
    assert "class Dicey" in (folder / "dicey.py").read_text()


def test_a_crash_repeats_exactly_from_a_results_file_in_another_folder(folder, game, tmp_path):
    shutil.copy(folder / "league.db", tmp_path / "moved.db")
    shutil.copy(folder / "dicey.py", tmp_path / "renamed.py")
    done = arena("replay", "moved.db", 1, "--debug", "renamed.py", cwd=tmp_path, status=1)
    digest = fault_of(game, "dice")["message"].split()[1]
    assert f"ValueError: {digest} (renamed.py, line" in done.stderr
    assert "Traceback" in done.stderr
    assert "those that played" not in done.stdout


def test_a_leagues_bot_gets_its_options(folder, game):
    done = arena("replay", "league.toml", 1, "--debug", "early", cwd=folder, status=1)
    assert fault_of(game, "early")["message"] in done.stderr


def test_a_mended_bot_gets_past_its_fault(folder, tmp_path):
    write(tmp_path, {"dice.py": DICEY.replace("last=30", "last=None")})
    output = arena("replay", folder / "league.db", 1, "--debug", "dice.py", cwd=tmp_path).stdout
    assert "not those that played" in output
    assert output.endswith("dice made 30 decisions and did not fail.\n")


def test_a_bot_that_plays_otherwise_is_kept_to_the_stored_game(folder, game):
    seat = [seat["bot"] for seat in game["seats"]].index("greedy")
    same = arena("replay", "league.db", 1, "--debug", "greedy", cwd=folder).stdout
    other = arena("replay", "league.db", 1, "--debug", "random", "--seat", seat, cwd=folder).stdout
    assert "differently" not in same
    listed = re.findall(r"Move (\d+), round \d+: '(.+)' in place of '(.+)'", other)
    assert f"It chose differently in {len(listed)}." in other
    assert len(listed) > 5
    assert all(game["moves"][int(n) - 1]["move"] == was != now for n, now, was in listed)
    assert re.search(r"made \d+ decisions", same)[0] in other


def test_a_program_in_another_language_is_taken_to_its_crash(tmp_path):
    league = """
        seats = 2
        boards = ["europe"]
        clock.move = 60
        bots = ["greedy", { name = "shell", command = "sh bot.sh", protocol = "stdio" }]
    """
    write(tmp_path, {"league.toml": league, "bot.sh": SHELL})
    arena("run", "league.toml", "--workers", 1, cwd=tmp_path)
    done = arena("replay", "league.toml", 1, "--debug", "shell", cwd=tmp_path, status=1)
    assert "Then: shell: crash in round 1" in done.stdout
    assert "differently" not in done.stdout
    assert "no idea what to buy" in done.stderr
    assert "shell: crash in round 1, resources" in done.stderr


def test_each_position_leads_to_the_next_by_its_move(folder, game):
    printed = arena("replay", "league.db", 1, "--positions", cwd=folder).stdout.splitlines()
    lines = list(map(json.loads, printed))
    assert [line["move"] for line in lines] == [move["move"] for move in game["moves"]]
    for line, following in itertools.pairwise(lines):
        state = State.from_dict(line["position"])
        assert list(map(str, state.legal_moves())) == line["legal_moves"]
        state.play(parse_move(line["move"]))
        assert state.to_dict() == following["position"]
    one = arena("replay", "league.db", 1, "--positions", "--at", 40, cwd=folder).stdout
    assert one.splitlines() == [printed[39]]


def test_a_kept_position_can_be_asked_about_and_played_on(folder, game, tmp_path):
    seat = [seat["bot"] for seat in game["seats"]].index("greedy")
    number = [n for n, move in enumerate(game["moves"], 1) if move["seat"] == seat][30]
    kept = arena("replay", "league.db", 1, "--positions", "--at", number, cwd=folder).stdout
    line = json.loads(kept)
    assert str(ask("greedy", line)) == str(ask("greedy", line["position"])) == line["move"]
    (tmp_path / "line.json").write_text(kept, "utf-16")  # as PowerShell's > writes it
    view = State.from_dict(line["position"]).view()
    write(tmp_path, {"view.json": json.dumps(view.to_dict(), indent=2)})
    for name in ("line.json", "view.json"):
        played = arena("play", "planner", "--from", name, "--seed", 1, cwd=tmp_path).stdout
        assert f"From here. Round {view.round}," in played
        assert re.search(r"^ +1  planner ", played, re.M)
        assert "Round 1," not in played


@pytest.mark.parametrize(
    ("text", "args", "cause"),
    [
        ("{}\n{}\n", [], "holds more than one position"),
        ("", [], "this is not a position"),
        ("[1]", [], "p.json: a position is"),
        ('{"position": 3}', [], "p.json: a position"),
        (WRITTEN, ["greedy"], "the position has 3 seats, and you named 2"),
        (WRITTEN, ["--board", "europe"], "has its own board"),
    ],
)
def test_a_bad_position_is_refused(tmp_path, capsys, text, args, cause):
    write(tmp_path, {"p.json": text})
    assert main(["play", "greedy", *args, "--from", str(tmp_path / "p.json")]) == 2
    assert cause in capsys.readouterr().err


def test_a_void_game_has_no_winner(folder, tmp_path):
    path = shutil.copy(folder / "league.db", tmp_path)
    arena("admin", "void", path, 1, "--reason", "the power failed")
    output = arena("replay", path, 1).stdout
    assert output.count("This game is void: the power failed. Nobody won it") == 2
    assert re.search(r"No result after \d+ rounds\nPlace.*\n( +-  .*\n){4}", output)


def test_the_debugger_stops_where_it_crashed(folder, game):
    args = "replay", "league.db", 1, "--debug", "dice"
    status, screen = at_a_terminal(*args, cwd=folder, typed=["p 'is ' + digest", "q"])
    assert f"is {fault_of(game, 'dice')['message'].split()[1]}" in screen
    assert status == 1


def test_the_debugger_stops_before_an_illegal_move(folder):
    args = "replay", "league.db", 1, "--debug", "cheat"
    status, screen = at_a_terminal(*args, cwd=folder, typed=["p 'is', view.me.money", "c"])
    assert re.search(r"\('is', 50\).*cannot bid 9999 with 50", screen, re.S)
    assert status == 1


def test_the_debugger_stops_at_a_chosen_move(folder, game):
    seat = [seat["bot"] for seat in game["seats"]].index("dice")
    second = [n for n, move in enumerate(game["moves"], 1) if move["seat"] == seat][1]
    args = "replay", "league.db", 1, "--debug", "dice", "--at", second
    status, screen = at_a_terminal(*args, cwd=folder, typed=["p 'turns', self.turns", "q"])
    assert "('turns', 1)" in screen
    assert "error" not in screen
    assert status == 130


def test_a_hang_shows_its_stack_when_nobody_can_interrupt_it(tmp_path):
    league = f"""
        seats = 2
        boards = ["europe"]
        clock = {{ move = 0.3, bank = 0 }}
        bots = [{{ name = "greedy" }}, {{ name = "stuck", file = "{FAULTY}:StuckInC" }}]
    """
    write(tmp_path, {"league.toml": league.replace('StuckInC"', 'StuckInC", options.round = 1')})
    arena("run", "league.toml", "--workers", 1, cwd=tmp_path)
    done = arena("replay", "league.toml", 1, "--debug", "stuck", cwd=tmp_path, status=1)
    assert "stuck: timeout" in done.stdout
    assert re.search(r'faulty.py", line \d+ in misbehave', done.stderr)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([99], "there is no game 99"),
        ([1, "--at", 3], "goes with --positions or --debug"),
        ([1, "--positions", "--at", 9999], "there is no move 9999"),
        ([1, "--debug", "miser"], "miser has no seat in this game. Give --seat, one of 0 ("),
        ([1, "--debug", "greedy", "--seat", 5], "no seat 5"),
        ([1, "--debug", "greedy", "--at", 99999], "The nearest is move"),
        ([1, "--html", "no/such/folder.html"], "cannot write"),
    ],
)
def test_bad_input_is_refused(folder, args, cause):
    assert cause in arena("replay", "league.toml", *args, cwd=folder, status=2).stderr


def test_damaged_moves_are_an_error(folder, tmp_path):
    path = shutil.copy(folder / "league.db", tmp_path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE moves SET seed = 'ff'")
    assert "is damaged" in arena("replay", path, 1, status=1).stderr


def test_a_bot_hashes_as_in_its_league_when_it_is_played_or_debugged(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    bot = "from powergrid_bots import Greedy\nclass Mine(Greedy): print('hash', hash('berlin'))\n"
    league = (
        "seats = 2\nrules.max_rounds = 1\nclock.move = 60\nbots = ['greedy', {file = 'mine.py'}]"
    )
    write(tmp_path, {"mine.py": bot, "league.toml": league})
    arena("run", "league.toml", "--workers", 1, cwd=tmp_path)
    printed = re.search(r"hash -?\d+", (tmp_path / "league.logs/mine.log").read_text())[0]
    for words in ("play mine.py --quiet --seed 1", "replay league.toml 1 --debug mine"):
        assert printed in arena(*words.split(), cwd=tmp_path).stdout
