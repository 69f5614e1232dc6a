"""What 1232c6f stored opens whole, and an unchanged bot plays no stored game again."""

import json
import signal
from contextlib import closing

import pytest

from released.make_1232c6f import DUEL, FIXTURES, STEMS, TUNING, organised, printed
from released.stored import copy_fixtures
from support.cli import Command, arena, wait_until

EXPECTED = json.loads((FIXTURES / "expected.json").read_text("utf-8"))


@pytest.fixture
def folder(tmp_path):
    return copy_fixtures(tmp_path, "1232c6f")


def assert_holds(found, expected, where="the output"):
    """Later releases may add keys to an object."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for number, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}[{number}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-6), where
    else:
        assert found == expected, where


def outline(games):
    return [
        (game["id"], game["finished"], game["counts"], [seat["bot"] for seat in game["seats"]])
        for game in games
    ]


def assert_no_game_was_stored(folder, stem):
    assert outline(printed(folder, stem)["games"]) == outline(EXPECTED[stem]["games"])


@pytest.mark.parametrize("stem", STEMS)
def test_reading_gives_what_the_release_printed_and_changes_no_file(folder, stem):
    assert_holds(printed(folder, stem), EXPECTED[stem])
    verified = arena("verify", f"{stem}.db", cwd=folder).stdout
    assert f"Verified {len(EXPECTED[stem]['games'])} games" in verified
    assert (folder / f"{stem}.db").read_bytes() == (FIXTURES / f"{stem}.db").read_bytes()


def test_the_organiser_sees_the_same_teams_log_and_marks(folder):
    found = organised(folder)
    assert_holds(found, {name: EXPECTED[name] for name in found})


@pytest.mark.parametrize("stem", ["league", "seeded", "final"])
def test_running_again_plays_no_game(folder, stem):
    for _ in range(2):
        arena("run", f"{stem}.toml", "--workers", 1, cwd=folder)
    assert_no_game_was_stored(folder, stem)


def test_a_duel_gives_its_verdict_again_without_a_game(folder):
    verdict = json.loads(arena(*DUEL, cwd=folder, status=3).stdout)
    assert_holds(verdict, EXPECTED["verdict"])
    assert_no_game_was_stored(folder, "duel")


def test_a_tuning_gives_its_values_again_without_a_game(folder):
    assert_holds(json.loads(arena(*TUNING, cwd=folder).stdout), EXPECTED["tuned"])
    assert_no_game_was_stored(folder, "tuning")


def test_an_earlier_version_still_plays(folder):
    match = "--league", "league.toml", "--workers", 1, "--max-games", 4, "--results", "new.db"
    arena("duel", "mine", "mine@1", *match, cwd=folder, status=3)
    seats = [seat for game in printed(folder, "new")["games"] for seat in game["seats"]]
    assert "mine@1" in {seat["bot"] for seat in seats}
    assert not any(seat["fault"] for seat in seats)


def test_undoing_an_edit_brings_back_the_games_of_the_earlier_version(folder):
    (folder / "taste.py").write_bytes(b"SPARE = 30\n")
    arena("run", "league.toml", "--workers", 1, cwd=folder)
    was_out = {game["id"] for game in EXPECTED["league"]["games"] if not game["counts"]}
    counts = {game["id"] for game in printed(folder, "league")["games"] if game["counts"]}
    assert was_out
    assert was_out <= counts


def test_a_contest_goes_on_with_its_uploads_tokens_and_names(folder):
    league = folder / "contest.toml"  # With more games to play, it is upgraded in mid-contest.
    league.write_text(league.read_text().replace("games_per_bot = 4", "games_per_bot = 12"))
    serve = "serve", "contest.toml", "--listen", "127.0.0.1:0", "--workers", 1
    with closing(Command(folder, *serve)) as server:
        address = server.says(r"Serving .* at grpc://(\S+)\n")[1]

        def table():
            bots = json.loads(arena("watch", address, "--json").stdout)["bots"]
            return {bot["name"]: bot["owner"] for bot in bots}

        then = EXPECTED["contest"]["standings"]["bots"]
        assert table() == {bot["name"]: bot["owner"] for bot in then}
        token = "--token", EXPECTED["tokens"]["ann"]
        arena("download", "spark", "--from", address, *token, cwd=folder)
        to = "--to", address, *token
        arena("submit", "uploads/first.py", "--upload", "--name", "spark", *to, cwd=folder)
        assert table()["spark"] == "Anna"
        stored = EXPECTED["contest"]["games"]
        wait_until(lambda: len(printed(folder, "contest")["games"]) > len(stored))
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(60) == 0
    assert outline(printed(folder, "contest")["games"])[: len(stored)] == outline(stored)


def test_a_backup_brings_back_the_contest_and_the_code_for_its_final(folder):
    for path in folder.glob("contest.*"):
        if path.suffix != ".toml":
            path.rename(folder / f"lost{path.suffix}")
    arena("restore", "contest.toml", "backup.zip", cwd=folder)
    assert_holds(printed(folder, "contest"), EXPECTED["contest"])
    assert_holds(organised(folder)["status"], EXPECTED["status"])
    arena("run", "final.toml", "--workers", 1, cwd=folder)
    assert_no_game_was_stored(folder, "final")
