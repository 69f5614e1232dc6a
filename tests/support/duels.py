"""Duels of imaginary bots whose true gap is known. The benchmarks use them too."""

import numpy as np

from arena.ratings.sequential import Evidence, Question, Verdict, expected_score
from arena.ratings.tally import Floats

_BATCH = 250


def simulate(question: Question, gap: float, level: float, duels: int) -> tuple[float, float]:
    """The share of duels that say "stronger" at a true gap, and their mean number of games.

    `level` is the share of deals that come out level whatever the gap.
    """
    rng = np.random.default_rng(1)
    stronger = games = 0
    for _ in range(duels):
        evidence = Evidence(question)
        while evidence.verdict is Verdict.UNDECIDED:
            evidence.add(_deals(rng, expected_score(gap), level))
        stronger += evidence.verdict is Verdict.STRONGER
        games += 2 * evidence.deals
    return stronger / duels, games / duels


def _deals(rng: np.random.Generator, mean: float, level: float) -> Floats:
    """Scores with this mean. One game in fifty is a tie."""
    open_mean = (mean - level / 2) / (1 - level)
    draws = rng.random((_BATCH, 2))
    games = ((draws < open_mean - 0.01) * 1.0 + (draws < open_mean + 0.01)) / 2
    return np.where(rng.random(_BATCH) < level, 0.5, games.mean(axis=1))
