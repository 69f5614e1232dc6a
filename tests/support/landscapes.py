"""Made-up bots whose true strength is known, for trying the tuner without playing games."""

import math
import random
from collections import deque
from collections.abc import Callable
from typing import Any

from arena.model.bots import Range
from arena.ratings.sequential import expected_score
from arena.schedules.tuning import BATCH, Batch, Options, Spsa, batches_ahead

Cost = Callable[[Any], float]


class Landscape:
    """A quarter of its options are useless, a quarter are whole numbers, and up to two are choices.

    On a lopsided one, each number costs far more on one side of its best value than on the other.
    The start is `gain` Elo below the best options.
    """

    def __init__(self, options: int, lopsided: bool, seed: int, gain: float = 100) -> None:
        self._rng = rng = random.Random(f"{options} {lopsided} {seed}")
        self.ranges: dict[str, Range] = {}
        self._costs: dict[str, tuple[float, Cost]] = {}
        choices, quarter = min(2, options // 4), round(options / 4)
        for n in range(options):
            if n < choices:
                self.ranges[str(n)], cost = _choice(rng)
            else:
                self.ranges[str(n)], cost = _number(rng, n < choices + quarter, lopsided)
            if n < options - quarter:
                self._costs[str(n)] = rng.lognormvariate(0, 0.7), cost
        self._scale, self._gain = 1.0, gain
        self._scale = gain / -self.elo({name: each.start for name, each in self.ranges.items()})

    def elo(self, options: Options) -> float:
        """Against the best options, so never above 0."""
        costs = self._costs.items()
        return -self._scale * sum(weight * cost(options[name]) for name, (weight, cost) in costs)

    def tune(self, games: int) -> float:
        """The share of the gain that the tuner finds. A game gives only a win or a loss."""
        search = Spsa(self.ranges, games // 2, self._rng.getrandbits(64))
        out: deque[Batch] = deque()
        while search.learnt < games // 2:
            while len(out) < batches_ahead(search.learnt):
                out.append(search.draw(BATCH))
            batch = out.popleft()
            search.learn(batch, [self._deal(*sides) for sides in batch.sides])
        return 1 + self.elo(search.answer()) / self._gain

    def _deal(self, one: Options, other: Options) -> float:
        chance = expected_score(max(-2000, min(2000, self.elo(one) - self.elo(other))))
        return sum(self._rng.random() < chance for _ in range(2)) - 1


def _choice(rng: random.Random) -> tuple[Range, Cost]:
    costs = dict(zip("abc", rng.sample([0, 0.05, 0.1], 3), strict=True))
    return Range(choices=tuple(costs), start=rng.choice("abc")), costs.__getitem__


def _number(rng: random.Random, whole: bool, lopsided: bool) -> tuple[Range, Cost]:
    high = rng.choice([5, 10, 20]) if whole else 1.0
    best = start = 0.0
    while abs(best - start) < 0.1 * high:
        best, start = (rng.uniform(*ends) * high for ends in ((0.15, 0.85), (0.05, 0.95)))
        best, start = (round(best), round(start)) if whole else (best, start)
    tilt = rng.choice([-5, 5])

    def cost(value: float) -> float:
        miss = (value - best) / high
        return 2 * (math.expm1(tilt * miss) - tilt * miss) / tilt**2 if lopsided else miss**2

    return Range(type(high)(0), high, start=start), cost
