import pytest

from powergrid import FUELS
from support.positions import listed, market, pass_until, play, position, refused

HIGH = "20 22 25 26 | 30 31 33 35"
EMPTY = dict.fromkeys(FUELS, 0)


def refill_of(state, step):
    return {fuel: steps[step - 1] for fuel, steps in state.board.refills[state.seats].items()}


def test_step_2_begins_with_bureaucracy():
    players = {"cities": 1}, {"cities": 6}
    nine = "10 12 13 14 | 15 16 18 20 25"
    state = position(nine, *players, deck="30 31", phase="building", to_move=1, tracks=EMPTY)
    play(state, listed(state)[0], "pass")
    refused(state, f"build {state.player(1).cities[0]}", "in Step 1")
    assert (play(state, "pass").step, market(state)) == (2, "12 13 14 15 | 16 18 20 25")
    assert market(pass_until(state, "auction")) == "12 13 14 15 | 16 18 20 30"
    assert (state.deck.buried, state.tracks) == ((25,), refill_of(state, 2))


def test_north_america_replaces_the_plant_that_step_2_removes():
    state = position(HIGH, {"cities": 7}, deck="40 42", board="north_america", phase="building")
    assert market(pass_until(state, "bureaucracy")) == "22 25 26 30 | 31 33 35 40"


@pytest.mark.parametrize(("seats", "size"), [(2, 7), (3, 7), (4, 7), (5, 7), (6, 6)])
def test_the_size_that_starts_step_2(seats, size):
    for cities, step in ((size - 1, 1), (size, 2)):
        state = position(HIGH, {"cities": cities}, seats=seats, phase="building")
        assert pass_until(state, "bureaucracy").step == step


def test_the_card_waits_in_the_market_until_the_auction_ends():
    state = position(HIGH, deck="STEP3 50", step=2)
    play(state, "offer 22 for 22", "pass", "pass", "pass")
    assert (market(state), state.step) == ("20 25 26 30 | 31 33 35 STEP3", 2)
    assert len(listed(state)) == 4 + 1
    play(state, "offer 25 for 25", "pass", "pass")
    assert market(state) == "20 26 30 31 | 33 35 50 STEP3"
    play(state, "pass", "pass")
    assert (market(state), state.step, state.phase) == ("26 30 31 33 35 50", 3, "resources")


def test_the_card_drawn_by_the_market_update():
    state = position(HIGH, deck="STEP3 50", step=2, phase="bureaucracy", tracks=EMPTY)
    assert (market(pass_until(state, "auction")), state.step) == ("22 25 26 30 31 33", 3)
    assert (sorted(state.to_dict()["deck"]), state.tracks) == ([35, 50], refill_of(state, 2))


def test_the_buried_plants_are_shuffled():
    def deck(seed):
        state = position(HIGH, deck="STEP3 44 50", step=2, phase="bureaucracy", seed=seed)
        return tuple(pass_until(state, "auction").to_dict()["deck"])

    assert len({deck(seed) for seed in range(60)}) == 6


def building_a_twelfth(**more):
    players = {"cities": 11}, {"cities": ["roma"]}, {"cities": ["roma"]}
    eight = "12 22 25 26 | 30 31 33 35"
    state = position(eight, *players, deck="STEP3 50", step=2, phase="building", to_move=0, **more)
    return play(state, listed(state)[0])


def test_the_card_drawn_while_building():
    state = building_a_twelfth(tracks=EMPTY)
    assert (market(state), state.step) == ("25 26 30 31 | 33 35", 2)
    refused(state, "build roma", "in Step 2")
    assert play(state, "pass").step == 3
    assert market(pass_until(state, "auction")) == "26 30 31 33 35 50"
    assert state.tracks == refill_of(state, 3)


def test_step_3_never_begins_if_that_building_phase_ends_the_game():
    state = play(building_a_twelfth(rules={"max_rounds": 2}), "pass")
    assert (state.is_over, state.step) == (True, 2)


def test_the_card_drawn_by_the_step_2_change():
    state = position(
        HIGH, {"cities": 7}, deck="STEP3 50", board="north_america", phase="building", tracks=EMPTY
    )
    assert pass_until(state, "bureaucracy").step == 2
    assert (market(pass_until(state, "auction")), state.step) == ("25 26 30 31 33 35", 3)
    assert (state.tracks, state.to_dict()["deck"]) == (refill_of(state, 2), [50])


@pytest.mark.parametrize(
    ("board", "before", "after"),
    [("north_america", HIGH, "26 30 31 33 35 50"), ("europe", f"{HIGH} 40", "26 30 31 33 35 40")],
)
def test_the_card_drawn_in_step_1_brings_the_step_2_change_with_it(board, before, after):
    state = position(before, {"cities": 7}, deck="STEP3 50", board=board, active=[0])
    assert (market(play(state, "offer 20 for 20")), state.step) == (after, 3)
    assert (market(pass_until(state, "bureaucracy")), state.step) == (after, 3)
