import gc
import itertools
import math
import random
import statistics

import pytest

import powergrid
from powergrid import Bid, Buy, Offer, Pass
from powergrid_bots import Builder, Greedy, Planner, Search
from powergrid_bots.planning.routes import route_of
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.weights import Weights
from powergrid_bots.searching.cheapest import cheapest_cities
from powergrid_bots.searching.ground import MAX_CITY, growth_prices
from powergrid_bots.searching.network import trained
from powergrid_bots.searching.policy import Policy
from powergrid_bots.searching.race import Race, Spread
from powergrid_bots.searching.rivals import Rivals
from powergrid_bots.searching.simulation import Simulation
from support.matches import play_on
from support.positions import position


class Ticking:
    """A clock that loses a millisecond whenever its free time is read."""

    def __init__(self, move, bank):
        self.left, self._bank = move, bank

    @property
    def move(self):
        self.left -= 0.001
        return max(0.0, self.left)

    @property
    def bank(self):
        return max(0.0, self._bank + min(0.0, self.left))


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


@pytest.mark.parametrize(
    ("bank", "least", "most"), [(math.inf, 0.001, 0.015), (1, 0.001, 0.015), (0, 0.045, 0.06)]
)
def test_it_spends_its_time_and_keeps_more_back_without_a_bank(bank, least, most):
    bot = search()
    bot.clock = Ticking(0.1, bank)
    bot.act(open_question())
    assert least < bot.clock.left < most


def test_it_spends_its_bank_on_some_decisions_and_keeps_a_reserve():
    bot, state, banks = search(), powergrid.new_game(4, "europe", 1), [3.0]
    while not state.is_over:
        if state.to_move == 0 and len(state.legal_moves()) > 1:
            bot.clock = Ticking(0.02, banks[-1])
            state.play(bot.act(state.view()))
            banks.append(bot.clock.bank)
        else:
            state.play(Planner().act(state.view()))
    spent = [before - after for before, after in itertools.pairwise(banks)]
    assert 5 < sum(seconds > 0 for seconds in spent) < len(spent) / 2
    assert max(spent) < 0.35
    assert 2 <= banks[-1] < 2.7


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


def test_with_no_time_it_still_beats_builders():
    def place(seed):
        bot = search()
        bot.clock = Ticking(0, 0)
        state = powergrid.new_game(4, "europe", seed)
        play_on(state, [bot, Builder(), Builder(), Builder()])
        return state.result().places[0]

    assert [place(seed) for seed in range(6)].count(1) >= 4


@pytest.mark.parametrize("playouts", [1, 12])
def test_its_bidding_limit_cannot_be_worked_out(playouts):
    def limit(seed):
        rival, me = ({"plants": p, "cities": 7, "money": 150} for p in ([8, 9, 16], [7, 10, 19]))
        state = position("11 12 13 25 30 32 34 38", rival, me, seats=3, step=2, round=6)
        state.play(Offer(25, 25 + seed % 2))  # two bidders see only every other price
        bot = search(seed, playouts=playouts)
        while (move := bot.act(state.view())) != Pass():
            state.play(move)
            if state.to_move == 2:
                state.play(Pass())
            state.play(Bid(state.auction.bid + 1))
        return state.auction.bid

    assert len({limit(seed) for seed in range(20)}) >= 4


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


def run_deal(race, scores, deep=False):
    """`scores` is by choice, and a race takes them in the order of its runners."""
    race.add([scores[runner] for runner in race.runners], deep)


def test_luck_does_not_overrule_the_policy_but_evidence_does():
    race = Race([0.05, 0], Spread(0.06, 0.12), Spread(0.01, 0.15))
    for lead in (0.9, -0.6, 0.1):
        run_deal(race, [(0, 0), (lead, lead)])
    assert (race.leader, race.runners, race.is_close()) == (0, [0, 1], True)
    while len(race.runners) == 2:
        run_deal(race, [(0, 0), (0.1, 0.1)])
    assert (race.runners, race.is_over()) == ([1], True)


def test_deep_playouts_come_once_shallow_ones_agree_and_can_overrule_them():
    race = Race([0, 0], Spread(0.06, 0.05), Spread(0.03, 0.15))
    assert not race.wants_depth(3)
    for _ in range(8):
        run_deal(race, [(0.01, 0.01), (0, 0)])
    assert (race.leader, race.wants_depth(3)) == (0, True)
    for _ in range(8):
        run_deal(race, [(0.01, 0.01), (0, 0.1)], deep=True)
    assert race.leader == 1


def test_a_long_shot_sits_out_until_the_favourites_have_been_told_apart():
    race = Race([0, -0.01, -0.1], Spread(0.06, 0.05), Spread(0.01, 0.15))
    assert race.runners == [0, 1]
    while race.runners == [0, 1]:
        run_deal(race, [(0.1, 0.1), (0, 0)])
    assert race.runners[:2] == [0, 2]


@pytest.mark.parametrize("phase", ["resources", "building"])
def test_it_thinks_on_at_the_later_moves_of_a_turn(phase):
    thought_on = 0
    for seed in range(4):
        bot, state, previous = search(), powergrid.new_game(4, "europe", seed), None
        while state.round < 7:
            turn = (state.to_move, state.phase)
            if state.to_move == 0:
                bot.clock = Ticking(0.03, math.inf)
                state.play(bot.act(state.view()))
                thought_on += turn == previous == (0, phase) and bot.clock.left < 0.02
            else:
                state.play(Planner().act(state.view()))
            previous = turn
    assert thought_on >= 2


def test_growth_is_priced_from_the_cheapest_open_city_to_the_end():
    state = powergrid.new_game(4, "europe", 1)
    game = Simulation(state, [Weights()] * 4)
    while state.round < 4 or state.phase != powergrid.Phase.BUILDING:
        game.play_turn()
    prices = [list(each) for each in growth_prices(game.survey)]
    cheapest = [min([*state.city_costs(seat).values(), MAX_CITY]) for seat in range(4)]
    assert prices[state.to_move][:2] == [0, cheapest[state.to_move]]
    for player, own in zip(state.players, prices, strict=True):
        missing = state.end_cities - player.city_count
        steps = [after - before for before, after in itertools.pairwise(own)]
        assert steps[0] >= cheapest[player.seat]
        assert all(10 <= step <= MAX_CITY for step in steps[:missing])
        assert not any(steps[missing:])


def watched(bots, rounds, seed=0):
    """What seat 0 makes of the others."""
    rivals, state = Rivals(Policy(trained())), powergrid.new_game(4, "europe", 3)
    for seat, bot in enumerate(bots):
        bot.rng = random.Random(4 * seed + seat)  # Its spare dice depend on earlier tests.
    while state.round <= rounds:
        if state.to_move == 0:
            rivals.look(state.view())
        move = bots[state.to_move].act(state.view())
        rivals.hear(move)
        state.play(move)
    return rivals


def test_it_tells_planners_from_other_rivals():
    rivals = watched([Planner(), Planner(), Builder(), Planner(land_early=5)], 4)
    assert [rivals.is_planner(seat) for seat in (1, 2, 3)] == [True, False, False]


def test_it_learns_whether_a_rival_is_more_like_the_planner_or_the_policy():
    games = [
        watched([Planner(), Planner(land_early=5), Search(playouts=1), Planner()], 7, seed)
        for seed in range(15)
    ]
    assert not any(rivals.is_planner(1) for rivals in games)
    assert statistics.median(rivals.likeness(1) for rivals in games) > 0.5
    assert statistics.median(rivals.likeness(2) for rivals in games) < 0.5
    # With some dice, such as these, the evidence takes the policy below where a rival begins.
    assert games[1].likeness(1) > 0.5
    assert games[1].likeness(2) < Rivals().likeness(2)


def test_the_cheapest_cities_are_those_that_trying_every_order_finds():
    def least(state, count):
        prices = [math.inf]
        for move in state.legal_moves()[:-1]:
            after = state.copy()
            after.play(move)
            prices.append(state.cost(move) + (least(after, count - 1) if count > 1 else 0))
        return min(prices)

    savings = []
    for seed, board in itertools.product(range(3), powergrid.BOARDS):
        game = Simulation(powergrid.new_game(4, board, seed), [Weights()] * 4)
        state = game.state
        while state.round < 7 or state.phase != powergrid.Phase.BUILDING:
            game.play_turn()
        survey = Survey(state, [Weights()] * 4)
        firm = survey.firms[state.to_move]
        route = route_of(survey, firm)
        count = min(3, route.affordable(firm.money))
        moves, price = cheapest_cities(survey, firm, count)
        assert price == least(state, count)
        for move in moves:
            state.play(move)
        assert (len(moves), firm.money - state.player().money) == (count, price)
        savings.append(route.costs[count] - price)
    assert max(savings) > 0
