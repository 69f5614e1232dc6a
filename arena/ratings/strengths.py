"""The Bradley-Terry fit: one log-strength for each bot, from all pairs of finishers at once."""

import numpy as np
from scipy.special import expit

from arena.ratings.tally import Floats

_TOLERANCE = 1e-8
_MAX_STEPS = 200


def fit(points: Floats) -> Floats:
    """The most likely log-strengths, where `points[a, b]` is what `a` scored against `b`.

    Every bot also has half a win and half a loss against a phantom of strength 0, which keeps
    perfect scores finite.
    """
    strengths = np.zeros(len(points))
    meetings = points + points.T
    for _ in range(_MAX_STEPS):
        slope = (points - meetings * chances(strengths)).sum(axis=1) + 0.5 - expit(strengths)
        step = np.linalg.solve(curvature(points, strengths), slope)
        if np.abs(step).max(initial=0) < _TOLERANCE:
            return strengths + step
        # Newton's step overshoots on lopsided scores. The allowance is for rounding.
        worst = _loss(points, strengths) * (1 + 1e-12)
        while _loss(points, strengths + step) > worst:
            step /= 2
        strengths += step
    return strengths


def chances(strengths: Floats) -> Floats:
    """`[a, b]` is the chance that `a` finishes above `b`."""
    result: Floats = expit(strengths[:, None] - strengths)
    return result


def curvature(points: Floats, strengths: Floats) -> Floats:
    """How sharply the log-likelihood, with the phantom's games, falls away from `strengths`."""
    phantom: Floats = np.diag(expit(strengths) * expit(-strengths))
    return information(points, strengths) + phantom


def information(points: Floats, strengths: Floats) -> Floats:
    """The covariance of the bots' scores, if every pair were an independent game."""
    chance = chances(strengths)
    variance: Floats = (points + points.T) * chance * chance.T
    covariance: Floats = np.diag(variance.sum(axis=1)) - variance
    return covariance


def _loss(points: Floats, strengths: Floats) -> float:
    games = points * np.logaddexp(0, strengths - strengths[:, None])
    phantom = (np.logaddexp(0, strengths) + np.logaddexp(0, -strengths)) / 2
    return float(games.sum() + phantom.sum())
