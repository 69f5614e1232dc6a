"""Which choice is best, by playouts of the same deals. Scores run from -1 to 1."""

import math
from typing import Final, final

# What it expects before any playout. Without this, luck would often overrule the planner.
_HANDICAP: Final = 0.075  # how much worse than the planner's choice another is, on average
_GAP: Final = 0.08  # and how much that varies from one choice to the next
_LUCK: Final = 0.2  # how much two choices differ on one deal
_LUCK_DEALS: Final = 1.5  # what that last belief weighs against deals seen

_OUT_OF_TOUCH: Final = 2.5  # standard errors behind the leader
_FEWEST_DEALS: Final = 4  # before anyone is dropped: one deal can swing a whole game


@final
class Race:
    """Choices are numbered, and 0 is the planner's. `runners` are those that may yet win."""

    def __init__(self, choices: int) -> None:
        self.runners = list(range(choices))
        self.deals = 0
        # For each pair, the sums of the first one's lead over the second, and of its square.
        self._leads = [[0.0] * choices for _ in range(choices)]
        self._squares = [[0.0] * choices for _ in range(choices)]

    def add(self, scores: list[float]) -> None:
        """Count each runner's score on one deal, and drop those that have fallen well behind."""
        self.deals += 1
        results = list(zip(self.runners, scores, strict=True))
        for one, ours in results:
            for other, theirs in results:
                self._leads[one][other] += ours - theirs
                self._squares[one][other] += (ours - theirs) * (ours - theirs)
        if self.deals >= _FEWEST_DEALS:
            leader = self.leader()
            self.runners = [runner for runner in self.runners if self._in_touch(runner, leader)]

    def leader(self) -> int:
        first = best = self.runners[0]
        most = 0.0
        for runner in self.runners[1:] if self.deals else []:
            lead, variance = self._lead(runner, first)
            if first == 0:
                trust = _GAP * _GAP / (_GAP * _GAP + variance)
                lead = trust * lead - (1 - trust) * _HANDICAP
            if lead > most:
                best, most = runner, lead
        return best

    def _in_touch(self, runner: int, leader: int) -> bool:
        lead, variance = self._lead(runner, leader)
        return lead + _OUT_OF_TOUCH * math.sqrt(variance) > 0

    def _lead(self, one: int, other: int) -> tuple[float, float]:
        """The mean lead of one runner over another, and the variance of that mean."""
        deals = float(self.deals)
        lead = self._leads[one][other] / deals
        scatter = self._squares[one][other] - lead * lead * deals + _LUCK_DEALS * _LUCK * _LUCK
        return lead, scatter / (deals - 1 + _LUCK_DEALS) / deals
