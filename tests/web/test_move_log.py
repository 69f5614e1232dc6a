"""A replay's moves skip what a routine move cannot change, and must lose nothing by that."""

import copy

import pytest

import arena
from arena.narration import scenes
from arena.web.game_data import Access, replay, setting


def apply(frame, changes):
    for key, new in changes.items():
        assert new != frame[key]
        if isinstance(new, dict) and frame[key]:
            assert new
            apply(frame[key], new)
        else:
            frame[key] = copy.deepcopy(new)


@pytest.mark.parametrize("seats", [2, 3, 4, 5, 6])
@pytest.mark.parametrize("board", ["europe", "north_america"])
def test_the_moves_add_up_to_every_position_and_tell_all_that_happened(seats, board):
    bots = ["planner", "random", "greedy"] * 2
    for seed in range(2):
        record = arena.play(bots[:seats], seed, board=board, discount_token=bool(seed))
        shown = replay(record, 1, [Access.NONE] * seats)
        frame = shown["opening"]
        for move, scene in zip(shown["moves"], scenes(record), strict=True):
            apply(frame, move["changes"])
            assert frame == setting(scene.after)["opening"]
            assert (move["action"], move["consequences"]) == scene.narration
