import re
import shlex
import socket

import pytest

from arena import play
from arena.referee import is_forced
from support.cli import ARENA, ROOT, arena
from support.leagues import write

FIXTURES = ROOT / "tests/fixtures/bots"


def numbered(output):
    return re.findall(r"^ {0,3}(\d+)  (\S+) [a-z]", output, re.M)


def result(output):
    """Place, cities powered and money, by seat."""
    rows = re.findall(r"^ +(\d)  \S+ +(\d) +(\d+) +(\d+)$", output.split("\nPlace  ")[1], re.M)
    return [(int(p), int(n), int(money)) for p, _, n, money in sorted(rows, key=lambda r: r[1])]


def outcome(record):
    return [(seat.place, seat.powered, seat.money) for seat in record.seats]


def test_it_tells_every_move_of_the_game_that_python_would_play():
    bots = ["greedy", "random", "miser"]
    output = arena("play", *bots, "--seed", 3, "--board", "North America").stdout
    record = play(bots, seed=3, board="north_america")
    assert numbered(output) == [(str(n), bots[t.seat]) for n, t in enumerate(record.moves, 1)]
    assert result(output) == outcome(record)


def test_a_note_follows_its_move(tmp_path):
    bot = """
        from powergrid_bots import Greedy

        class Noting(Greedy):
            def act(self, view):
                move = super().act(view)
                self.note(f"chose {move}")
                return move
    """
    write(tmp_path, {"noting.py": bot})
    output = arena("play", "noting.py", "greedy", "--seed", 1, cwd=tmp_path).stdout
    record = play([tmp_path / "noting.py", "greedy"], seed=1)
    notes = [(str(n), turn.note) for n, turn in enumerate(record.moves, 1) if turn.note]
    assert notes
    assert re.findall(r"^ *(\d+)  noting .*\n(?: {6}[^#].*\n)? +# (.*)", output, re.M) == notes


def test_the_seed_that_it_shows_repeats_the_game():
    output = arena("play", "random", "--quiet").stdout
    assert (len(result(output)), numbered(output)) == (4, [])
    assert arena("play", "random", "--quiet", "--seed", output.split()[1]).stdout == output


def test_a_breakpoint_stops_in_the_bot_which_runs_in_its_own_folder(tmp_path):
    bot = """
        import arena

        class Curious(arena.Bot):
            def act(self, view):
                note = open("note.txt").read()
                if view.round == 2 and not vars(self).get("stopped"):
                    self.stopped = True
                    breakpoint()
                return view.legal_moves()[-1]
    """
    write(tmp_path, {"mine/bot.py": bot, "mine/note.txt": "found"})
    typed, env = "p note, view.round\nc\n", {"PYTHONBREAKPOINT": ""}
    output = arena("play", "mine/bot.py", "greedy", cwd=tmp_path, stdin=typed, env=env).stdout
    assert re.search(r"Round 2, Step 1: auction\n.*\(Pdb\) \('found', 2\).*Result", output, re.S)


def test_a_league_gives_its_rules_and_bots_and_a_command_can_play(tmp_path):
    league = f"""
        seed = 9
        boards = ["north_america"]
        rules.max_rounds = 3
        [[bots]]
        name = "late"
        file = "{FIXTURES}/faulty.py:Crashes"
        options.round = 3
    """
    write(tmp_path, {"league.toml": league})
    hosted = "cmd:" + shlex.join([*ARENA, "host", "greedy", "--threads"])
    done = arena("play", "late", hosted, "--league", "league.toml", cwd=tmp_path)
    assert done.stdout.startswith("Seed 9 on North America")
    assert "Stopped after 3 rounds" in done.stdout
    assert re.findall(r"^\S+: \w+ in round \d", done.stdout, re.M) == ["late: crash in round 3"]
    assert "\x1b" not in done.stdout
    assert "Traceback" in done.stderr


@pytest.mark.parametrize(
    ("args", "status", "cause"),
    [
        (["greedy"] * 7, 2, "at most 6 seats"),
        (["gredy"], 2, "Did you mean 'greedy'?"),
        (["greedy", "--board", "mars"], 2, "no board"),
        ([FIXTURES / "missing_import.py"], 1, "cannot start: ModuleNotFoundError"),
    ],
)
def test_what_cannot_be_played_is_refused_before_a_move(args, status, cause):
    done = arena("play", *args, status=status)
    assert cause in done.stderr
    assert not numbered(done.stdout)


@pytest.mark.parametrize("bot", ["search:playouts=0", "planner:land_early=1001"])
def test_a_bad_option_of_a_built_in_bot_gets_one_line(bot):
    [line] = arena("play", bot, status=1).stderr.splitlines()
    assert "cannot start: " in line
    assert " must be " in line
    assert ".py" not in line


@pytest.mark.parametrize(("bot", "kind"), [("Crashes", "crash"), ("Overbids", "illegal")])
def test_a_fault_is_told_before_the_stand_ins_first_move(bot, kind):
    output = arena("play", f"{FIXTURES}/faulty.py:{bot}", "--seed", 1).stdout
    told = rf"{bot}: ({kind} in round .*?)\. From here, greedy plays for it\. \d+ {bot} "
    [cause] = re.findall(told, " ".join(output.split()))
    ending = "A fault places a bot last. greedy played the rest of its game."
    assert output.endswith(f"{bot}: {cause}\n{ending}\n")


def test_ctrl_c_shows_where_the_bot_was(tmp_path):
    bot = """
        import signal
        import arena

        class Stuck(arena.Bot):
            def act(self, view):
                signal.signal(signal.SIGINT, signal.default_int_handler)
                while True:
                    signal.raise_signal(signal.SIGINT)
    """
    write(tmp_path, {"stuck.py": bot})
    errors = arena("play", "stuck.py", cwd=tmp_path, status=130).stderr
    assert "Stopped in round 1, auction, while stuck was at:" in errors
    assert re.findall(r"(\w+\.py)\", line \d+, in (\w+)", errors) == [("stuck.py", "act")]


@pytest.mark.parametrize(("end", "warned"), [(2, False), (3, True)])
def test_a_board_on_which_no_game_can_end_is_pointed_out(tmp_path, end, warned):
    board = f"""
        areas = [{{ id = "all" }}]
        cities = [{{ id = "a", area = "all" }}, {{ id = "b", area = "all" }}]
        connections = [{{ a = "a", b = "b", cost = 1 }}]
        players.4 = {{ step2_cities = 1, end_cities = {end} }}
    """
    league = 'bots = ["greedy", "random"]\nboards = ["tiny.toml"]'
    write(tmp_path, {"tiny.toml": board, "cup.toml": league})
    output = arena("play", "greedy", "--board", "tiny.toml", "--quiet", cwd=tmp_path).stdout
    notes = arena("run", "cup.toml", "--dry-run", cwd=tmp_path).stderr
    warning = "room for 2, so it runs to max_rounds. Lower players.4.end_cities"
    assert (warning in output, warning in notes, "Stopped after" in output) == (warned,) * 3


def test_an_address_where_nothing_listens_is_refused_without_the_start_up_wait(tmp_path):
    write(tmp_path, {"patient.toml": 'bots = ["greedy"]\nclock.start = "1h"'})
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"grpc://127.0.0.1:{unused.getsockname()[1]}"
        done = arena("play", address, "--league", "patient.toml", cwd=tmp_path, status=1)
    assert "cannot start" in done.stderr


def test_a_person_can_type_a_whole_game():
    record = play(["greedy", "random"], seed=2)
    state, typed = record.opening(), []
    for seat, move, _ in record.moves:
        if seat == 0 and not is_forced(state, state.legal_moves()):
            typed.append(f"{move}\n")
        state.play(move)
    output = arena("play", "human", "random", "--seed", 2, stdin="".join(typed)).stdout
    assert result(output) == outcome(record)
    assert "No:" not in output
    assert max(map(len, output.splitlines())) <= 80


def test_a_mistake_is_explained_and_asked_again():
    typed = "help\nmap\nhint\n\nshow\nfly\nbuy 2 coal\nbid 9999\n\x1b[2J\nquit\n"
    output = arena("play", "human", "greedy", "greedy", "--seed", 4, stdin=typed).stdout
    for words in (
        "the position and your moves again",
        "Connections",
        "search would ",
        "No: 'fly'",
        "No: 'buy 2 coal' is out of place",
        "No: cannot bid 9999 with 50 Elektro.",
        "You left the game. --seed 4 deals it again.",
    ):
        assert words in output
    assert output.count("human> ") == 10
    assert "\x1b" not in output


def test_input_that_ends_early_ends_the_game():
    done = arena("play", "human", "greedy", status=1)
    assert done.stderr == "error: the input ended in round 1, before the game did\n"
