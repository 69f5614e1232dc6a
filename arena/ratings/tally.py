"""Who finished above whom, in the few bytes a game that ratings need, and in what shares."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

UNRATED = -1  # in place of a bot

_BLOCK_PAIRS = 2**18  # games are handled in blocks of about this size, to limit memory use
_Z = 1.959964  # standard deviations to each side of a 95% interval


class Block(NamedTuple):
    """Games with one number of seats: a row for each game, a column for each seat."""

    games: Ints
    deals: Ints
    bots: Ints
    leads: Ints  # how many seats finished below this one, less how many finished above

    def add_to(self, points: Floats) -> None:
        """`[a, b]` counts how often bot `a` finished above bot `b`, a tie being a half."""
        bots, leads = self.bots.T.astype(np.intp), self.leads.T
        one, other = np.triu_indices(len(bots), 1)
        scores = (np.sign(leads[one] - leads[other]).ravel() + 1) / 2
        cells = points.reshape(-1)
        np.add.at(cells, (bots[one] * len(points) + bots[other]).ravel(), scores)
        np.add.at(cells, (bots[other] * len(points) + bots[one]).ravel(), 1 - scores)
        np.fill_diagonal(points, 0)  # copies of one bot say nothing about its strength

    def games_by_bot(self, size: int) -> Ints:
        """How many of these games each of `size` bots played. Its copies count once."""
        bots = np.sort(self.bots, axis=1)
        copy = np.zeros(bots.shape, bool)
        copy[:, 1:] = bots[:, 1:] == bots[:, :-1]
        return np.bincount(bots[~copy], minlength=size)


class Tally:
    """Finishing orders so far. Bots and deals are numbered from 0 up, with few gaps.

    A seat whose bot is `UNRATED` is left out, and the order of the other seats still counts.
    """

    def __init__(self) -> None:
        self.points: Floats = np.zeros((0, 0))
        self.blocks: list[Block] = []
        self.games = 0
        self.finishers: Flags = np.zeros(0, bool)  # who has ever played a game without a fault

    def add(
        self, deals: Ints, bots: Ints, places: Ints | Floats, faulted: Flags | None = None
    ) -> None:
        """Count games of one size. `bots` and `places` are by game and seat; low places win."""
        self._make_room(int(bots.max(initial=UNRATED)) + 1)
        self._add_rated(np.arange(self.games, self.games + len(deals)), deals, bots, places)
        self.games += len(deals)
        finishers = bots if faulted is None else bots[~faulted]
        self.finishers[finishers[finishers != UNRATED]] = True

    def renumber(self, numbers: Ints) -> None:
        """Give each bot its entry of `numbers`, which keeps their order, or is `UNRATED`."""
        stay = numbers[: len(self.finishers)] != UNRATED
        blocks, self.blocks = self.blocks, []
        self.finishers = self.finishers[stay]
        self.points = np.zeros((len(self.finishers), len(self.finishers)))
        for block in blocks:
            self._add_rated(block.games, block.deals, numbers[block.bots], -block.leads)

    def between(self, first: int, last: int) -> Iterator[Block]:
        """The games from number `first` up to `last`, counted in the order of their adding."""
        for block in self.blocks:
            if (rows := (first <= block.games) & (block.games < last)).any():
                yield Block(*(column[rows] for column in block))

    def _make_room(self, bots: int) -> None:
        if (new := bots - len(self.points)) > 0:
            self.points = np.pad(self.points, (0, new))
            self.finishers = np.pad(self.finishers, (0, new))

    def _add_rated(self, games: Ints, deals: Ints, bots: Ints, places: Ints | Floats) -> None:
        rated = bots != UNRATED
        if rated.all():
            self._add_whole(games, deals, bots, places)
            return
        sizes = rated.sum(axis=1)
        for size in range(2, bots.shape[1] + 1):
            rows = sizes == size
            seats = rated & rows[:, None]
            rest = (each[seats].reshape(-1, size) for each in (bots, places))
            self._add_whole(games[rows], deals[rows], *rest)

    def _add_whole(self, games: Ints, deals: Ints, bots: Ints, places: Ints | Floats) -> None:
        step = max(1, _BLOCK_PAIRS // bots.shape[1] ** 2)
        for first in range(0, len(deals), step):
            rows = slice(first, first + step)
            by_seat = places[rows].T.copy()  # NumPy is slow along a short last axis
            above = by_seat[:, None] < by_seat
            leads = (above.sum(axis=1, dtype=np.int16) - above.sum(axis=0, dtype=np.int16)).T
            block = Block(
                games[rows].astype(np.int32),
                deals[rows].astype(np.int32),
                bots[rows].astype(np.uint16),
                leads.astype(np.int16),
            )
            block.add_to(self.points)
            self._keep(block, step)

    def _keep(self, block: Block, room: int) -> None:
        """Join it to the last block with as many seats, unless that one is full."""
        for index, last in reversed(list(enumerate(self.blocks))):
            if last.bots.shape[1] == block.bots.shape[1]:
                if len(last.deals) < room:
                    del self.blocks[index]
                    block = Block(*map(np.concatenate, zip(last, block, strict=True)))
                break
        self.blocks.append(block)


class Share(NamedTuple):
    """How often one bot finished above another, with the 95% interval."""

    games: int  # in which the two met
    share: float  # of their pairs of seats, a tie counting a half
    low: float
    high: float


def shares_above(tally: Tally, rival: int) -> dict[int, Share]:
    """By bot, for those that have met `rival`."""
    columns = []  # for each seat that sat with the rival: its bot, deal, game, points and pairs
    for block in tally.blocks:
        is_rival = block.bots == rival
        above = (np.sign(block.leads[:, :, None] - block.leads[:, None, :]) + 1) / 2
        points, pairs = (above * is_rival[:, None, :]).sum(axis=2), is_rival.sum(axis=1)
        game, seat = np.nonzero(~is_rival & (pairs > 0)[:, None])
        bot, deal = block.bots[game, seat], block.deals[game]
        columns.append(np.stack([bot, deal, block.games[game], points[game, seat], pairs[game]]))
    if not columns:
        return {}
    seats = np.concatenate(columns, axis=1)
    shares = {}
    for number in np.unique(seats[0]):
        _, deals, games, won, met = seats[:, seats[0] == number]
        index = np.unique(deals, return_inverse=True)[1]
        won, met = np.bincount(index, won), np.bincount(index, met)
        share = float(won.sum() / met.sum())
        # The pairs of one deal are not independent. They are worth as many single trials as
        # would vary this much, and never fewer than there are deals.
        scatter = float(((won - share * met) ** 2).sum() / met.sum() ** 2)
        scatter *= len(met) / max(len(met) - 1, 1)
        trials = share * (1 - share) / scatter if scatter > 1e-18 else 0
        trials = min(max(trials, len(met)), float(met.sum()))
        shares[int(number)] = Share(len(np.unique(games)), share, *_wilson(share, trials))
    return shares


def _wilson(share: float, trials: float) -> tuple[float, float]:
    middle = share * trials + _Z**2 / 2
    reach = _Z * math.sqrt(share * (1 - share) * trials + _Z**2 / 4)
    return max(0.0, (middle - reach) / (trials + _Z**2)), (middle + reach) / (trials + _Z**2)


class Field:
    """The groups and tiers of bots, from who has scored against whom. Every array is by bot."""

    def __init__(self, points: Floats, finishers: Flags) -> None:
        scored, conceded = points.sum(axis=1) > 0, points.sum(axis=0) > 0
        self.rated: Flags = scored | conceded
        self.unbeaten: Flags = scored & ~conceded
        self.winless: Flags = conceded & ~scored
        # Bots of different groups have never met, even through others.
        self.groups = _components(points + points.T > 0)
        # Bots of different tiers have met, but only one side has ever scored.
        self.tiers = _components(points > 0)
        # The bots whose mean is the middle of their group's scale.
        # Bots that always fault tie with each other, and would drag that mean down.
        self.reference: Flags = scored & conceded & finishers
        # The bots of each group's main tier: their results alone fix their ratings.
        self.grounded: Flags = np.zeros(len(points), bool)
        # 1 where only a lower bound of the rating is known, and -1 for an upper bound.
        self.open_side: Ints = self.unbeaten.astype(int) - self.winless
        for group in np.unique(self.groups[self.rated]):
            members = self.groups == group
            if (main := self._main_tier(points, members & finishers)) is not None:
                self.grounded |= main
                self.reference &= main | ~members
                above, below = points[:, main].any(axis=1), points[main].any(axis=0)
                self.open_side[np.isin(self.tiers, self.tiers[above & ~main])] = 1
                self.open_side[np.isin(self.tiers, self.tiers[below & ~main])] = -1
            elif (self.reference & members).sum() < 2:
                self.reference |= members

    def centred(self, figures: Floats) -> Floats:
        """Each bot's figure, or its row of them, less the mean of its group's reference."""
        centred = figures.copy()
        for group in np.unique(self.groups[self.reference]):
            members = self.groups == group
            centred[members] -= figures[members & self.reference].mean(axis=0)
        return centred

    def _main_tier(self, points: Floats, among: Flags) -> Flags | None:
        """The tier with the most of these bots, if that is two or more. Of equals, the best."""
        sizes = np.bincount(self.tiers[among], minlength=1)
        if sizes.max() < 2:
            return None
        largest: list[Flags] = [self.tiers == tier for tier in np.flatnonzero(sizes == sizes.max())]
        return max(largest, key=lambda tier: points[tier].sum() / points[:, tier].sum())


def _components(arrows: Flags) -> Ints:
    """Label the strongly connected components of the graph whose edges are `arrows`."""
    labels = np.arange(len(arrows))
    left = np.ones(len(arrows), bool)
    for bot in range(len(arrows)):
        if left[bot]:
            component = _reached(arrows.T, bot, _reached(arrows, bot, left))
            labels[component] = bot
            left &= ~component
    return labels


def _reached(arrows: Flags, start: int, among: Flags) -> Flags:
    # scipy.sparse.csgraph would do this, but takes longer to import than a league takes to rate.
    reached: Flags = np.arange(len(arrows)) == start
    new = reached
    while new.any():
        new = arrows[new].any(axis=0) & among & ~reached
        reached = reached | new
    return reached
