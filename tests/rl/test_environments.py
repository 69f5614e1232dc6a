import pickle
import shutil

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import arena
import powergrid
from arena.rl import LearnerEnv
from powergrid import rl
from support.cli import ROOT

# PettingZoo spares its own games, by name, its advice against masks inside observations.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")


@pytest.mark.parametrize(("board", "seats"), [("europe", 2), ("north_america", 4), ("europe", 6)])
def test_pettingzoo_accepts_the_environment(board, seats):
    api_test(rl.env(seats, board), num_cycles=400)
    seed_test(lambda: rl.env(seats, board), num_cycles=100)


@pytest.mark.parametrize(("max_rounds", "cut_short"), [(100, False), (2, True)])
def test_the_reward_comes_at_the_end(max_rounds, cut_short):
    env, rng, ends = rl.env(3, max_rounds=max_rounds), np.random.default_rng(1), {}
    env.reset(seed=7)
    assert env.game == powergrid.new_game(3, seed=7, max_rounds=max_rounds)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        if env.game.is_over:
            assert (terminated, truncated) == (not cut_short, cut_short)
            ends[agent] = reward
            env.step(None)
        else:
            assert (reward, terminated, truncated) == (0, False, False)
            env.step(rng.choice(np.flatnonzero(observation["action_mask"])))
    assert [ends[agent] for agent in env.possible_agents] == rl.rewards(env.game.result())


@pytest.mark.parametrize("opponents", [["greedy"], ["random", "greedy", "random"]])
def test_gymnasium_accepts_the_wrapper(opponents):
    check_env(LearnerEnv(opponents), skip_render_check=True)


def test_a_learner_that_does_nothing_comes_last():
    env, seats = LearnerEnv(["greedy", "greedy"], "north_america"), set()
    for seed in range(6):
        env.reset(seed=seed)
        seats.add(env.view.seat)
        done = False
        while not done:
            _, reward, done, _, info = env.step(np.flatnonzero(env.action_masks())[0])
        assert (reward, info["place"]) == (-1, 3)
    assert len(seats) > 1


def test_an_illegal_action_ends_the_learners_game():
    env = LearnerEnv()
    env.reset(seed=1)
    _, reward, terminated, _, info = env.step(rl.ACTIONS - 1)
    assert (reward, terminated) == (-1, True)
    assert "not legal" in info["illegal"]


def test_a_copy_of_the_wrapper_deals_the_same_next_game():
    env = LearnerEnv(["greedy"])
    env.reset(seed=1)
    twin = pickle.loads(pickle.dumps(env))
    with pytest.raises(ResetNeeded):
        twin.step(0)
    assert np.array_equal(twin.reset()[0], env.reset()[0])


def test_a_step_needs_a_reset():
    with pytest.raises(ResetNeeded):
        rl.env().step(1)


def test_the_example_bot_plays_saved_weights(tmp_path):
    shutil.copy(ROOT / "examples/rl/bot.py", tmp_path)
    shapes = [(8, rl.FEATURES), 8, (8, 8), 8, (rl.ACTIONS, 8), rl.ACTIONS]
    weights = [np.random.default_rng(1).normal(size=shape) for shape in shapes]
    np.savez(tmp_path / "policy.npz", *weights, version=rl.ENCODING_VERSION)
    seat = arena.play([tmp_path / "bot.py", "greedy", "greedy"], seed=1).seats[0]
    assert seat.fault is None
    assert seat.decisions > 20
