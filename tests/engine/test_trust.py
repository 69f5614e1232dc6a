import pytest

from powergrid import State, new_game
from support.positions import listed, market, paid, pass_until, play, position, refused, small_board

EIGHT = "12 16 18 20 | 30 31 33 35"


def against(plants, plant_market=EIGHT, **more):
    return position(plant_market, seats=2, trust={"plants": plants}, **{"deck": "40 42"} | more)


def test_the_players_place_six_cities_by_turns():
    state = new_game(2, seed=3)
    first, other = state.order
    placers = []
    while state.phase == "setup":
        placers.append(state.to_move)
        play(state, listed(state)[0])
    assert placers == [first, other, other, first, first, other]
    assert (state.trust.reserve, len(state.trust.cities)) == (10, 6)
    assert (state.phase, state.to_move) == ("auction", first)
    assert all(state.slots(city) == ("trust",) for city in state.trust.cities)
    assert all(state.city_cost(city) is None for city in state.trust.cities)


def test_each_city_lies_next_to_one_that_the_trust_holds():
    state = new_game(2, small_board(), seed=1)
    assert len(listed(state)) == 7
    assert listed(play(state, "trust c")) == ["trust b", "trust d"]
    refused(state, "trust a", "not next to any of the Trust's cities: c")
    refused(state, "trust c", "already holds")
    refused(state, "pass", "must place a city")
    assert listed(play(state, "trust d")) == ["trust b", "trust f"]


def test_larger_tables_have_no_trust():
    assert new_game(3, seed=1).trust is None


@pytest.mark.parametrize(
    ("before", "after", "left"),
    [
        ([], (20,), "12 16 18 30 | 31 33 35 40"),
        ([9, 14, 25], (14, 20, 25), "12 16 18 30 | 31 33 35 40"),
        ([22, 25, 26], (22, 25, 26), EIGHT),
    ],
)
def test_it_takes_the_fourth_plant_after_the_first_player(before, after, left):
    state = play(against(before), "pass")
    assert (state.trust.plants, market(state)) == (after, left)


def test_it_takes_the_fourth_in_step_3_too_or_the_highest_of_fewer():
    assert play(against([16, 17, 18], "20 22 25 26 30 35", step=3), "pass").trust.plants == (
        17,
        18,
        26,
    )
    assert play(against([], "20 22", step=3, deck=""), "pass").trust.plants == (22,)
    assert play(against([], "", step=3, deck=""), "pass").trust.plants == ()


def test_it_waits_while_the_other_player_wins():
    state = play(against([]), "offer 12 for 12", "bid 13", "pass")
    assert state.trust.plants == ()
    assert play(state, "offer 16 for 16").trust.plants == (31,)


def test_it_waits_for_the_scrapping():
    state = position(EIGHT, {"plants": [3, 4, 5]}, seats=2, deck="40 42")
    assert play(state, "offer 12 for 12", "pass").trust.plants == ()
    assert play(state, "scrap 3").trust.plants == (30,)


def test_its_plant_is_no_sale():
    assert market(play(against([]), "pass", "pass")) == "16 18 30 31 | 33 35 40 42"


def test_it_takes_one_run_of_fuel_between_the_players_and_returns_it():
    state = against([4, 13, 22], "50", phase="resources")
    assert sum(state.trust.fuel.values()) == 0
    assert play(state, "pass").trust.fuel == {"coal": 2, "gas": 2, "oil": 1, "uranium": 1}
    assert state.tracks == {"coal": 21, "gas": 16, "oil": 15, "uranium": 3}
    assert sum(pass_until(state, "auction").trust.fuel.values()) == 0


@pytest.mark.parametrize(("gas", "oil", "taken"), [(0, 9, (0, 3)), (9, 0, (3, 0)), (1, 1, (1, 1))])
def test_its_hybrid_makes_do_with_short_tracks(gas, oil, taken):
    state = play(against([22], "50", phase="resources", tracks={"gas": gas, "oil": oil}), "pass")
    assert (state.trust.fuel["gas"], state.trust.fuel["oil"]) == taken


def test_it_follows_into_empty_cities_while_its_generators_last():
    state = position(
        "50", seats=2, board=small_board(), phase="building", to_move=0, trust={"reserve": 1}
    )
    play(state, "build b", "build e")
    assert (state.slots("b"), state.slots("e"), state.trust.reserve) == ((0, "trust"), (0,), 0)
    step2, step3 = (
        State.from_dict(state.to_dict() | {"step": step, "step3_card": card, "to_move": 1})
        for step, card in ((2, "deck"), (3, "gone"))
    )
    refused(step2, "build b", "full")
    assert paid(step2, "build e") == 15
    assert paid(step3, "build b") == 20


def test_it_never_takes_a_third_slot():
    trust = {"cities": ["a"]}
    state = position("50", seats=2, board=small_board(), phase="building", step=2, trust=trust)
    assert paid(state, "build a") == 15
    assert (state.slots("a"), state.trust.reserve) == (("trust", 1), 15)


def test_its_cities_count_for_nothing():
    cities = position("50", seats=2).cities[:16]
    state = position("5 7 9", seats=2, phase="resources", trust={"cities": cities})
    assert (pass_until(state, "bureaucracy").step, market(state)) == (1, "5 7 9")
