"""Which choice is best, by playouts of the same deals. Scores run from -1 to 1.

A choice's lead over another has two parts: its lead after this round, which every playout shows,
and the change in that lead later on, which only deep playouts show. Each starts from a belief,
the policy's or no change, and moves towards the playouts' mean as they outweigh it.
"""

import math
from typing import Final, NamedTuple, final

from librt.vecs import vec
from mypy_extensions import i64

_LUCK_DEALS: Final = 2.0  # what a belief about luck weighs against deals seen
_OUT_OF_TOUCH: Final = 2.0  # standard errors behind the leader
_MIN_DEALS: Final = 2  # before anyone is dropped
_SETTLED: Final = 0.0002  # a race is over when knowing all would be expected to gain less
_CLOSE: Final = 1.0  # standard errors


class Spread(NamedTuple):
    """Standard deviations for one part of a lead."""

    doubt: float  # of its true mean around the belief
    luck: float  # of one deal around its true mean


@final
class _Part:
    """For each pair of choices, the sums of the first one's lead and of its square."""

    def __init__(self, beliefs: list[float], spread: Spread) -> None:
        self._beliefs = beliefs
        self._doubt = spread.doubt * spread.doubt
        self._luck = spread.luck * spread.luck
        self._size: i64 = len(beliefs)
        self._leads = vec[float]([0.0] * (len(beliefs) * len(beliefs)))
        self._squares = self._leads[:]
        self.deals = 0.0

    def add(self, runners: list[int], scores: list[float]) -> None:
        self.deals += 1
        for place, one in enumerate(runners):
            for other_place, other in enumerate(runners):
                lead = scores[place] - scores[other_place]
                self._leads[one * self._size + other] += lead
                self._squares[one * self._size + other] += lead * lead

    def lead(self, one: i64, other: i64) -> tuple[float, float, float]:
        """The expected lead, its variance, and how much of that another deal would remove."""
        deals, total = self.deals, self._leads[one * self._size + other]
        scatter = self._squares[one * self._size + other] - total * total / max(deals, 1.0)
        luck = (max(scatter, 0.0) + _LUCK_DEALS * self._luck) / (max(deals - 1, 0.0) + _LUCK_DEALS)
        variance = 1 / (1 / self._doubt + deals / luck)
        belief = self._beliefs[one] - self._beliefs[other]
        lead = variance * (belief / self._doubt + total / luck)
        return lead, variance, variance * variance / (variance + luck)


@final
class Race:
    """Choices are numbered. `runners` are those that may yet win, and `leader` is the best."""

    def __init__(self, expected: list[float], now: Spread, later: Spread) -> None:
        self.runners = list(range(len(expected)))
        self.leader = expected.index(max(expected))
        self._now = _Part(expected, now)
        self._later = _Part([0.0] * len(expected), later)
        self._rival = self._nearest_rival()

    def add(self, scores: list[tuple[float, float]], deep: bool) -> None:
        """Count each runner's scores on one deal, and drop those that have fallen well behind."""
        self._now.add(self.runners, [near for near, _ in scores])
        if deep:
            self._later.add(self.runners, [far - near for near, far in scores])
        for runner in self.runners:
            if self._lead(runner, self.leader)[0] > 0:
                self.leader = runner
        if self._now.deals >= _MIN_DEALS:
            self.runners = [runner for runner in self.runners if self._in_touch(runner)]
        self._rival = self._nearest_rival()

    def wants_depth(self, cost: float) -> bool:
        """Whether a deep deal tells more for its time, if that is `cost` times a shallow one's."""
        now = self._now.lead(self.leader, self._rival)[2]
        return now + self._later.lead(self.leader, self._rival)[2] > cost * now

    def is_over(self) -> bool:
        return self._regret(self._rival) < _SETTLED

    def is_close(self) -> bool:
        lead, error = self._lead(self.leader, self._rival)
        return lead < _CLOSE * error and not self.is_over()

    def _nearest_rival(self) -> int:
        nearest, most = self.leader, 0.0
        for runner in self.runners:
            regret = self._regret(runner)
            if regret > most:
                nearest, most = runner, regret
        return nearest

    def _regret(self, runner: int) -> float:
        """About what is lost, on average, by taking the leader and not this runner."""
        if runner == self.leader:
            return 0.0
        lead, error = self._lead(self.leader, runner)
        shortfall = max(0.0, 1 - lead / error / 3)
        return 0.4 * error * shortfall * shortfall * shortfall * shortfall

    def _in_touch(self, runner: int) -> bool:
        lead, error = self._lead(runner, self.leader)
        return runner == self.leader or lead + _OUT_OF_TOUCH * error > 0

    def _lead(self, one: int, other: int) -> tuple[float, float]:
        """The expected lead of one runner over another, and its standard error."""
        now, variance, _ = self._now.lead(one, other)
        later, later_variance, _ = self._later.lead(one, other)
        return now + later, math.sqrt(variance + later_variance)
