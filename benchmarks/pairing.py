"""A continuous ladder's pairing against the even one, on 100 simulated bots at four seats.

`python -m benchmarks.pairing LEAGUES` simulates that many, in place of 16.
"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from arena.model.leagues import GAMES_PER_NEWCOMER
from arena.schedules.pairing import LadderPairing, Pairing
from benchmarks.measure import Figure, report
from tests.support.ladders import Simulation

BOTS, GAMES, NEWCOMERS = 100, 5000, 12


def figures(leagues: int = 16) -> Iterator[Figure]:
    even, ladder, held, top_held, newcomers = [], [], [], [], []
    with threadpool_limits(1):
        for seed in range(100, 100 + leagues):
            simulation = Simulation(Pairing, 3 * GAMES, BOTS, seed, lag=3 * GAMES)
            simulation.play(3 * GAMES)
            even.append(simulation.top_errors())
            simulation = Simulation(LadderPairing, GAMES_PER_NEWCOMER, BOTS, seed)
            simulation.play(GAMES)
            ladder.append(simulation.top_errors())
            errors, margins = simulation.errors()
            held.append(abs(errors) <= margins)
            top_held.append(held[-1][np.argsort(-simulation.truth)[:10]])
            for elo in simulation.rng.normal(0, 300, NEWCOMERS):
                newcomers.append(abs(simulation.newcomer_error(elo)) <= 60)
    for part, scale in enumerate(("among themselves", "against the field")):
        before, now = (_root_mean_square(np.array(each)[:, part]) for each in (even, ladder))
        yield Figure(f"the best ten {scale}: even, {3 * GAMES:,} games", before, "Elo")
        yield Figure(f"  on a ladder, {GAMES:,} games", now, "Elo", at_most=round(before, 1))
    share = 100 * float(np.mean(held))
    yield Figure("intervals on a ladder", share, "% hold the truth", at_least=93, at_most=97)
    yield Figure("  of the best ten", 100 * float(np.mean(top_held)), "% hold the truth")
    share = 100 * float(np.mean(newcomers))
    yield Figure("newcomers within 60 Elo after 100 games", share, "%", at_least=90)


def _root_mean_square(errors: Any) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


if __name__ == "__main__":
    sys.exit(not report(figures(*map(int, sys.argv[1:]))))
