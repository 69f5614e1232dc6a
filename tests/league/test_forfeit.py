"""`forfeit = true`: the run finishes, and those who forfeit bend nobody's rating."""

import csv
import io
import json
import random
from dataclasses import replace

import pytest

from arena.league.backlog import Backlog, Forfeits
from arena.model.bots import Clocks
from arena.model.games import FaultKind
from arena.model.leagues import League
from arena.referee import built_in, play_game
from arena.reports.league_reader import FileReader, Query, Report
from arena.reports.protobuf import report_from, report_message
from arena.schedules.rounds import league_schedule
from arena.schedules.schedule import Stored, to_played
from arena.seats.child import _PipeSeat
from arena.seats.pool import Pool
from powergrid import Rules
from support.cli import arena
from support.contests import Served
from support.leagues import BOT, league_of, names, write
from support.records import CRASH, ended, game, writer
from support.tables import described

NOT_STARTED = "it could not be started: ModuleNotFoundError"
HANGS = BOT.replace("return", "while True: pass\n        return")


def forfeited(hangs, at_once=1, finishers=(), **settings):
    """For each of the first bot's 400 games: whether it was asked, and whether it then hung."""
    league = league_of(2, 2, 400, **settings)
    schedule, forfeits = league_schedule(league, Stored(1)), Forfeits(league, finishers)
    stored, fates = set(), []
    backlog = Backlog(schedule, stored.__contains__, forfeits)
    while backlog.settle():
        if not (taken := backlog.take(at_once)):
            continue
        first, *others = taken
        for other in reversed(others):
            backlog.give_back(other.key)
        asked = not first.forfeits
        fates.append("forfeit" if not asked else "hang" if hangs(len(fates), first) else "play")
        record = ended(first, failing=["bot000"] * (fates[-1] != "play"))
        assert backlog.finish(record)
        stored.add(record.key)
        schedule.observe([to_played(record)])
        forfeits.observe(record, 0)
    assert len(fates) == len(stored) == 400
    return fates


@pytest.mark.parametrize("at_once", [1, 5])
def test_a_bot_that_always_hangs_costs_few_timeouts(at_once):
    fates = forfeited(lambda number, game: True, at_once)
    assert fates == ["hang"] * (2 * 2 + 8) + ["forfeit"] * 388


@pytest.mark.parametrize(
    "hangs",
    [
        lambda number, game: game.board.id == "europe",
        lambda number, game: game.board.id == "europe" or names(game)[0] == "bot000",
        lambda number, game: number < 9,
        lambda number, game: number > 0,
        lambda number, game: random.Random(number).random() < 0.5,
    ],
    ids=["on one board", "but in one seat", "at first", "after one game", "half the time"],
)
def test_a_bot_that_finishes_a_game_forfeits_none(hangs):
    assert "forfeit" not in forfeited(hangs)


def test_a_game_that_an_earlier_run_stored_counts_as_finished():
    assert "forfeit" not in forfeited(lambda number, game: True, finishers={("bot000", "v1")})
    assert "forfeit" in forfeited(lambda number, game: True, finishers={("bot000", "v0")})


@pytest.mark.parametrize("hanging", ["x", "xy"])
@pytest.mark.parametrize("hopeless", [False, True])
def test_the_others_ratings_are_not_bent(tmp_path, hanging, hopeless):
    """The same orders with and without the bots that hang. `d` may crash, or is always last."""
    dice, orders = random.Random(1), []
    for number in range(300):
        order = sorted("abcd", key=lambda bot: "abcd".index(bot) + dice.gauss(0, 2))
        crashed = number % 10 == 0 and not hopeless
        orders.append((sorted(order, key="d".__eq__) if crashed or hopeless else order, crashed))

    def table(out):
        timeout = replace(CRASH, kind=FaultKind.TIMEOUT)
        path, seats = tmp_path / f"{len(out)}.db", 4 + len(out)
        with writer(path, [*"abcd", *out], seats=seats) as results:
            for order, crashed in orders:
                faults = dict.fromkeys(range(4, seats), timeout) | ({3: CRASH} if crashed else {})
                places = [1, 2, 3, 4, *[5 - crashed] * len(out)]
                results.store([game([*order, *out], places, faults=faults)])
        with FileReader(path) as reader:
            return reader.standings().bots

    alone, beside = table(""), table(hanging)
    assert {row.name for row in beside[4:]} == set(hanging)
    for before, after in zip(alone[: 4 - hopeless], beside, strict=False):
        assert after.name == before.name
        assert not after.provisional
        assert (after.low, after.high) == pytest.approx((before.low, before.high), abs=3)


LEAGUE = """
seed = 1
seats = 3
forfeit = true
clock = { move = "300ms", bank = 0 }
[[bots]]
name = "greedy"
[[bots]]
name = "miser"
[[bots]]
name = "builder"
[[bots]]
files = "teams/*/"
"""


@pytest.fixture(scope="module")
def final(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forfeit")
    teams = {"hangs/bot.py": HANGS, "imports/bot.py": "import secret_sauce", "empty/a.txt": ""}
    write(folder / "teams", teams)
    write(folder, {"final.toml": LEAGUE, "alone.toml": LEAGUE.partition("[[bots]]\nfiles")[0]})
    return folder, arena("run", "final.toml", "--workers", 1, cwd=folder)


def test_the_run_finishes_and_the_hanging_bot_loses_every_game(final):
    folder, run = final
    assert "hangs has failed on every board and in every seat." in run.stdout + run.stderr
    lines = arena("games", "final.toml", "--bot", "hangs", "--json", cwd=folder).stdout
    games = map(json.loads, lines.splitlines())
    seats = [seat for game in games for seat in game["seats"] if seat["bot"] == "hangs"]
    assert [(seat["place"], seat["fault"]["kind"]) for seat in seats] == [(3, "timeout")] * 18
    assert sum(seat["decisions"] for seat in seats) == 2 * 3 + 3
    arena("verify", "final.toml", cwd=folder)
    again = arena("run", "final.toml", "--workers", 1, cwd=folder)
    assert "Nothing to play" in again.stdout + again.stderr


def test_a_bot_that_cannot_be_loaded_has_a_row_everywhere(final):
    folder, run = final
    assert f"imports failed: {NOT_STARTED}" in run.stdout
    rows = json.loads(arena("standings", "final.toml", "--json", cwd=folder).stdout)["bots"]
    assert [(row["name"], row["status"], row["elo"]) for row in rows[4:]] == [
        ("empty", "failed", None),
        ("imports", "failed", None),
    ]
    assert {(row["status"], row["reason"]) for row in rows[:4]} == {("rated", None)}
    assert "has no bot.py" in rows[4]["reason"]
    text = arena("standings", "final.toml", "--csv", cwd=folder).stdout
    assert "secret_sauce" in list(csv.DictReader(io.StringIO(text)))[-1]["reason"]
    with FileReader(folder / "final.db") as reader:
        public = reader.standings()
    assert public.bots[-1].reason == NOT_STARTED
    assert report_from(report_message(Report(public)), Query()).standings == public


def test_bots_that_cannot_be_loaded_change_no_rating(final):
    folder, _ = final
    write(folder, {"others.toml": LEAGUE.replace("teams/*/", "teams/[ei]*/")})
    alone, beside = (
        json.loads(arena("run", name, "--workers", 1, "--json", cwd=folder).stdout)["bots"]
        for name in ("alone.toml", "others.toml")
    )
    figures = [(row["name"], row["elo"], row["low"], row["games"]) for row in alone + beside]
    assert figures[:3] == figures[3:6]


def test_a_mended_bot_gets_its_games_and_loses_its_reason(tmp_path):
    write(tmp_path, {"l.toml": "rules.max_rounds = 2" + LEAGUE.replace("300ms", "30s")})
    for code, status, games in [("(", "failed", 0), (BOT, "rated", 18), ("(", "failed", 0)]:
        write(tmp_path, {"teams/a/bot.py": code})
        rows = json.loads(arena("run", "l.toml", "--workers", 1, "--json", cwd=tmp_path).stdout)
        [row] = [row for row in rows["bots"] if row["name"] == "a"]
        assert (row["status"], row["games"], rows["games"]) == (status, games, games + 6)


def test_check_has_a_row_for_every_bot(final):
    done = arena("check", "final.toml", cwd=final[0], status=1)
    rows = [line.split(None, 2) for line in done.stdout.strip().splitlines()]
    assert [row[:2] for row in rows] == [
        *([name, "passed"] for name in ("greedy", "miser", "builder")),
        ["hangs", "faulted"],
        ["imports", "failed"],
        ["empty", "failed"],
    ]
    assert rows[3][2].startswith("timeout in round 1")
    assert "3 of 6 bots did not pass" in done.stderr
    assert "3 bots passed" in arena("check", "alone.toml", cwd=final[0]).stdout


def test_a_bot_that_hangs_after_each_game_is_waited_for_three_times(tmp_path, monkeypatch):
    hangs = "    def game_over(self, result):\n        import time; time.sleep(600)\n"
    write(tmp_path, {"bot.py": BOT + hangs})
    waits, finish = [], _PipeSeat.finish

    def hurried(seat, *ending):
        seat._seating = replace(seat._seating, clocks=Clocks(start=0.1))
        waits.append(finish(seat, *ending))

    monkeypatch.setattr(_PipeSeat, "finish", hurried)
    bots = described("late", tmp_path, file="bot.py"), built_in("greedy")
    league = League(bots=bots, seats=2, rules=Rules(max_rounds=2), clocks=Clocks(60, 0, 60))
    with Pool() as pool:
        for each in list(league_schedule(league, Stored(1)).games()):
            record = play_game(each, list(map(pool.seat, each.bots)))
            assert not any(seat.fault for seat in record.seats)
    assert len(waits) == 3


def test_a_server_has_a_row_for_a_house_bot_that_cannot_be_loaded(tmp_path):
    write(tmp_path, {"lost.py": "import secret_sauce"})
    with Served(tmp_path, 'forfeit = true\nbots = ["greedy", "miser", { file = "lost.py" }]') as it:
        it.has_games("miser", 4)
        row = it.call("GetStandings").standings.bots[-1]
    assert (row.name, row.status, row.HasField("elo")) == ("lost", "failed", False)
    assert row.reason == NOT_STARTED
