"""How a bot plays, as `arena stats --bot` gives it, worked out in the background."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

from arena.errors import ArenaError
from arena.reports.statistics import statistics
from arena.results.reader import Results
from arena.terminal.statistics import BY_ROUND, figure_rows, outcome_rows, source
from arena.web.bidi import isolate_names

MAX_GAMES = 1000  # of a bot's, beyond which a sample is read

_TIMEOUT = 0.1  # seconds that a visitor waits for them
_SHARE_OF_A_CORE = 0.05  # for keeping one bot's up to date
_MAX_KEPT = 200  # bots


def bot_statistics(results: Results, name: str) -> dict[str, Any] | None:
    """The figures of a bot's present version and of its games' winners. None without games."""
    stats = statistics(results, name, MAX_GAMES)
    if not (stats.bots and stats.winners):
        return None
    bot, winners = stats.bots[0], stats.winners
    rounds = bot.common_rounds
    return {
        "source": source(stats),
        "findings": isolate_names(" ".join(stats.findings), [name]),
        "rounds": [each.round for each in rounds],
        "charts": [
            {
                "title": title,
                "own": [getattr(each, key) for each in rounds],
                "winners": [getattr(each, key) for each in winners.by_round[: len(rounds)]],
            }
            for title, key in BY_ROUND.items()
            if len(rounds) > 1
        ],
        "means": figure_rows(bot, winners),
        "outcomes": outcome_rows(bot),
    }


class _Kept(NamedTuple):
    figures: dict[str, Any] | None
    last_game: int
    due: float  # when they may next be worked out


class StatisticsCache:
    """The latest figures of the bots that visitors look at, read one at a time. Thread-safe."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._reader = ThreadPoolExecutor(1)
        self._reading: Future[None] | None = None
        self._kept: dict[tuple[str, object], _Kept] = {}

    def close(self) -> None:
        self._reader.shutdown()

    def get(self, name: str, identity: object, last_game: int) -> dict[str, Any] | None:
        """None until they are known. Figures that were read under another `identity` never show."""
        key = name, identity
        with self._lock:
            kept = self._kept.get(key)
            stale = not kept or (kept.last_game != last_game and time.monotonic() >= kept.due)
            if stale and (self._reading is None or self._reading.done()):
                self._reading = self._reader.submit(self._read, key, last_game)
            reading = self._reading
        if not kept and reading:
            wait([reading], _TIMEOUT)
            kept = self._kept.get(key)
        return kept.figures if kept else None

    def _read(self, key: tuple[str, object], last_game: int) -> None:
        started = time.thread_time()
        try:
            with Results(self._path) as results:
                figures = bot_statistics(results, key[0])
        except ArenaError:  # a damaged game should not take the rest of the bot's page with it
            figures = None
        due = time.monotonic() + (time.thread_time() - started) / _SHARE_OF_A_CORE
        with self._lock:
            self._kept[key] = _Kept(figures, last_game, due)
            if len(self._kept) > _MAX_KEPT:
                del self._kept[next(iter(self._kept))]
