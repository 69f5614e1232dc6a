import csv
import io
import json
from dataclasses import replace

import pytest

from arena.cli.main import main
from support.cli import arena
from support.records import CRASH, game, games, writer

FORMULA = "=1+[red]x"


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    path = tmp_path_factory.mktemp("league") / "league.db"
    path.with_suffix(".toml").write_text("")
    with writer(path, ["a", "b", FORMULA]) as results:
        results.store(games(30, "a b", decisions=10, think_time=0.02, longest_think=0.015))
        results.store(games(10, "b a", board="north_america"))
        results.store([*games(11, ["b", FORMULA]), *games(9, [FORMULA, "b"])])
        results.store([game(["b", FORMULA], faults={1: replace(CRASH, message="@\x1b[2Jgone")})])
    return path.with_suffix(".toml")


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        out, err = capsys.readouterr()
        return out + err if status else out

    return run


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_the_table_the_json_and_the_csv_agree(league, run):
    data = json.loads(arena("standings", league, "--json").stdout)
    rows = list(csv.DictReader(io.StringIO(run("standings", league, "--csv"))))
    lines = run("standings", league.with_suffix(".db")).splitlines()
    assert data["games"] == 61
    assert lines[0] == "Test league · 61 games"
    assert [row["name"] for row in rows] == ["a", "b", f"'{FORMULA}"]
    for bot, row, line in zip(data["bots"], rows, lines[3:], strict=True):
        assert [float(row[key]) for key in ("elo", "low", "high")] == [
            bot[key] for key in ("elo", "low", "high")
        ]
        margin = bot["high"] - bot["elo"]
        assert line.split()[1:4] == [bot["name"], f"{bot['elo']:.0f}", f"{margin:.0f}"]


def test_more_tables_on_request(league, run):
    flags = "--head-to-head", "--close", "--by-board", "--by-start", "--times"
    text = run("standings", league, *flags)
    lines = words(text)
    assert any(line.startswith("a b 40 75% +1") and line.endswith(">99%") for line in lines)
    assert "a europe 30 100% 1.00" in lines
    assert "a 100% 1.00 0% 2.00" in lines
    assert "a 300 2.0 ms 15 ms 15 ms -" in lines
    assert max(map(len, text.splitlines())) <= 80
    data = json.loads(run("standings", league, *flags, "--json"))
    assert [(pair["bot"], pair["other"]) for pair in data["close"]] == [("b", FORMULA)]
    assert len(data["head_to_head"]) == 6
    assert run("standings", league, "--by-board", "--csv", "--bot", "a").splitlines() == [
        "bot,board,games,win_rate,mean_place",
        "a,europe,30,1.0,1.0",
        "a,north_america,10,0.0,2.0",
    ]
    assert "one table" in run("standings", league, *flags, "--csv", status=2)


def test_an_anchor_for_one_look(league, run):
    data = json.loads(run("standings", league, "--json", "--anchor", "b"))
    assert (data["anchor"], data["bots"][1]["elo"]) == ("b", 1500)


@pytest.mark.parametrize("command", ["standings", "games"])
def test_an_unknown_bot_is_refused(league, run, command):
    assert "no bot 'aa'. Did you mean 'a'?" in run(command, league, "--bot", "aa", status=2)


@pytest.mark.parametrize("command", ["standings", "games", "verify"])
def test_a_league_that_has_not_run(tmp_path, run, command):
    (tmp_path / "new.toml").write_text("")
    assert "no results" in run(command, tmp_path / "new.toml", status=2)


def test_listing_games(league, run):
    assert words(run("games", league))[1] == "1 europe 11 a (17) > b (16)"
    assert len(run("games", league, "--bot", "a").splitlines()) == 41
    assert words(run("games", league, "--faults"))[1:] == [
        rf"61 {FORMULA} crash round 3, auction: @\x1b[2Jgone"
    ]
    assert run("games", league, "--faults", "--bot", "b") == "No faults.\n"
    [line] = run("games", league, "--faults", "--json").splitlines()
    found = json.loads(line)
    assert (found["id"], found["board"], found["truncated"]) == (61, "europe", False)
    assert [seat["fault"] and seat["fault"]["kind"] for seat in found["seats"]] == [None, "crash"]


def test_the_games_of_an_old_version_are_listed_on_request(tmp_path, run):
    with writer(path := tmp_path / "league.db", "a@1 b") as results:
        results.store([game("a@1 b")])
    writer(path, "a@2 b").close()
    assert "--all" in run("games", path)
    assert "out of the table" in run("games", path, "--all")


def test_rating_an_export_gives_the_same_table(league, run, tmp_path):
    (export := tmp_path / "games.csv").write_text(run("games", league, "--csv"), encoding="utf-8")
    keys = "name", "elo", "low", "high", "games", "win_rate", "mean_place", "faults"
    rated, stored = (
        [[bot[key] for key in keys] for bot in json.loads(run(*command, "--json"))["bots"]]
        for command in (["rate", export], ["standings", league])
    )
    assert rated == stored
