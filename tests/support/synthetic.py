"""Leagues of imaginary bots whose true ratings are known. The benchmarks use them too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from arena.ratings.elo import ELO_PER_UNIT, MIDDLE, Ratings
from arena.ratings.tally import Floats, Ints, Tally


class Games(NamedTuple):
    deals: Ints
    bots: Ints
    places: Ints

    def rate(self, anchor: int | None = None) -> Ratings:
        tally = Tally()
        tally.add(*self)
        return Ratings(tally, anchor)


def tables(rng: np.random.Generator, bots: int, seats: int, count: int) -> Ints:
    """Tables of different bots, drawn by lot."""
    return rng.random((count, bots)).argpartition(seats - 1)[:, :seats]


def play(
    rng: np.random.Generator,
    elo: Floats | Sequence[float],
    tables: Ints,
    repeats: int = 1,
    luck: float = 0.0,
) -> Games:
    """Each table plays one deal `repeats` times. `luck` is the deal's share in a bot's form.

    Form has a Gumbel distribution whatever that share, so that the true ratings are exactly `elo`.
    """
    bots = tables.repeat(repeats, axis=0)
    dealt = rng.standard_normal(tables.shape).repeat(repeats, axis=0)
    chance = luck**0.5 * dealt + (1 - luck) ** 0.5 * rng.standard_normal(bots.shape)
    form = np.asarray(elo)[bots] / ELO_PER_UNIT - np.log(-np.log(ndtr(chance)))
    places = (-form).argsort(axis=1).argsort(axis=1) + 1
    return Games(np.arange(len(tables)).repeat(repeats), bots, places)


def coverage(seats: int, leagues: int, deals_per_bot: int = 40, luck: float = 0.5) -> list[float]:
    """How often the intervals of ratings, and of gaps, hold the truth in leagues of eight bots."""
    rng = np.random.default_rng(seats)
    held: list[bool] = []
    gaps: list[bool] = []
    for _ in range(leagues):
        elo = rng.normal(0, 120, 8)
        drawn = tables(rng, 8, seats, 8 * deals_per_bot // seats)
        ratings = play(rng, elo, drawn, repeats=seats, luck=luck).rate()
        held += holds(ratings, elo)
        for bot in range(0, len(ratings.elo) - 1, 2):
            if gap := ratings.gap(bot, bot + 1):
                gaps.append(abs(gap.elo - (elo[bot] - elo[bot + 1])) <= gap.margin)
    return [float(np.mean(held)), float(np.mean(gaps))]


def holds(ratings: Ratings, elo: Floats) -> list[bool]:
    """For each rated bot, whether its interval holds its true rating."""
    truth = ratings.field.centring() @ elo[: len(ratings.elo)] + MIDDLE
    return list((abs(ratings.elo - truth) <= ratings.margin)[ratings.field.rated])
