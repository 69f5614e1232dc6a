import itertools
import random
from collections import Counter

import numpy as np
import pytest

from arena.model.bots import BotSpec, Installed
from arena.schedules.pairing import LadderPairing, Pairing, Player
from support.ladders import Simulation


def spec(name):
    return BotSpec(name, Installed("greedy"))


def field(*owners, seats=4):
    return [Player(spec(f"bot{n}"), owner=owner, seats=seats) for n, owner in enumerate(owners)]


def play_out(players, wanted=40, seats=4, seed=0, stuck=None):
    """Start all that can start, end one game at random, and so on. `stuck` never ends its games."""
    rng = random.Random(seed)
    matchmaker, under_way, played = Pairing(seats, 2, wanted, rng), [], []
    while True:
        while table := matchmaker.next(players, lambda m: m.has_entrant() or not under_way):
            table.count()
            table.hold()
            under_way.append(table)
            assert all(0 <= player.taken <= player.seats for player in players)
        if not (ending := [table for table in under_way if stuck not in table.players]):
            return played
        played.append(rng.choice(ending))
        under_way.remove(played[-1])
        played[-1].hold(-1)


@pytest.mark.parametrize("seed", range(30))
def test_whatever_the_limits_every_bot_gets_its_games(seed):
    rng = random.Random(seed)
    seats = rng.randint(2, 6)
    owners = [rng.choice([None, "local", "ann", "ben", "cy"]) for _ in range(rng.randint(2, 9))]
    players = field(*owners)
    for player in players:
        player.seats = rng.randint(1, 4)
    players[0].seats = max(players[0].seats, seats - 1)
    tables = play_out(players, 12, seats, seed)
    assert all(len(set(table.players)) > 1 and len(table.players) == seats for table in tables)
    assert all(sum(player in table.players for table in tables) >= 12 for player in players)
    assert not any(player.taken for player in players)


def test_games_opponents_seats_and_boards_are_spread():
    players = field(*"abcdefgh")
    tables = play_out(players, wanted=280)
    assert len(tables) <= 1.05 * 8 * 280 / 4
    met = [one.met[other] for one, other in itertools.combinations(players, 2)]
    assert max(met) < 1.25 * min(met)
    for player in players:
        seats = Counter(t.players.index(player) for t in tables if player in t.players)
        assert min(seats[seat] for seat in range(4)) > 45
        assert abs(player.boards[0] - player.boards[1]) < 20


def test_a_newcomer_sits_at_every_table_until_it_has_caught_up():
    players = field(None, None, "ann", "ben", "cy")
    play_out(players)
    assert play_out(players) == []
    newcomer = Player(spec("new"), owner="di", seats=4)
    tables = play_out([*players, newcomer])
    assert len(tables) == 40
    assert all(newcomer in table.players for table in tables)
    assert all(newcomer.met[player] >= 15 for player in players)


def test_whoever_has_the_fewest_games_goes_first():
    players = field(*"abcdefghij")
    for player in players:
        player.games = 10 if player.owner == "g" else 20
    table = Pairing(2, 1, 40, random.Random(0)).next(players, lambda match: True)
    assert "g" in [player.owner for player in table.players]


@pytest.mark.parametrize("others", [("ben", "cy", "di"), (None,)])
def test_one_owners_bots_do_not_meet_while_others_can_fill_the_table(others):
    players = field("ann", "ann", "ann", *others)
    tables = play_out(players)
    assert {sum(player.owner == "ann" for player in table.players) for table in tables} == {1}


@pytest.mark.parametrize("owners", [("ann", "ann", "ben"), ("local", "local", None, None, None)])
def test_they_meet_if_nobody_else_can_or_if_there_are_no_tokens(owners):
    players = field(*owners)
    play_out(players)
    assert players[0].met[players[1]] > 0


def test_copies_fill_a_table_evenly():
    tables = play_out(field("ann", "ben"))
    assert {tuple(Counter(table.players).values()) for table in tables} == {(2, 2)}


@pytest.mark.parametrize("players", [field("ann"), field("ann", "ben", seats=1)])
def test_too_few_bots_or_seats_make_no_table(players):
    assert play_out(players) == []


def test_a_slow_bot_cannot_take_all_the_seats_of_another():
    slow, quick, house = field("ann", "ben", None)
    slow.seats, house.seats = 16, 256
    assert len(play_out([slow, quick, house], stuck=slow)) >= 38


@pytest.fixture(scope="module")
def ladder():
    simulation = Simulation(LadderPairing, 20, bots=60, seed=1, lag=100)
    simulation.play(600)
    return simulation


def test_a_ladder_spends_its_games_on_the_top_and_on_close_rivals(ladder):
    elo = np.array([player.elo for player in ladder.players])
    tables = np.array(ladder.play(400))
    games = np.bincount(tables.ravel(), minlength=60)[np.argsort(-elo)]
    assert games[:10].mean() > 4 * games[30:].mean() > 0
    spans = np.ptp(elo[tables], axis=1)
    at_random = np.ptp(elo[np.random.default_rng(1).integers(60, size=(400, 4))], axis=1)
    assert np.median(spans) < 0.6 * np.median(at_random)
    assert spans.max() > np.median(at_random)


def test_on_a_ladder_a_newcomer_goes_first_and_then_takes_its_turn(ladder):
    number = ladder.players[ladder.enter(-300)]
    assert all(number in table for table in ladder.play(20))
    assert sum(number in table for table in ladder.play(100)) < 50


def test_a_lucky_rating_is_not_kept_by_leaving_and_coming_back():
    simulation = Simulation(LadderPairing, 20, bots=30, seed=2, lag=100)
    others = list(simulation.players)
    simulation.play(300)
    lucky = simulation.enter(900)
    simulation.play(20)
    simulation.truth[-1] = 0
    simulation.play(600, others)
    assert lucky.elo > max(player.elo for player in others)
    simulation.play(300)
    assert lucky.elo < 200


def test_on_a_ladder_one_owners_bots_sit_apart_however_close_they_are():
    players = field("ann", "ann", "ann", "ben", "cy", None)
    for player in players:
        player.elo, player.games = 2000 if player.owner == "ann" else 1000, 50
    pairing = LadderPairing(4, 2, 10, random.Random(1))
    for _ in range(100):
        table = pairing.next(players, lambda match: True)
        table.count()
        assert sum(player.owner == "ann" for player in table.players) == 1


def test_on_a_ladder_one_owners_slow_newcomers_leave_tables_for_the_others():
    slow, settled = field("ann", "ann", "ann", seats=16), field(*"bcdefghijklm", seats=16)
    for player in settled:
        player.games = 500
    pairing, under_way = LadderPairing(4, 2, 100, random.Random(1)), []
    for _ in range(100):
        while len(under_way) < 8:
            under_way.append(pairing.next(slow + settled, lambda match: True))
            under_way[-1].count()
            under_way[-1].hold()
        quick = next(table for table in under_way if set(table.players).isdisjoint(slow))
        under_way.remove(quick)
        quick.hold(-1)
    assert sum(player.under_way for player in slow) == 4
