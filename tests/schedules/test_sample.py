import itertools
import random
import tracemalloc
from collections import Counter
from dataclasses import replace

import pytest

from arena.schedules import sample
from arena.schedules.rounds import field_digest, league_schedule
from arena.schedules.schedule import Stored
from support.leagues import league_of, names, played


def games_of(league, stored=(), earlier=()):
    return list(
        league_schedule(
            league, Stored(1, [game.key for game in stored], earlier=played(earlier))
        ).games()
    )


def width(spread):
    return spread.most - spread.least


@pytest.fixture(params=["one by one", "whole tables"])
def either_pace(request, monkeypatch):
    if request.param == "whole tables":
        monkeypatch.setattr(sample, "ONE_BY_ONE", 25)


def test_a_sample_is_played_when_a_round_robin_gives_over_twice_the_games():
    assert league_schedule(league_of(7, 4, 80), Stored(1)).plan.round_robins == 1
    assert league_schedule(league_of(7, 4, 79), Stored(1)).plan.round_robins == 0


@pytest.mark.parametrize(
    ("count", "seats", "wanted"),
    [(13, 4, 40), (13, 4, 201), (60, 6, 100), (30, 2, 20), (10, 3, 31)],
)
def test_games_seats_boards_and_meetings_are_near_equal(count, seats, wanted):
    plan = league_schedule(league_of(count, seats, wanted), Stored(1)).plan
    assert plan.games == -(-count * wanted // seats)
    assert plan.balance.per_bot.least == wanted
    assert width(plan.balance.per_bot) <= 1
    assert width(plan.balance.per_seat) <= 4
    assert width(plan.balance.per_board) <= 5
    assert width(plan.balance.per_pair) <= 3


def test_a_long_sample_stays_even(monkeypatch):
    monkeypatch.setattr(sample, "ONE_BY_ONE", 501)
    balance = league_schedule(league_of(40, 4, 4000), Stored(1)).plan.balance
    assert width(balance.per_bot) <= 16
    assert width(balance.per_pair) <= 40  # of about 300


@pytest.mark.usefixtures("either_pace")
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("count", "seats", "most"), [(7, 4, 79), (3, 4, 11), (20, 2, 37)])
def test_a_sample_grows_into_the_round_robin(count, seats, most, shared):
    def games(wanted):
        return games_of(league_of(count, seats, wanted, shared_deals=shared))

    short, long, whole = games(most // 3), games(most), {game.key: game for game in games(None)}
    assert long[: len(short)] == short
    assert len({game.key for game in long}) == len(long) < len(whole)
    assert all(whole[game.key] == game for game in long)


def test_a_sample_of_shared_deals_plays_each_from_every_seat():
    games = games_of(league_of(13, 4, 48, shared_deals=True))
    assert set(Counter(game.deal for game in games).values()) == {4}


@pytest.mark.usefixtures("either_pace")
@pytest.mark.parametrize("earlier_bots", [0, 3, 11])
def test_an_interrupted_sample_ends_as_an_uninterrupted_one(earlier_bots):
    earlier = games_of(league_of(earlier_bots, 4, 30)) if earlier_bots else []
    league = league_of(13, 4, 60)
    expected = games_of(league, earlier, earlier)
    rng, stored = random.Random(1), list(earlier)
    while missing := games_of(league, stored, earlier):
        stored += rng.sample(missing[:50], min(len(missing), 30))
    assert sorted(stored[len(earlier) :], key=expected.index) == expected


def test_earlier_games_are_counted_as_they_were_planned():
    for league in (league_of(3, 5, 9), league_of(13, 4, 30)):
        games = games_of(league)
        again = league_schedule(
            league, Stored(1, [game.key for game in games], earlier=played(games))
        )
        assert again.plan == replace(league_schedule(league, Stored(1)).plan, missing=0)


def test_a_newcomer_plays_only_its_own_games_against_everyone():
    earlier = games_of(league_of(13, 4, 100))
    new = games_of(league_of(14, 4, 100), earlier, earlier)
    met = Counter(name for game in new for name in names(game))
    assert len(new) == met.pop("bot013") == 100
    assert set(met.values()) == {23, 24}


@pytest.mark.parametrize(("seats", "newcomers"), [(2, 2), (4, 4), (4, 20)])
def test_newcomers_do_not_play_only_each_other(seats, newcomers):
    old = league_of(24, seats, 40)
    earlier = games_of(old)
    new = games_of(league_of(24 + newcomers, seats, 40), earlier, earlier)
    veterans = {bot.name for bot in old.bots}
    for number in range(24, 24 + newcomers):
        met = {name for game in new if f"bot{number:03}" in names(game) for name in names(game)}
        assert len(met & veterans) >= 20


def test_the_games_of_an_old_version_do_not_count():
    league = league_of(13, 4, 40)
    earlier = games_of(league)
    edited = replace(league, bots=(replace(league.bots[0], version="v2"), *league.bots[1:]))
    assert (
        field_digest(edited)
        != field_digest(league)
        == field_digest(replace(league, games_per_bot=80))
    )
    valid = [game for game in earlier if "bot000" not in names(game)]
    new = games_of(edited, earlier, earlier)
    counts = Counter(name for game in valid + new for name in names(game))
    assert min(counts.values()) == 40
    assert len(new) <= 41


def test_the_plan_does_not_depend_on_the_seed():
    assert (
        league_schedule(league_of(13, 4, 50), Stored(1)).plan
        == league_schedule(league_of(13, 4, 50), Stored(2)).plan
    )


@pytest.mark.parametrize("league", [(60, 6, 600), (6, 4, 4000)])
@pytest.mark.slow
def test_memory_is_level(league):
    games = league_schedule(league_of(*league), Stored(1)).games()
    assert len(list(itertools.islice(games, 3000))) == 3000
    tracemalloc.start()
    try:
        assert sum(1 for _ in games) >= 3000
        assert tracemalloc.get_traced_memory()[1] < 60_000
    finally:
        tracemalloc.stop()
