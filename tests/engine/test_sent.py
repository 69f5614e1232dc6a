"""The engine reads the JSON that a `stdio` bot is sent."""

import json
import random

import pytest

import powergrid
from arena.model.bots import NO_CLOCKS
from arena.programs.driver import Seating
from arena.wire.json_lines import Stdio
from powergrid import Board, SetupError, View
from support.mangle import mangled
from support.positions import TABLES, position, random_states, small_board
from support.tables import GREEDY


def sent_view(view):
    return json.loads(Stdio(GREEDY).decision(view, [], 1, 1))["decision"]["view"]


def sent_start(state):
    seating = Seating(state.board, state.rules, state.seats, 0, 0, NO_CLOCKS, state.areas)
    return json.loads(Stdio(GREEDY).start(seating))["start"]


@pytest.mark.parametrize(("board", "seats"), TABLES)
def test_a_decisions_view_is_read_as_it_is(board, seats):
    for state in random_states(board, seats, seed=seats):
        view = state.view()
        assert View.from_dict(sent_view(view)) == view


def test_the_start_gives_another_board_and_other_rules():
    rules = {"discount_token": True, "uranium_start": 3, "max_rounds": 6}
    start = sent_start(powergrid.new_game(3, small_board(), **rules))
    setup = {"board": Board.from_dict(start["board"]), "rules": start["rules"]}
    for state in random_states(small_board(), 3, seed=1, **rules):
        assert View.from_dict(sent_view(state.view()) | setup) == state.view()


@pytest.mark.parametrize("name", powergrid.BOARDS)
def test_a_starts_board_is_the_same_board(name):
    state = powergrid.new_game(4, name)
    assert Board.from_dict(sent_start(state)["board"]).to_dict() == state.board.to_dict()


def test_an_unknown_board_is_asked_for():
    with pytest.raises(SetupError, match="Give the view the start's 'board'"):
        View.from_dict(sent_view(powergrid.new_game(3, small_board()).view()))


def test_a_damaged_message_is_read_or_refused_clearly():
    state, rng, refused = position("3 4 5", {"plants": [20]}, seats=2), random.Random(1), 0
    view, board = sent_view(state.view()), sent_start(state)["board"]
    for read, data in [(View.from_dict, view), (Board.from_dict, board)] * 100:
        try:
            read(mangled(data, rng))
        except SetupError:
            refused += 1
    assert refused > 50
