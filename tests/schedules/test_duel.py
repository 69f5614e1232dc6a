import itertools
import random
from collections import Counter
from dataclasses import replace

import pytest

from arena.model.bots import BotSpec, Installed
from arena.model.leagues import League
from arena.ratings.sequential import Verdict
from arena.schedules.duel import Duel, duel_league
from arena.schedules.rounds import league_schedule
from arena.schedules.schedule import Stored, to_played
from support.leagues import league_of, names
from support.records import ended

NEW, OLD, ONE, TWO = (BotSpec(name, Installed("random")) for name in ("new", "old", "one", "two"))


def duel_of(seats=4, games=120, new=NEW, stored=()):
    return Duel(duel_league(League(seats=seats), new, OLD, [ONE, TWO]), Stored(1, stored), games)


@pytest.mark.parametrize("seats", range(2, 7))
def test_the_rivals_swap_seats_on_each_deal_and_nothing_else_changes(seats):
    games = list(duel_of(seats).games())
    swapped = {"new": "old", "old": "new"}
    for one, other in zip(games[::2], games[1::2], strict=True):
        assert names(other) == tuple(swapped.get(name, name) for name in names(one))
        assert replace(one, key=other.key, bots=other.bots) == other
    assert len({game.key for game in games}) == 2 * len({game.seed for game in games}) == 120


@pytest.mark.parametrize("seats", range(2, 7))
def test_every_pair_of_seats_comes_equally_often_on_each_board(seats):
    held = Counter(
        (game.board.id, names(game).index("new"), names(game).index("old"))
        for game in duel_of(seats, games=4 * seats * (seats - 1)).games()
    )
    assert len(held) == 2 * seats * (seats - 1)
    assert set(held.values()) == {2}


def test_several_fillers_share_the_other_seats():
    assert all(Counter(names(game))["one"] == 2 for game in duel_of(6).games())


def test_every_bot_has_a_name_of_its_own():
    league = duel_league(League(seats=6), OLD, OLD, [ONE, ONE, ONE, replace(ONE, name="x")])
    expected = ["old (new)", "old (old)", "one", "one (filler)", "one (filler 2)", "x"]
    assert [bot.name for bot in league.bots] == expected
    assert duel_league(League(seats=3), NEW, OLD, [OLD]).bots[2].name == "old (filler)"
    assert duel_league(League(seats=2), NEW, OLD, [ONE]).bots == (NEW, OLD)


def test_a_higher_cap_goes_on_and_a_changed_bot_starts_again():
    stored = set(duel_of(games=20).keys())
    assert list(duel_of(stored=stored).games()) == list(duel_of().games())[20:]
    assert len(list(duel_of(new=replace(NEW, version="v2"), stored=stored).games())) == 120


def test_no_game_is_mistaken_for_one_of_a_league():
    league = league_of(2, seats=2, games_per_bot=100)
    assert set(Duel(league, Stored(1), 100).keys()).isdisjoint(
        g.key for g in league_schedule(league, Stored(1)).games()
    )


def test_scores_stop_at_the_first_deal_that_lacks_a_game():
    duel = duel_of(3)
    outcomes = [(1, 2), (1, 3), (2, 1), (2, 2), (3, 2), (1, 2), (1, 2), None, (1, 2), (1, 2)]
    records = [
        ended(game, [{"new": outcome[0], "old": outcome[1]}.get(name, 1) for name in names(game)])
        for game, outcome in zip(duel.games(), outcomes, strict=False)
        if outcome
    ]
    duel.observe(list(map(to_played, records[1:])))
    assert duel.evidence.deals == 0
    duel.observe(list(map(to_played, records[:1])))
    assert duel.evidence.counts == (0, 1, 1, 0, 1)


def verdict_on(workers):
    """NEW is the stronger, but loses in a moment and takes ages to win."""
    duel, rng, free, finishes = duel_of(2, 3000), random.Random(1), [0] * workers, []
    for game in duel.games():
        wins = rng.random() < 0.6
        free.sort()
        free[0] += 500 if wins else 1
        places = [1 + (wins != (name == "new")) for name in names(game)]
        finishes.append((free[0], game.key, ended(game, places)))
    for _, batch in itertools.groupby(sorted(finishes), key=lambda finish: finish[0] // 300):
        duel.observe(list(map(to_played, [record for *_, record in batch])))
    assert duel.remaining == 0
    return vars(duel.evidence)


def test_a_bot_that_loses_quickly_and_wins_slowly_gets_one_verdict_on_any_workers():
    assert verdict_on(1)["verdict"] is Verdict.STRONGER
    assert verdict_on(1) == verdict_on(8) == verdict_on(500)
