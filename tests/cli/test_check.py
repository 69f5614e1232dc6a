import re
import shlex

import pytest

from arena.checkup import DecisionKind
from support.cli import ROOT, arena
from support.leagues import write

FIXTURES = ROOT / "tests/fixtures/bots"
# The last legal move is Pass wherever that is allowed, so these never own a second plant.
IDLE = """
    import arena

    class CannotScrap(arena.Bot):
        def act(self, view):
            return None if view.scrapping else view.legal_moves()[-1]

    class PlansInRoundOne(arena.Bot):
        def act(self, view):
            if view.round == 1:
                self.choice = -1
            return view.legal_moves()[self.choice]
"""


def asked(output):
    return {
        kind: re.search(rf"^{kind}  +(\d[\d,]*) .* m?s$", output, re.M) for kind in DecisionKind
    }


def test_a_sound_bot_meets_every_table_and_every_kind_of_decision():
    done = arena("check", ROOT / "examples/file/bot.py")
    tables = re.findall(r"^(Europe|North America) +(\d) seats  place", done.stdout, re.M)
    assert len(set(tables)) == 10
    assert all(asked(done.stdout).values())
    assert "passed" in done.stdout.splitlines()[-1]
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("bot", "cause"),
    [
        ("missing_import.py", "startup: ModuleNotFoundError"),
        ("faulty.py:Overbids", "illegal in round 1, auction: bid 9999: cannot bid 9999 with 50"),
        ("faulty.py:Dies", "crash in round 2, auction: its process"),
    ],
)
def test_a_broken_bot_fails_with_its_cause(bot, cause):
    done = arena("check", FIXTURES / bot, status=1)
    assert cause in done.stderr
    assert "passed" not in done.stdout


def test_a_crash_comes_with_its_traceback_and_a_command_that_repeats_it():
    stderr = arena("check", FIXTURES / "faulty.py:Crashes", status=1).stderr
    assert "in misbehave" in stderr
    assert "\x1b" not in stderr
    fault, command = re.search(r"error: (.*)\nTo play that game here: arena (.*)", stderr).groups()
    assert fault in arena(*shlex.split(command)).stdout


@pytest.mark.parametrize(
    ("action", "repeats"),
    [("open('notes' + '.txt')", False), ("raise ValueError('Write include = 1')", True)],
)
def test_no_game_is_offered_for_a_missed_file_since_play_would_find_it(tmp_path, action, repeats):
    source = f"import arena\nclass Mine(arena.Bot):\n    def act(self, view):\n        {action}\n"
    write(tmp_path, {"bot.py": source, "notes.txt": ""})
    stderr = arena("check", "bot.py", cwd=tmp_path, status=1).stderr
    assert ("To play that game here" in stderr) == repeats


def test_the_leagues_clock_and_options_apply(tmp_path):
    bots = "".join(
        f'[[bots]]\nname = "{name}"\nfile = "{FIXTURES}/faulty.py:{name}"\noptions.{option}\n'
        for name, option in (("Spins", "round = 1"), ("Dawdles", "seconds = 0.2"))
    )
    league = 'boards = ["europe"]\nrules.max_rounds = 2\nclock = {move = 0.1, bank = %d}\n' + bots
    write(tmp_path, {"tight.toml": league % 0, "loose.toml": league % 60})
    done = arena("check", "Spins", "--league", "tight.toml", cwd=tmp_path, status=1)
    assert "Spins: timeout in round 1" in done.stderr
    assert "on the bank" not in done.stdout

    done = arena("check", "Dawdles", "--league", "loose.toml", cwd=tmp_path)
    assert re.search(r"A move has 100 ms free\. \d+ decisions drew on the bank", done.stdout)
    assert "North America" not in done.stdout
    assert re.search("offer in Step 3 +did not arise", done.stdout)


def test_a_decision_that_its_own_games_avoid_is_still_put_to_it(tmp_path):
    write(tmp_path, {"idle.py": IDLE})
    done = arena("check", "idle.py:CannotScrap", cwd=tmp_path, status=1)
    assert done.stdout.count("seats  place") == 10
    assert re.search(r"Moves +scrap \d+", done.stdout)
    assert "act returned None" in done.stderr


def test_a_bot_that_needs_its_first_turn_is_not_failed_for_missing_it(tmp_path):
    write(tmp_path, {"idle.py": IDLE})
    assert all(asked(arena("check", "idle.py:PlansInRoundOne", cwd=tmp_path).stdout).values())


def test_a_bot_that_is_not_there_is_bad_input(tmp_path):
    assert "no file" in arena("check", "nope.py", cwd=tmp_path, status=2).stderr
