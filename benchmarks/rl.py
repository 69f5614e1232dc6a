"""The environments under random legal actions, with an observation for every step.

`python -m benchmarks.rl CHECKOUT` also compares `make_vec` with that of 1232c6f, which stepped one
game at a time. It takes a checkout of that commit, after `make setup-base+rl`.
"""

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from benchmarks.measure import Figure, report
from powergrid import rl

PASSES = 5


def figures(release: Path | None = None) -> Iterator[Figure]:
    rates = [(pettingzoo_rate(seed), vector_rate(seed)) for seed in range(PASSES)]
    single, batch = map(statistics.median, zip(*rates, strict=True))
    yield Figure("environment, observations included", single, "steps/s", at_least=50_000)
    yield Figure("VectorEnv of 256", batch, "steps/s")
    yield Figure("VectorEnv of 256, against PettingZoo", _ratio(rates), "times", at_least=4)

    name = "make_vec of 64 against random"
    yield Figure(name, statistics.median(map(make_vec_rate, range(PASSES))), "steps/s")
    if release:
        then, now = release / ".venv/bin/python", Path(sys.executable)
        rates = [(_rate_in(then, seed), _rate_in(now, seed)) for seed in range(PASSES)]
        yield Figure(f"{name}, against 1232c6f", _ratio(rates), "times", at_least=3)


def pettingzoo_rate(seed: int, games: int = 200) -> float:
    env, choice = rl.env(seats=4), random.Random(seed).choice
    steps, start = 0, time.process_time()
    for game in range(games):
        env.reset(seed=seed * games + game)
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            done = terminated or truncated
            env.step(None if done else choice(observation["action_mask"].nonzero()[0]))
            steps += 1
    return steps / (time.process_time() - start)


def vector_rate(seed: int, games: int = 256, steps: int = 1500) -> float:
    """Forced moves are steps for PettingZoo, and are played here but not counted."""
    env, rng = rl.VectorEnv(games, seats=4, seed=seed * games), np.random.default_rng(seed)
    start = time.process_time()
    masks = env.reset()[1]
    for _ in range(steps):
        masks = env.step(_any_legal(masks, rng))[1]
    return games * steps / (time.process_time() - start)


def make_vec_rate(seed: int, games: int = 64, steps: int = 600) -> float:
    env = gymnasium.make_vec("arena.rl:PowerGrid-v0", games, opponents=["random"] * 3)
    rng = np.random.default_rng(seed)
    start = time.process_time()
    info = env.reset(seed=seed * games)[-1]
    for _ in range(steps):
        masks = info["action_mask"] != 0
        masks[:, 0] |= ~masks.any(axis=1)  # the release's mask is empty after each game
        info = env.step(_any_legal(masks, rng))[-1]
    return games * steps / (time.process_time() - start)


def _any_legal(masks: Any, rng: np.random.Generator) -> Any:
    """One of each row's actions, all equally likely."""
    legal, starts = np.flatnonzero(masks), np.arange(len(masks) + 1) * rl.ACTIONS
    bounds = legal.searchsorted(starts)
    return legal[rng.integers(bounds[:-1], bounds[1:])] - starts[:-1]


def _rate_in(python: Path, seed: int) -> float:
    """This file's loop, on the package that another Python has installed."""
    code = (
        f"import sys; sys.path.append({str(Path(__file__).parents[1])!r}); "
        f"from benchmarks.rl import make_vec_rate; print(make_vec_rate({seed}))"
    )
    return float(subprocess.check_output([python, "-P", "-c", code]))


def _ratio(rates: list[tuple[float, float]]) -> float:
    return statistics.median(new / old for old, new in rates)


if __name__ == "__main__":
    sys.exit(not report(figures(*map(Path, sys.argv[1:]))))
