"""The tuning's schedule and its search, on made-up results."""

import random
import tracemalloc
from dataclasses import replace

import pytest

from arena.model.bots import BotSpec, Installed, Range
from arena.model.leagues import League
from arena.results.rows import Played
from arena.schedules.schedule import Stored, to_played
from arena.schedules.tuning import Tuning, tuning_league
from support.landscapes import Landscape
from support.records import ended

MINE, RIVAL = (
    BotSpec("mine", Installed("greedy"), options={"fixed": 1}),
    BotSpec("rival", Installed("x")),
)
RANGES = {
    "margin": Range(0, 10, start=2),
    "greed": Range(0.01, 100.0, log=True, start=10.0),
    "style": Range(choices=("coal", "wind", "oil"), start="coal"),
}


def strength(bot):
    if bot.name == "rival":
        return -1
    margin, greed, style = (bot.options[name] for name in RANGES)
    return -(((margin - 7) / 4) ** 2) - abs(greed - 0.1) ** 0.3 + (style == "wind")


def tuning(games, played=(), seats=4, against=None, ranges=RANGES):
    league = tuning_league(League(seats=seats), MINE, ranges, against)
    return Tuning(league, Stored(1, [game.key for game in played], played), ranges, games)


def play(schedule, workers=1, stop=None):
    """Yields each game and its record. With more workers, games end in any order."""
    games, under_way, order = schedule.games(), [], random.Random(workers)
    while schedule.remaining and schedule.done != stop:
        while len(under_way) < workers and (game := next(games, None)):
            under_way.append(game)
        game = under_way.pop(order.randrange(len(under_way)))
        luck = random.Random(game.key)
        scores = [strength(bot) + luck.gauss(0, 1) for bot in game.bots]
        record = ended(game, [1 + sum(other > own for other in scores) for own in scores])
        schedule.observe([to_played(record)])
        yield game, record


def stored(pairs):
    def row(record):
        names, places = zip(*(((s.bot, s.version), s.place) for s in record.seats), strict=True)
        return Played(record.key, "", names, places, (False,) * len(names))

    return [row(record) for _, record in pairs]


def by_key(pairs):
    return {game.key: game for game, _ in pairs}


@pytest.mark.parametrize(
    ("seats", "against"), [(2, None), (3, None), (6, None), (2, RIVAL), (4, RIVAL)]
)
def test_it_finds_a_whole_number_a_ratio_and_a_choice(seats, against):
    schedule = tuning(2000, seats=seats, against=against)
    games = by_key(play(schedule)).values()
    found, (match_games, lead) = schedule.options, schedule.lead()
    assert (found["margin"], found["style"]) == (7, "wind")
    assert found["greed"] < 0.3
    assert (len(games), match_games) == (2500, 500)
    assert lead.low > 100
    trials = [bot.options for game in games for bot in game.bots if bot.name == "mine"]
    assert all(type(o["margin"]) is int and 0 <= o["margin"] <= 10 for o in trials)
    assert all(0.01 <= o["greed"] <= 100 and o["fixed"] == 1 for o in trials)
    assert any(RIVAL in game.bots for game in games) == bool(against)


def test_the_games_do_not_depend_on_the_workers():
    assert by_key(play(tuning(1210), workers=1)) == by_key(play(tuning(1210), workers=70))


@pytest.mark.parametrize("stop", [1, 333, 700, 741])
def test_a_resumed_tuning_plays_the_games_of_an_unbroken_one(stop):
    before = list(play(tuning(700), workers=30, stop=stop))
    resumed = tuning(700, stored(before))
    assert resumed.done == stop
    after, whole = list(play(resumed)), tuning(700)
    assert len(after) == 874 - stop
    assert by_key(before + after) == by_key(play(whole))
    assert (resumed.options, resumed.lead()) == (whole.options, whole.lead())


def test_more_games_go_on_from_fewer_and_each_match_has_fresh_deals():
    short = list(play(tuning(210), workers=9))
    longer = tuning(600, stored(short))
    assert longer.done == 210
    rest = list(play(longer))
    assert by_key(short[:210] + rest) == by_key(play(tuning(600)))
    assert len({game.seed for game, _ in short + rest}) == (600 + 100 + 150) // 2
    assert tuning(210, stored(short + rest)).remaining == 0


def test_other_ranges_begin_anew():
    played = stored(play(tuning(40)))
    assert tuning(40, played, ranges=RANGES | {"margin": Range(0, 11, start=2)}).done == 0


def test_an_option_whose_best_is_out_of_range_rests_on_the_bound():
    ranges = RANGES | {"margin": Range(0.0, 3.5, start=1.0)}
    list(play(schedule := tuning(2000, ranges=ranges)))
    assert schedule.options["margin"] == 3.5


def test_whole_bounds_do_not_round_a_bot_that_starts_from_a_fraction():
    assert Range(0, 1, start=1).whole
    assert not replace(Range(0, 1), start=0.38).whole


def test_memory_does_not_grow_with_the_trials(monkeypatch):
    monkeypatch.setattr("arena.schedules.tuning._MAX_AHEAD", 4)
    sizes = []
    tracemalloc.start()
    try:
        for number, _ in enumerate(play(tuning(100_000), stop=3000), 1):
            sizes += [tracemalloc.get_traced_memory()[0]] * (number % 1000 == 0)
    finally:
        tracemalloc.stop()
    assert sizes[2] - sizes[1] < 20_000


def test_it_finds_most_of_the_gain_on_simulated_landscapes():
    gains = [Landscape(n, lopsided, 0).tune(2000) for n in (3, 8, 30) for lopsided in (False, True)]
    assert sum(gains) / len(gains) > 0.7


def test_late_results_do_not_make_it_swing_past_a_steep_peak():
    assert min(Landscape(1, False, seed, gain=800).tune(2000) for seed in range(5)) > 0.97
