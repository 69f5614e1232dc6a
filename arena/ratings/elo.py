"""Elo ratings with 95% intervals. docs/ratings.md explains the method."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtr, stdtrit
from threadpoolctl import ThreadpoolController

from arena.ratings.clusters import scatter
from arena.ratings.field import Field
from arena.ratings.strengths import curvature, fit, information
from arena.ratings.tally import Flags, Floats, Ints, Tally

MIDDLE = 1500.0
ELO_PER_UNIT = 400 / math.log(10)
FEW_DEALS = 10

_QUANTILE = 0.975
_UNSEEN_DEALS = 3  # the rule of three: what has not happened in n tries may yet, 3 times in n
_MIN_DEGREES = 4  # below this the t quantile explodes, and the bot is provisional anyway

# From about 90 bots, BLAS would start threads that spin for ten times as long as the fit takes.
_POOLS = ThreadpoolController()


class Gap(NamedTuple):
    """How many Elo one bot is above another."""

    elo: float
    margin: float  # half the width of the 95% interval
    stronger: float  # the chance that the true gap is above zero

    @property
    def certain(self) -> bool:
        return abs(self.elo) > self.margin


class Ratings:
    """The ratings that a tally gives, by bot. They mean nothing where `field.rated` is false.

    `anchor` is the bot that stands at 1500. It moves the scale and leaves the margins alone.
    """

    def __init__(self, tally: Tally, anchor: int | None = None) -> None:
        with _POOLS.limit(limits=1):
            self._rate(tally, anchor)

    def _rate(self, tally: Tally, anchor: int | None) -> None:
        self.points = points = _without_shared_faults(tally.points, tally.finishers)
        self.field = field = Field(points, tally.finishers)
        strengths = fit(points)
        self.elo = _to_elo(strengths, field, anchor)

        seen = scatter(tally, strengths)
        self.provisional: Flags = field.rated & ((seen.deals < FEW_DEALS) | ~field.grounded)
        # After one deal, all wins or all ties, the observed variance is 0, which understates it.
        by_chance = _random_variance(points, strengths, seen.deals) * field.rated
        one_sided = information(points * (field.tiers[:, None] != field.tiers), strengths)
        spread = seen.covariance + np.diag(by_chance * self.provisional) + one_sided
        unseen = by_chance * _UNSEEN_DEALS / np.maximum(seen.deals, _UNSEEN_DEALS)

        centring = field.centring()
        response = centring @ np.linalg.inv(curvature(points, strengths)) * ELO_PER_UNIT
        # Any figure's variance is the larger of what these two give.
        self._covariances = response @ spread @ response.T, response * unseen @ response.T
        self._degrees = np.maximum(seen.deals - 1, _MIN_DEGREES)
        self._quantile = stdtrit(self._degrees, _QUANTILE)
        variances = np.maximum(*(covariance.diagonal() for covariance in self._covariances))
        self.margin: Floats = self._quantile * np.sqrt(variances)
        for bot in np.flatnonzero(field.unbeaten | field.winless):
            leads = (strengths[bot] - strengths) * (1 if field.unbeaten[bot] else -1)
            slack = _slack(leads, points[bot] + points[:, bot], seen.deals[bot])
            self.margin[bot] = slack * centring[bot, bot] * ELO_PER_UNIT

    def gap(self, bot: int, other: int) -> Gap | None:
        """Compare two different bots, unless they have never met, even through others."""
        groups = self.field.groups
        if max(bot, other) >= len(groups) or groups[bot] != groups[other]:
            return None
        elo = float(self.elo[bot] - self.elo[other])
        error = math.sqrt(
            max(c[bot, bot] + c[other, other] - 2 * c[bot, other] for c in self._covariances)
        )
        newer = bot if self._degrees[bot] < self._degrees[other] else other
        unbeaten, winless = self.field.unbeaten, self.field.winless
        high, low = (bot, other) if elo > 0 else (other, bot)
        if unbeaten[bot] or unbeaten[other] or winless[bot] or winless[other]:
            # Only a bound is known, and on its open side the bot could be anywhere.
            open_side = abs(elo) * (unbeaten[low] or winless[high])
            error = (self.margin[bot] + self.margin[other] + open_side) / self._quantile[newer]
        stronger = stdtr(self._degrees[newer], elo / error)
        return Gap(elo, float(self._quantile[newer] * error), float(stronger))


def estimates(points: Floats, finishers: Flags, anchor: int | None = None) -> dict[int, float]:
    """The Elo of each bot that has met another, without the cost of intervals."""
    points = _without_shared_faults(points, finishers)
    field = Field(points, finishers)
    with _POOLS.limit(limits=1):
        elo = _to_elo(fit(points), field, anchor)
    return {int(bot): float(elo[bot]) for bot in np.flatnonzero(field.rated)}


def _without_shared_faults(points: Floats, finishers: Flags) -> Floats:
    """A bot that has faulted in every game loses to any other, even where that one faulted too."""
    ties = points * np.outer(~finishers, finishers)
    moved: Floats = points - ties + ties.T
    return moved


def _to_elo(strengths: Floats, field: Field, anchor: int | None) -> Floats:
    elo: Floats = field.centring() @ strengths * ELO_PER_UNIT
    if anchor is not None and anchor < len(elo):
        elo[field.groups == field.groups[anchor]] -= elo[anchor]
    return elo + MIDDLE


def _slack(leads: Floats, meetings: Floats, deals: int) -> float:
    """How much smaller a bot's leads could be before its perfect score became a 2.5% chance.

    Sweeping a deal is no likelier than winning one of its pairs, so this errs on the safe side.
    """
    needed = (1 - _QUANTILE) ** (1 / deals) * meetings.sum()
    low, high = 0.0, float(leads.max()) + 10
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if meetings @ expit(leads - middle) > needed else (low, middle)
    return high


def _random_variance(points: Floats, strengths: Floats, deals: Ints) -> Floats:
    """How much each bot's total score would vary if each deal's places were random."""
    rivals = (points + points.T).sum(axis=1) / np.maximum(deals, 1)
    # Against m rivals, a random place varies (m + 2) / 3 times as much as m coin tosses.
    variance: Floats = curvature(points, strengths).diagonal() * (rivals + 2) / 3
    return variance
