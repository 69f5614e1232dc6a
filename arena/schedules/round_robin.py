"""The round-robin: every set of bots meets on each board, with every bot in every seat."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from arena.schedules.dealer import Lineup, Sitting
from arena.schedules.plan import Balance, Spread


@dataclass(frozen=True)
class RoundRobin:
    """With fewer bots than seats, all play in every game and take turns at the odd seats."""

    bots: int
    seats: int
    boards: int

    @property
    def games(self) -> int:
        return math.comb(self.bots, self.seats % self.bots) * self.boards * self.seats

    @property
    def games_per_bot(self) -> int:
        return self.games * min(self.seats, self.bots) // self.bots

    def balance(self, repetitions: int) -> Balance:
        games = self.games_per_bot * repetitions
        per_seat = self.games * repetitions // self.bots
        meetings = games * (min(self.seats, self.bots) - 1) // max(1, self.bots - 1)
        return Balance(*(Spread(n, n) for n in (games, per_seat, games // self.boards, meetings)))

    def sittings(self, repetitions: int) -> Iterator[Sitting]:
        every_rotation = (1 << self.seats) - 1
        for repetition in range(repetitions):
            for table in self.tables():
                for board in range(self.boards):
                    yield Sitting(table, board, repetition, every_rotation)

    def tables(self) -> Iterator[Lineup]:
        copies, odd_seats = divmod(self.seats, self.bots)
        everyone = list(range(self.bots)) * copies
        for chosen in _evenly(self.bots, odd_seats):
            yield tuple(sorted(everyone + chosen))


def _evenly(count: int, size: int) -> Iterator[list[int]]:
    """Every set of `size` numbers below `count`, in an order that keeps their uses level.

    In the usual order one bot would play all its games first, and early standings would be
    lopsided. Here the numbers stand in a ring, and each pattern of gaps goes once round it.
    """
    if not size:
        yield []
        return
    for rest in itertools.combinations(range(1, count), size - 1):
        gaps = [after - before for before, after in itertools.pairwise((0, *rest, count))]
        turns = [gaps[turn:] + gaps[:turn] for turn in range(1, size + 1)]
        if gaps == min(turns):
            # A pattern that repeats within the ring comes back to itself early.
            for shift in range(sum(gaps[: turns.index(gaps) + 1])):
                yield [(member + shift) % count for member in (0, *rest)]
