import pickle
import shutil

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, seed_test

import arena
import powergrid
from arena.rl import LearnerEnv
from powergrid import SetupError, rl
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
            assert (terminated, truncated) == (True, False)
            assert env.game.result().truncated == cut_short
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
    assert (reward, terminated, info["place"]) == (-1, True, 4)
    assert "not legal" in info["illegal"]


def test_a_game_cut_off_is_terminated_and_its_last_mask_allows_a_pass():
    env = LearnerEnv(max_rounds=2)
    env.reset(seed=1)
    terminated = False
    while not terminated:
        action = env.action_space.sample(env.action_masks())
        _, _, terminated, truncated, info = env.step(action)
        assert not truncated
    assert env.view.round == 2
    assert list(np.flatnonzero(info["action_mask"])) == [0]
    assert list(np.flatnonzero(env.action_masks())) == [0]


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
    shapes = [(8, 404), 8, (8, 8), 8, (rl.ACTIONS + 20, 8), rl.ACTIONS + 20]
    weights = [np.random.default_rng(1).normal(size=shape) for shape in shapes]
    np.savez(tmp_path / "policy.npz", *weights, version=rl.ENCODING_VERSION)
    seat = arena.play([tmp_path / "bot.py", "greedy", "greedy"], seed=1).seats[0]
    assert seat.fault is None
    assert seat.decisions > 20


def test_the_gymnasium_id_makes_the_wrapper(capsys):
    env = gymnasium.make("PowerGrid-v0", opponents=["random"], render_mode="ansi")
    check_env(env.unwrapped)
    capsys.readouterr()
    env.reset(seed=1)
    assert f"> {env.unwrapped.view.seat} learner   50 Elektro" in env.render()
    assert capsys.readouterr().out == ""


def test_a_human_sees_every_step(capsys):
    env = rl.env(3, render_mode="human")
    env.reset(seed=1)
    env.step(1)
    out = capsys.readouterr().out
    assert out.count("round 1, Step 1: auction") == 2
    assert f"bids {env.game.auction.bid} for plant" in out
    for make in (rl.env, LearnerEnv):
        with pytest.raises(SetupError, match="'ansi', 'human' or None"):
            make(render_mode="rgb_array")


def test_the_state_shows_which_plant_is_drawn_next():
    env = rl.env(3)
    env.reset(seed=1)
    state, market = env.state(), set(env.game.market)
    assert env.state_space.contains(state)
    assert np.array_equal(state[: rl.FEATURES], env.observe("player_0")["observation"])
    [top] = np.flatnonzero(np.isclose(state[rl.FEATURES :], 1 / 35))
    for action in (1, 0, 0):
        env.step(action)
    assert set(env.game.market) - market == {env.game.board.plants[top]}


def test_opponents_and_boards_change_between_games():
    env = LearnerEnv(["greedy"] * 3, render_mode="ansi")
    env.reset(seed=1, options={"opponents": ["random", "miser"], "board": "north_america"})
    with pytest.raises(SetupError):
        env.reset(options={"opponents": ["greedy"], "board": "atlantis"})
    with pytest.warns(UserWarning, match="ignores the option 'oponents'"):
        env.reset(options={"oponents": ["greedy"]})
    assert (env.view.seats, env.view.board.id) == (3, "north_america")
    assert "miser" in env.render()


def test_a_new_board_forgets_the_old_areas():
    env = rl.env(3, areas=powergrid.new_game(3, seed=1).areas)
    env.reset(seed=2, options={"board": "north_america"})
    assert env.game == powergrid.new_game(3, "north_america", seed=2)
