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
_TAIL_DEALS: Final = 4.0  # degrees of freedom: luck has heavier tails than a normal curve
_WORTH_A_DEAL: Final = 0.3  # a choice sits a deal out if its regret is under this share of the most
SETTLED: Final = 0.0002  # a race is over when knowing all would be expected to gain less
_CLOSE: Final = 1.0  # standard errors


class Spread(NamedTuple):
    """Standard deviations for one part of a lead."""

    doubt: float  # of its true mean around the belief
    luck: float  # of one deal around its true mean


@final
class _Part:
    """For each pair of choices: their common deals, and the sums of the lead and of its square."""

    def __init__(self, beliefs: list[float], spread: Spread) -> None:
        self._beliefs = beliefs
        self._doubt = spread.doubt * spread.doubt
        self._luck = spread.luck * spread.luck
        self._size: i64 = len(beliefs)
        self._leads = vec[float]([0.0] * (len(beliefs) * len(beliefs)))
        self._squares = self._leads[:]
        self._deals = self._leads[:]

    def add(self, runners: list[int], scores: list[float]) -> None:
        for place, one in enumerate(runners):
            for other_place, other in enumerate(runners):
                lead = scores[place] - scores[other_place]
                self._deals[one * self._size + other] += 1
                self._leads[one * self._size + other] += lead
                self._squares[one * self._size + other] += lead * lead

    def lead(self, one: i64, other: i64) -> tuple[float, float, float]:
        """The expected lead, its variance, and how much of that another deal would remove."""
        pair = one * self._size + other
        deals, total = self._deals[pair], self._leads[pair]
        scatter = self._squares[pair] - total * total / max(deals, 1.0)
        luck = (max(scatter, 0.0) + _LUCK_DEALS * self._luck) / (max(deals - 1, 0.0) + _LUCK_DEALS)
        variance = 1 / (1 / self._doubt + deals / luck)
        belief = self._beliefs[one] - self._beliefs[other]
        lead = variance * (belief / self._doubt + total / luck)
        gain = variance * variance / (variance + luck)
        if deals:
            # A mean that is far from the belief may come from one freak deal, so it is less sure.
            miss = total / deals - belief
            surprise = miss * miss / (self._doubt + luck / deals)
            variance *= max(1.0, (_TAIL_DEALS + deals - 1 + surprise) / (_TAIL_DEALS + deals))
        return lead, variance, gain


@final
class Race:
    """Choices are numbered. `runners` are those for the next deal: the `leader`, which is the best
    so far, and then those that may yet beat it, the most promising first."""

    def __init__(
        self, expected: list[float], now: Spread, later: Spread, settled: float = SETTLED
    ) -> None:
        self._settled = settled
        self.entrants = list(range(len(expected)))
        self.leader = expected.index(max(expected))
        self.runners: list[int] = []
        self._now = _Part(expected, now)
        self._later = _Part([0.0] * len(expected), later)
        self._pick_runners()

    def add(self, scores: list[tuple[float, float]], deep: bool) -> None:
        """Count the scores of the runners on one deal, or of as many as there was time for."""
        scored = self.runners[: len(scores)]
        self._now.add(scored, [near for near, _ in scores])
        if deep:
            self._later.add(scored, [far - near for near, far in scores])
        for entrant in self.entrants:
            if self._lead(entrant, self.leader)[0] > 0:
                self.leader = entrant
        self._pick_runners()

    def narrow(self, entrants: list[int]) -> None:
        """Go on with only these, of which the leader must be one."""
        self.entrants = entrants
        self._pick_runners()

    def wants_depth(self, cost: float) -> bool:
        """Whether a deep deal tells more for its time, if that is `cost` times a shallow one's."""
        now = self._now.lead(self.leader, self.runners[1])[2]
        return now + self._later.lead(self.leader, self.runners[1])[2] > cost * now

    def is_over(self) -> bool:
        return len(self.runners) == 1

    def is_close(self) -> bool:
        if self.is_over():
            return False
        lead, error = self._lead(self.leader, self.runners[1])
        return lead < _CLOSE * error

    def _pick_runners(self) -> None:
        regrets = sorted([(self._regret(each), each) for each in self.entrants], reverse=True)
        least = max(self._settled, _WORTH_A_DEAL * regrets[0][0])
        self.runners = [self.leader, *[each for regret, each in regrets if regret >= least]]

    def _regret(self, entrant: int) -> float:
        """About what is lost, on average, by taking the leader and not this one."""
        if entrant == self.leader:
            return 0.0
        lead, error = self._lead(self.leader, entrant)
        shortfall = max(0.0, 1 - lead / error / 3)
        return 0.4 * error * shortfall * shortfall * shortfall * shortfall

    def _lead(self, one: int, other: int) -> tuple[float, float]:
        """The expected lead of one choice over another, and its standard error."""
        now, variance, _ = self._now.lead(one, other)
        later, later_variance, _ = self._later.lead(one, other)
        return now + later, math.sqrt(variance + later_variance)
