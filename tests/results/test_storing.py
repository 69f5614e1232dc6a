import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from arena.errors import InputError
from arena.results.database import Database, NoResults
from arena.results.reader import SILENCE, NoSuchGame, Results
from arena.results.rows import Progress
from powergrid import Rules
from support.cli import wait_until
from support.records import CRASH, game, games, writer


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a league? #1 100%.db"


def ids(found):
    return [game.id for game in found]


def test_only_the_run_checkpoints(path):
    """Before SQLite 3.51.3, two connections that checkpoint at once can spoil the file."""
    with writer(path) as results, closing(Database(path, writable=True)) as admins:
        assert results.database.number("PRAGMA wal_autocheckpoint") > 0
        assert admins.number("PRAGMA wal_autocheckpoint") == 0


def test_a_game_comes_back_as_it_was_stored(path):
    times = {"decisions": 70, "think_time": 1.5, "longest_think": 0.25}
    records = [game(faults={1: CRASH}, cpu_time=0.125, **times), game("b b", board="north_america")]
    with writer(path) as results:
        results.store(records)
    with Results(path) as results:
        assert [results.record(1), results.record(2)] == records
        assert list(results.keys()) == [record.key for record in records]
        assert results.find(records[0].key).faulted == (False, True)
        assert results.find(7) is None


def test_a_closed_file_is_one_file(path):
    with writer(path) as results:
        results.store([game()])
    with Results(path) as results:
        assert results.count() == 1
    assert [file for file in path.parent.iterdir() if file.name[0] != "."] == [path]


def test_the_file_alone_is_complete_even_while_a_watcher_stays(path, tmp_path):
    with writer(path) as results:
        watcher = Results(path)
        results.store(games(3))
    (tmp_path / "copy.db").write_bytes(path.read_bytes())
    with watcher, Results(tmp_path / "copy.db") as copy:
        assert copy.count() == 3


def test_storing_twice_is_harmless(path):
    first, second = games(2)
    with writer(path) as results:
        assert results.store([first, first]) == 1
        assert results.store([first, second]) == 1
        assert list(results.ids()) == [1, 2]


def test_an_interrupted_batch_leaves_nothing(path):
    def batch():
        yield game()
        raise KeyboardInterrupt

    with writer(path) as results:
        with pytest.raises(KeyboardInterrupt):
            results.store(batch())
        assert results.count() == 0
        assert results.store([game()]) == 1


def test_any_words_can_be_stored(path):
    name = "x'); DROP TABLE games;--"
    with writer(path, [name, "b"]) as results:
        results.store(
            [game([name, "b"], faults={0: replace(CRASH, message="\ud800" + "y" * 9999)})]
        )
        [found] = results.games(bot=name, faults=True)
        assert found.seats[0].fault.message.startswith("\\ud800yyy")


def test_reading_creates_no_file(path):
    with pytest.raises(NoResults, match="'arena run' plays"):
        Results(path)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize("number", [0, -1, 2, 10**30])
def test_a_game_that_is_not_there(path, number):
    with writer(path) as results:
        results.store([game()])
        with pytest.raises(NoSuchGame, match="The last is game 1"):
            results.record(number)


def test_pages_of_games(path):
    with writer(path, "a b c") as results:
        results.store([game("a b"), game("b c", faults={1: CRASH}), game("a a"), game("c a")])
        results.store([game("a a", faults={0: CRASH, 1: CRASH})])
        assert ids(results.games(bot="a")) == [1, 3, 4, 5]
        assert ids(results.games(bot="a", limit=3)) == [1, 3, 4]
        assert ids(results.games(bot="a", newest_first=True, limit=2)) == [5, 4]
        assert ids(results.games(after=1, before=4)) == [2, 3]
        assert ids(results.games(faults=True)) == [2, 5]
        assert ids(results.games(faults=True, bot="b")) == []
        assert ids(results.games(bot="nobody")) == []


def test_long_lists_are_complete(path):
    with writer(path) as results:
        results.store(games(4100, "a a"))
        assert ids(results.games(bot="a")) == list(range(1, 4101))
        assert len(set(results.keys())) == len(list(results.played())) == 4100


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"seats": 3}, "seats was 2 and is now 3"),
        ({"seed": 2}, "seed was 1 and is now 2"),
        ({"seed": None}, "seed was 1 and is now not set"),
        ({"rules": Rules(max_rounds=9)}, "max_rounds was 100 and is now 9"),
    ],
)
def test_other_settings_never_mix(path, change, words):
    with writer(path, seed=1) as results:
        results.store([game()])
    with pytest.raises(InputError, match=f"{words}.*--restart"):
        writer(path, **{"seed": 1} | change)
    with writer(path, seed=1) as results:
        assert results.count() == 1


def test_a_file_without_games_takes_any_settings(path):
    writer(path, seed=1).close()
    with writer(path, seed=2, seats=3) as results:
        assert (results.seed, results.settings.seats) == (2, 3)


def test_a_random_seed_is_kept(path, tmp_path):
    with writer(path) as results, writer(tmp_path / "other.db") as other:
        results.store([game()])
        assert 2**128 < (seed := results.seed) != other.seed
    with writer(path) as results:
        assert results.seed == seed


def test_a_seed_that_a_server_ignored_is_no_change(path):
    with writer(path, seed=1, served=True) as results:
        results.store([game()])
    with writer(path, seed=1) as results:
        assert results.seed == 1


def test_each_restart_keeps_a_backup(path):
    for count in (1, 2, 3):
        with writer(path, seed=count, restart=True) as results:
            assert results.count() == 0
            results.store(games(count))
    assert "backup-2.db" in results.changes[0]
    for count in (1, 2):
        with Results(path.with_suffix(f".backup-{count}.db")) as backup:
            assert (backup.count(), backup.seed) == (count, count)


def test_faulted_games_can_be_forgotten_and_played_again(path):
    lost, others = game(faults={0: CRASH}), [game(faults={1: CRASH}), game()]
    with writer(path) as results:
        results.store([*others, lost])
        assert results.forget_faulted("a") == 1
        assert lost.key not in results
        results.store([replace(lost, seats=game().seats)])
        assert ids(results.games(bot="a")) == [1, 2, 4]
        assert ids(results.games(faults=True)) == [1]
        assert (results.game(3).cause, results.record(3)) == ("replayed", lost)
        assert sorted(results.keys()) == sorted(played.key for played in results.played())
        assert len(list(results.keys())) == 3


def test_earlier_games_are_those_before_the_line_up_changed(path):
    with writer(path) as results:
        results.store([game(faults={0: CRASH}), game()])
        results.mark_field("first")
        results.store(games(3))
        assert len(list(results.earlier("first"))) == 2
        with Results(path) as reader:
            assert [len(list(reader.earlier(name))) for name in ("first", "second")] == [2, 5]
        results.forget_faulted("a")
        assert len(list(results.earlier("first"))) == 4


def test_progress_reaches_other_readers(path):
    with writer(path) as results:
        reader = Results(path)
        results.report(Progress(3, 10, 2.0, "starting Ray"))
        wait_until(lambda: reader.progress() == Progress(3, 10, 2.0, "starting Ray"))
    with reader:
        assert reader.progress() == Progress(3, 10, running=False)


def test_a_silent_run_is_taken_to_be_dead(path):
    writer(path).close()
    for age, running in ((0, True), (SILENCE + 1, False)):
        with closing(sqlite3.connect(path)) as file, file:
            file.execute(
                "UPDATE league SET value = json_set(value, '$.running', json('true'), '$.time', ?) "
                "WHERE key = 'progress'",
                [time.time() - age],
            )
        with Results(path) as results:
            assert results.progress().running == running
