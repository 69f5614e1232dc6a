from collections import Counter
from itertools import pairwise

import pytest

import powergrid
from powergrid import FUELS, SetupError, load_board, new_game
from support.positions import TABLES, play, position

IN_DECK = {"north_america": [28, 26, 30, 34, 34], "europe": [27, 25, 29, 33, 33]}
REMOVED = {2: (1, 5), 3: (2, 6), 4: (1, 3), 5: (0, 0), 6: (0, 0)}


@pytest.mark.parametrize(("board", "seats"), TABLES)
def test_every_plant_is_dealt_removed_or_in_the_deck(board, seats):
    for seed in range(10):
        state = new_game(seats, board, seed)
        written = state.to_dict()
        deck, removed = written["deck"], written["removed_unseen"]
        assert len(deck) == IN_DECK[board][seats - 2] == state.deck.size - 1
        assert (sum(n <= 15 for n in removed), sum(n > 15 for n in removed)) == REMOVED[seats]
        assert sorted([*state.market, *deck, *removed]) == [*range(3, 41), 42, 44, 46, 50]
        assert all(plant.dark for plant in state.market)
        assert len(state.current_market) == 4
        assert len(state.future_market) == (5 if board == "europe" else 4)


def test_only_north_america_starts_with_a_dark_plant_on_top():
    decks = [new_game(5, "north_america", seed).to_dict()["deck"] for seed in range(200)]
    assert all(deck[0] <= 15 for deck in decks)
    assert 10 < sum(deck[1] <= 15 for deck in decks) < 45  # the other four are shuffled in
    tops = Counter(new_game(5, "europe", seed).deck.top for seed in range(200))
    assert 10 < tops["dark"] < 45


def test_everyone_starts_alike():
    state = new_game(4, "europe", seed=1)
    assert (state.round, state.step, state.phase) == (1, 1, "auction")
    for player in state.players:
        assert (player.money, player.plants, player.cities) == (50, (), ())
        assert player.fuel == dict.fromkeys(FUELS, 0)
    assert state.to_move == state.order[0]


def test_the_first_order_and_the_zone_are_drawn_evenly():
    states = [new_game(3, "europe", seed) for seed in range(1800)]
    orders, zones = Counter(s.order for s in states), Counter(s.areas for s in states)
    assert (len(orders), len(zones)) == (6, 18)
    assert all(240 < count < 360 for count in orders.values())
    assert all(65 < count < 135 for count in zones.values())


@pytest.mark.parametrize(("board", "oil", "price"), [("europe", 16, 3), ("north_america", 14, 4)])
def test_the_opening_tracks(board, oil, price):
    state = new_game(4, board, seed=1)
    assert state.tracks == {"coal": 23, "gas": 18, "oil": oil, "uranium": 4}
    assert [state.fuel_cost(fuel) for fuel in FUELS] == [2, 3, price, 8]
    assert state.board.tokens == {"coal": 27, "gas": 24, "oil": 20, "uranium": 12}


@pytest.mark.parametrize(("start", "tokens"), [(9, 2), (7, 6), (1, 12)])
def test_uranium_can_start_elsewhere(start, tokens):
    state = new_game(4, seed=1, uranium_start=start)
    assert (state.tracks["uranium"], state.fuel_cost("uranium")) == (tokens, start)


@pytest.mark.parametrize(
    ("board", "counts"), [("europe", [18, 22, 17]), ("north_america", [15, 17, 13])]
)
def test_zones_are_in_one_piece(board, counts):
    assert [len(load_board(board).zones(seats)) for seats in (3, 4, 5)] == counts
    for areas in load_board(board).zones(3):
        state = new_game(3, board, areas=areas)
        assert len(state.cities) == 21
        assert max(state.distance(state.cities[0], city) for city in state.cities) < 300


def test_a_seed_has_one_deck_whatever_the_areas():
    drawn = new_game(3, "europe", 5)
    given = new_game(3, "Europe", 5, areas=["South", "east", "central"])
    assert given.areas == ("central", "south", "east")
    assert given.to_dict()["deck"] == drawn.to_dict()["deck"]


def test_every_bit_of_a_seed_counts():
    seeds = [0, 1, -1, 2**32, 2**64, 2**64 + 1, 2**255, 2**255 + 2**200]
    assert len({tuple(new_game(seed=seed).to_dict()["deck"]) for seed in seeds}) == len(seeds)
    assert new_game() != new_game()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seats": 1}, "seats must be a whole number from 2 to 6"),
        ({"seats": 7}, "seats must be"),
        ({"seats": "4"}, "seats must be"),
        ({"seats": 2**70}, "seats must be"),
        ({"board": "eurpoe"}, "Did you mean 'europe'"),
        ({"board": "missing.toml"}, "cannot read missing.toml"),
        ({"board": 3}, "a name or a file's path"),
        ({"seed": "x"}, "a seed is a whole number"),
        ({"seed": 1.5}, "a seed is a whole number"),
        ({"seats": 3, "areas": ["northwest", "southwest", "southeast"]}, "one connected zone"),
        ({"seats": 3, "areas": ["north", "east"]}, "need 3 different areas"),
        ({"seats": 3, "areas": ["north", "north", "east"]}, "need 3 different areas"),
        ({"seats": 3, "areas": ["nort", "east", "central"]}, "Did you mean 'north'"),
        ({"areas": "north"}, "areas must be a list"),
        ({"uranium_start": 10}, "from 1 to 9"),
        ({"max_rounds": 0}, "max_rounds must be"),
        ({"discount_token": "yes"}, "true or false"),
        ({"max_round": 5}, "Did you mean 'max_rounds'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SetupError, match=message):
        powergrid.new_game(**settings)


def test_more_cities_go_first_and_then_the_highest_plant():
    players = [(6, [17]), (5, [25, 24, 23]), (5, [30]), (4, [35])]
    players = [{"cities": cities, "plants": plants} for cities, plants in players]
    state = position("40", *players, phase="bureaucracy")
    assert play(state, *["pass"] * 4).order == (0, 2, 1, 3)


def test_the_payment_table():
    state = new_game(seed=1)
    table = [10, 22, 33, 44, 54, 64, 73, 82, 90, 98, 105, 112, 118, 124, 129, 134, 138, 142, 145]
    table += [148, 150]
    assert [state.income(cities) for cities in range(21)] == table
    assert all(a < b for a, b in pairwise(table))
    assert state.income(25) == 150
