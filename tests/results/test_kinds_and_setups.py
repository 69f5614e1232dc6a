"""What a results file keeps besides its games: their kind, clocks, options and exclusions."""

import math
import time
from dataclasses import replace

import pytest

from arena.errors import InputError
from arena.model.bots import Clocks
from arena.results import counting
from arena.results.rows import Kind
from support.records import CRASH, game, games, writer


@pytest.fixture
def path(tmp_path):
    return tmp_path / "league.db"


@pytest.mark.parametrize("first", Kind)
@pytest.mark.parametrize("second", Kind)
def test_a_file_with_games_refuses_another_kind(path, first, second):
    def opened(kind):
        return writer(path, kind=kind)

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
        results.database.rows("UPDATE versions SET arrived = 5")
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
            counting.recount(results.database)
    with writer(path, boards=["europe"]) as results:
        causes = [each.cause for each in results.games(everything=True)]
        assert causes == ["replayed", "void", "bot", "board", "board"]
    with writer(path, "a b c") as results:
        assert [each.id for each in results.games()] == [3, 4, 5]
        assert results.game(2).to_dict()["excluded"] == {"cause": "void", "reason": "a power cut"}
