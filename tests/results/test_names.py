"""Renaming and hiding change what was meant, and nothing else."""

import json
import re

import pytest

from arena.errors import InputError
from arena.results.admin import Admin
from arena.results.reader import Results
from released.stored import copy_fixtures
from support.cli import arena
from support.records import writer


@pytest.fixture
def folder(tmp_path):
    """A contest in which Volt's bot has the name of the team Ohm, and its final."""
    return copy_fixtures(tmp_path, "1232c6f")


def teams(path):
    with Results(path) as results:
        return {bot.owner: bot.name for bot in results.entrants() if bot.owner}


def test_a_name_that_an_owner_shares_with_another_owners_bot_must_be_told_apart(folder):
    def admin(action, *more, status=0):
        return arena("admin", action, "contest.toml", *more, cwd=folder, status=status)

    before = teams(folder / "contest.db")
    assert "--bot or --owner" in " ".join(admin("hide", "Ohm", status=2).stderr.split())
    admin("hide", "Ohm", "--bot")
    assert teams(folder / "contest.db") == before | {"Volt": "hidden-10"}
    admin("undo", 10)
    admin("rename", "Ohm", "Georg", "--owner")
    before["Georg"] = before.pop("Ohm")
    assert teams(folder / "contest.db") == before


def test_a_bot_that_has_its_own_owners_name_is_renamed_with_them(folder):
    with Admin(folder / "contest.db", []) as admin:
        admin.rename("Three", "Trio", "")
        assert teams(admin.path)["Trio"] == "Trio"
        admin.undo(10, "")
        admin.undo(3, "")
        assert teams(admin.path)["3"] == "3"


def test_no_name_is_replaced_inside_a_sentence(tmp_path):
    reason = "3 games in a row failed (bot.py, line 3)"
    with writer(tmp_path / "c.db", served=True) as results:
        results.enter("games", "v1", owner="3")
        results.note_refusal("3", "games", reason)
    with Admin(results.path, []) as admin:
        admin.rename("3", "Three", "")
        admin.hide("games", "")
    [row] = json.loads(arena("admin", "status", results.path, "--json").stdout)
    assert (row["owner"], row["refused"]["name"]) == ("Three", "hidden-2")
    assert row["refused"]["reason"] == reason
    assert row["bots"][0]["version"] != "v1"  # its author chose the label too


def test_a_run_says_a_hidden_bots_new_name_and_keeps_its_other_words(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import time, arena\nclass Hangs(arena.Bot):\n    def act(self, view): time.sleep(99)\n"
    )
    (tmp_path / "l.toml").write_text(
        'seats = 2\nforfeit = true\nclock = { move = "50ms", bank = 0 }\n'
        'bots = ["greedy", { name = "games", file = "bot.py" }]\n'
    )
    arena("run", "l.toml", "--workers", 1, cwd=tmp_path)
    arena("admin", "hide", "l.toml", "games", cwd=tmp_path)
    done = arena("run", "l.toml", "--workers", 1, "--games-per-bot", 8, cwd=tmp_path)
    said = " ".join((done.stdout + done.stderr).split())
    assert re.search("hidden-1 has failed .* forfeits", said)
    assert "games.log" not in said


def test_a_final_follows_its_contests_names_until_it_has_one_of_its_own(folder):
    def run():
        arena("run", "final.toml", "--workers", 1, cwd=folder)
        with Results(folder / "final.db") as results:
            assert results.count(everything=True) == 64
        return teams(folder / "final.db")

    with Admin(folder / "contest.db", []) as contest, Admin(folder / "final.db", []) as final:
        contest.rename("Volt", "Voltage", "")
        contest.rename("Anna", "Annie", "")
        final.rename("Anna", "A", "")
        assert run().items() >= {"Voltage": "Voltage", "A": "A"}.items()
        final.undo(1, "")
        assert "Anna" in teams(final.path)
        assert "Annie" in run()


def test_a_rename_changes_no_key(folder):
    with Admin(folder / "league.db", []) as admin:
        before = list(admin.played())
        admin.rename("mine", "ours", "")
        assert list(admin.played()) == before
        with pytest.raises(InputError, match="is taken"):
            admin.rename("greedy", "mine", "")
    arena("run", "league.toml", "--workers", 1, cwd=folder)
    with Results(folder / "league.db") as results:
        assert list(results.played()) == before
        assert list(results.games(bot="ours"))
