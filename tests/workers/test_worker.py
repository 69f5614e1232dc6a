import pickle
from dataclasses import replace
from functools import partial

import pytest

from arena.league.file import load_league
from arena.model.leagues import League
from arena.schedules.rounds import league_schedule
from arena.schedules.schedule import Stored
from arena.workers.executor import GameHost
from arena.workers.ray.actors import Worker
from support import runs, tables
from support.cli import wait_until


@pytest.fixture
def start(tmp_path):
    workers = []

    def start(**clock):
        league = load_league(runs.league(tmp_path, runs.puppet(tmp_path), **clock))
        workers.append(worker := Worker(partial(GameHost, league, None)))

        def exchange(games=(), recall=False):
            return pickle.loads(worker.exchange(pickle.dumps(list(games)), recall))

        return exchange, list(league_schedule(league, Stored(1)).games())

    yield start
    for worker in workers:
        worker.close()


def test_games_behind_a_slow_one_are_given_back_while_it_goes_on(start, tmp_path):
    exchange, games = start()
    (tmp_path / "hold").touch()
    report = exchange(games[:3])
    assert (report.records, report.not_begun) == ([], [games[1].key, games[2].key])
    wait_until(lambda: next(tmp_path.glob("held-*"), None)).unlink()
    last = exchange()
    assert [record.key for record in last.records] == [games[0].key]
    assert b"a game begins" in report.output.get("puppet", b"") + last.output.get("puppet", b"")


def test_a_recall_begins_no_game(start):
    exchange, games = start()
    assert exchange(games, recall=True).not_begun == [game.key for game in games]


def test_a_game_that_the_worker_cannot_play_is_lost_and_the_next_is_played(start):
    exchange, games = start()
    alone = replace(games[0], bots=games[0].bots[:1])
    assert "SetupError" in exchange([alone]).lost[alone.key]
    assert len(exchange(games[1:2]).records) == 1


@pytest.mark.parametrize(("rays_threads", "expected"), [("2", "1"), (None, "2")])
def test_a_bot_gets_its_own_number_of_threads_unless_the_user_set_one(
    tmp_path, monkeypatch, rays_threads, expected
):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    (tmp_path / "bot.py").write_text("import os; raise SystemExit(os.environ['OMP_NUM_THREADS'])")
    worker = Worker(partial(GameHost, League(), None), rays_threads)
    try:
        games = pickle.dumps([tables.game(tables.file_bot(tmp_path / "bot.py"))])
        [record] = pickle.loads(worker.exchange(games, False)).records
    finally:
        worker.close()
    assert f"SystemExit: {expected} " in record.seats[0].fault.message
