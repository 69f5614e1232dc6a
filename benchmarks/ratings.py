"""Whether the intervals are honest: on simulated leagues, and on real games."""

import random
from collections.abc import Iterator

import numpy as np

import arena
from benchmarks.measure import Figure
from powergrid import BOARDS
from tests.support.synthetic import Games, coverage, holds, split_fields

LEAGUES = 1000
REAL_BOTS = ("greedy", "builder", "miser")  # near enough in strength for every order to occur


def figures() -> Iterator[Figure]:
    for seats in (2, 4, 6):
        for what, share in zip(("ratings", "gaps"), coverage(seats, LEAGUES), strict=True):
            yield _held(f"{what}, {LEAGUES:,} leagues at {seats} seats", share)
    (main, bounds), width = split_fields(LEAGUES)
    yield _held("the main tier of a field that splits", main)
    yield Figure("  its margins, against a league of it alone", 100 * width, "%", at_most=110)
    yield Figure("  the other tier's bounds", 100 * bounds, "% hold the truth", at_least=95)
    yield _held("ratings, real games in 300 short leagues", real_coverage(300, deals=40))


def real_coverage(leagues: int, deals: int) -> float:
    """Split one long league of shared deals, and take its own ratings as the truth."""
    rng, seats = random.Random(1), len(REAL_BOTS)
    tables, places = [], []
    for deal in range(leagues * deals):
        table = rng.sample(range(seats), seats)
        for turn in range(seats):
            tables.append(table[turn:] + table[:turn])
            names = [REAL_BOTS[bot] for bot in tables[-1]]
            record = arena.play(names, seed=deal, board=BOARDS[deal % len(BOARDS)])
            places.append([seat.place for seat in record.seats])
    games = Games(np.arange(leagues * deals).repeat(seats), np.array(tables), np.array(places))
    truth = games.rate().elo
    parts = zip(*(np.split(column, leagues) for column in games), strict=True)
    return float(np.mean([held for part in parts for held in holds(Games(*part).rate(), truth)]))


def _held(name: str, share: float) -> Figure:
    return Figure(name, 100 * share, "% hold the truth", at_least=93, at_most=97)
