"""The example of self-play, for a few seconds. docs/rl.md has the curve of a whole run."""

import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
from collections import Counter

import pytest

import arena
import powergrid
from powergrid import rl
from support.cli import ROOT, require


@pytest.fixture
def example(tmp_path):
    require(importlib.util.find_spec("torch"), "PyTorch")
    return shutil.copytree(ROOT / "examples/rl", tmp_path / "rl")


def test_it_learns_and_each_checkpoint_plays_its_rated_games_once(example):
    small = "--steps", "80000", "--games", "32", "--checkpoints", "2", "--ladder", "random"
    done = subprocess.run(
        [sys.executable, "train.py", *small],
        cwd=example,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    curve = re.findall(r"([\d,]+) steps .* (\d+) Elo", done.stdout)
    assert [steps for steps, _ in curve] == ["40,960", "79,872"]

    [results] = example.glob("checkpoints/*/ratings.db")
    games = list(arena.games(results))
    assert [game.id for game in games] == list(range(1, 33))
    seats = Counter(seat.bot for game in games for seat in game.seats if not seat.fault)
    assert seats["step-40960"] == seats["step-79872"] == 16
    elo = {row.name: row.elo for row in arena.standings(results).bots}
    assert elo["step-79872"] > elo["random"] + 100


@pytest.mark.slow
def test_the_bot_chooses_as_the_network_that_was_saved(example):
    import torch

    train = runpy.run_path(str(example / "train.py"))
    torch.manual_seed(1)
    agent = train["Agent"](train["random_positions"](train["Games"](4, seed=1), moves=100))
    torch.nn.init.normal_(agent.actor.weight)
    agent.save(example / "policy.npz")
    bot = runpy.run_path(str(example / "bot.py"))["Policy"](str(example / "policy.npz"))
    bot.load()
    state = powergrid.new_game(4, seed=1)
    while not state.is_over:
        view = state.view()
        inputs = rl.encode(view), rl.action_mask(view) != 0
        log_chances, _ = agent(*(torch.tensor(each)[None] for each in inputs))
        assert bot.act(view) == rl.decode(view, log_chances.argmax())
        state.play(bot.act(view))
