"""Ratings over the course of a league."""

import numpy as np

from arena.ratings.elo import estimates
from arena.ratings.tally import Floats, Tally

_MAX_POINTS = 40


class History:
    """Fits a growing tally at evenly spaced game counts, each of them only once."""

    def __init__(self, tally: Tally, anchor: int | None) -> None:
        self.anchor = anchor
        self._tally = tally
        self._fits: dict[int, dict[int, float]] = {}
        self._points: Floats = np.zeros((0, 0))
        self._counted = 0

    def fits(self) -> dict[int, dict[int, float]]:
        """For each of up to 40 game counts short of the present one, the Elo by bot."""
        # Doubling keeps every earlier multiple among those that are fitted already.
        stride = 1 << (self._tally.games // _MAX_POINTS).bit_length()
        counts = range(stride, self._tally.games, stride)
        self._fits = {n: self._fits[n] if n in self._fits else self._fit(n) for n in counts}
        return self._fits

    def _fit(self, games: int) -> dict[int, float]:
        size = len(self._tally.points)
        self._points = np.pad(self._points, (0, size - len(self._points)))
        for block in self._tally.between(self._counted, games):
            block.add_to(self._points)
        self._counted = games
        return estimates(self._points, self._tally.finishers, self.anchor)
