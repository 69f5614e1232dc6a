"""The round-robin: every set of bots meets on each board, with every bot in every seat."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from arena.model.league import League
from arena.schedules.dealer import Lineup, Sitting
from arena.schedules.plan import Balance, Plan, Spread
from arena.schedules.schedule import Stored
from arena.schedules.sittings import SittingSchedule


class RoundRobinSchedule(SittingSchedule):
    """A whole number of round-robins."""

    def __init__(self, league: League, stored: Stored, repetitions: int) -> None:
        super().__init__(league, stored)
        self._one, self._repetitions = RoundRobin.of(league), repetitions
        games = self._one.games * repetitions
        self._count_all(games)
        balance = self._one.balance(repetitions)
        self.plan = Plan.of(league, games, self.remaining, repetitions, self._one.games, balance)

    def sittings(self) -> Iterator[Sitting]:
        return self._one.sittings(self._repetitions)


@dataclass(frozen=True)
class RoundRobin:
    """The lineups of one round-robin.

    With fewer bots than seats, all play in every game and take turns at the odd seats.
    """

    bots: int
    seats: int
    boards: int

    @classmethod
    def of(cls, league: League) -> "RoundRobin":
        return cls(len(league.bots), league.seats, len(league.boards))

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
            for lineup in self.lineups():
                for board in range(self.boards):
                    yield Sitting(lineup, board, repetition, every_rotation)

    def lineups(self) -> Iterator[Lineup]:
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
