"""Elo ratings with 95% intervals. docs/ratings.md explains the method."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtr, stdtrit
from threadpoolctl import ThreadpoolController

from arena.ratings.clusters import Scatter, scatter
from arena.ratings.field import Field
from arena.ratings.strengths import curvature, fit, information
from arena.ratings.tally import Flags, Floats, Tally

MIDDLE = 1500.0
ELO_PER_UNIT = 400 / math.log(10)
FEW_DEALS = 10

_QUANTILE = 0.975
_UNSEEN_DEALS = 3  # the rule of three: what has not happened in n tries may yet, 3 times in n
_FEWEST_DEGREES = 4  # below this the t quantile explodes, and `_doubt` has widened things already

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
        self.points = points = tally.points
        self.field = field = Field(points)
        strengths = fit(points)
        self.elo = _to_elo(strengths, field, anchor)

        seen = scatter(tally, strengths)
        self.provisional: Flags = field.rated & ((seen.deals < FEW_DEALS) | ~field.grounded)
        spread = seen.covariance + _doubt(points, strengths, seen, field, self.provisional)
        centring = field.centring()
        response = centring @ np.linalg.inv(curvature(points, strengths)) * ELO_PER_UNIT
        self._covariance = response @ spread @ response.T
        self._degrees = np.maximum(seen.deals - 1, _FEWEST_DEGREES)
        self._quantile = stdtrit(self._degrees, _QUANTILE)
        self.margin: Floats = self._quantile * np.sqrt(self._covariance.diagonal().clip(0))
        for bot in np.flatnonzero(field.unbeaten | field.winless):
            leads = (strengths[bot] - strengths) * (1 if field.unbeaten[bot] else -1)
            slack = _slack(leads, points[bot] + points[:, bot], seen.deals[bot])
            self.margin[bot] = slack * centring[bot, bot] * ELO_PER_UNIT

    def gap(self, bot: int, other: int) -> Gap | None:
        """Compare two different bots, unless they have never met, even through others."""
        groups, covariance = self.field.groups, self._covariance
        if max(bot, other) >= len(groups) or groups[bot] != groups[other]:
            return None
        elo = float(self.elo[bot] - self.elo[other])
        error = math.sqrt(
            covariance[bot, bot] + covariance[other, other] - 2 * covariance[bot, other]
        )
        newer = bot if self._degrees[bot] < self._degrees[other] else other
        stronger = stdtr(self._degrees[newer], elo / error)
        return Gap(elo, float(self._quantile[newer] * error), float(stronger))


def estimates(points: Floats, anchor: int | None = None) -> dict[int, float]:
    """The Elo of each bot that has met another, without the cost of intervals."""
    field = Field(points)
    with _POOLS.limit(limits=1):
        elo = _to_elo(fit(points), field, anchor)
    return {int(bot): float(elo[bot]) for bot in np.flatnonzero(field.rated)}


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


def _doubt(
    points: Floats, strengths: Floats, seen: Scatter, field: Field, provisional: Flags
) -> Floats:
    """The variance to add where the deals so far cannot have shown how results vary.

    Seen variance is nil after one deal, all wins or all ties, though the doubt is not.
    """
    deals = np.maximum(seen.deals, 1)
    rivals = (points + points.T).sum(axis=1) / deals
    # Against m rivals, a place drawn by lot varies (m + 2) / 3 times as much as m coin tosses.
    by_lot = curvature(points, strengths).diagonal() * (rivals + 2) / 3
    shortfall = (by_lot * _UNSEEN_DEALS / deals - seen.covariance.diagonal()).clip(0)
    one_sided = information(points * (field.tiers[:, None] != field.tiers), strengths)
    doubt: Floats = np.diag(np.where(provisional, by_lot, shortfall) * field.rated) + one_sided
    return doubt
