import pytest

from support.positions import listed, market, paid, play, position, refused, small_board


def small(step=1, to_move=0, money=200, **more):
    """Seat 0 holds b and c, and seat 1 holds e and f."""
    players = {"cities": ["b", "c"], "money": money}, {"cities": ["e", "f"]}
    more = {"board": small_board(), "phase": "building", "to_move": to_move} | more
    return position("50", *players, step=step, **more)


@pytest.mark.parametrize(
    ("step", "cities", "price"),
    [
        (1, "a", 10 + 0),
        (1, "d", 10 + 2),
        (1, "g", 10 + 2 + 9),  # through a rival's city
        (2, "e", 15 + 2),
        (2, "f", 15 + 2 + 4),
        (2, "ef", 17 + 19),
        (2, "fe", 21 + 17),  # each city pays for its whole path
        (3, "d", 10 + 2),  # an empty city's slot is the cheapest in any Step
    ],
)
def test_a_city_costs_its_slot_and_the_cheapest_path(step, cities, price):
    state = small(step)
    assert state.city_cost(cities[0]) == state.city_costs()[cities[0]]
    assert paid(state, *[f"build {city}" for city in cities]) == price


def test_a_path_stays_inside_the_zone():
    players = {"cities": ["b", "c"]}, {"cities": ["f"]}
    state = position("50", *players, board=small_board(False), phase="building", to_move=0)
    refused(state, "build e", "e is in other, and the areas in play are main")
    assert state.city_cost("e") is None
    assert paid(state, "build g") == 10 + 2 + 10 + 7


def test_what_cannot_be_built():
    state = small(money=15)
    assert listed(state) == ["build a", "build d", "pass"]
    refused(state, "build e", "e is full: in Step 1 a city holds 1")
    refused(state, "build b", "already have a generator in b")
    refused(state, "build g", r"21 \(10 for the slot and 11 for the path\) with 15 Elektro")
    assert state.city_costs() == {"a": 10, "d": 12, "g": 21}
    assert (state.city_cost("e"), state.path_cost("e"), state.city_cost("d", 1)) == (None, 2, 17)


def test_a_misspelt_city_gets_a_suggestion():
    refused(position("50", phase="building"), "build berlim", "Did you mean 'berlin'")


def test_a_late_starter_pays_only_the_slot():
    assert paid(small(step=2, to_move=2), "build e") == 15


def test_a_city_holds_three_at_most():
    state = small(step=3, to_move=3)
    assert paid(state, "build e", "pass") == 15
    assert paid(state, "build e", "pass", "pass") == 20
    assert state.slots("e") == (1, 3, 2)
    refused(state, "build e", "full")


def test_the_halves_of_a_metropolis_are_two_cities():
    player = {"cities": ["new_york_1"]}
    state = position("50", player, board="north_america", phase="building", to_move=0)
    assert paid(state, "build new_york_2") == 10
    assert state.player().city_count == 2


def test_a_network_has_twenty_cities_at_most():
    state = position("50", {"cities": 20}, phase="building", to_move=0)
    assert listed(state) == ["pass"]
    refused(state, f"build {state.cities[25]}", "more than 20 cities")


def test_small_plants_go_one_at_a_time_as_a_network_grows():
    player = {"cities": 4, "plants": [3]}
    state = position("5 7 9 10 | 12 13", player, deck="4 20", phase="building", to_move=0)
    assert market(play(state, listed(state)[0])) == "7 9 10 12 | 13 20"
    assert state.player().plants == (3,)


@pytest.mark.parametrize(("option", "left"), [(True, "7 9 20"), (False, "4 7 9")])
def test_small_plants_are_checked_when_the_phase_starts(option, left):
    rules = {"remove_small_plants": option}
    state = position("4 7 9", {"cities": 4}, deck="20", phase="resources", to_move=0, rules=rules)
    assert market(play(state, "pass")) == left
