"""How many games a worker should hold: enough never to wait for more, and no more than that."""

import math

_QUEUED_SECONDS = 0.5  # over two reports' worth, so that no worker idles while the loop pauses
_MAX_QUEUED = 2000
_GROWTH = 4
_SMOOTHING = 0.5


class BatchSize:
    """Follows one worker's pace. The size starts at one game, and stays there for slow bots."""

    def __init__(self) -> None:
        self._size = 1
        self._game_seconds: float | None = None

    def observe(self, games: int, seconds: float) -> None:
        """The worker has spent `seconds` on finishing `games`."""
        if not games:
            return
        pace = seconds / games
        if self._game_seconds is not None:
            pace = _SMOOTHING * pace + (1 - _SMOOTHING) * self._game_seconds
        self._game_seconds = pace
        fitting = int(_QUEUED_SECONDS / pace) if pace else _MAX_QUEUED
        self._size = max(1, min(fitting, self._size * _GROWTH, _MAX_QUEUED))

    def wanted(self, unfinished: int, workers: int) -> int:
        """The games to hold now. Near the end, a fair share, so that all finish together."""
        return max(1, min(self._size, math.ceil(unfinished / workers)))
