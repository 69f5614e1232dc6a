import pytest

import powergrid
from support.positions import listed, pass_until, play, position


def ending(*players, **more):
    return pass_until(position("", *players, step=3, phase="building", **more), "over").result()


@pytest.mark.parametrize(("money", "places"), [(2, (3, 1, 2, 4)), (3, (3, 1, 1, 4))])
def test_cities_powered_come_first_then_money_and_ties_share(money, places):
    result = ending(
        {"cities": 17, "money": 90, "plants": [24, 36, 44]},
        {"cities": 15, "money": 3, "plants": [25, 29, 30], "fuel": {"coal": 4, "oil": 2}},
        {"cities": 16, "money": money, "plants": [31, 32, 37], "fuel": {"uranium": 4}},
        {"cities": 12, "money": 50, "plants": [28, 39, 46], "fuel": {"gas": 4}},
    )
    assert result == powergrid.Result(places, (14, 15, 15, 12), (90, 3, money, 50), False)


def test_fuel_is_shared_out_in_the_best_way():
    player = {"cities": 15, "plants": [22, 30, 35], "fuel": {"gas": 5, "oil": 2}}
    assert ending(player, seats=5).powered[0] == 15
    player = {"cities": 15, "plants": [4, 25, 40], "fuel": {"coal": 4}}
    assert ending(player, seats=5).powered[0] == 11


@pytest.mark.parametrize(("seats", "size"), [(2, 18), (3, 17), (4, 17), (5, 15), (6, 14)])
def test_the_size_that_ends_the_game(seats, size):
    for cities, phase in ((size - 1, "bureaucracy"), (size, "over")):
        state = position("", {"cities": cities}, seats=seats, step=3, phase="building")
        assert play(state, *["pass"] * seats).phase == phase


def test_everyone_still_builds_in_the_last_round():
    state = position("", {}, {}, {}, {"cities": 17}, step=3, phase="building")
    play(state, listed(state)[0], "pass")
    assert (state.is_over, state.to_move, state.player(3).city_count) == (False, 2, 18)
    with pytest.raises(ValueError, match="not over"):
        state.result()


def test_a_game_in_which_nobody_builds_is_cut_short():
    state = powergrid.new_game(3, seed=1, max_rounds=5)
    while not state.is_over:
        state.play(state.legal_moves()[-1])
    assert (state.round, state.result().truncated) == (5, True)
    assert (state.to_move, state.legal_moves()) == (None, [])
    with pytest.raises(powergrid.IllegalMove, match="the game is over"):
        state.play(powergrid.Pass())


def test_a_proper_end_in_the_last_allowed_round_is_not_cut_short():
    assert not ending({"cities": 17}, rules={"max_rounds": 2}).truncated
