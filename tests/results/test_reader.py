import json
import random

import pytest

from arena.reports.league_reader import FileReader, Query
from arena.reports.standings import Split, Times
from support.records import CRASH, game, games, writer


@pytest.fixture
def path(tmp_path):
    return tmp_path / "league.db"


def table(path):
    with FileReader(path) as reader:
        return reader.standings()


def played(standings):
    return {row.name: row.games for row in standings.bots}


def mixed(count):
    rng = random.Random(1)
    return [
        game(
            rng.choices("abcde", k=4),
            rng.choice([(1, 2, 3, 4), (1, 1, 1, 4), (2, 1, 3, 3)]),
            deal=number // 3 + 1,
            board=rng.choice(["europe", "north_america"]),
            decisions=3,
            think_time=rng.random(),
        )
        for number in range(count)
    ]


@pytest.mark.parametrize(
    ("count", "places"), [(0, None), (1, (1, 2)), (1, (1, 1)), (500, (1, 2)), (500, (1, 1))]
)
def test_few_or_one_sided_games_give_finite_numbers_or_none(path, count, places):
    with writer(path) as results:
        results.store(games(count, "a b", places))
    data = json.loads(json.dumps(table(path).to_dict(), allow_nan=False))
    assert data["games"] == count
    assert [bot["games"] for bot in data["bots"]] == [count, count]
    for bot in data["bots"]:
        assert bot["low"] < bot["elo"] < bot["high"] if count else bot["elo"] is None


def test_shuffled_games_give_the_same_table(tmp_path):
    records, tables = mixed(300), []
    for seed in range(3):
        random.Random(seed).shuffle(records)
        with writer(tmp_path / f"{seed}.db", random.Random(seed).sample("abcde", 5), seats=4) as db:
            db.store(records)
        tables.append(table(tmp_path / f"{seed}.db"))
    assert tables[0] == tables[1] == tables[2]


def test_following_a_run_gives_what_reading_it_afresh_gives(path):
    records = mixed(200)
    with writer(path, "a b c d e", seats=4) as results, FileReader(path) as reader:
        for first in range(0, 200, 40):
            results.store(records[first : first + 40])
            assert reader.standings() == table(path)
            assert reader.snapshot(charts=True).history[-1].games == first + 40
        with FileReader(path) as fresh:
            assert reader.snapshot(charts=True).history == fresh.snapshot(charts=True).history
            pairs = Query(head_to_head=True)
            assert reader.report(pairs) == fresh.report(pairs)


def test_a_worked_table(path):
    times = {"decisions": 10, "think_time": 2.0, "longest_think": 0.5}
    with writer(path, "a b", seats=3, anchor="b") as results:
        results.store(
            [
                game("a a b", cpu_time=1.0, **times),
                game("a b b", (1, 1, 3), board="north_america", faults={2: CRASH}, **times),
            ]
        )
    a, b = table(path).bots
    assert (a.name, a.games, a.win_rate, a.mean_place, a.faults) == ("a", 2, 0.75, 1.3333, 0)
    assert (b.elo, b.games, b.win_rate, b.mean_place, b.faults) == (1500, 2, 0.25, 2.3333, 1)
    assert a.by_board == {"europe": Split(1, 1, 1.5), "north_america": Split(1, 0.5, 1)}
    assert a.by_start == {1: Split(2, 0.75, 1), 2: Split(1, 0, 2)}
    assert a.times == Times(30, 0.2, 0.5, 2.0, 1.0)
    assert a.provisional
    assert a.close_to_next


def test_a_table_of_faults_has_no_winner(path):
    with writer(path) as results:
        results.store([game("a b", (2, 2), faults={0: CRASH, 1: CRASH})])
    assert [row.win_rate for row in table(path).bots] == [0, 0]


def test_groups_that_never_met_are_listed_apart(path):
    with writer(path, "a b c d e idle") as results:
        results.store(game(bots) for bots in ["d e", "e d", "d e", "a b", "b c", "c a"])
    rows = table(path).bots
    assert [(row.name, row.group) for row in rows] == [
        *(("a", 1), ("b", 1), ("c", 1), ("d", 2), ("e", 2), ("idle", None))
    ]


def test_a_changed_bot_starts_again_and_its_games_stay_in_the_file(path):
    with writer(path, "a@1 b c") as results:
        results.store([*games(3, "a@1 b"), *games(2, "b c")])
    with FileReader(path) as watcher:
        assert played(watcher.standings()) == {"a": 3, "b": 5, "c": 2}
        with writer(path, "a@2 b c") as results:
            assert "a has changed" in results.changes[0]
            results.store([game("c a@2")])
            assert (results.count(), results.count(everything=True)) == (3, 6)
        assert played(watcher.standings()) == {"a": 1, "b": 2, "c": 3}
        with writer(path, "a@1 b c") as results:
            assert "back at an earlier version" in results.changes[0]
        assert played(watcher.standings()) == {"a": 3, "b": 5, "c": 2}


def test_a_bot_or_a_board_that_leaves_takes_its_games_out(path):
    with writer(path, "a b c") as results:
        results.store([game("a b"), game("a c"), game("a b", board="north_america")])
    with writer(path, "a b", boards=["europe"]) as results:
        assert ["c has left" in results.changes[0], "north_am" in results.changes[1]] == [True] * 2
    assert played(table(path)) == {"a": 1, "b": 1}


def test_on_a_server_a_retired_version_still_counts_for_its_opponents(path):
    with writer(path, "house", served=True) as server, FileReader(path) as watcher:
        server.enter("a", "1", owner="ann")
        server.store([*games(2, "house a@1"), game("a@1 house")])
        before = watcher.standings()
        server.enter("a", "2", owner="ann")
        after = watcher.standings()
        assert played(after) == {"house": 3, "a": 0}
        assert after.bots[0].elo == before.bots[0].elo
        assert [(row.version, row.games) for row in after.retired] == [("1", 3)]
        server.enter("a", "1", owner="ann")
        assert watcher.standings() == before
        server.retire("a")
        assert played(watcher.standings()) == {"house": 3}


def test_nobody_is_online_once_the_server_has_stopped(path):
    with writer(path, "house", served=True) as server:
        server.enter("a", "1")
        server.set_online("a", True)
        assert [row.online for row in table(path).bots] == [True, None]
    assert [row.online for row in table(path).bots] == [None, None]
    with writer(path, "house", served=True):
        assert [row.online for row in table(path).bots] == [False, None]


def test_a_watcher_follows_a_restart_and_forgotten_games(path):
    with writer(path) as results:
        results.store(games(5))
    with FileReader(path) as watcher:
        assert watcher.standings().games == 5
        with writer(path, "x y", restart=True) as results:
            results.store([game("x y"), game("x y", faults={1: CRASH})])
            assert played(watcher.standings()) == {"x": 2, "y": 2}
            results.forget_faulted("y")
            assert played(watcher.standings()) == {"x": 1, "y": 1}


def test_a_live_table_reads_the_file_at_most_five_times_a_second(path, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr("arena.reports.league_reader.time.monotonic", lambda: now[0])
    monkeypatch.setattr("arena.reports.league_reader.time.thread_time", lambda: 0.0)

    def steps():
        for record in games(5, "a b", (1, 2)):
            results.store([record])
            now[0] += 0.11
            yield

    with writer(path) as results, FileReader(path) as reader:
        assert [snapshot.standings.games for snapshot in reader.during(steps())] == [0, 2, 4]
