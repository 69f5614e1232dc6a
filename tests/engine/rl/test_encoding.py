import hashlib
import random

import numpy as np
import pytest

import powergrid
from powergrid import Bid, IllegalMove, Offer, Run, SetupError, State, rl
from support.positions import TABLES, position, random_states, small_board


@pytest.mark.parametrize(("board", "seats"), TABLES)
def test_the_mask_allows_exactly_the_listed_moves(board, seats):
    for state in random_states(board, seats, seed=seats, discount_token=True):
        view = state.view()
        allowed = np.flatnonzero(rl.action_mask(view))
        assert [rl.decode(view, action) for action in np.roll(allowed, -int(0 in allowed))] == (
            view.legal_moves()
        )
        values = rl.encode(view)
        assert (values.shape, values.dtype) == ((rl.FEATURES,), np.float32)
        assert values.min() >= 0
        assert values.max() <= rl.LARGEST_FEATURE


def test_each_choice_of_gas_to_keep_has_an_action():
    owner = {"plants": [16, 18, 22, 25], "fuel": {"gas": 7, "oil": 7}}
    view = position("30 31", owner, scrapping=25, to_move=0).view()
    moves = [rl.decode(view, action) for action in np.flatnonzero(rl.action_mask(view))]
    assert moves == view.legal_moves()
    assert len(moves) > 3


def test_a_forbidden_action_is_refused():
    view = powergrid.new_game(seed=1).view()
    for action in (0, -1, rl.ACTIONS, 2**70):
        with pytest.raises(IllegalMove, match=r"allows \[1, 2, 3, 4\]"):
            rl.decode(view, action)


def test_the_vector_is_the_same_whatever_the_secrets():
    for state in random_states("europe", 3, seed=2):
        view = state.view()
        assert np.array_equal(rl.encode(view), rl.encode(view.sample(5).view()))


def test_players_are_counted_from_the_viewer():
    def seen_by(seat, players):
        data = {"players": players, "market": [3], "phase": "over"}
        data["order"] = [(seat + n) % 3 for n in range(3)]
        return rl.encode(State.from_dict(data).view(seat))

    a, b, c = {"money": 7, "cities": ["paris"]}, {"plants": [20]}, {"money": 90}
    assert np.array_equal(seen_by(0, [a, b, c]), seen_by(1, [c, a, b]))
    assert not np.array_equal(seen_by(0, [a, b, c]), seen_by(0, [a, c, b]))


def test_the_documented_places():
    values = rl.encode(position("3 4", {"money": 120, "plants": [22]}).view(0))
    assert (rl.FEATURES, rl.ACTIONS) == (978, 232)
    assert values[17:25] == pytest.approx([22 / 50, 1, 5 / 7, 0, 1, 1, 0, 0])
    assert values[41:43] == pytest.approx([1, 1.2])
    assert values[283] == pytest.approx(3 / 50)


def test_version_1_never_changes():
    digest, rng = hashlib.sha256(), random.Random(1)
    for board, seats in TABLES:
        for state in random_states(board, seats, seed=1):
            if rng.random() < 0.1:
                digest.update(np.rint(rl.encode(state.view()) * 2100).astype("<i4").tobytes())
                digest.update(rl.action_mask(state.view()).tobytes())
    assert (rl.ENCODING_VERSION, digest.hexdigest()[:16]) == (1, "38726bd2ce0c181d")


def test_a_board_that_does_not_fit_is_refused():
    data = small_board().to_dict()
    data["plants"][0]["burns"] = 4
    with pytest.raises(SetupError, match="too large to encode"):
        rl.env(3, powergrid.Board.from_dict(data))


def test_rewards_follow_places_and_sum_to_zero():
    result = powergrid.Result((1, 1, 3, 4), (0,) * 4, (0,) * 4)
    assert rl.rewards(result) == pytest.approx([2 / 3, 2 / 3, -1 / 3, -1])


@pytest.mark.parametrize(("board", "seats"), [("europe", 2), ("north_america", 5)])
def test_action_is_the_inverse_of_decode(board, seats):
    for state in random_states(board, seats, seed=3):
        view = state.view()
        for move in view.legal_moves():
            assert rl.decode(view, rl.action(view, move)) == move


def test_a_higher_bid_has_the_minimums_action():
    state = position("3 4 5 6")
    assert rl.action(state.view(), Offer(5, 20)) == 3
    state.play(Offer(5, 20))
    assert rl.action(state.view(), Bid(30)) == rl.action(state.view(), Bid(21)) == 10


def test_gas_may_be_named_where_there_is_no_choice():
    owner = {"plants": [20, 22], "fuel": {"gas": 3}}
    view = position("30 31", owner, phase="bureaucracy", to_move=0).view()
    assert rl.decode(view, rl.action(view, Run([22], 3))) == Run([22])


def test_an_illegal_move_has_no_action():
    state = position("3 4 5 6")
    for move, reason in [(Offer(5, 4), "minimum bid"), (Offer(5, 999), "Elektro"), (Bid(9), "out")]:
        with pytest.raises(IllegalMove, match=reason):
            rl.action(state.view(), move)
    with pytest.raises(IllegalMove, match="turn"):
        rl.action(state.view((state.to_move + 1) % state.seats), Offer(5, 5))
