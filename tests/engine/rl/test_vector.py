import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics

import powergrid
from arena.errors import InputError
from powergrid import Board, IllegalMove, SetupError, rl
from powergrid_bots import Greedy
from support.positions import TABLES, small_board

ID = "arena.rl:PowerGrid-v0"


def any_legal(masks, rng):
    return (rng.random(masks.shape) + masks).argmax(axis=1)


def skip_forced_moves(env):
    """Returns the observation of PettingZoo's next agent with a choice, or None at the end."""
    while not env.game.is_over:
        seen = env.observe(env.agent_selection)
        if seen["action_mask"].sum() > 1:
            return seen
        env.step(seen["action_mask"].argmax())
    return None


@pytest.mark.parametrize(("board", "seats"), TABLES)
def test_it_equals_the_pettingzoo_environment_move_for_move(board, seats):
    rules = {"discount_token": True, "max_rounds": 3} if seats == 5 else {}
    env, rng = rl.VectorEnv(2, seats, board, seed=7, **rules), np.random.default_rng(1)
    twins = [rl.env(seats, board, **rules) for _ in range(2)]
    for game, twin in enumerate(twins):
        twin.reset(seed=7 + game)
    observations, masks, movers = env.reset()
    ended = np.zeros(2)
    for _ in range(5000):
        for game, twin in enumerate(twins):
            seen = skip_forced_moves(twin)
            assert np.array_equal(observations[game], seen["observation"])
            assert np.array_equal(masks[game], seen["action_mask"])
            assert movers[game] == twin.game.to_move
        actions = any_legal(masks, rng)
        observations, masks, movers, rewards, done = env.step(actions)
        for game, twin in enumerate(twins):
            twin.step(actions[game])
            assert done[game] == (skip_forced_moves(twin) is None)
            assert np.array_equal(rewards[game], np.float32(list(twin.rewards.values())))
            if done[game]:
                twin.reset()
        if (ended := ended + done).all() and ended.sum() > 2:
            break
    assert ended.all()


def history(env, steps=120):
    rng, seen = np.random.default_rng(1), [[array.copy() for array in env.reset()]]
    for _ in range(steps):
        seen.append([array.copy() for array in env.step(any_legal(seen[-1][1], rng))])
    return seen


def test_a_seed_repeats_it():
    first, again, other, unseeded, unseeded_again = (
        history(rl.VectorEnv(2, seed=seed, max_rounds=2))
        for seed in (1, np.int64(1), 2, None, None)
    )
    assert any(step[4].any() for step in first[1:])
    assert data_equivalence(first, again, exact=True)
    assert not data_equivalence(first, other)
    assert not data_equivalence(unseeded, unseeded_again)


def test_a_second_reset_deals_new_games():
    env = rl.VectorEnv(1, seed=1)
    assert not np.array_equal(env.reset()[0].copy(), env.reset()[0])


def test_its_arrays_are_reused():
    env = rl.VectorEnv(3, seats=5, seed=1)
    opening = env.reset()
    first = env.step(opening[1].argmax(axis=1))
    second = env.step(first[1].argmax(axis=1).tolist())
    assert all(a is b for a, b in zip((*opening, *first), (*second[:3], *second), strict=True))
    assert [(array.shape, array.dtype) for array in second] == [
        ((3, rl.FEATURES), np.float32),
        ((3, rl.ACTIONS), bool),
        ((3,), np.int64),
        ((3, 5), np.float32),
        ((3,), bool),
    ]
    assert np.array_equal(rl.encode(env.view(2)), second[0][2])


@pytest.mark.parametrize("action", [0, -1, rl.ACTIONS, 2**62])
def test_an_illegal_action_names_its_game_and_changes_nothing(action):
    env, twin = rl.VectorEnv(3, seed=1), rl.VectorEnv(3, seed=1)
    arrays = env.reset()
    with pytest.raises(IllegalMove, match=rf"game 2: action {action} .* allows \[1, 2, 3, 4\]"):
        env.step([1, 1, action])
    assert data_equivalence(arrays, twin.reset(), exact=True)
    assert data_equivalence(env.step([2, 2, 2]), twin.step([2, 2, 2]), exact=True)


def test_writing_in_its_arrays_changes_no_game():
    env, twin = rl.VectorEnv(2, seed=1), rl.VectorEnv(2, seed=1)
    twin.reset()
    for array in env.reset():
        array.fill(1)
    with pytest.raises(IllegalMove):
        env.step([0, 0])
    assert data_equivalence(env.step([1, 1]), twin.step([1, 1]), exact=True)


@pytest.mark.parametrize("actions", [1, [1], [[1], [1]], [1.0, 1.0], [True, True], None])
def test_actions_are_one_whole_number_for_each_game(actions):
    env = rl.VectorEnv(2)
    with pytest.raises(RuntimeError, match="reset"):
        env.step([1, 1])
    env.reset()
    with pytest.raises(ValueError, match="one whole number for each of the 2 games"):
        env.step(actions)


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        ({"num_envs": 0}, "num_envs must be"),
        ({"seats": 7}, "seats must be"),
        ({"seed": "one"}, "a seed is"),
        ({"max_round": 3}, "Did you mean 'max_rounds'"),
    ],
)
def test_a_bad_setup_is_refused_at_once(setup, reason):
    with pytest.raises(SetupError, match=reason):
        rl.VectorEnv(**{"num_envs": 2} | setup)


def test_a_game_without_a_choice_is_refused():
    board = Board.from_dict(small_board().to_dict() | {"starting_money": 0})
    with pytest.raises(SetupError, match="before a learner had a choice"):
        rl.VectorEnv(1, 3, board, max_rounds=1)


def test_it_needs_no_extra():
    code = (
        "import sys; from powergrid import rl; rl.VectorEnv(1).reset(); "
        "assert not {'gymnasium', 'pettingzoo'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "setup",
    [
        {"opponents": ["random"] * 3, "max_rounds": 3},
        {"opponents": ["random", "builder"], "board": "north_america"},
        {"opponents": ["greedy"]},
    ],
)
def test_gymnasiums_batch_equals_its_single_environments(setup):
    batch, singles = gymnasium.make_vec(ID, 3, **setup), gymnasium.make_vec(ID, 3, "sync", **setup)
    assert not isinstance(batch, SyncVectorEnv)
    assert batch.action_space == singles.action_space
    assert batch.observation_space == singles.observation_space
    rng, seen = np.random.default_rng(1), batch.reset(seed=5)
    assert data_equivalence(seen, singles.reset(seed=5), exact=True)
    finished = refused = 0
    for step in range(250):
        masks = seen[-1]["action_mask"]
        assert masks.any(axis=1).all()
        assert np.array_equal(masks, batch.action_masks())
        actions = any_legal(masks, rng)
        if step % 40 == 20:
            actions[0] = rl.ACTIONS - 1
        seen = batch.step(actions)
        assert data_equivalence(seen, singles.step(actions), exact=True)
        finished += seen[2][1:].sum()
        refused += "illegal" in seen[-1]
    assert finished > 0
    assert refused > 0
    changes = {"seed": [1, None, 3], "options": {"opponents": ["miser"] * 4, "board": "europe"}}
    assert data_equivalence(batch.reset(**changes), singles.reset(**changes), exact=True)


def test_gymnasiums_wrappers_and_sampling_work_on_the_batch():
    env = RecordEpisodeStatistics(gymnasium.make_vec(ID, 2, max_rounds=1))
    first, info = env.reset(seed=1)
    kept = first.copy()
    while "episode" not in info:
        _, rewards, _, _, info = env.step(env.action_space.sample(tuple(info["action_mask"])))
        assert "illegal" not in info
    assert np.array_equal(info["episode"]["r"], rewards)
    assert np.array_equal(first, kept)


@pytest.mark.parametrize(
    "setup",
    [
        {"opponents": [Greedy, "random"]},
        {"opponents": ["search"]},
        {"opponents": ["planner:hope=0"]},
        {"render_mode": "ansi"},
        {"max_episode_steps": 5},
    ],
)
def test_what_a_batch_cannot_hold_gets_single_environments(setup):
    env = gymnasium.make_vec(ID, 2, **setup)
    assert isinstance(env, SyncVectorEnv)
    assert env.num_envs == 2


def test_a_bad_change_to_gymnasiums_batch_changes_nothing():
    env = gymnasium.make_vec(ID, 2, opponents=["random"])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([1, 1])
    before = env.reset(seed=1)
    with pytest.raises(InputError, match='vectorization_mode="sync"'):
        env.reset(options={"opponents": ["search"]})
    with pytest.raises(powergrid.SetupError):
        env.reset(options={"opponents": ["greedy"] * 2, "board": "atlantis"})
    assert data_equivalence(env.reset(seed=1), before, exact=True)
    with pytest.raises(InputError, match="1 to 5 opponents"):
        gymnasium.make_vec(ID, 2, opponents=[])
