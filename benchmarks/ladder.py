"""The strength and speed of the bots that do not search. It takes about eight minutes of one core.

In each match one bot meets copies of a weaker one, and takes each seat and board in turn. The
seeds count from 0, and the bots were trained on seeds from 2**32.
"""

import functools
import itertools
import statistics
import time
from collections.abc import Callable, Iterator

import numpy as np

import arena
import powergrid
from arena.model.games import Record
from arena.ratings.elo import Ratings
from arena.ratings.tally import Tally
from benchmarks.measure import Figure
from powergrid_bots import Builder, Closer, Greedy, Haggler, Miser, Planner, Random, Valuer

Maker = Callable[[], arena.Bot]

OTHER_SEATS = (2, 3, 5, 6)
RUNGS = (Builder, Valuer, Haggler, Closer, Planner)
# What a planner loses, against three whole ones, by ignoring one thing.
ABLATIONS: dict[str, dict[str, float]] = {
    "no premium for large plants": {"size_5": 0, "size_6": 0, "size_7": 0},
    "no patience in auctions": {"patience_early": 0, "patience_late": 0, "hope": 0},
    "no raising of bids": {"boldness_early": 0, "boldness_late": 0},
    "no care for player order": {"order_early": 0, "order_late": 0, "opening_number": 0},
    "no choice of cities": {"start_room": 0, "remoteness": 0, "frontier": 0},
    "no fuel bought ahead": {"thrift_early": 1000, "thrift_late": 1000},
    "no timing of Step 2": {"step2": 0, "step2_relief": 0},
}


def figures() -> Iterator[Figure]:
    yield from heuristics()
    yield from rungs()
    yield from ablations()


def heuristics() -> Iterator[Figure]:
    games = match(Greedy, Random, 4, 2000)
    firsts = statistics.mean(game.seats[n % 4].place == 1 for n, game in enumerate(games))
    yield Figure("greedy first against three random", 100 * firsts, "%", at_least=99)
    for name, bot, most_rounds in (("greedy", Greedy, 12), ("planner", Planner, 11)):
        start = time.process_time()
        games = match(bot, bot, 4, 1000)
        speed = len(games) / (time.process_time() - start)
        rounds = statistics.mean(game.rounds for game in games)
        powered = statistics.mean(max(seat.powered for seat in game.seats) for game in games)
        yield Figure(f"four {name}: length", rounds, "rounds", at_most=most_rounds)
        yield Figure(f"four {name}: the winner powers", powered, "cities", at_least=16.5)
        yield Figure(f"four {name}: speed, refereed", speed, "games/s", at_least=100)
    for seats in (4, *OTHER_SEATS):
        yield gap("greedy over random", Greedy, Random, seats, 600)
        yield gap("miser over greedy", Miser, Greedy, seats, 600, at_least=None)
        yield gap("builder over greedy", Builder, Greedy, seats, 600, at_least=None)
        yield gap("planner over greedy", Planner, Greedy, seats, 600, 200 if seats == 4 else 0)
        yield gap("planner over builder", Planner, Builder, seats, 600)


def rungs() -> Iterator[Figure]:
    for seats in (4, *OTHER_SEATS):
        for lower, upper in itertools.pairwise(RUNGS):
            name = f"{upper.__name__} over {lower.__name__}".lower()
            if seats == 4:
                yield gap(name, upper, lower, seats, 1600, at_least=100)
            else:
                yield gap(name, upper, lower, seats, 300, at_least=None)


def ablations() -> Iterator[Figure]:
    for name, weights in ABLATIONS.items():
        yield gap(name, functools.partial(Planner, **weights), Planner, 4, 600, at_least=None)


def match(one: Maker, others: Maker, seats: int, games: int) -> list[Record]:
    """In game n, the one bot has seat n % seats."""
    records = []
    for n in range(games):
        table = [one if seat == n % seats else others for seat in range(seats)]
        record = arena.play(table, seed=n, board=powergrid.BOARDS[n // seats % 2])
        if any(seat.fault for seat in record.seats):
            raise AssertionError(f"a bot faulted with seed {n}: {record.seats}")
        records.append(record)
    return records


def gap(
    name: str, one: Maker, others: Maker, seats: int, games: int, at_least: float | None = 0
) -> Figure:
    """The lower end of the 95% interval of the gap, as a league would rate it."""
    places = np.array([[s.place for s in game.seats] for game in match(one, others, seats, games)])
    bots = (np.arange(seats) != np.arange(games)[:, None] % seats).astype(int)
    tally = Tally()
    tally.add(np.arange(games), bots, places)
    found = Ratings(tally).gap(0, 1)
    assert found is not None
    name = f"{name}, {seats} seats: {found.elo:+.0f} ± {found.margin:.0f}"
    return Figure(name, found.elo - found.margin, "Elo or more", at_least=at_least)
