import random

import pytest

from powergrid import SetupError, State, View, playout
from support.mangle import mangled
from support.positions import TABLES, market, play, position, random_states


def test_a_person_can_write_a_position_with_its_deck():
    state = State.from_dict(
        {
            "board": "North America",
            "round": 3,
            "players": [{"money": 30, "plants": [4]}, {"cities": ["Las Vegas"]}, {}],
            "areas": ["west", "mexico", "midwest"],
            "market": [5, 7, 9, 10, 12, 13, 14, 15],
            "deck": [40, 3],
        }
    )
    assert (state.to_move, state.player(2).money, state.slots("las_vegas")) == (0, 50, (1,))
    play(state, "offer 7 for 7", "pass", "pass")
    assert market(state) == "5 9 10 12 | 13 14 15 40"


def test_without_a_deck_the_other_plants_lie_in_order():
    state = State.from_dict({"players": [{"plants": [4]}, {}, {}], "market": [3, 6]})
    assert state.to_dict()["deck"][:3] == [5, 7, 8]


def test_a_restored_game_goes_on_alike():
    for n, state in enumerate(random_states("north_america", 2, seed=6)):
        if n % 10 == 0:
            original, restored = state.copy(), State.from_dict(state.to_dict())
            assert (playout(original, n), original) == (playout(restored, n), restored)


@pytest.mark.parametrize(
    ("player", "more", "message"),
    [
        ({"plants": [5]}, {}, r"plant 5 is in market and in players\[0\].plants too"),
        ({"plants": [41]}, {}, "cannot be 41"),
        ({"plants": [3, 4, 6, 8]}, {}, "plants must have 0 to 3 entries"),
        (
            {"plants": [4], "fuel": {"coal": 5}},
            {},
            "fuel.coal, to fit the plants, .* 0 to 4, not 5",
        ),
        ({"money": -1}, {}, r"players\[0\].money"),
        ({"monye": 1}, {}, "Did you mean 'money'"),
        ({"cities": ["oslo"]}, {}, "oslo is in north, and the areas in play are .* Set 'areas'"),
        ({"cities": ["paris", "Paris"]}, {}, "paris twice"),
        ({}, {"tracks": {"gas": 25}}, "tracks.gas"),
        ({}, {"order": [0, 1, 1, 2]}, "a seat twice"),
        ({}, {"to_move": 2}, "to_move must be 0"),
        ({}, {"trust": {"plants": [3]}}, "only a game of two"),
        ({}, {"phase": "building", "active": [1]}, "belong to the auction phase"),
        ({}, {"step": 3, "step3_card": "deck"}, "must be 'gone'"),
        ({}, {"slots": {"paris": [1]}}, "slots.paris"),
        ({"money": 6}, {"auction": {"plant": 5, "bid": 7, "leader": 0}}, "auction.bid"),
    ],
)
def test_an_impossible_position_is_refused_with_its_key(player, more, message):
    with pytest.raises(SetupError, match=message):
        position("5 7", player, **more)


@pytest.mark.parametrize(("board", "seats"), TABLES[::3])
@pytest.mark.slow
def test_a_damaged_position_is_refused_or_plays_to_its_end(board, seats):
    rng, accepted, refusals = random.Random(seats), 0, 0
    for state in random_states(board, seats, seed=8, discount_token=True):
        for kind, data in [(State, state.to_dict()), (View, state.view().to_dict())] * 2:
            try:
                read = kind.from_dict(mangled(data, rng))
            except SetupError:
                refusals += 1
                continue
            accepted += 1
            assert kind.from_dict(read.to_dict()) == read
            if accepted % 5 == 0:
                game = read.sample(1) if kind is View else read
                playout(game, 1)
                assert State.from_dict(game.to_dict()).result() == game.result()
    assert min(accepted, refusals) > 100
