import itertools
import math

import numpy as np
import pytest

import powergrid
from bots.training import chances as training
from bots.training import fitting
from powergrid import Board, State
from powergrid_bots import Greedy, chances, win_chances
from powergrid_bots.searching.network import decode
from support.positions import TABLES, position, random_states, small_board


def assert_chances(values, seats):
    assert len(values) == seats
    assert min(values) >= 0
    assert sum(values) == pytest.approx(1)


def each_kind_of_decision(states):
    """The first position of each kind in each Step."""
    seen = set()
    for state in states:
        if (kind := (type(state.legal_moves()[0]), state.phase, state.step)) not in seen:
            seen.add(kind)
            yield state


@pytest.mark.parametrize(("board", "seats"), TABLES)
def test_any_phase_is_judged_from_what_a_view_shows(board, seats):
    for state in each_kind_of_decision(random_states(board, seats, seed=1, discount_token=True)):
        before, values = state.to_dict(), win_chances(state)
        assert_chances(values, seats)
        assert win_chances(state.view(seats - 1).sample(99).view(0)) == values
        assert state.to_dict() == before


@pytest.mark.parametrize("money", [0, 50, 9999])
def test_a_board_of_ones_own_is_judged(money):
    board = Board.from_dict(small_board().to_dict() | {"starting_money": money})
    for state in each_kind_of_decision(random_states(board, 3, seed=1, max_rounds=4)):
        assert_chances(win_chances(state), 3)


@pytest.mark.parametrize("seats", [2, 4, 6])
def test_a_new_game_is_about_even(seats):
    assert win_chances(powergrid.new_game(seats, seed=1)) == pytest.approx(
        [1 / seats] * seats, abs=0.08
    )


def test_the_winners_of_a_finished_game_share_it():
    players = [{"money": 9}, {"money": 3}, {"money": 9}]
    state = State.from_dict({"players": players, "market": [3], "phase": "over"})
    assert win_chances(state) == win_chances(state.view(1)) == [0.5, 0, 0.5]


def test_a_player_who_can_end_the_game_and_win_is_all_but_sure_to():
    leader = {"plants": [40, 44, 46], "fuel": {"coal": 2, "gas": 2}, "cities": 16}
    rivals = [{"plants": [number], "cities": 10, "money": 30} for number in (20, 21, 22)]
    state = position("23 24 25 26 27 28", leader, *rivals, phase="building", step=3, round=10)
    assert win_chances(state)[0] > 0.9


def test_money_raises_a_seats_chance():
    state = powergrid.new_game(4, seed=1)
    view = next(view for view in training.views_of(state, Greedy()) if view.round == 6)
    richer = view.sample(0).to_dict()
    richer["players"][2]["money"] += 60
    assert win_chances(State.from_dict(richer))[2] > win_chances(view)[2] + 0.05


def test_late_in_a_game_it_knows_more_than_a_guess():
    surprises = []
    for seed in range(20):
        state = powergrid.new_game(4, powergrid.BOARDS[seed % 2], seed)
        last = list(filter(chances.starts_a_round, training.views_of(state, Greedy())))[-1]
        surprises.append(-math.log(win_chances(last)[state.result().places.index(1)]))
    assert np.mean(surprises) < 0.75 * math.log(4)


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="a View or a State, not a dict"):
        win_chances(powergrid.new_game().to_dict())


def test_the_gradient_is_that_of_the_cross_entropy():
    rng = np.random.default_rng(1)
    model = [layer.astype(float) * 2 for layer in fitting.new_model(3, 5, 8, rng)]
    shared, items, won = rng.normal(size=(6, 3)), rng.normal(size=(6, 4, 5)), np.eye(4)[[0, 2] * 3]

    def loss():
        scores = fitting._forward(model, shared, items)[2][..., 0]
        return np.mean(np.log(np.exp(scores).sum(axis=1)) - (scores * won).sum(axis=1))

    slopes = fitting.winners_gradient(model, shared, items, won, 0)
    for (layer, slope), column in itertools.product(zip(model, slopes, strict=True), range(3)):
        before = loss()
        layer[0, column] += 1e-6
        assert (loss() - before) / 1e-6 == pytest.approx(slope[0, column], abs=1e-4)


def test_the_trainer_writes_a_network_of_the_shipped_shape(tmp_path):
    training.main(["--games", "2", "--out", str(tmp_path / "new.json")])
    new, shipped = (
        decode(path.read_bytes())["chances"] for path in (tmp_path / "new.json", training.SHIPPED)
    )
    assert [np.shape(layer) for layer in new] == [np.shape(layer) for layer in shipped]
