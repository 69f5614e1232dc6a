"""Running the follower on a thread, so that no visitor waits long for the ratings."""

import contextlib
import threading
import zlib
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Self

from arena.errors import ArenaError
from arena.reports.follower import Follower
from arena.reports.values import Matchup, Snapshot
from arena.results.reader import Results
from arena.results.values import Entrant
from arena.web.statistics import StatisticsCache

_TIMEOUT = 0.3  # seconds that a visitor waits for newer ratings


class NotReady(ArenaError):
    """The file is being read for the first time, or made anew."""


class Watcher:
    """The page's access to a results file, which may be missing or replaced. Thread-safe."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._rater = ThreadPoolExecutor(1)
        self._rating: Future[None] | None = None
        self._latest: Snapshot | None = None
        self._follower: Follower | None = None
        self._results: Results | None = None
        self._statistics = StatisticsCache(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._rater.shutdown()
        self._statistics.close()
        for reader in (self._follower, self._results):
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
        """A new snapshot, or the last one if rating is slow. Only a visit starts a rating."""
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
        return self._follower.matchups(name) if self._follower else []

    def statistics(self, bot: Entrant) -> dict[str, Any] | None:
        """How a version that is in the table plays, once that is known."""
        results = self.results()
        identity = bot.version, results.revision()
        return self._statistics.get(bot.name, identity, results.last_id())

    def edition(self) -> str | None:
        """A mark of the stored games that only --restart changes, or None while there are none."""
        with contextlib.suppress(ArenaError):
            for game in self.results().games(everything=True, limit=1):
                seats = [(seat.place, seat.money, seat.think_time) for seat in game.seats]
                return f"{game.finished}-{zlib.crc32(ascii(seats).encode())}"
        return None

    def _rate(self) -> None:
        self._follower = self._follower or Follower(self._path)
        # Read first, so that a snapshot which says that the run has ended has all of its games.
        progress = self._follower.results.progress()
        ended = not progress.running and self._latest and self._latest.progress != progress
        rate = self._follower.current if ended else self._follower.snapshot
        self._latest = rate(charts=True)._replace(progress=progress)
