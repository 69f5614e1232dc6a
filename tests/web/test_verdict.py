"""The sentence that ends a game."""

import pytest

from arena.model.games import SeatRecord
from arena.narration import verdict
from support.pages import FAULT


@pytest.mark.parametrize(
    ("seats", "words"),
    [
        (
            [(2, 14, 90, 17, None), (1, 15, 3, 15, None)],
            "b wins by powering 15 cities, ahead of a with 14. a has 17 cities, but can power 14.",
        ),
        (
            [(3, 15, 2, 15, None), (1, 15, 40, 17, None), (2, 15, 12, 16, None)],
            "b wins on money: b and c both power 15 cities, and have 40 and 12 Elektro.",
        ),
        (
            [(1, 15, 7, 17, None), (1, 15, 7, 15, None)],
            "a and b share the win: each powers 15 cities and has 7 Elektro.",
        ),
        (
            [(2, 17, 50, 17, FAULT), (1, 3, 0, 3, None)],
            "b wins, as the only player without a fault. a is placed last for a fault (crash).",
        ),
        (
            [(2, 17, 50, 17, FAULT), (2, 3, 0, 3, FAULT)],
            "Nobody wins. a is placed last for a fault (crash). "
            "b is placed last for a fault (crash).",
        ),
    ],
)
def test_it_says_who_won_and_why(seats, words):
    records = [
        SeatRecord(name, "", place, powered, money, 1, fault)
        for name, (place, powered, money, _, fault) in zip("abc", seats, strict=False)
    ]
    assert verdict(records, [seat[3] for seat in seats]) == words
