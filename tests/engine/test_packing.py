"""A view survives its compact form, and that form tells nothing that the view does not."""

from random import Random

import pytest

from powergrid import new_game
from powergrid.packing import ViewReader, pack_view


@pytest.mark.parametrize(("seats", "board"), [(2, "europe"), (3, "north_america"), (6, "europe")])
def test_every_view_of_a_game_comes_back_whole(seats, board):
    state, dice = new_game(seats, board, seats, discount_token=True), Random(seats)
    reader = ViewReader(state.board, seats, state.areas, state.rules)
    earlier = None
    while not state.is_over:
        view = state.view()
        read = reader.read(b"skip" + pack_view(view), 4)
        assert read == view
        assert read.legal_moves() == view.legal_moves()
        assert all(read.city_costs(seat) == view.city_costs(seat) for seat in range(seats))
        assert read.sample(1) == view.sample(1)
        assert earlier is None or earlier[0] == earlier[1]
        earlier = read, view
        state.play(dice.choice(state.legal_moves()))


def test_the_order_of_the_deck_leaves_no_trace():
    view = new_game(4, "europe", 1).view()
    assert {pack_view(view.sample(seed).view()) for seed in range(5)} == {pack_view(view)}
