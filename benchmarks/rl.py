"""The PettingZoo environment under random legal actions, with an observation for every step."""

import random
import statistics
import time
from collections.abc import Iterator

from benchmarks.measure import Figure
from powergrid import rl


def figures() -> Iterator[Figure]:
    rate = statistics.median(steps_a_second(seed) for seed in range(3))
    yield Figure("environment, observations included", rate, "steps/s", at_least=50_000)


def steps_a_second(seed: int, games: int = 200) -> float:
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
