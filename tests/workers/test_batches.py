import pytest

from arena.league.loop import Pace
from arena.workers.ray.actors import BatchSize


def sizes(game_seconds, reports):
    batch, seen = BatchSize(), []
    for _ in range(reports):
        seen.append(size := batch.wanted(10**6, 2))
        batch.observe(size, size * game_seconds)
    return batch, seen


def test_fast_games_grow_to_half_a_second():
    assert sizes(1 / 512, 6)[1] == [1, 4, 16, 64, 256, 256]


def test_slow_games_go_one_at_a_time():
    assert sizes(0.5, 4)[1] == [1, 1, 1, 1]


def test_one_slow_game_shrinks_the_batch_at_once():
    batch, _ = sizes(0.001, 8)
    batch.observe(1, 5.0)
    assert batch.wanted(10**6, 2) == 1


def test_the_last_games_are_shared_out():
    batch, _ = sizes(0.001, 8)
    assert [batch.wanted(left, 8) for left in (80, 9, 1)] == [10, 2, 1]


def test_a_clock_too_coarse_to_time_a_game():
    assert sizes(0, 8)[1][-1] == 2000


def test_pace_follows_the_recent_past():
    pace = Pace(0)
    assert pace.rate is None
    for second in range(1, 101):
        pace.add(100 if second <= 50 else 7, second)
    assert pace.rate == pytest.approx(7)


def test_pace_of_a_slow_league():
    pace = Pace(0)
    for second in range(1, 601):
        pace.add(second % 60 == 0, second)
    assert pace.rate == pytest.approx(1 / 60)
