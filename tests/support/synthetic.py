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
    truth = ratings.field.centred(elo[: len(ratings.elo)]) + MIDDLE
    miss, side = ratings.elo - truth, ratings.field.open_side
    return list((np.where(side, side * miss, abs(miss)) <= ratings.margin)[ratings.field.rated])


def split_fields(leagues: int) -> tuple[list[float], float]:
    """Leagues of four bots and two far weaker ones, which mostly never finish above the four.

    Of those that split, it gives how often the main tier's intervals and the others' bounds hold
    the truth, and the main tier's margins as a multiple of those that it has without the others.
    """
    rng = np.random.default_rng(1)
    main, bounds, widths = [], [], []
    for _ in range(leagues):
        elo = np.concatenate([rng.normal(0, 120, 4), rng.normal(-rng.uniform(1000, 1600), 60, 2)])
        games = play(rng, elo, tables(rng, 6, 4, 80), repeats=4, luck=0.5)
        ratings = games.rate()
        if ratings.field.open_side.tolist() == [0, 0, 0, 0, -1, -1]:
            held = holds(ratings, elo)
            main += held[:4]
            bounds += held[4:]
            alone = Tally()
            for size in (2, 3, 4):
                rows = (games.bots < 4).sum(axis=1) == size
                kept = games.bots[rows] < 4
                seats = (column[rows][kept].reshape(-1, size) for column in games[1:])
                alone.add(games.deals[rows], *seats)
            widths.append((ratings.margin[:4] / Ratings(alone).margin).mean())
    return [float(np.mean(main)), float(np.mean(bounds))], float(np.mean(widths))
