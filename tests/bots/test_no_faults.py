"""No built-in bot crashes or moves illegally, whatever the table."""

import functools
import itertools
import random

import pytest

import powergrid
from powergrid_bots import Builder, Closer, Greedy, Haggler, Miser, Planner, Random, Search, Valuer
from powergrid_bots.planning.survey import Survey
from powergrid_bots.planning.weights import NAMES, Weights
from powergrid_bots.searching.choices import choices
from powergrid_bots.searching.network import trained
from powergrid_bots.searching.policy import Policy
from support.matches import finished, play_on
from support.positions import TABLES, position, random_states, small_board

QUICK_SEARCH = functools.partial(Search, playouts=6)
BOTS = (Planner, Builder, Miser, Greedy, Random, Planner)
RUNGS = (Valuer, Haggler, Closer)
RULES = (
    {},
    {"discount_token": True},
    {"uranium_start": 1, "remove_small_plants": False},
    {"discount_token": True, "uranium_start": 9, "max_rounds": 3},
)
FUELS = powergrid.FUELS
ODD_BOARDS = {
    "small": {},
    "penniless": {"starting_money": 0, "payout": [0]},
    "rich": {"starting_money": 9999, "payout": [9999]},
    "free cities": {"city_slot_costs": [0, 0, 0]},
    "one generator": {"generators_per_player": 3},
    "no fuel": {"pieces": {}, "market": {"spaces": {fuel: [0] for fuel in FUELS}}},
    "one city ends it": {"players": {str(n): {"areas": 1, "end_cities": 1} for n in range(2, 7)}},
    "giant plants": {
        "plants": [
            {"number": 10 * n, "fuel": fuel, "burns": 9, "powers": 60 - n, "back": back}
            for n, (back, fuel) in enumerate(
                itertools.product(["dark"] * 3 + ["light"] * 2, [*FUELS, "hybrid"]), 1
            )
        ],
        "starting_money": 400,
    },
}


@pytest.mark.parametrize("bots", [BOTS, RUNGS], ids=["others", "rungs"])
@pytest.mark.parametrize(("board", "seats"), TABLES)
def test_every_table_and_rule(board, seats, bots):
    for seed, rules in enumerate(RULES):
        table = [bots[(seat + seed) % len(bots)] for seat in range(seats)]
        state = finished(table, board, seed, **rules)
        assert not state.result().truncated or state.round == 3


@pytest.mark.parametrize("name", ODD_BOARDS)
def test_a_users_odd_board(name):
    board = powergrid.Board.from_dict(small_board().to_dict() | ODD_BOARDS[name])
    for table in ([QUICK_SEARCH, Planner], [Greedy, Builder, Miser, Planner, Random], RUNGS):
        assert finished(table, board, 1, max_rounds=5).is_over


def test_an_empty_market():
    players = [
        {"plants": plants, "cities": 14} for plants in ([30, 31, 32], [36, 39], [44], [], [])
    ]
    state = position("", *players, seats=5, step=3, round=12, rules={"max_rounds": 16})
    assert not state.market
    for table in ([QUICK_SEARCH, Planner, Greedy, Builder, Miser], [*RUNGS, Closer, Haggler]):
        game = state.copy()
        play_on(game, [make() for make in table])
        assert game.is_over


@pytest.mark.parametrize(("board", "seats"), TABLES[::3])
def test_whatever_random_play_has_left(board, seats):
    """Every turn that search might pick is played, since it picks only one in a game."""
    bots = [Greedy(), Builder(), Miser(), Valuer(), Haggler(), Closer(), Planner()]
    policy = Policy(trained())
    for state in random_states(board, seats, seed=seats, discount_token=seats % 2 == 0):
        survey = Survey(state, [Weights()] * seats)
        found = choices(survey, survey.firms[state.to_move], state.legal_moves(), policy, 3)
        turns = [choice.moves for choice in found]
        for turn in turns + [[bot.act(state.view())] for bot in bots]:
            after = state.copy()
            for move in turn:
                assert after.to_move == state.to_move
                after.play(move)


@pytest.mark.parametrize("seed", range(4))
def test_a_planner_with_absurd_weights(seed):
    rng = random.Random(seed)
    makers = [
        functools.partial(Planner, **{name: rng.choice([-1000, 0, 1000]) for name in NAMES})
        for _ in range(3)
    ]
    assert finished([*makers, Greedy], "europe", seed, max_rounds=14).is_over


@pytest.mark.parametrize(("seats", "rules"), list(zip((2, 3, 5, 6), RULES, strict=True)))
def test_search_at_other_tables(seats, rules):
    table = [QUICK_SEARCH, *[Greedy] * (seats - 1)]
    state = finished(table, powergrid.BOARDS[seats % 2], seats, **rules)
    assert not state.result().truncated or state.round == 3
