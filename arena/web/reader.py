"""The page's reader, which works costly figures out in the background, so that no visitor waits."""

import contextlib
import functools
import threading
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Generic, TypeVar

from arena.errors import ArenaError
from arena.reports.reader import FileReader, Throttle
from arena.reports.values import Row, Snapshot, Standings
from arena.results.reader import Results
from arena.results.values import Entrant
from arena.web.lineage import Lineage
from arena.web.statistics import bot_statistics

T = TypeVar("T")

_PATIENCE = 0.3  # seconds that a visitor waits for newer figures
_MAX_CACHED = 400  # sets of figures about one bot


class NotReady(ArenaError):
    """The file is being read for the first time, or made anew."""


class _Cached(Generic[T]):
    """Figures that a visit renews on a `thread` when they are due. Without one, they are final."""

    def __init__(self, thread: ThreadPoolExecutor | None) -> None:
        self._thread, self._throttle, self._lock = thread, Throttle(), threading.Lock()
        self._job: Future[None] | None = None
        self._latest: tuple[T, object] | None = None

    def get(self, work: Callable[[], T], stamp: object, *, urgent: bool = False) -> T:
        """The figures are out of date if they were worked out under another `stamp`."""
        if self._thread is None:
            self._latest = self._latest or (work(), stamp)
        elif self._latest is None or self._latest[1] != stamp:
            self._renew(self._thread, work, stamp, urgent)
        if self._latest is None:
            raise NotReady
        return self._latest[0]

    def _renew(
        self, thread: ThreadPoolExecutor, work: Callable[[], T], stamp: object, urgent: bool
    ) -> None:
        def renew() -> None:
            self._latest = self._throttle.run(work), stamp

        with self._lock:
            if self._job is None or self._job.done():
                if not (urgent or self._throttle.is_due()):
                    return
                self._job = thread.submit(renew)
            job = self._job
        if wait([job], _PATIENCE).done:
            job.result()


class PageReader(FileReader):
    """A results file that may be missing or replaced.

    One that is not `live` works everything out at once, and only once, on one connection.
    """

    def __init__(self, path: Path, *, live: bool = True) -> None:
        super().__init__(path)
        self._live = live
        # A bot's statistics take seconds, and must not hold up the table.
        self._threads = [ThreadPoolExecutor(1), ThreadPoolExecutor(1)] if live else []
        table_thread, bots_thread = self._threads or (None, None)
        self._table = _Cached[Snapshot](table_thread)
        self._of_bot = functools.lru_cache(_MAX_CACHED)(lambda *key: _Cached[Any](bots_thread))

    def __exit__(self, *exception: object) -> None:
        for thread in self._threads:
            thread.shutdown(cancel_futures=True)
        super().__exit__(*exception)

    @property
    def results(self) -> Results:
        results = super().results
        if self._live:
            results.database.follow()
            if results.database.is_blank():  # This is the middle of --restart.
                raise NotReady
        return results

    def recent(self) -> Snapshot:
        """A recent snapshot with its charts. Once a run has ended, it soon has all the games."""
        progress = self.results.progress()
        stamp = progress, self.results.database.edition()
        return self._table.get(self._charted, stamp, urgent=not progress.running)

    def lineage(self, owner: int = 0) -> Lineage:
        results = self.results
        return Lineage(results.entrants(), owner, all_private=results.settings.served)

    def statistics(self, bot: Entrant) -> dict[str, Any] | None:
        """How a version that is in the table plays, once that is known."""
        return self._about(bot, "statistics", lambda: bot_statistics(self.results, bot.name))

    def earlier_rows(self, bot: Entrant, now: Standings) -> dict[str, Row]:
        """By version, the rows that `arena standings --bot` gives, once they are known."""
        versions = self._about(bot, "versions", lambda: self.versions(bot.name, now))
        return {each.bot.version: each.row for each in versions or [] if each.row}

    def edition(self) -> str | None:
        """A mark of the stored games that only --restart changes, or None while there are none."""
        with contextlib.suppress(ArenaError):
            for game in self.results.games(everything=True, limit=1):
                seats = [(seat.place, seat.money, seat.think_time) for seat in game.seats]
                return f"{game.finished}-{zlib.crc32(ascii(seats).encode())}"
        return None

    def _charted(self) -> Snapshot:
        return self.snapshot(charts=True)

    def _about(self, bot: Entrant, kind: str, work: Callable[[], T]) -> T | None:
        def forgiving() -> T | None:
            # A damaged game should not take the rest of the bot's page with it.
            with contextlib.suppress(ArenaError):
                return work()
            return None

        results = self.results
        cached: _Cached[T | None] = self._of_bot(kind, bot.name, bot.version, results.revision())
        with contextlib.suppress(NotReady):
            return cached.get(forgiving, results.last_id())
        return None

    def _results_to_rate(self) -> Results:
        """Rating holds its connection for a while, so a live page gives it one of its own."""
        return Results(self.path) if self._live else self.results
