"""The way from formats 1 and 2 to today's, for a reader and for a writer."""

import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from arena.errors import InputError
from arena.model.bots import Clocks
from arena.reports.league_reader import FileReader
from arena.results.admin import InForce
from arena.results.arrivals import refusals, uploads
from arena.results.reader import Results
from arena.results.rows import Kind
from arena.results.schema import FORMAT
from arena.results.verify import file_flaws, game_flaw
from arena.results.writer import Writer
from released.stored import copy_fixtures
from support.records import game, spec, writer

OLD = {
    "ee56aba/round_robin": Kind.LEAGUE,
    "ee56aba/duel": Kind.DUEL,
    "ee56aba/contest": Kind.CONTEST,
    "1232c6f/league": Kind.LEAGUE,
    "1232c6f/tuning": Kind.TUNING,
    "1232c6f/contest": Kind.CONTEST,
}


def stored(folder, name):
    release, stem = name.split("/")
    return copy_fixtures(folder, release) / f"{stem}.db"


def query(path, sql):
    with closing(sqlite3.connect(path)) as file, file:
        return file.execute(sql).fetchall()


def contents(results):
    records = [results.record(id) for id in results.ids()]
    bots = [(bot.key, bot.name, bot.owner, bot.arrived, bot.private) for bot in results.entrants()]
    games = list(results.games(everything=True))
    return records, games, bots, results.settings, uploads(results), refusals(results)


def resume(path, **changes):
    with Results(path) as old:
        bots = [b for b in old.entrants() if b.in_table and not b.submitted]
        boards = {(board := old.record(id).board).digest: board for id in old.ids()}
        settings = replace(old.settings, **changes)
    specs = [spec(f"{bot.name}@{bot.version}") for bot in bots]
    return Writer.open(path, settings, specs, list(boards.values()))


@pytest.mark.parametrize("name", OLD)
def test_an_old_file_is_read_untouched_and_upgraded_whole_under_a_reader(tmp_path, name):
    path = stored(tmp_path, name)
    before, [(was,)] = path.read_bytes(), query(path, "PRAGMA user_version")
    with FileReader(path) as reader:
        table, old = reader.standings(), contents(reader.results)
        assert reader.results.settings.kind == OLD[name]
        assert not list(file_flaws(reader.results))
        assert game_flaw(reader.results, 1) is None
        assert path.read_bytes() == before
        with resume(path) as results:
            assert f"{path.stem}.backup-1.db" in results.changes[0]
            assert contents(results) == old
            assert not list(file_flaws(results))
            results.store([new := replace(old[0][0], key=1, clocks=Clocks(2))])
        assert reader.standings().games >= table.games
        assert reader.results.record(len(old[0]) + 1) == new
    assert query(path, "PRAGMA user_version") == [(FORMAT,)]
    assert query(path.with_suffix(".backup-1.db"), "PRAGMA user_version") == [(was,)]
    with Results(path.with_suffix(".backup-1.db")) as backup:
        assert contents(backup) == old
    with resume(path) as results:
        assert not results.changes


@pytest.mark.parametrize("name", ["ee56aba/duel", "1232c6f/contest"])
def test_an_upgraded_file_has_the_very_schema_of_a_new_one(tmp_path, name):
    def schema(path):
        rows = query(path, "SELECT type, name, tbl_name, sql FROM sqlite_master")
        return sorted((*row[:3], re.sub(r"\s", "", row[3] or "")) for row in rows)

    resume(old := stored(tmp_path, name)).close()
    writer(tmp_path / "new.db").close()
    assert schema(old) == schema(tmp_path / "new.db")


@pytest.mark.parametrize("name", ["ee56aba/round_robin", "1232c6f/contest"])
def test_a_kill_at_any_moment_of_the_upgrade_loses_nothing(tmp_path, name):
    """The process is killed at its first report, then at its second, and so on until it ends."""
    path = stored(tmp_path, name)
    with Results(path) as results:
        old = contents(results)
    code = """import os, signal, sys
from pathlib import Path
from arena.results import database, guard, migrate
guard._STEP, migrate._STEP, left = 16, 10, int(sys.argv[2])
def report(progress):
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
file = database.Database(Path(sys.argv[1]), writable=True)
file.connection.set_trace_callback(
    # With so small a cache, pages reach the log long before the commit.
    lambda sql: "RENAME" in sql and file.connection.execute("PRAGMA cache_size = 1")
)
with guard.upgrading(file, report):
    report(None)
os.kill(os.getpid(), signal.SIGKILL)"""
    logged = 0
    for kills in range(100):
        done = subprocess.run([sys.executable, "-Pc", code, path, str(kills)])
        assert done.returncode == -signal.SIGKILL
        logged += path.with_suffix(".db-wal").stat().st_size > 0
        with Results(path) as results:
            assert contents(results) == old
        if query(path, "PRAGMA user_version") == [(FORMAT,)]:
            break
    assert 5 < kills < 99
    assert logged > 1
    assert not list(path.parent.glob(".*.partial"))
    with resume(path) as results:
        assert (contents(results), list(file_flaws(results))) == (old, [])


def test_an_upgrade_reports_its_progress(tmp_path):
    path, seen = stored(tmp_path, "1232c6f/league"), []
    with Results(path) as old:
        settings = old.settings
    Writer.open(path, settings, [], [], report=seen.append).close()
    done = [each.done for each in seen if each.waiting == "upgrading league.db"]
    assert (done, done[-1], seen[0].total) == (sorted(done), 24, 24)
    assert len(set(done)) > 2


def test_a_process_copies_an_old_file_again_only_if_it_has_changed(tmp_path):
    def secret():  # each migration draws its own
        with Results(path) as results:
            return results.secret

    path = stored(tmp_path, "1232c6f/seeded")
    first = secret()
    assert secret() == first
    query(path, "UPDATE bots SET online = 1")
    assert secret() != first


def test_a_reader_says_why_a_large_old_file_is_slow_to_open(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("arena.results.database._SLOW_TO_COPY", 0)
    Results(stored(tmp_path, "1232c6f/seeded")).close()
    assert "Copying 'seeded.db'" in caplog.text


def test_a_refused_writer_does_not_upgrade(tmp_path):
    path = stored(tmp_path, "ee56aba/duel")
    before = path.read_bytes()
    with pytest.raises(InputError, match="games of 'arena duel'"):
        resume(path, name="league", kind=Kind.LEAGUE)
    assert (path.read_bytes(), list(path.parent.glob("*backup*"))) == (before, [])


def test_a_damaged_game_spoils_no_other(tmp_path):
    path = stored(tmp_path, "1232c6f/seeded")
    query(path, "UPDATE games SET seats = 7, rounds = 'x' WHERE id = 2")
    with Results(path) as results:
        assert [id for id in results.ids() if game_flaw(results, id)] == [2]


def test_the_number_of_a_dropped_game_is_not_given_again(tmp_path):
    path = stored(tmp_path, "1232c6f/seeded")
    query(path, "UPDATE sqlite_sequence SET seq = 40")
    with resume(path) as results:
        results.store([replace(results.record(1), key=1)])
        assert results.last_id() == 41


def test_a_private_version_counts_as_confined_unless_its_upload_was_not(tmp_path):
    path = stored(tmp_path, "1232c6f/contest")
    query(path, "UPDATE uploads SET sandboxed = 0 WHERE id = 2")
    with Results(path) as contest, Results(path.with_stem("league")) as league:
        trusted = {bot.name for bot in contest.entrants() if not bot.sandboxed}
        assert trusted == {"greedy", "random", "bos"}
        assert {bot.name for bot in league.entrants() if bot.sandboxed} == {"boxed"}
        assert InForce.read(contest)[2:4] == ({"cy": 32219683200}, {2})


def test_a_version_that_has_run_confined_is_remembered_as_that(tmp_path):
    with writer(tmp_path / "l.db") as results:
        settings = results.settings
    for sandbox in (True, False):
        with Writer.open(results.path, settings, [replace(spec("a"), sandbox=sandbox)], []) as now:
            assert [bot.sandboxed for bot in now.entrants()] == [True, False]


@pytest.mark.slow
def test_the_format_holds_more_versions_than_16_bits_can_count(tmp_path):
    writer(path := tmp_path / "l.db").close()
    query(
        path,
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 66000) "
        "INSERT INTO versions (bot, version, number, current, counts) SELECT 1, i, i, 0, 0 FROM n",
    )
    with writer(path, "a@new b") as results:
        results.store([game("a@new b")])
        assert results.game(1).version_ids == (66003, 2)
    with FileReader(path) as reader:
        assert [row.games for row in reader.standings().bots] == [1, 1]


def test_a_cell_of_the_wrong_type_is_refused(tmp_path):
    with writer(tmp_path / "l.db") as results:
        results.store([game()])
    with pytest.raises(sqlite3.IntegrityError, match="CHECK"):
        query(results.path, "UPDATE games SET rounds = 'many'")
