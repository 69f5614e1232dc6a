"""How many games a worker should hold: enough never to wait for more, and no more than that."""

import math

_SECONDS_IN_HAND = 0.5  # over two reports' worth, so that a pause of the coordinator idles nobody
_MAX_IN_HAND = 2000
_GROWTH = 4
_WEIGHT_OF_NEWS = 0.5


class BatchSize:
    """Follows one worker's pace. It starts at one game, where slow bots keep it."""

    def __init__(self) -> None:
        self._size = 1
        self._game_seconds: float | None = None

    def observe(self, games: int, seconds: float) -> None:
        """The worker has spent `seconds` on finishing `games`."""
        if not games:
            return
        pace = seconds / games
        if self._game_seconds is not None:
            pace = _WEIGHT_OF_NEWS * pace + (1 - _WEIGHT_OF_NEWS) * self._game_seconds
        self._game_seconds = pace
        fitting = int(_SECONDS_IN_HAND / pace) if pace else _MAX_IN_HAND
        self._size = max(1, min(fitting, self._size * _GROWTH, _MAX_IN_HAND))

    def wanted(self, unfinished: int, workers: int) -> int:
        """The games to hold now. Near the end, a fair share, so that all finish together."""
        return max(1, min(self._size, math.ceil(unfinished / workers)))
