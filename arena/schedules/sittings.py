"""The base of the schedules whose games are all known before any is played."""

import bisect
import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np

from arena.model.league import League
from arena.model.specs import GameSpec
from arena.schedules.dealer import ROTATION_BITS, Dealer, Sitting
from arena.schedules.plan import Plan
from arena.schedules.schedule import Schedule, Stored


class SittingSchedule(Schedule):
    """Deals the games of `sittings` that are not stored. A subclass sets `plan` when it is made."""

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
