"""Writing a position in a line, so that a test of a rule reads like a worked case."""

import random
from functools import cache

import pytest

import powergrid
from powergrid import Board, IllegalMove, State, parse_move

TABLES = [(board, seats) for board in powergrid.BOARDS for seats in range(2, 7)]
AREAS = {
    "europe": ["northwest", "southwest", "central", "south", "east"],
    "north_america": ["midwest", "mideast", "northeast", "south", "mexico"],
}


@cache
def small_board(e_in_play=True):
    """Seven cities: a-b 0, b-c 6, c-d 2, b-d 5, b-e 2, e-f 4, e-g 9, g-f 7, f-d 10."""
    links = {"ab": 0, "bc": 6, "cd": 2, "bd": 5, "be": 2, "ef": 4, "eg": 9, "gf": 7, "fd": 10}
    area = dict.fromkeys("abcdefg", "main") | ({} if e_in_play else {"e": "other"})
    return Board.from_dict(
        {
            "id": "small",
            "areas": [{"id": name} for name in sorted(set(area.values()))],
            "cities": [{"id": city, "area": name} for city, name in area.items()],
            "connections": [{"a": a, "b": b, "cost": cost} for (a, b), cost in links.items()],
            "players": {str(seats): {"areas": 1} for seats in range(2, 7)},
        }
    )


def position(market, *players, board="europe", seats=4, deck="", **more):
    """Round 2, with 200 Elektro each. A deck is written from the top: "30 STEP3 25".

    A player's `cities` may be a number: they get that many, wherever there is room.
    """
    players = [{"money": 200, **player} for player in players]
    players += [{"money": 200} for _ in range(seats - len(players))]
    if isinstance(board, str):
        more.setdefault("areas", AREAS[board][: powergrid.load_board(board).limits[seats].areas])
        room = iter(powergrid.new_game(seats, board, areas=more["areas"]).cities * 3)
        for player in players:
            if isinstance(player.get("cities"), int):
                player["cities"] = [next(room) for _ in range(player["cities"])]
    above, _, below = deck.partition("STEP3")
    data = {"board": board, "round": 2, "players": players, "market": numbers(market)}
    return State.from_dict(data | {"deck": numbers(above), "buried": numbers(below)} | more)


def numbers(text):
    return [int(word) for word in text.replace("|", " ").split()]


def market(state):
    """As in "5 7 9 10 | 12 13 14 STEP3"."""
    future = [*state.future_market, *["STEP3"] * state.step3_in_market]
    return " ".join(map(str, [*state.current_market, *["|"] * bool(future), *future]))


def listed(state):
    return [str(move) for move in state.legal_moves()]


def play(state, *moves):
    for move in moves:
        state.play(parse_move(move))
    return state


def pass_until(state, phase):
    while state.phase != phase:
        play(state, "pass")
    return state


def paid(state, *moves):
    """What these moves cost the player to move, which must be what `cost` foretells."""
    seat, before, foretold = state.to_move, state.player().money, 0
    for move in moves:
        foretold += state.cost(parse_move(move))
        play(state, move)
    assert before - state.player(seat).money == foretold
    return foretold


def refused(state, move, reason):
    before = state.to_dict()
    with pytest.raises(IllegalMove, match=reason):
        play(state, move)
    assert state.to_dict() == before
    assert move not in listed(state)


def random_states(board, seats, seed, **options):
    """One state, before each move of a random game. `random()` is the same on every Python."""
    state, rng = powergrid.new_game(seats, board, seed, **options), random.Random(seed)
    while not state.is_over:
        yield state
        moves = state.legal_moves()
        state.play(moves[int(rng.random() * len(moves))])
