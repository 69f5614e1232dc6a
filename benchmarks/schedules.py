"""What it costs to make a game, and to find where a league of a million games left off."""

import itertools
import time
from collections.abc import Iterator

import numpy as np

from arena.model.bots import BotSpec, Installed
from arena.model.leagues import League
from arena.schedules.rounds import round_robins_or_sample
from arena.schedules.schedule import Stored
from benchmarks.measure import Figure

GAMES = 1_000_000


def figures() -> Iterator[Figure]:
    for kind, count in (("round-robin", 12), ("sample", 200)):
        bots = tuple(BotSpec(f"bot{number}", Installed("random")) for number in range(count))
        league = League(bots=bots, games_per_bot=GAMES * League.seats // count)
        schedule = round_robins_or_sample(league, Stored(seed=1))
        start = time.process_time()
        games = itertools.islice(schedule.games(), GAMES * 99 // 100)
        keys = np.fromiter((game.key for game in games), np.int64)
        each = (time.process_time() - start) / len(keys)
        yield Figure(f"making a game of a {kind}", each * 1e6, "µs", at_most=50)
        start = time.process_time()
        next(round_robins_or_sample(league, Stored(1, keys.data)).games())
        seconds = time.process_time() - start
        yield Figure(f"resuming a {kind} of a million games", seconds, "s", at_most=10)
