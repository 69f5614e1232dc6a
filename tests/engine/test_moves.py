import contextlib
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from powergrid import (
    Bid,
    Build,
    Buy,
    IllegalMove,
    InvalidMove,
    Offer,
    Pass,
    PlaceTrust,
    Run,
    Scrap,
    parse_move,
)
from support.positions import random_states

WRITTEN = {
    "offer 13 for 15": Offer(13, 15),
    "bid 16": Bid(16),
    "pass": Pass(),
    "scrap 4": Scrap(4),
    "scrap 4 keeping 3 gas": Scrap(4, gas=3),
    "scrap 4 keeping 0 gas": Scrap(4, 0),
    "buy 2 coal": Buy("coal", 2),
    "build berlin": Build("berlin"),
    "trust berlin": PlaceTrust("berlin"),
    "run 13 21": Run([21, 13]),
    "run 22 with 2 gas": Run((22,), gas=2),
    "run 22 with 0 gas": Run({22}, 0),
}


@pytest.mark.parametrize(("text", "move"), WRITTEN.items())
def test_a_move_is_a_value_with_a_written_form(text, move):
    assert str(move) == text
    for twin in (parse_move(text), pickle.loads(pickle.dumps(move)), eval(repr(move))):
        assert (twin, hash(twin), type(twin)) == (move, hash(move), type(move))
    assert sum(move == other for other in WRITTEN.values()) == 1
    assert move != text


def test_moves_work_in_match():
    def parts(move):
        match move:
            case Offer(a, b) | Scrap(a, b) | Buy(a, b) | Run(a, b):
                return a, b
            case Bid(a) | Build(city=a) | PlaceTrust(a):
                return a
            case Pass():
                return ()

    moves = [Offer(3, 4), Scrap(3), Buy("oil", 2), Run([5, 4], 1), Bid(7), Build("a"), Pass()]
    assert list(map(parts, moves)) == [(3, 4), (3, None), ("oil", 2), ((4, 5), 1), 7, "a", ()]


@pytest.mark.parametrize(
    ("text", "move"),
    [
        (" Buy 2  COAL\n", Buy("coal", 2)),
        ("build New York 1", Build("new_york_1")),
        ("run 4, 3", Run([3, 4])),
    ],
)
def test_case_and_spacing_do_not_matter(text, move):
    assert parse_move(text) == move


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Use one of: pass, offer"),
        ("biuld berlin", "Did you mean 'build'"),
        ("offer 13", "'offer 13 for 15'"),
        ("buy 2 wood", "'buy 2 coal'"),
        ("bid 1.5", "'bid 16'"),
        ("run", "'pass' runs no plant"),
        ("bid " + "9" * 5000, "at most 200 characters"),
        (None, "a move is text"),
    ],
)
def test_what_is_not_a_move(text, message):
    with pytest.raises(InvalidMove, match=message):
        parse_move(text)


@pytest.mark.parametrize(
    "make", [lambda: Bid(1.5), lambda: Bid("3"), lambda: Build(3), lambda: Run(4)]
)
def test_a_move_refuses_the_wrong_type(make):
    with pytest.raises(TypeError):
        make()


STATES = [state.copy() for state in random_states("europe", 2, seed=1, max_rounds=6)]
VERBS = ["pass", "offer", "bid", "scrap", "buy", "build", "trust", "run"]
WORDS = st.sampled_from(["for", "keeping", "with", "gas", "coal", "berlin"]) | st.text(max_size=4)
NUMBERS = (st.integers(-1, 20) | st.integers()).map(str)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.sampled_from(VERBS), st.lists(NUMBERS | WORDS, max_size=4))
@pytest.mark.slow
def test_any_text_is_played_or_refused_in_our_own_words(verb, words):
    try:
        move = parse_move(" ".join([verb, *words]))
    except InvalidMove:
        return
    assert parse_move(str(move)) == move
    for state in STATES:
        with contextlib.suppress(IllegalMove):
            state.copy().play(move)
