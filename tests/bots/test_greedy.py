import hashlib
import statistics

import pytest

import powergrid
from powergrid_bots import Greedy, Random
from support.matches import finished, play_on

# Users' ratings are anchored on greedy. If one of these changes, so has the meaning of 1500.
FROZEN = {
    ("north_america", 2): "4226efa0d5761003",
    ("north_america", 3): "5926442d3758429d",
    ("north_america", 4): "82c0897a950cbc53",
    ("north_america", 5): "3b8473058e05e4d3",
    ("north_america", 6): "fa535c83c4bbe551",
    ("europe", 2): "e980c8b844d59ca0",
    ("europe", 3): "7d54ae362c69d668",
    ("europe", 4): "e45a023cea2569a6",
    ("europe", 5): "abafdbf2202021e2",
    ("europe", 6): "49193b5be2b8a327",
}


def fingerprint(board, seats):
    """Greedy's moves in games of its own, and in seats that it takes over from random play."""
    moves = []
    for seed in range(4):
        state = powergrid.new_game(seats, board, seed, discount_token=seed == 1)
        for turn in range(30 * seats * max(0, seed - 1)):
            legal = state.legal_moves()
            state.play(legal[turn * 7 % len(legal)])
        moves += [str(move) for _, _, move in play_on(state, [Greedy()] * seats)]
    return hashlib.sha256("\n".join(moves).encode()).hexdigest()[:16]


@pytest.mark.parametrize(("board", "seats"), FROZEN)
def test_its_play_is_frozen(board, seats):
    assert fingerprint(board, seats) == FROZEN[board, seats]


def test_it_remembers_nothing():
    state, veteran = powergrid.new_game(4, "europe", 5), Greedy()
    while not state.is_over:
        move = veteran.act(state.view())
        assert Greedy().act(state.view()) == move
        state.play(move)


def test_four_of_them_play_a_real_game():
    games = [finished([Greedy] * 4, b, seed) for b in powergrid.BOARDS for seed in range(60)]
    assert statistics.mean(game.round for game in games) <= 12
    assert statistics.mean(max(game.result().powered) for game in games) >= 16.5


def test_it_beats_random():
    table = [Greedy, Random, Random, Random]
    places = [finished(table, b, s).result().places[0] for b in powergrid.BOARDS for s in range(15)]
    assert places.count(1) >= 28


def test_a_subclass_changes_one_choice():
    class Homebody(Greedy):
        def build(self, view):
            return super().build(view) if view.me.city_count < 2 else powergrid.Pass()

    state = finished([Homebody, Greedy, Greedy], "europe", 1)
    assert state.players[0].city_count == 2
