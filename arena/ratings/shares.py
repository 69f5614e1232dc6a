"""How often each bot finishes above one other, with a 95% interval."""

import math
from typing import NamedTuple

import numpy as np

from arena.ratings.tally import Tally

_Z = 1.959964


class Share(NamedTuple):
    games: int  # in which the two met
    share: float  # of their pairs of seats, a tie counting a half
    low: float
    high: float


def shares_above(tally: Tally, rival: int) -> dict[int, Share]:
    """By bot, for those that have met `rival`."""
    columns = []  # for each seat that sat with the rival: its bot, deal, game, points and pairs
    first = 0
    for block in tally.blocks:
        is_rival = block.bots == rival
        above = (np.sign(block.leads[:, :, None] - block.leads[:, None, :]) + 1) / 2
        points, pairs = (above * is_rival[:, None, :]).sum(axis=2), is_rival.sum(axis=1)
        game, seat = np.nonzero(~is_rival & (pairs > 0)[:, None])
        bot, deal = block.bots[game, seat], block.deals[game]
        columns.append(np.stack([bot, deal, first + game, points[game, seat], pairs[game]]))
        first += len(block.deals)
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
