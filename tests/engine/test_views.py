import copy
import gc
import pickle
from collections import Counter

import numpy as np
import pytest

import powergrid
from powergrid import IllegalMove, State, new_game, playout
from support.positions import TABLES, pass_until, play, position, random_states, small_board


def test_a_view_answers_everyday_questions():
    me = {"plants": [17, 25, 35], "fuel": {"coal": 2, "gas": 1}, "cities": ["berlin", "praha"]}
    view = position("5 7 9 10 | 12", {}, me, phase="building", to_move=1).view(1)
    assert (view.seat, view.me) == (1, view.players[1])
    assert (view.me.capacity, view.me.fuelled_capacity, view.me.can_power) == (12, 7, 2)
    assert (view.me.room("coal"), view.me.room("oil")) == (2, 3)
    assert (view.fuel_cost("coal", 5), view.city_cost("wien")) == (2 * 4 + 3, 17)
    assert view.cost(powergrid.Build("wien")) == 17
    assert (view.plant(25).powers, view.min_bid(25), view.distance("berlin", "wien")) == (5, 25, 14)
    assert (view.step2_cities, view.end_cities) == (7, 17)


def test_a_view_prices_for_its_own_seat_and_lists_moves_only_in_its_turn():
    view = position("50", {"cities": ["berlin"]}, phase="building", to_move=3).view(0)
    assert (view.legal_moves(), view.city_cost("praha"), view.city_cost("praha", 3)) == ([], 17, 10)


@pytest.mark.parametrize(
    "ask",
    [
        lambda view: view.player(4),
        lambda view: view.player(-1),
        lambda view: view.player(2**70),
        lambda view: view.plant(41),
        lambda view: view.fuel_cost("wood"),
        lambda view: view.me.room("hybrid"),
        lambda view: view.city_cost("atlantis"),
    ],
)
def test_a_question_about_nothing_is_a_value_error(ask):
    with pytest.raises(ValueError, match="there is no"):
        ask(new_game(seed=1).view(0))


@pytest.mark.parametrize("value", [None, "pass", 3])
def test_only_moves_can_be_played(value):
    with pytest.raises(IllegalMove, match="is not a move"):
        new_game(seed=1).play(value)


def test_numpy_integers_work_wherever_a_number_does():
    n = np.int64
    state = new_game(n(3), seed=n(1), max_rounds=n(9))
    assert state == new_game(3, seed=1, max_rounds=9)
    view = state.view(n(0))
    assert view.sample(n(2)) == view.sample(2)
    assert (view.fuel_cost("coal", n(2)), view.income(n(1))) == (4, 22)
    state.play(powergrid.Offer(n(state.market[0]), n(20)))
    assert playout(state, n(1)) > 0


def test_games_that_differ_only_in_secrets_look_the_same():
    one = position("5 7", deck="20 21 22", removed_unseen=[30], seed=1).view(0)
    other = position("5 7", deck="30 22 20", removed_unseen=[21], seed=2).view(0)
    assert one == other
    assert pickle.dumps(one) == pickle.dumps(other)
    assert one.sample(7) == other.sample(7)
    assert one.deck == (4, "light", (20, 21, 22, 30), 0, (), True)


def test_a_view_holds_no_secret_even_inside():
    state = new_game(seed=1)
    game = state.view(0)._game
    assert (len(game.pile), game.shuffle_seed) == (0, 0)
    assert state._game not in gc.get_referents(game)


@pytest.mark.parametrize(("board", "seats"), TABLES)
def test_a_sample_fits_the_view(board, seats):
    for n, state in enumerate(random_states(board, seats, seed=4)):
        if n % 5 == 0:
            view = state.view()
            sample = view.sample(n)
            assert sample.view(view.seat) == view
            assert State.from_dict(sample.to_dict()) == sample


def test_samples_cover_every_secret_evenly():
    view = position("5 7", deck="3 20 4 21", removed_unseen=[6, 22]).view(0)
    samples = [view.sample(seed).to_dict() for seed in range(2160)]
    decks = Counter(tuple(sample["deck"]) for sample in samples)
    assert len(decks) == 3 * 2 * 3 * 6  # the dark top, another dark, two light, and their order
    assert all(5 < count < 40 for count in decks.values())
    assert len({sample["seed"] for sample in samples}) == len(samples)


def test_the_top_back_is_public():
    assert position("5", deck="4 20").deck.top == "dark"
    assert position("5", deck="STEP3 4").deck.top == "light"
    assert position("5", step=3).deck.top is None


def test_nothing_done_to_a_view_reaches_the_game():
    state = new_game(seed=1)
    before, view = state.to_dict(), state.view()
    view.legal_moves().clear()
    view.tracks["coal"] = view.me.fuel["coal"] = 99
    view.board.to_dict()["payout"][0] = 99
    playout(view.sample(1), 1)
    targets = [(view.me, "money"), (view, "round"), (view.market[0], "powers"), (view.board, "id")]
    for target, name in [*targets, (view.legal_moves()[0], "bid"), (view.rules, "max_rounds")]:
        with pytest.raises(AttributeError):
            setattr(target, name, 99)
    with pytest.raises(TypeError):
        view.board.tokens["coal"] = 99
    assert state.to_dict() == before


def test_views_players_and_copies_do_not_follow_the_game():
    state = position("5 7", phase="building")
    view, player, twin = state.view(3), state.player(3), state.copy()
    pass_until(play(state, "build berlin"), "auction")
    assert view.me == player == twin.player(3) != state.player(3)
    assert twin.order == (0, 1, 2, 3) != state.order


@pytest.mark.parametrize("board", ["europe", small_board()])
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_everything_survives_pickle_and_copy(board, clone):
    for state in random_states(board, 2, seed=1, max_rounds=3):
        view = state.view()
        for value in (state, view, view.me, view.trust, view.deck, view.board, view.legal_moves()):
            assert clone(value) == value
    assert clone(view.plant(13)).powers == 2
    state = new_game(3, board, seed=2)
    twin = clone(state)
    playout(twin, 5)
    assert not state.is_over
    assert (playout(state, 5), state) == (playout(new_game(3, board, seed=2), 5), twin)
