"""Following a results file, so that no visitor waits for the ratings."""

import contextlib
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple, Self

from arena.errors import ArenaError
from arena.results.reader import Results
from arena.standings.scoreboard import Scoreboard
from arena.standings.values import Matchup, Moment, Standings

GRID_BOTS = 16  # the best so many are in the head-to-head grid

_TIMEOUT = 0.3  # seconds that a visitor waits for newer ratings


class NotReady(ArenaError):
    """The file is being read for the first time, or made anew."""


class Snapshot(NamedTuple):
    """Figures that all come from the same games."""

    standings: Standings
    history: list[Moment]
    grid: list[list[Matchup]]  # a row for each of the best bots, against the others of them


class Watcher:
    """Threads may share one. The file may be missing at first, and may be replaced."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._rater = ThreadPoolExecutor(1)
        self._rating: Future[None] | None = None
        self._latest: Snapshot | None = None
        self._scoreboard: Scoreboard | None = None
        self._results: Results | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._rater.shutdown()
        for reader in (self._scoreboard, self._results):
            if reader:
                reader.close()

    def results(self) -> Results:
        """A connection that is not held up by the ratings. Raises `NoResults`."""
        with self._lock:
            self._results = self._results or Results(self._path)
        self._results.database.follow()
        if self._results.database.is_blank():  # in the middle of --restart
            raise NotReady
        return self._results

    def refresh(self) -> None:
        """Rate all that is stored. If the file cannot be read, the next visitor hears of it."""
        with contextlib.suppress(ArenaError):
            self._rater.submit(self._rate).result()

    def snapshot(self) -> Snapshot:
        """The newest that can be had in a moment. Nothing is computed while nobody looks."""
        with self._lock:
            if self._rating is None or self._rating.done():
                self._rating = self._rater.submit(self._rate)
            rating = self._rating
        if wait([rating], _TIMEOUT).done:
            rating.result()
        if self._latest is None:
            raise NotReady
        return self._latest

    def matchups(self, name: str) -> list[Matchup]:
        """One bot of the last snapshot against each other bot."""
        return self._scoreboard.matchups(name) if self._scoreboard else []

    def _rate(self) -> None:
        board = self._scoreboard = self._scoreboard or Scoreboard(self._path)
        standings = board.live()
        if self._latest and standings == self._latest.standings:
            return
        best = [row.name for row in standings.bots[:GRID_BOTS]]
        grid = [[pair for pair in board.matchups(name) if pair.other in best] for name in best]
        self._latest = Snapshot(standings, board.history(), grid)
