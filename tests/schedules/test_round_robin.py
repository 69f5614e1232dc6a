import itertools
import math
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from arena.errors import InputError
from arena.model.bots import Clocks
from arena.schedules.round_robin import RoundRobin
from arena.schedules.rounds import league_schedule
from arena.schedules.schedule import Spread, Stored
from arena.terminal.tabular import PlanView
from support.leagues import league_of, names


def games_of(league, seed=1, stored=()):
    return list(league_schedule(league, Stored(seed, [game.key for game in stored])).games())


def with_bot(league, place, **changes):
    bots = list(league.bots)
    bots[place] = replace(bots[place], **changes)
    return replace(league, bots=tuple(bots))


@pytest.mark.parametrize("seats", range(2, 7))
@pytest.mark.parametrize("count", [6, 7, 8, 9, 12])
def test_every_set_of_bots_is_a_table_once(count, seats):
    tables = list(RoundRobin(count, seats, 1).lineups())
    assert sorted(tables) == list(itertools.combinations(range(count), seats))


@pytest.mark.parametrize("seats", range(2, 7))
def test_every_table_has_every_bot_in_every_seat_on_each_board(seats):
    games = games_of(league_of(7, seats))
    held = Counter(
        (frozenset(names(game)), game.board.id, seat, name)
        for game in games
        for seat, name in enumerate(names(game))
    )
    assert len(held) == math.comb(7, seats) * 2 * seats * seats
    assert set(held.values()) == {1}
    assert len({game.key for game in games}) == len(games)


def test_early_standings_have_every_bot_alike():
    first = games_of(league_of(12))[: 12 * 8]
    assert set(Counter(name for game in first for name in names(game)).values()) == {32}


@pytest.mark.parametrize(
    ("wanted", "round_robins"), [(None, 1), (16, 1), (32, 1), (33, 2), (200, 7)]
)
def test_whole_round_robins_are_played_until_every_bot_has_its_games(wanted, round_robins):
    league = league_of(5, games_per_bot=wanted)
    assert league_schedule(league, Stored(1)).plan.round_robins == round_robins
    counts = Counter(name for game in games_of(league) for name in names(game))
    assert set(counts.values()) == {32 * round_robins}


@pytest.mark.parametrize(("seats", "repetitions"), [(3, 2), (4, 6), (5, 4), (6, 120)])
def test_repetitions_give_everyone_each_neighbour_equally_often(seats, repetitions):
    games = games_of(league_of(seats, seats, games_per_bot=2 * seats * repetitions))
    follows = Counter(names(game)[:2] for game in games)
    assert len(follows) == seats * (seats - 1)
    assert len(set(follows.values())) == 1


@pytest.mark.parametrize("seats", [4, 5, 6])
def test_the_next_repetition_has_other_neighbours(seats):
    games = games_of(league_of(seats, seats, games_per_bot=12 * seats))
    beside = [
        {frozenset(names(game)[:2]) for game in games[start : start + seats]}
        for start in range(0, len(games), 2 * seats)
    ]
    assert all(one != other for one, other in itertools.pairwise(beside))


@pytest.mark.parametrize(("count", "seats"), [(1, 2), (2, 3), (2, 4), (3, 4), (2, 5), (4, 6)])
def test_copies_fill_the_table_evenly(count, seats):
    games = games_of(league_of(count, seats))
    for game in games:
        copies = Counter(names(game))
        assert len(copies) == count
        assert max(copies.values()) - min(copies.values()) <= 1
    held = Counter(pair for game in games for pair in enumerate(names(game)))
    assert len(held) == count * seats
    assert len(set(held.values())) == 1
    assert len({game.key for game in games}) == len(games)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    ("count", "seats", "wanted"),
    [
        (2, 4, None),
        (3, 4, 50),
        (3, 4, 5),
        (4, 4, 3),
        (7, 4, 100),
        (7, 4, 30),
        (9, 2, 40),
        (8, 6, 9),
    ],
)
def test_the_plan_tells_the_truth(count, seats, wanted, shared):
    schedule = league_schedule(league_of(count, seats, wanted, shared_deals=shared), Stored(1))
    games, everyone = list(schedule.games()), [f"bot{number:03}" for number in range(count)]

    def spread(counts):
        return Spread(min(counts), max(counts))

    assert schedule.plan.games == schedule.plan.missing == len(games)
    assert schedule.plan.balance == (
        spread([sum(bot in names(game) for game in games) for bot in everyone]),
        spread([sum(names(g)[s] == bot for g in games) for bot in everyone for s in range(seats)]),
        spread(
            [
                sum(bot in names(game) and game.board.id == board for game in games)
                for bot in everyone
                for board in ("europe", "north_america")
            ]
        ),
        spread(
            [
                sum(set(pair) <= set(names(game)) for game in games)
                for pair in itertools.combinations(everyone, 2)
            ]
        ),
    )
    assert schedule.plan.balance.per_bot.least >= (wanted or 1)


def test_the_plan_shows_the_true_total_and_the_copies():
    text = str(PlanView(league_schedule(league_of(7, 4, 100), Stored(1)).plan))
    assert "280 in all: 0 stored, 280 to play" in text
    assert "160 games" in text
    assert "40 in each seat" in text
    assert "Copies    none" in text
    plan = league_schedule(league_of(2, 4), Stored(1)).plan
    assert "Copies    each bot holds 2 seats in every game" in str(PlanView(plan)).splitlines()
    assert plan.to_dict()["copies"] == {"least": 2, "most": 2}


def test_the_plan_says_how_long_the_clocks_allow():
    plan = league_schedule(league_of(4, clocks=Clocks(move=0, bank=15)), Stored(1)).plan
    assert (plan.longest(), plan.longest(workers=3)) == (8 * 60, 3 * 60)
    unlimited = league_schedule(league_of(4, clocks=Clocks(move=math.inf)), Stored(1)).plan
    assert unlimited.to_dict()["longest_seconds"] is None
    assert "no limit" in str(PlanView(unlimited)).splitlines()[-1]


def test_resuming_plays_the_rest_and_then_nothing():
    league = league_of(5, 2, games_per_bot=40)
    games = games_of(league)[:100]
    everything = games_of(league)
    stored = games[:30] + games[40:70]  # games finish out of order
    schedule = league_schedule(league, Stored(1, [game.key for game in stored]))
    assert list(schedule.games()) == [game for game in everything if game not in stored]
    assert (schedule.plan.games, schedule.plan.missing) == (120, 60)
    assert list(schedule.games()) == list(schedule.games())
    assert games_of(league, stored=everything) == []


def test_raising_the_count_or_adding_a_bot_plays_only_new_games():
    stored = games_of(league_of(5))
    assert (
        games_of(league_of(5, games_per_bot=64), stored=stored)
        == games_of(league_of(5, games_per_bot=64))[40:]
    )
    new = games_of(league_of(6), stored=stored)
    assert len(new) == 80
    assert all("bot005" in names(game) for game in new)


def test_a_changed_bot_plays_its_games_again_and_nobody_else_does():
    league = league_of(6)
    again = games_of(with_bot(league, 2, version="v2"), stored=games_of(league))
    assert len(again) == 80
    assert all("bot002" in names(game) for game in again)


def test_a_new_version_meets_old_decks_only_if_the_league_names_its_seed():
    def decks(league):
        return {game.seed for game in games_of(league)}

    named, secret = league_of(4, seed=1), league_of(4)
    assert decks(named) == decks(with_bot(named, 0, version="v2"))
    assert decks(secret).isdisjoint(decks(with_bot(secret, 0, version="v2")))


@pytest.mark.parametrize("wanted", [None, 20])
def test_the_order_of_the_file_changes_no_game(wanted):
    league = league_of(7, games_per_bot=wanted)
    turned = replace(league, bots=league.bots[::-1], boards=league.boards[::-1])
    assert games_of(turned) == games_of(league)


def test_every_game_has_its_own_deal_and_seeds():
    games = games_of(league_of(5, games_per_bot=64)) + games_of(league_of(5), seed=2)
    numbers = [n for game in games for n in (game.key, game.deal, game.seed, *game.bot_seeds)]
    assert len(set(numbers)) == len(numbers)
    assert all(0 <= game.key < 2**63 and 0 <= game.deal < 2**63 for game in games)
    assert max(game.seed for game in games) > 2**250


def test_a_table_plays_a_shared_deal_from_every_seat():
    games = games_of(league_of(5, games_per_bot=64, shared_deals=True))
    for _, group in itertools.groupby(games, key=lambda game: game.deal):
        sharing = list(group)
        assert len({(game.seed, game.board, game.bot_seeds) for game in sharing}) == 1
        assert len({pair for game in sharing for pair in enumerate(names(game))}) == 16
    assert len({game.seed for game in games}) == len(games) / 4


def test_keys_and_seeds_are_the_same_in_every_release():
    game = games_of(league_of(5, seed=1, boards=(SimpleNamespace(id="a", digest="b"),)))[0]
    assert names(game) == ("bot001", "bot000", "bot003", "bot002")
    assert (game.key, game.seed % 10**6, game.bot_seeds[0]) == (
        7163746800132335352,
        59518,
        6493074737492439,
    )


def test_a_huge_round_robin_is_refused_with_the_count_and_the_line_to_add():
    with pytest.raises(
        InputError, match=r"(?s)50,063,860 tables.*600,766,320.*games_per_bot = 200"
    ):
        league_schedule(league_of(60, 6), Stored(1))


def test_a_league_has_a_largest_size_and_needs_a_bot():
    with pytest.raises(InputError, match="a league may have 10,000,000"):
        league_schedule(league_of(60, 2, 10**6), Stored(1))
    with pytest.raises(InputError, match="no bots"):
        league_schedule(league_of(0), Stored(1))
