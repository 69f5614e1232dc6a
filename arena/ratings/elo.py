"""Elo ratings with 95% intervals. docs/ratings.md explains the method."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtr, stdtrit
from threadpoolctl import ThreadpoolController

from arena.ratings.clusters import scatter, shared_deals
from arena.ratings.field import Field
from arena.ratings.strengths import Pairs, fit
from arena.ratings.tally import Flags, Floats, Ints, Tally

MIDDLE = 1500.0
ELO_PER_UNIT = 400 / math.log(10)
FEW_DEALS = 10

_QUANTILE = 0.975
_UNSEEN_DEALS = 3  # the rule of three: what has not happened in n tries may yet, 3 times in n
_MIN_DEGREES = 4  # below this the t quantile explodes, and the bot is provisional anyway

# From about 90 bots, BLAS would start threads that spin for ten times as long as the fit takes.
_POOLS = ThreadpoolController()
_THREADS_FROM = 1000  # bots, from which they are worth it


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
        with _POOLS.limit(limits=1 if len(tally.points) < _THREADS_FROM else None):
            self._rate(tally, anchor)

    def _rate(self, tally: Tally, anchor: int | None) -> None:
        self.points = points = _without_shared_faults(tally.points, tally.finishers)
        self.field = field = Field(points, tally.finishers)
        self._strengths = strengths = fit(points)
        self.elo = _to_elo(strengths, field, anchor)

        seen = scatter(tally, strengths)
        few = field.rated & (seen.deals < FEW_DEALS)
        self.provisional: Flags = few | (field.rated & ~field.grounded)
        # After one deal, all wins or all ties, the observed variance is 0, which understates it.
        curvature = Pairs(points).curvature(strengths)
        by_chance = _random_variance(points, curvature, seen.deals) * field.rated
        spread = seen.covariance
        spread += Pairs(points * (field.tiers[:, None] != field.tiers)).information(strengths)
        spread[np.diag_indices(len(points))] += by_chance * few
        self._unseen = by_chance * _UNSEEN_DEALS / np.maximum(seen.deals, _UNSEEN_DEALS)
        # `[a, b]` is how far a's rating moves when b scores one point more.
        self._response = field.centred(np.asarray(np.linalg.inv(curvature), float)) * ELO_PER_UNIT
        self._weighted = self._response @ spread
        self._degrees = np.maximum(seen.deals - 1, _MIN_DEGREES)
        self._quantile = stdtrit(self._degrees, _QUANTILE)
        self.margin: Floats = self._quantile * self._error(self._response, self._weighted)
        self._tier_deals = None
        self._bound_tiers(tally)
        self._bound_perfect_scores(seen.deals)

    def gap(self, bot: int, other: int) -> Gap | None:
        """Compare two different bots, unless they have never met, even through others."""
        field = self.field
        if max(bot, other) >= len(field.groups) or field.groups[bot] != field.groups[other]:
            return None
        elo = float(self.elo[bot] - self.elo[other])
        newer = bot if self._degrees[bot] < self._degrees[other] else other
        high, low = (bot, other) if elo > 0 else (other, bot)
        sides = field.open_side[[high, low]]
        apart = field.tiers[bot] != field.tiers[other]
        if apart and (slack := self._tier_slack(high, low)) is not None:
            margin = slack + self._inner[bot] + self._inner[other]
        elif apart and sides.any():
            # Only a bound is known, and on its open side the bot could be anywhere.
            margin = (
                self.margin[bot] + self.margin[other] + abs(elo) * (sides[0] < 0 or sides[1] > 0)
            )
        else:
            rows = (each[bot] - each[other] for each in (self._response, self._weighted))
            margin = self._quantile[newer] * self._error(*rows)
        stronger = stdtr(self._degrees[newer], elo / margin * self._quantile[newer])
        return Gap(elo, float(margin), float(stronger))

    def _error(self, response: Floats, weighted: Floats) -> Floats:
        """The standard error of one figure, or of each row's. The larger estimate counts."""
        variance = np.einsum("...i,...i", response, weighted)
        unseen = np.einsum("...i,...i,i", response, response, self._unseen)
        error: Floats = np.sqrt(np.maximum(variance, unseen))
        return error

    def _bound_tiers(self, tally: Tally) -> None:
        """A tier that always beats the main one, or never, has bounds like a perfect score."""
        field = self.field
        outside = field.rated & ~(field.grounded | field.unbeaten | field.winless)
        if not outside.any():
            return
        self._tier_deals = shared_deals(tally, field.tiers).todok()
        self._slacks: dict[tuple[int, int], float | None] = {}
        self._inner = np.zeros(len(self.elo))  # each bot's margin against the mean of its tier
        for tier in np.unique(field.tiers[field.rated]):
            members = field.tiers == tier
            rows = (m[members] - m[members].mean(axis=0) for m in (self._response, self._weighted))
            self._inner[members] = self._quantile[members] * self._error(*rows)
        for bot in np.flatnonzero(outside & (field.open_side != 0)).tolist():
            main = int((field.grounded & (field.groups == field.groups[bot])).argmax())
            slack = self._tier_slack(*(bot, main)[:: field.open_side[bot]])
            self.margin[bot] = (slack or 0) + self._inner[bot]

    def _tier_slack(self, high: int, low: int) -> float | None:
        """How much closer, in Elo, the tiers of two bots may be. None if they have not met."""
        if self._tier_deals is None:
            return None
        tiers = self.field.tiers
        if (pair := (int(tiers[high]), int(tiers[low]))) not in self._slacks:
            upper, lower = (np.flatnonzero(tiers == tier) for tier in pair)
            meetings, slack = self.points[np.ix_(upper, lower)].ravel(), None
            if meetings.any():
                leads = np.subtract.outer(self._strengths[upper], self._strengths[lower]).ravel()
                slack = _slack(leads, meetings, int(self._tier_deals[pair])) * ELO_PER_UNIT
            self._slacks[pair] = slack
        return self._slacks[pair]

    def _bound_perfect_scores(self, deals: Ints) -> None:
        field, points = self.field, self.points
        perfect = field.unbeaten | field.winless
        for bot in np.flatnonzero(perfect):
            side = field.open_side[bot]
            # A rival in a tier on the same side may be as near to the main one as its bound.
            nearer = self.margin / ELO_PER_UNIT * (~perfect & (field.open_side == side))
            leads = (self._strengths[bot] - self._strengths) * side + nearer
            slack = _slack(leads, points[bot] + points[:, bot], deals[bot])
            if field.reference[bot]:  # it takes the mean along with it
                slack *= 1 - 1 / (field.reference & (field.groups == field.groups[bot])).sum()
            self.margin[bot] = slack * ELO_PER_UNIT


def estimates(points: Floats, finishers: Flags, anchor: int | None = None) -> dict[int, float]:
    """The Elo of each bot that has met another, without the cost of intervals."""
    points = _without_shared_faults(points, finishers)
    field = Field(points, finishers)
    with _POOLS.limit(limits=1):
        elo = _to_elo(fit(points), field, anchor)
    return {int(bot): float(elo[bot]) for bot in np.flatnonzero(field.rated)}


def _without_shared_faults(points: Floats, finishers: Flags) -> Floats:
    """A bot that has faulted in every game loses to any other, even where that one faulted too."""
    moved, ties = points.copy(), points[np.ix_(~finishers, finishers)]
    moved[np.ix_(~finishers, finishers)] = 0
    moved[np.ix_(finishers, ~finishers)] += ties.T
    return moved


def _to_elo(strengths: Floats, field: Field, anchor: int | None) -> Floats:
    elo: Floats = field.centred(strengths) * ELO_PER_UNIT
    if anchor is not None and anchor < len(elo):
        elo[field.groups == field.groups[anchor]] -= elo[anchor]
    return elo + MIDDLE


def _slack(leads: Floats, meetings: Floats, deals: int) -> float:
    """How much smaller a bot's leads could be before its perfect score became a 2.5% chance.

    Sweeping a deal is no likelier than winning one of its pairs, so this errs on the safe side.
    """
    leads, meetings = leads[meetings > 0], meetings[meetings > 0]
    needed = (1 - _QUANTILE) ** (1 / deals) * meetings.sum()
    low, high = 0.0, max(float(leads.max()), 0) + 10
    while high - low > 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if meetings @ expit(leads - middle) > needed else (low, middle)
    return high


def _random_variance(points: Floats, curvature: Floats, deals: Ints) -> Floats:
    """How much each bot's total score would vary if each deal's places were random."""
    rivals = (points.sum(axis=0) + points.sum(axis=1)) / np.maximum(deals, 1)
    # Against m rivals, a random place varies (m + 2) / 3 times as much as m coin tosses.
    variance: Floats = curvature.diagonal() * (rivals + 2) / 3
    return variance
