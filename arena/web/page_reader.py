"""The results as the page reads them, with costly figures kept and renewed in the background."""

import contextlib
import functools
import threading
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Generic, TypeVar

from arena.errors import ArenaError
from arena.reports.league_reader import FileReader, Throttle
from arena.reports.play_stats import Statistics, statistics, statistics_by_bot
from arena.reports.standings import Snapshot
from arena.results.reader import Results
from arena.results.rows import Entrant
from arena.web.game_data import Lineage

T = TypeVar("T")

_SAMPLE = 1000  # the most games that a bot's statistics read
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

        def renew() -> None:
            self._latest = self._throttle.run(work), stamp

        if self._thread is None:
            self._latest = self._latest or (work(), stamp)
        elif self._latest is None or self._latest[1] != stamp:
            with self._lock:
                job = self._job if self._job and not self._job.done() else None
                if job is None and (urgent or self._throttle.is_due()):
                    job = self._job = self._thread.submit(renew)
            if job and wait([job], _PATIENCE).done:
                job.result()
        if self._latest is None:
            raise NotReady
        return self._latest[0]

    @property
    def is_known(self) -> bool:
        return self._latest is not None

    def put(self, figures: T) -> None:
        """Take newer figures, which were worked out for somebody else."""
        self._latest = figures, None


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

    def snapshot(self, *, charts: bool = False) -> Snapshot:
        """A server asks for one at each change. Once the page has had a visitor, it shows each."""
        if charts or not self._table.is_known:
            return super().snapshot(charts=charts)
        self._table.put(whole := super().snapshot(charts=True))
        return whole._replace(history=(), grid=(), marks=None)

    def recent(self) -> Snapshot:
        """A recent snapshot with its charts. Once a run has ended, it soon has all the games."""
        progress = self.results.progress()
        stamp = progress, self.results.database.edition()
        work = functools.partial(self.snapshot, charts=True)
        return self._table.get(work, stamp, urgent=not progress.running)

    def lineage(self, owner: int = 0) -> Lineage:
        results = self.results
        active, served = results.entrants(archived=False), results.settings.served
        return Lineage(active, owner, all_private=served, load=results.entrants)

    def edition(self) -> str | None:
        """A mark of the stored games that only --restart changes, or None while there are none."""
        with contextlib.suppress(ArenaError):
            for game in self.results.games(everything=True, limit=1):
                seats = [(seat.place, seat.money, seat.think_time) for seat in game.seats]
                return f"{game.finished}-{zlib.crc32(ascii(seats).encode())}"
        return None

    def cached(self, bot: Entrant, kind: str, work: Callable[[], T]) -> T | None:
        """One `kind` of figures about a bot, or None until `work` has given them."""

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

    def statistics(self, bot: Entrant) -> Statistics | None:
        """How a bot in the table plays. None until that is known, or if a game is damaged."""
        if not self._live:
            return self._all_statistics.get(bot.name)
        return self.cached(bot, "statistics", lambda: statistics(self.results, bot.name, _SAMPLE))

    @functools.cached_property
    def _all_statistics(self) -> dict[str, Statistics]:
        return statistics_by_bot(self.results, _SAMPLE)

    def _results_to_rate(self) -> Results:
        """Rating holds its connection for a while, so a live page gives it one of its own."""
        return Results(self.path) if self._live else self.results
