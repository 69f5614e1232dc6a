"""A sequential test of whether one bot is stronger than another. docs/improving.md explains it.

The unit is a deal of two games in which the bots swap seats. Its score is the share of them in
which the first bot finishes above the second, a tie being half: 0, ¼, ½, ¾ or 1.

The test is a generalised sequential probability ratio test. Each hypothesis fixes only the mean
score, and the rest of the distribution is fitted under that constraint. The usual approximation,
from the observed variance, breaks where bots that are nearly the same leave almost none.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from arena.ratings.tally import Floats

SCORES = np.linspace(0, 1, 5)

_HALVINGS = 32
_HALF_CHI_SQUARE = 3.8415 / 2  # at 95%, with one degree of freedom


class Verdict(StrEnum):
    STRONGER = "stronger"
    NOT_STRONGER = "not stronger"
    UNDECIDED = "undecided"


class Estimate(NamedTuple):
    """A gap in Elo with its 95% interval. A clean sweep leaves one end open."""

    elo: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Question:
    """Is the gap `elo0` or less, or is it `elo1` or more?

    `alpha` is the chance of "stronger" at `elo0`, and `beta` of "not stronger" at `elo1`.
    """

    elo0: float = 0.0
    elo1: float = 20.0
    alpha: float = 0.05
    beta: float = 0.05

    @property
    def bounds(self) -> tuple[float, float]:
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def log_ratio(self, counts: ArrayLike) -> Floats:
        """The evidence for `elo1` over `elo0`. The last axis counts the deals of each score."""
        means = np.array([expected_score(self.elo0), expected_score(self.elo1)])
        misfits = _misfit(np.asarray(counts, float)[..., None, :], means)
        ratio: Floats = misfits[..., 0] - misfits[..., 1]
        return ratio


NO_VERDICT = Question(elo0=0, elo1=0)  # no evidence tells these apart, so every deal is played


class Evidence:
    """A test under way. Give it deals in the order of their schedule.

    In the order of finishing, short games would come first, and they are no fair sample.
    """

    def __init__(self, question: Question) -> None:
        self.question = question
        self.counts = (0,) * len(SCORES)
        self.log_ratio = 0.0
        self.verdict = Verdict.UNDECIDED

    @property
    def deals(self) -> int:
        return sum(self.counts)

    @property
    def score(self) -> float:
        return float(SCORES @ self.counts / self.deals) if self.deals else 0.5

    def add(self, scores: Sequence[float] | Floats) -> None:
        """Count deals up to the one that decides, so that their batching makes no difference."""
        if self.verdict is not Verdict.UNDECIDED or not len(scores):
            return
        counts = np.cumsum(np.equal.outer(scores, SCORES), axis=0) + self.counts
        ratios = self.question.log_ratio(counts)
        lower, upper = self.question.bounds
        beyond = np.flatnonzero((ratios <= lower) | (ratios >= upper))
        last = beyond[0] if beyond.size else -1
        self.counts, self.log_ratio = tuple(counts[last].tolist()), float(ratios[last])
        if beyond.size:
            self.verdict = Verdict.STRONGER if self.log_ratio >= upper else Verdict.NOT_STRONGER

    def estimate(self) -> Estimate | None:
        """The interval holds the mean scores that a likelihood ratio test would not reject."""
        if not self.deals:
            return None
        counts, inside, outside = np.array(self.counts, float), np.full(2, self.score), SCORES[::4]
        for _ in range(2):
            # Two ever finer grids for each end: one call on many means costs little more than one.
            means = np.linspace(inside, outside, 130)
            fitting = _misfit(counts, means[1:-1].clip(1e-9, 1 - 1e-9)) <= _HALF_CHI_SQUARE
            last = fitting.sum(axis=0)
            inside, outside = means[last, [0, 1]], means[last + 1, [0, 1]]
        low, high = (elo(end) if 0 < end < 1 else None for end in outside.tolist())
        # As in a league's table, half a win and half a loss keep a clean sweep finite.
        games = 2 * self.deals
        return Estimate(elo((self.score * games + 0.5) / (games + 1)), low, high)


def expected_score(gap: float) -> float:
    return 1 / (1 + math.pow(10, -gap / 400))


def elo(score: float) -> float:
    return 400 * math.log10(score / (1 - score))


def _misfit(counts: Floats, means: Floats) -> Floats:
    """The log-likelihood that is lost by requiring the scores' distribution to have this mean.

    The best such distribution divides each score's share by 1 + t (score - mean), where t
    maximises the concave sum below. No divisor may be negative, even for a score that has not
    occurred. That bounds t, and is what keeps the test sound when every deal ends alike.
    """
    offsets = SCORES - means[..., None]
    weighted = counts * offsets
    low, high = -1 / (1 - means), 1 / means
    tilt, step = np.broadcast_to((low + high) / 2, weighted.shape[:-1]), (high - low) / 4
    for _ in range(_HALVINGS):
        slope = (weighted / (1 + tilt[..., None] * offsets)).sum(axis=-1)
        tilt, step = tilt + np.copysign(step, slope), step / 2
    lost: Floats = (counts * np.log1p(tilt[..., None] * offsets)).sum(axis=-1)
    return lost
