"""Games a second, over the recent past."""

from collections import deque

_WINDOW = 10.0  # seconds; it stretches to hold a few of a slow league's games
_FEWEST_MARKS = 20
_MARK_EVERY = 0.25


class Pace:
    """A count of games, with marks of when it passed which number."""

    def __init__(self, now: float) -> None:
        self._games = 0
        self._marks = deque([(now, 0)])

    def add(self, games: int, now: float) -> None:
        self._games += games
        if games and now - self._marks[-1][0] >= _MARK_EVERY:
            self._marks.append((now, self._games))
        while len(self._marks) > _FEWEST_MARKS and now - self._marks[0][0] > _WINDOW:
            self._marks.popleft()

    @property
    def rate(self) -> float | None:
        (began, before), (ended, after) = self._marks[0], self._marks[-1]
        return (after - before) / (ended - began) if after > before else None
