"""The schedules that play whole sittings: the round-robin and the gauntlet."""

import bisect
import itertools
import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from arena.errors import InputError
from arena.model.bots import GameSpec
from arena.model.leagues import League
from arena.results.finals import field_of
from arena.schedules.dealer import ROTATION_BITS, Dealer, GauntletDealer, Lineup, Sitting
from arena.schedules.schedule import Balance, Plan, Schedule, Stored, check_size


class SittingSchedule(Schedule):
    """A schedule of sittings that are known in advance. A subclass sets `plan` when it is made."""

    plan: Plan

    def __init__(self, league: League, stored: Stored) -> None:
        self._dealer = Dealer(league, stored.seed, stored.secret)
        keys = np.fromiter(stored.keys, np.int64)
        keys.sort()
        self._stored = keys.data
        self._finished = 0  # how many sittings at the start are wholly stored

    @abstractmethod
    def sittings(self) -> Iterator[Sitting]:
        """Every sitting, stored or not, in the order of play."""

    def games(self) -> Iterator[GameSpec]:
        if self.plan.missing:
            for sitting in self._unfinished():
                if missing := self._missing(sitting):
                    yield from self._dealer.games(Sitting(*sitting[:3], missing))

    def _unfinished(self) -> Iterator[Sitting]:
        """The sittings from the first that is not wholly stored."""
        return itertools.islice(self.sittings(), self._finished, None)

    def _count(self, sittings: Iterable[Sitting]) -> None:
        """Work out `done` and `remaining`."""
        for sitting in sittings:
            missing = self._missing(sitting).bit_count()
            self.done += sitting.rotations.bit_count() - missing
            self.remaining += missing
            if not self.remaining:
                self._finished += 1

    def _count_all(self, games: int) -> None:
        """As `_count` for the whole schedule, which has `games`. It is quick for a new league."""
        if self._stored:
            self._count(self.sittings())
        else:
            self.remaining = games

    def _missing(self, sitting: Sitting) -> int:
        """The rotations of a sitting that are not stored."""
        lineup, board, repetition, rotations = sitting
        if self._stored:
            first = self._dealer.key(lineup, board, repetition)
            start = bisect.bisect_left(self._stored, first)
            for key in self._stored[start : start + len(lineup)]:
                if key & ~ROTATION_BITS == first:
                    rotations &= ~(1 << (key & ROTATION_BITS))
        return rotations


class RoundRobinSchedule(SittingSchedule):
    """A whole number of round-robins."""

    def __init__(self, league: League, stored: Stored, repetitions: int) -> None:
        super().__init__(league, stored)
        one = RoundRobin.of(league)
        self._one, self._repetitions = one, repetitions
        games, each = one.games * repetitions, one.games_per_bot * repetitions
        self._count_all(games)
        meetings = each * (min(one.seats, one.bots) - 1) // max(1, one.bots - 1)
        balance = Balance.even(each, games // one.bots, each // one.boards, meetings)
        self.plan = Plan(league, games, self.remaining, balance, repetitions, one.games)

    def sittings(self) -> Iterator[Sitting]:
        for repetition in range(self._repetitions):
            for lineup in self._one.lineups():
                for board in range(self._one.boards):
                    yield Sitting(lineup, board, repetition, self._dealer.every_rotation)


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


class GauntletSchedule(SittingSchedule):
    """Every bot plays each lineup of baselines on each board, and from each seat."""

    def __init__(self, league: League, stored: Stored) -> None:
        super().__init__(league, stored)
        first_field = stored.first_field or field_of(league)
        self._dealer = GauntletDealer(league, stored.seed, stored.secret, first_field)
        bots = self._dealer.bots
        self._baselines = [place for place, bot in enumerate(bots) if bot.baseline]
        self._teams = [place for place, bot in enumerate(bots) if not bot.baseline]
        if not self._baselines:
            raise InputError("a gauntlet needs a baseline, and none can be loaded")
        boards, seats = len(league.boards), league.seats
        self._one_round = RoundRobin(len(self._baselines), seats - 1, boards)
        # Counting the lineups takes long if there are far too many.
        check_size(league, (league.games_per_bot or self._one_round.games) * len(self._teams))
        lineups = meetings = 0
        for _, rivals in self._rivals():
            lineups += 1
            if 0 in rivals:  # Each baseline is met as often as the first.
                meetings += 1
        each = lineups * boards * seats
        games = each * len(self._teams)
        check_size(league, games)
        self._count_all(games)
        balance = Balance.even(each, each // seats, each // boards, meetings * boards * seats)
        self.plan = Plan(league, games, self.remaining, balance, baselines=len(self._baselines))

    def sittings(self) -> Iterator[Sitting]:
        boards, every_rotation = range(len(self._dealer.boards)), self._dealer.every_rotation
        for repetition, rivals in self._rivals():
            baselines = [self._baselines[rival] for rival in rivals]
            for board, team in itertools.product(boards, self._teams):
                yield Sitting(tuple(sorted([team, *baselines])), board, repetition, every_rotation)

    def missing_by_team(self) -> Counter[str]:
        """How many games each team lacked when this schedule was made."""
        missing = Counter[str]()
        for sitting in self._unfinished():
            [team] = [bot for n in sitting.lineup if not (bot := self._dealer.bots[n]).baseline]
            missing[team.name] += self._missing(sitting).bit_count()
        return missing

    def _rivals(self) -> Iterator[tuple[int, Lineup]]:
        """Lineups of baselines, until a bot has its games and has met each equally often."""
        league, count = self._dealer.league, len(self._baselines)
        if not self._teams:
            return
        games, seated = 0, Counter(dict.fromkeys(range(count), 0))
        for repetition in itertools.count() if league.games_per_bot else [0]:
            for lineup in self._one_round.lineups():
                yield repetition, lineup
                games += len(league.boards) * league.seats
                seated.update(lineup)
                enough = league.games_per_bot and games >= league.games_per_bot
                if enough and len(set(seated.values())) == 1:
                    return
