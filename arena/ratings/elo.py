"""Elo ratings with 95% intervals, now and over a league's course.

docs/results.md explains the method.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, stdtr, stdtrit
from threadpoolctl import ThreadpoolController

from arena.ratings.tally import UNRATED, Block, Field, Flags, Floats, Ints, Tally

MIDDLE = 1500.0
ELO_PER_UNIT = 400 / math.log(10)
_FEW_DEALS = 10

_QUANTILE = 0.975
_UNSEEN_DEALS = 3  # the rule of three: what has not happened in n tries may yet, 3 times in n
_TOLERANCE = 1e-5  # for Newton's last step, which leaves an error of about its square
_SAFE_STEP = 0.5  # The curvature changes too little over such a step for it to overshoot.
_MAX_STEPS = 200
_DEALS_AT_ONCE = 2**14
_MAX_POINTS = 40  # of a history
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
    `near` has the `strengths` of an earlier fit, from which this one is found sooner.
    """

    def __init__(self, tally: Tally, anchor: int | None = None, near: Floats | None = None) -> None:
        with _POOLS.limit(limits=1 if len(tally.points) < _THREADS_FROM else None):
            self._rate(tally, anchor, near)

    def _rate(self, tally: Tally, anchor: int | None, near: Floats | None) -> None:
        self.points = points = _without_shared_faults(tally.points, tally.finishers)
        self.field = field = Field(points, tally.finishers)
        self.strengths = strengths = fit(points, near)
        self.elo = _to_elo(strengths, field, anchor)

        spread, deals = _scatter(tally, strengths)
        few = field.rated & (deals < _FEW_DEALS)
        self.provisional: Flags = few | (field.rated & ~field.grounded)
        # After one deal, all wins or all ties, the observed variance is 0, which understates it.
        curvature = _Pairs(points).curvature(strengths)
        by_chance = _random_variance(points, curvature, deals) * field.rated
        spread += _Pairs(points * (field.tiers[:, None] != field.tiers)).information(strengths)
        spread[np.diag_indices(len(points))] += by_chance * few
        self._unseen = by_chance * _UNSEEN_DEALS / np.maximum(deals, _UNSEEN_DEALS)
        # `[a, b]` is how far a's rating moves when b scores one point more.
        self._response = field.centred(np.asarray(np.linalg.inv(curvature), float)) * ELO_PER_UNIT
        self._weighted = self._response @ spread
        self._degrees = np.maximum(deals - 1, _MIN_DEGREES)
        self._quantile = stdtrit(self._degrees, _QUANTILE)
        self.margin: Floats = self._quantile * self._error(self._response, self._weighted)
        self._tier_deals = None
        self._bound_tiers(tally)
        self._bound_perfect_scores(deals)

    def gap(self, bot: int, other: int) -> Gap | None:
        """Compare two different bots, unless they have never met, even through others."""
        field = self.field
        if max(bot, other) >= len(field.groups) or field.groups[bot] != field.groups[other]:
            return None
        elo = float(self.elo[bot] - self.elo[other])
        newer = bot if self._degrees[bot] < self._degrees[other] else other
        high, low = (bot, other) if elo > 0 else (other, bot)
        sides = field.open_side[high], field.open_side[low]
        apart = field.tiers[bot] != field.tiers[other]
        if apart and (slack := self._tier_slack(high, low)) is not None:
            margin = slack + self._inner[bot] + self._inner[other]
        elif apart and any(sides):
            margin = self.margin[bot] + self.margin[other]
            # Only a bound is known, and on its open side the bot could be anywhere.
            if sides[0] < 0 or sides[1] > 0:
                margin += abs(elo)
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
        self._tier_deals = _shared_deals(tally, field.tiers).todok()
        self._slacks: dict[tuple[int, int], float | None] = {}
        self._inner = np.zeros(len(self.elo))  # each bot's margin against the mean of its tier
        for tier in np.unique(field.tiers[field.rated]):
            members = field.tiers == tier
            rows = (m[members] - m[members].mean(axis=0) for m in (self._response, self._weighted))
            self._inner[members] = self._quantile[members] * self._error(*rows)
        for bot in np.flatnonzero(outside & (field.open_side != 0)).tolist():
            main = int((field.grounded & (field.groups == field.groups[bot])).argmax())
            high, low = (bot, main) if field.open_side[bot] > 0 else (main, bot)
            slack = self._tier_slack(high, low)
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
                leads = np.subtract.outer(self.strengths[upper], self.strengths[lower]).ravel()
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
            leads = (self.strengths[bot] - self.strengths) * side + nearer
            slack = _slack(leads, points[bot] + points[:, bot], deals[bot])
            if field.reference[bot]:  # It takes the mean along with it.
                slack *= 1 - 1 / (field.reference & (field.groups == field.groups[bot])).sum()
            self.margin[bot] = slack * ELO_PER_UNIT


class Estimate(NamedTuple):
    """One bot's rating at one moment. Only those of one `group` are on one scale."""

    elo: float
    group: int
    games: int  # that the bot had played


class History:
    """The Elo, without intervals, at evenly spaced game counts. Each is fitted only once.

    A fit has only the bots of each group's main tier, since the prior decides the others' ratings.
    """

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._fits: dict[int, dict[int, Estimate]] = {}
        self._points: Floats = np.zeros((0, 0))
        self._played: Ints = np.zeros(0, np.int64)
        self._counted = 0

    def fits(self, today: Ratings) -> dict[int, dict[int, Estimate]]:
        """For each of up to 40 game counts short of the present one, the estimates by bot."""
        # Doubling keeps every earlier multiple among those that are fitted already.
        stride = 1 << (self._tally.games // _MAX_POINTS).bit_length()
        counts = range(stride, self._tally.games, stride)
        self._fits = {n: self._fits[n] if n in self._fits else self._fit(n) for n in counts}
        return {games: _on_scale_of(today, fit) for games, fit in self._fits.items()}

    def renumber(self, numbers: Ints) -> None:
        """Follow `Tally.renumber`. The fits that are made already stay as they were."""
        stay = numbers[: len(self._points)] != UNRATED
        self._points, new = self._points[np.ix_(stay, stay)], numbers.tolist()
        self._played = self._played[stay]
        for games, fit in self._fits.items():
            self._fits[games] = {new[bot]: each for bot, each in fit.items() if new[bot] != UNRATED}

    def _fit(self, games: int) -> dict[int, Estimate]:
        size = len(self._tally.points)
        self._points = np.pad(self._points, (0, size - len(self._points)))
        self._played = np.pad(self._played, (0, size - len(self._played)))
        for block in self._tally.between(self._counted, games):
            block.add_to(self._points)
            self._played += block.games_by_bot(size)
        self._counted = games
        points = _without_shared_faults(self._points, self._tally.finishers)
        # On a ladder, most of today's bots had yet to come.
        bots = np.flatnonzero(points.any(axis=0) | points.any(axis=1))
        points = points[np.ix_(bots, bots)]
        with _POOLS.limit(limits=1):
            elo, field = fit(points) * ELO_PER_UNIT, Field(points, self._tally.finishers[bots])
        columns = bots, elo, field.groups, self._played[bots]
        rows = zip(*(column[field.grounded].tolist() for column in columns), strict=True)
        return {bot: Estimate(*figures) for bot, *figures in rows}


def _on_scale_of(today: Ratings, fit: dict[int, Estimate]) -> dict[int, Estimate]:
    """Move each group so that its bots have the mean that they have today.

    A fit's own middle jumps when a bot joins the main tier, and so does an anchor that joins it.
    """
    now = today.elo.tolist()
    gains = defaultdict(list)
    for bot, then in fit.items():
        gains[then.group].append(now[bot] - then.elo)
    shifts = {group: sum(each) / len(each) for group, each in gains.items()}
    return {
        bot: Estimate(elo + shifts[group], group, games) for bot, (elo, group, games) in fit.items()
    }


class _Pairs:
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


def fit(points: Floats, near: Floats | None = None) -> Floats:
    """The most likely log-strengths.

    Every bot also has half a win and half a loss against a phantom of strength 0, which keeps
    perfect scores finite.
    """
    pairs, strengths = _Pairs(points), np.zeros(len(points))
    if near is not None:
        strengths[: len(near)] = near
    for _ in range(_MAX_STEPS):
        step = np.linalg.solve(pairs.curvature(strengths), pairs.slope(strengths))
        if np.abs(step).max(initial=0) < _TOLERANCE:
            return strengths + step
        # Newton's step overshoots on lopsided scores. The allowance is for rounding.
        if np.ptp(np.append(step, 0)) > _SAFE_STEP:
            worst = pairs.loss(strengths) * (1 + 1e-12)
            while pairs.loss(strengths + step) > worst:
                step /= 2
        strengths += step
    return strengths


def _scatter(tally: Tally, strengths: Floats) -> tuple[Floats, Ints]:
    """The covariance of the bots' total scores, and how many deals each played against another.

    The pairs of one game are not independent, and neither are the games of one deal. So the deal is
    the unit of evidence, and this is the middle of the cluster-robust "sandwich" covariance: the
    sum of `g gᵀ` over the D deals, times D/(D-1), where `g` is a deal's score less the expected.
    """
    size = len(strengths)
    # For each pair, this is the chance that the first finishes above the second, less a half.
    edges = (expit(strengths[:, None] - strengths) - 0.5).ravel()
    total, deals, count = np.zeros((size, size)), np.zeros(size, np.int64), 0
    for blocks in _whole_deals(tally.blocks):
        residuals = np.concatenate([_residuals(block, edges, size).ravel() for block in blocks])
        by_deal = _by_deal(blocks, residuals, np.arange(size))
        products = (by_deal.T @ by_deal).tocoo()
        total[products.row, products.col] += products.data
        entries = np.diff(by_deal.indptr)
        deals += np.bincount(by_deal.indices[(entries > 1).repeat(entries)], minlength=size)
        count += int((entries > 1).sum())
    return total * count / max(count - 1, 1), deals


def _shared_deals(tally: Tally, labels: Ints) -> "sparse.csr_array":
    """`[a, b]` is how many deals had both a bot with the label `a` and one with the label `b`."""
    size = len(labels)
    total = sparse.csr_array((size, size), dtype=np.int64)
    for blocks in _whole_deals(tally.blocks):
        seats = sum(block.bots.size for block in blocks)
        present = (_by_deal(blocks, np.ones(seats), labels) > 0).astype(np.int64)
        total += present.T @ present
    return total


def _by_deal(blocks: list[Block], figures: Floats, labels: Ints) -> "sparse.csr_array":
    """The seats' figures, summed by deal and by label. A sum of 0 is still an entry."""
    rows = np.concatenate([block.deals.repeat(block.bots.shape[1]) for block in blocks])
    columns = labels[np.concatenate([block.bots.ravel() for block in blocks])]
    shape = _DEALS_AT_ONCE, len(labels)
    return sparse.csr_array((figures, (rows % _DEALS_AT_ONCE, columns)), shape=shape)


def _residuals(block: Block, edges: Floats, size: int) -> Floats:
    """Each seat's score less its expected score. Terms between copies cancel in a bot's sum."""
    bots = block.bots.T.astype(np.intp)
    expected = np.zeros(bots.shape)
    for rival in bots:
        expected += edges.take(bots * size + rival)
    return block.leads / 2 - expected.T


def _whole_deals(blocks: list[Block]) -> Iterator[list[Block]]:
    """Cut the games into parts of bounded size, without cutting through a deal."""
    spans = [(block.deals.min(), block.deals.max(), block) for block in blocks]
    for first in range(0, max((high for _, high, _ in spans), default=-1) + 1, _DEALS_AT_ONCE):
        last = first + _DEALS_AT_ONCE
        near = [block for low, high, block in spans if low < last and high >= first]
        if near:
            yield [_select(block, first, last) for block in near]


def _select(block: Block, first: int, last: int) -> Block:
    rows = np.flatnonzero((block.deals >= first) & (block.deals < last))
    return Block(*(column.take(rows, axis=0) for column in block))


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
