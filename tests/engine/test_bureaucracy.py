import pytest

from support.positions import listed, market, play, position, refused

ROUND = ["pass"] * 4


def runner(plants, cities=6, **fuel):
    player = {"plants": plants, "cities": cities, "fuel": fuel, "money": 0}
    return position("50", player, phase="bureaucracy")


@pytest.mark.parametrize(
    ("move", "income", "coal", "oil"),
    [("run 17 25", 73, 2, 2), ("run 17", 33, 4, 2), ("pass", 10, 4, 2), ("run 17 18 25", 73, 2, 0)],
)
def test_income_follows_the_cities_supplied(move, income, coal, oil):
    state = play(runner([17, 18, 25], coal=4, oil=2), move)
    player = state.player(0)
    assert (player.money, player.fuel["coal"], player.fuel["oil"]) == (income, coal, oil)
    assert state.to_move == 1


def test_a_hybrid_burns_any_mix():
    state = runner([35], gas=2, oil=2)
    assert listed(state) == [*[f"run 35 with {gas} gas" for gas in range(3)], "pass"]
    refused(state, "run 35", "burn 0 to 2 gas")
    fuel = play(state, "run 35 with 1 gas").player(0).fuel
    assert (fuel["gas"], fuel["oil"]) == (1, 1)


def test_a_hybrid_burns_only_what_can_lie_on_it():
    state = runner([18, 35], gas=4, oil=4)
    assert listed(state) == ["run 18", "run 35", "run 18 35", "pass"]
    refused(state, "run 18 35 with 0 gas", "the hybrids burn 2 gas")
    assert play(state.copy(), "run 18 35 with 2 gas") == play(state, "run 18 35")
    assert (state.player(0).fuel["gas"], state.player(0).fuel["oil"]) == (2, 2)


def test_what_cannot_be_run():
    state = runner([17, 25], coal=1)
    refused(state, "run 25", "burns 2 coal, and you have 1 coal")
    refused(state, "run 18", "your plants are 17, 25")
    refused(state, "run 17 17", "only once")
    refused(state, "run 17 with 1 gas", "only for hybrids")


def test_the_refill_takes_the_dearest_spaces():
    state = position("50", seats=5, step=2, phase="bureaucracy", tracks={"uranium": 2})
    assert play(state, *["pass"] * 5).fuel_cost("uranium", 5) == 7 + 8 + 8 + 9 + 9
    assert (state.tracks["uranium"], state.fuel_cost("uranium")) == (5, 7)


@pytest.mark.parametrize(("move", "uranium"), [("pass", 3), ("run 32", 5)])
def test_the_refill_is_limited_by_the_supply_with_what_was_just_burnt(move, uranium):
    player = {"plants": [32, 37, 13], "fuel": {"uranium": 9}}
    state = position("50", player, seats=5, step=2, phase="bureaucracy", tracks={"uranium": 2})
    assert play(state, move, *ROUND).tracks["uranium"] == uranium


def test_the_refill_stops_at_the_end_of_the_track():
    data = position("50").board.to_dict() | {"pieces": {"coal": 40}}
    state = position("50", board=data, phase="bureaucracy", tracks={"coal": 26})
    assert (play(state, *ROUND).tracks["coal"], state.supply["coal"]) == (27, 13)


def test_games_side_by_side_keep_their_own_refills():
    empty = {"coal": 0, "gas": 0, "oil": 0, "uranium": 0}
    europe, america = (
        position("50", board=board, seats=3, phase="bureaucracy", tracks=empty)
        for board in ("europe", "north_america")
    )
    for _ in range(3):
        play(europe, "pass")
        play(america, "pass")
    assert list(europe.tracks.values()) == [2, 2, 2, 1]
    assert list(america.tracks.values()) == [2, 2, 3, 2]


def test_the_highest_plant_goes_under_the_step_3_card():
    state = position(
        "9 10 12 13 | 14 15 20 25", deck="11 30 STEP3", board="north_america", phase="bureaucracy"
    )
    assert market(play(state, *ROUND)) == "9 10 11 12 | 13 14 15 20"
    assert (state.to_dict()["deck"], state.deck.buried, state.deck.size) == ([30], (25,), 3)


@pytest.mark.parametrize(("deck", "left"), [("", "35 40"), ("20", "20 35 40")])
def test_step_3_removes_the_lowest_plant(deck, left):
    state = position("30 35 40", deck=deck, step=3, phase="bureaucracy")
    assert market(play(state, *ROUND)) == left
