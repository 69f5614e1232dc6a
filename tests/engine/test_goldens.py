"""Stored games replay only while a seed deals the same game and the same moves follow."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import powergrid
from support.cli import ROOT, require
from support.playthrough import playthrough

GAMES = """
import hashlib, itertools, json, powergrid, arena, powergrid_bots
digest = hashlib.sha256()
for board, seats, seed in itertools.product(powergrid.BOARDS, range(2, 7), [0, -5, 2**61, 3**160]):
    state = powergrid.new_game(seats, board, seed, discount_token=seed > 0)
    sample = state.view().sample(seed)
    played = [powergrid.playout(game, seed) for game in (state, sample)]
    digest.update(json.dumps([played, state.to_dict(), sample.to_dict()]).encode())
bots = [bot for name, bot in powergrid_bots.arena_bots().items() if name != "search"]
bots.append(lambda: powergrid_bots.Search(playouts=8))
records = [arena.play(bots[:6], seed=1), arena.play(bots[-4:], seed=1, max_rounds=10)]
assert not any(seat.fault for record in records for seat in record.seats)
moves = [str(turn.move) for record in records for turn in record.moves]
print(json.dumps([powergrid.COMPILED, digest.hexdigest(), moves]))
"""


@pytest.mark.parametrize(("board", "seats"), [("europe", 4), ("north_america", 2)])
def test_the_golden_game(board, seats):
    golden = Path(__file__).with_name("golden") / f"{board}_{seats}.txt"
    assert playthrough(board, seats) == golden.read_text("utf-8")


def test_the_compiled_and_plain_builds_play_identical_games():
    require(powergrid.COMPILED, "a compiled engine")

    def games(**env):
        command = [sys.executable, "-B", "-P", "-c", GAMES]
        return json.loads(subprocess.check_output(command, env=os.environ | env))

    compiled = games()
    plain = games(PYTHONPATH=f"{ROOT / 'engine'}{os.pathsep}{ROOT / 'bots'}")
    assert (compiled[0], plain[0]) == (True, False)
    assert compiled[1:] == plain[1:]
