import math

import pytest

import powergrid
from powergrid import Build, Buy, Offer, Pass
from powergrid_bots import Builder, Planner
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching.simulation import Simulation
from support.matches import finished
from support.positions import position

MARKET = "20 21 22 23 24 25"
GREEN_15 = [31, 36, 44]


def turn(state, bot=None):
    """Play out the turn of the player to move."""
    bot, moves = bot or Planner(), []
    while Pass() not in moves:
        moves.append(bot.act(state.view()))
        state.play(moves[-1])
    return moves[:-1]


def last_to_build(me, rival):
    return position(MARKET, me, rival, step=3, round=10, phase="building", to_move=0)


def test_it_ends_the_game_when_it_wins():
    rival = {"plants": [17, 28, 46], "fuel": {"gas": 2}, "cities": 16}
    state = last_to_build({"plants": GREEN_15, "cities": 15}, rival)
    assert len(turn(state)) == 2
    assert state.result().places[0] == 1


def test_it_does_not_end_a_game_that_it_would_lose():
    rival = {"plants": [40, 42, 46], "fuel": {"coal": 2, "oil": 2, "gas": 2}, "cities": 16}
    state = last_to_build({"plants": GREEN_15, "cities": 15, "money": 900}, rival)
    turn(state)
    assert not state.is_over


def test_it_counts_what_later_builders_can_add():
    rival = {"plants": [40, 42, 46], "fuel": {"coal": 2, "oil": 2, "gas": 2}, "cities": 13}
    for money, ends in ((0, True), (300, False)):
        me = {"plants": GREEN_15, "cities": 15}
        state = position(
            MARKET, rival | {"money": money}, me, step=3, round=10, phase="building", to_move=1
        )
        turn(state)
        assert (state.players[1].city_count >= 17) == ends


def test_once_the_game_is_ending_it_keeps_its_money_for_the_tie():
    state = last_to_build({"plants": GREEN_15, "cities": 14}, {"plants": [11], "cities": 17})
    assert [type(move) for move in turn(state)] == [Build]


def test_it_buys_ahead_only_when_fuel_will_be_dearer():
    def bought(coal, rivals_plants):
        rivals = [{"plants": plants, "cities": 8} for plants in rivals_plants]
        me = {"plants": [25, 31], "cities": 8, "money": 400}
        state = position(
            "13 14 16 17 18 19 21 22", *rivals, me, step=2, round=7, phase="resources",
            tracks={"coal": coal, "gas": 20, "oil": 15, "uranium": 4},
        )  # fmt: skip
        return sum(move.count for move in turn(state) if isinstance(move, Buy))

    assert bought(18, [[20, 33], [9, 29], [12, 40]]) == 4
    assert bought(8, [[36], [44], [28]]) == 2


def test_it_buys_the_plant_that_it_needs_and_none_that_it_does_not():
    def opening(plants):
        me = {"plants": plants, "cities": 7, "money": 110}
        state = position("12 13 15 25 30 32 34 38", me, step=2, round=6)
        return Planner().act(state.view())

    assert opening([7, 10, 19]) == Offer(25, 25)
    assert opening([31, 36, 44]) == Pass()


def test_it_starts_where_cities_are_close():
    state = position("3 4 5 6 7 8 9 10 12", {}, {}, {}, {"plants": [13]}, round=1, phase="building")

    def sprawl(city):
        return sum(sorted(state.distance(city, other) for other in state.cities)[:7])

    start = Planner().act(state.view()).city
    assert start in sorted(state.cities, key=sprawl)[:3]


def test_it_beats_three_builders():
    games = [finished([Planner, *[Builder] * 3], b, s) for b in powergrid.BOARDS for s in range(10)]
    assert [game.result().places[0] for game in games].count(1) >= 14


def test_a_weight_is_an_option():
    me = {"plants": [7, 10, 19], "cities": 7, "money": 110}
    view = position("12 13 15 25 30 32 34 38", me, step=2, round=6).view()
    assert Planner(patience_early=500, patience_late=500).act(view) == Pass()
    assert Planner().act(view) != Pass()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"land_erly": 1}, "no option 'land_erly'. Did you mean 'land_early'"),
        ({"zzz": 1}, "weights.py lists them"),
        ({"pace": "2"}, "pace must be a number, not '2'"),
        ({"pace": True}, "must be a number"),
        ({"pace": math.nan}, "from -1000 to 1000"),
        ({"pace": 10**400}, "from -1000 to 1000"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Planner(**options)


@pytest.mark.parametrize("seats", [2, 4])
def test_a_survey_that_is_kept_up_equals_a_fresh_one(seats):
    def facts(survey):
        firms = [
            (f.turn, f.money, f.fleet.members, list(f.stock), f.fuelled, f.cities, list(f.links))
            for f in survey.firms
        ]
        tables = [list(table) for table in (survey.taken, survey.tracks, survey.refill)]
        return firms, tables, survey.round, survey.step, survey.trust.members

    state = powergrid.new_game(seats, "north_america", 3)
    game = Simulation(state, [Weights()] * seats)
    while not state.is_over:
        game.play_turn()
        assert facts(game.survey) == facts(Survey(state, [Weights()] * seats))
