"""What format 2 adds, and the way there from the files that ee56aba wrote."""

import math
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from arena.errors import InputError
from arena.model.specs import Clocks
from arena.reports.scoreboard import Scoreboard
from arena.results import current
from arena.results.audit import file_flaws, game_flaw
from arena.results.reader import Results
from arena.results.values import Kind
from arena.results.writer import Writer
from released.stored import copy_fixtures
from support.records import CRASH, game, games, spec, writer

OLD = {"round_robin": Kind.LEAGUE, "duel": Kind.DUEL, "contest": Kind.CONTEST}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "league.db"


def contents(results):
    records = [results.record(id) for id in results.ids()]
    bots = [(bot.name, bot.version, bot.arrived, bot.private) for bot in results.entrants()]
    return records, list(results.games(everything=True)), bots, results.settings


def resume(path, **changes):
    with Results(path) as old:
        bots = [b for b in old.entrants() if b.current and b.counts and not b.submitted]
        boards = {(board := old.record(id).board).digest: board for id in old.ids()}
        settings = replace(old.settings, **changes)
    specs = [spec(f"{bot.name}@{bot.version}") for bot in bots]
    return Writer.open(path, settings, specs, list(boards.values()))


@pytest.mark.parametrize("name", OLD)
def test_format_1_is_read_untouched_and_upgraded_whole_under_a_reader(tmp_path, name):
    path = copy_fixtures(tmp_path) / f"{name}.db"
    before = path.read_bytes()
    with Scoreboard(path) as scoreboard:
        table, old = scoreboard.standings(), contents(scoreboard.results)
        assert scoreboard.results.settings.kind == OLD[name]
        assert not list(file_flaws(scoreboard.results))
        assert game_flaw(scoreboard.results, 1) is None
    assert path.read_bytes() == before
    assert any(arrived for _, _, arrived, _ in old[2])
    assert any(private for *_, private in old[2]) == (name == "contest")
    with Scoreboard(path) as scoreboard:
        scoreboard.standings()
        with resume(path) as results:
            assert f"{name}.backup-1.db" in results.changes[0]
            assert contents(results) == old
            assert scoreboard.standings().games == table.games
            results.store([new := replace(old[0][0], key=1, clocks=Clocks(2))])
        assert scoreboard.results.record(len(old[0]) + 1) == new
    with Results(path.with_suffix(".backup-1.db")) as backup:
        assert (backup.database.is_old, contents(backup)) == (True, old)
    with resume(path) as results:
        assert not results.changes


@pytest.mark.parametrize("after", ["backup.Path.touch", "formats.upgrade"])
def test_a_kill_during_the_upgrade_loses_nothing(tmp_path, after):
    path = copy_fixtures(tmp_path) / "round_robin.db"
    with Results(path) as results:
        old = contents(results)
    code = f"""import os, sys
from arena.results import backup, formats, reader, writer
path, real = backup.Path(sys.argv[1]), {after}
with reader.Results(path) as results:
    settings = results.settings
{after} = lambda *arguments: (real(*arguments), os._exit(9))
writer.Writer.open(path, settings, [], [])"""
    assert subprocess.run([sys.executable, "-Pc", code, path]).returncode == 9
    with Results(path) as results:
        assert (results.database.is_old, contents(results)) == (True, old)
    with resume(path) as results:
        assert contents(results) == old
    assert not list(path.parent.glob(".*.partial"))


def test_a_refused_writer_does_not_upgrade(tmp_path):
    path = copy_fixtures(tmp_path) / "duel.db"
    before = path.read_bytes()
    with pytest.raises(InputError, match="games of 'arena duel'"):
        resume(path, name="league", kind=Kind.LEAGUE)
    assert (path.read_bytes(), list(path.parent.glob("*backup*"))) == (before, [])


@pytest.mark.parametrize("first", Kind)
@pytest.mark.parametrize("second", Kind)
def test_a_file_with_games_refuses_another_kind(path, first, second):
    def opened(kind):
        return writer(path, kind=kind, served=kind == Kind.CONTEST)

    opened(second).close()  # without games, it is anyone's
    with opened(first) as results:
        results.store([game()])
    if first == second or {first, second} == {Kind.LEAGUE, Kind.CONTEST}:
        opened(second).close()
    else:
        with pytest.raises(InputError, match=r"would spoil.*--results"):
            opened(second)


def test_options_and_bundles_are_stored_once_and_stay_out_of_lists(path):
    played = [game(options={"key": "s3cret", "x": x}, bundle="ab12") for x in (1, 1.0, True, 1)]
    played += [game(bundle="cd34"), game()]
    with writer(path) as results:
        with pytest.raises(KeyError):  # what a failed batch has stored is forgotten
            results.store([played[2], game("a stranger")])
        results.store(played)
        stored = [results.record(id) for id in results.ids()]
        assert stored == played
        assert [type(record.seats[0].options["x"]) for record in stored[:3]] == [int, float, bool]
        assert results.database.rows("SELECT count(*) FROM setups") == [(4,)]
        assert "s3cret" not in str([vars(seat) for each in results.games() for seat in each.seats])


def test_a_version_keeps_its_date_and_its_newest_bundle(path):
    with writer(path, served=True) as results:
        first = results.enter("c", "1", owner="ann", bundle="aa")
        assert (first.arrived, first.private) == (pytest.approx(time.time(), abs=600), True)
        results.database.rows("UPDATE bots SET arrived = 5")
        results.enter("c", "1", owner="ann", bundle="bb")
        again = results.enter("c", "1", owner="ann")
        assert (again.arrived, again.bundle) == (5, "bb")


def test_a_change_of_clock_is_said_once_and_each_game_keeps_its_own(path):
    said = []
    for clocks in (Clocks(), Clocks(2, math.inf), Clocks(2, math.inf)):
        with writer(path, clocks=clocks) as results:
            results.store([replace(game(), clocks=clocks)])
            said += results.changes
            shown = [each.to_dict()["clock"] for each in results.games()]
    assert len(said) == 1
    assert "move was 1 s and is now 2 s; bank was 10 s and is now off" in said[0]
    assert shown[:2] == [
        {"move": 1, "bank": 10, "start": 30},
        {"move": 2, "bank": None, "start": 30},
    ]


def test_each_game_says_why_it_does_not_count(path):
    with writer(path, "a b c") as results:
        results.store(
            [game(faults={0: CRASH}), game(), game("a c"), *games(2, board="north_america")]
        )
        results.forget_faulted("a")
        with results.database.transaction():
            results.database.rows("INSERT INTO exclusions VALUES (2, 'void', 'a power cut', NULL)")
            current.recount(results.database)
    with writer(path, boards=["europe"]) as results:
        causes = [each.cause for each in results.games(everything=True)]
        assert causes == ["replayed", "void", "bot", "board", "board"]
    with writer(path, "a b c") as results:
        assert [each.id for each in results.games()] == [3, 4, 5]
        assert results.game(2).to_dict()["excluded"] == {"cause": "void", "reason": "a power cut"}
