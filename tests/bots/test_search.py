import gc
import math
import random

import pytest

import powergrid
from powergrid import Buy
from powergrid_bots import Greedy, Planner, Search
from powergrid_bots.planning.race import Race
from support.matches import play_on
from support.positions import position


class Ticking:
    """A clock that loses a millisecond whenever it is read."""

    def __init__(self, move, bank):
        self.left, self.bank = move, bank

    @property
    def move(self):
        self.left -= 0.001
        return max(0.0, self.left)


def search(seed=1, **options):
    bot = Search(**options)
    bot.rng = random.Random(seed)
    return bot


def open_question():
    """Two plants that are alike in all but a few Elektro, so no search ends early."""
    me = {"plants": [7, 10, 19], "cities": 6, "money": 110}
    rivals = [{"plants": [number], "cities": 6, "money": 0} for number in (31, 36, 44)]
    return position("12 13 25 29 30 32 34 38", me, *rivals, step=2, round=6).view()


def test_a_number_of_playouts_repeats_its_game_whatever_the_clock():
    def game(clock):
        bot = search(playouts=14)
        bot.clock = clock
        state = powergrid.new_game(3, "europe", 1, max_rounds=3)
        return play_on(state, [bot, Greedy(), Greedy()])

    assert game(Ticking(0, 0)) == game(Ticking(100, 100))


@pytest.mark.parametrize(("bank", "least", "most"), [(10, 0.001, 0.015), (0, 0.045, 0.06)])
def test_it_spends_its_time_and_keeps_more_back_without_a_bank(bank, least, most):
    bot = search()
    bot.clock = Ticking(0.1, bank)
    bot.act(open_question())
    assert least < bot.clock.left < most


def test_no_garbage_is_collected_on_its_clock():
    class Watching(Ticking):
        @property
        def move(self):
            collecting.add(gc.isenabled())
            return super().move

    bot, collecting = search(), set()
    bot.clock = Watching(0.02, 10)
    bot.act(open_question())
    assert (collecting, gc.isenabled()) == ({False}, True)


def test_with_no_time_it_plays_as_the_planner():
    bot = search()
    bot.clock = Ticking(0, 0)
    assert bot.act(open_question()) == Planner().act(open_question())


def test_with_no_clock_it_makes_a_hundred_playouts():
    untimed, counted = search(), search(playouts=100)
    assert untimed.clock.move == math.inf
    assert untimed.act(open_question()) == counted.act(open_question())
    assert untimed.rng.random() == counted.rng.random() != random.Random(1).random()


def test_it_buys_up_the_fuel_that_the_leader_needs_to_win():
    leader = {"plants": [36, 44, 50], "cities": 17, "money": 100}
    me = {"plants": [21, 31, 46], "fuel": {"gas": 2, "uranium": 1}, "cities": 14, "money": 100}
    tracks = {"coal": 20, "gas": 20, "oil": 20, "uranium": 2}
    state = position(
        "20", leader, me, seats=3, step=3, round=10, phase="resources", to_move=1, tracks=tracks
    )
    assert Planner().act(state.view()) != Buy("uranium", 1)
    play_on(state, [Planner(), search(playouts=40), Planner()])
    assert state.result().places[1] == 1


@pytest.mark.parametrize("playouts", [0, -1, 2.5, "9", True, 10**30])
def test_a_bad_number_of_playouts_is_refused(playouts):
    with pytest.raises(ValueError, match="playouts must be a whole number from 1 to 1000000"):
        Search(playouts=playouts)


def test_luck_does_not_overrule_the_planner_but_evidence_does():
    race = Race(2)
    for scores in ([0, 0.9], [0, -0.6], [0, 0.1]):
        race.add(scores)
    assert (race.leader(), race.runners) == (0, [0, 1])
    while len(race.runners) == 2:
        race.add([0, 0.1])
    assert race.runners == [1]
