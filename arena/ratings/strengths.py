"""The Bradley-Terry fit: one log-strength for each bot, from all pairs of finishers at once."""

import numpy as np
from scipy.special import expit

from arena.ratings.tally import Floats

_TOLERANCE = 1e-8
_MAX_STEPS = 200


class Pairs:
    """The pairs in which one bot has scored against another. In a large field, most have not.

    `points[a, b]` is what `a` scored against `b`.
    """

    def __init__(self, points: Floats) -> None:
        self.size = len(points)
        self.bot, self.other = np.nonzero(points)
        self.points = points[self.bot, self.other]

    def slope(self, strengths: Floats) -> Floats:
        """Each bot's score less its expected score, the phantom's games included."""
        excess = self.points * expit(strengths[self.other] - strengths[self.bot])
        won, lost = (np.bincount(side, excess, self.size) for side in (self.bot, self.other))
        slope: Floats = won - lost + 0.5 - expit(strengths)
        return slope

    def information(self, strengths: Floats) -> Floats:
        """The covariance of the bots' scores, if every pair were an independent game."""
        leads = strengths[self.bot] - strengths[self.other]
        variance = self.points * expit(leads) * expit(-leads)
        covariance = np.zeros((self.size, self.size))
        covariance[self.bot, self.other] = -variance
        covariance[self.other, self.bot] -= variance
        np.fill_diagonal(covariance, -covariance.sum(axis=1))
        return covariance

    def curvature(self, strengths: Floats) -> Floats:
        """How sharply the log-likelihood, with the phantom's games, falls away from `strengths`."""
        curvature = self.information(strengths)
        curvature[np.diag_indices(self.size)] += expit(strengths) * expit(-strengths)
        return curvature

    def loss(self, strengths: Floats) -> float:
        games = self.points @ np.logaddexp(0, strengths[self.other] - strengths[self.bot])
        phantom = (np.logaddexp(0, strengths) + np.logaddexp(0, -strengths)) / 2
        return float(games + phantom.sum())


def fit(points: Floats) -> Floats:
    """The most likely log-strengths.

    Every bot also has half a win and half a loss against a phantom of strength 0, which keeps
    perfect scores finite.
    """
    pairs, strengths = Pairs(points), np.zeros(len(points))
    for _ in range(_MAX_STEPS):
        step = np.linalg.solve(pairs.curvature(strengths), pairs.slope(strengths))
        if np.abs(step).max(initial=0) < _TOLERANCE:
            return strengths + step
        # Newton's step overshoots on lopsided scores. The allowance is for rounding.
        worst = pairs.loss(strengths) * (1 + 1e-12)
        while pairs.loss(strengths + step) > worst:
            step /= 2
        strengths += step
    return strengths


def chances(strengths: Floats) -> Floats:
    """`[a, b]` is the chance that `a` finishes above `b`."""
    result: Floats = expit(strengths[:, None] - strengths)
    return result
