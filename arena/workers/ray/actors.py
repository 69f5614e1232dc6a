"""What runs in each of Ray's actors, and how many games it holds. This does not import Ray."""

import math
import os
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable

from arena.model.bots import GameSpec
from arena.model.games import failed_to_answer
from arena.workers.executor import REPORT_EVERY, GameHost, Report

_QUEUED_SECONDS = 0.5  # over two reports' worth, so that no worker idles while the loop pauses
_MAX_QUEUED = 2000
_GROWTH = 4
_SMOOTHING = 0.5
_MAX_WAIT = 1.0  # seconds; a game that has waited this long is given back for another worker
NODES_EVERY = 1.0  # seconds between looks at which nodes there are
CLOSING_SECONDS = 2  # for workers to stop their bots
THREADS = "OMP_NUM_THREADS"


class BatchSize:
    """How many games one worker holds. It starts at one, and stays there for slow bots."""

    def __init__(self, seconds: float = _QUEUED_SECONDS) -> None:
        self._seconds, self._size = seconds, 1
        self._game_seconds: float | None = None

    def observe(self, games: int, seconds: float) -> None:
        """The worker has spent `seconds` on finishing `games`."""
        if not games:
            return
        pace = seconds / games
        if self._game_seconds is not None:
            pace = _SMOOTHING * pace + (1 - _SMOOTHING) * self._game_seconds
        self._game_seconds = pace
        fitting = int(self._seconds / pace) if pace else _MAX_QUEUED
        self._size = max(1, min(fitting, self._size * _GROWTH, _MAX_QUEUED))

    def wanted(self, unfinished: int, workers: int) -> int:
        """The games to hold now. Near the end, a fair share, so that all finish together."""
        return max(1, min(self._size, math.ceil(unfinished / workers)))


class Worker:
    """A player of one game at a time, on a thread, so that it can report meanwhile.

    As a Ray actor it is called through `exchange`, which takes and gives pickles, since Ray's own
    pickler is several times slower.
    """

    def __init__(self, make_host: Callable[[], GameHost], rays_threads: str | None = None) -> None:
        """`rays_threads` is what Ray gives `OMP_NUM_THREADS` here, unless the user has set that."""
        self._host = make_host()
        if rays_threads and os.environ.get(THREADS) == rays_threads:
            # Ray's number suits the largest bot, and each bot must get its own.
            self._host.pool.hide(THREADS)
        self._changed = threading.Condition()
        self._queue: deque[tuple[float, GameSpec]] = deque()
        self._playing = self._closed = False
        self._report = Report()
        self._thread = threading.Thread(target=self._keep_playing, name="worker", daemon=True)
        self._thread.start()

    def exchange(self, packed_games: bytes, recall: bool) -> bytes:
        """Take more games or, with `recall`, give back the queued ones. Answers with a `Report`.

        The answer comes when there is nothing left to play, or else within `REPORT_EVERY` of there
        being something to tell.
        """
        games = pickle.loads(packed_games)
        with self._changed:
            self.add(games)
            if recall:
                self.recall()
            while self.wait(REPORT_EVERY) and not self._report.keys():
                pass
        return pickle.dumps(self.report())

    def add(self, games: list[GameSpec]) -> None:
        now = time.monotonic()
        with self._changed:
            self._queue.extend((now, game) for game in games)
            self._changed.notify_all()

    def recall(self) -> None:
        """Give back the games that have not begun, in the next report."""
        with self._changed:
            self._report.not_begun += [game.key for _, game in self._queue]
            self._queue.clear()

    def wait(self, seconds: float) -> bool:
        """Wait at most so long for all games to end. Returns whether any has not."""
        with self._changed:
            if self._queue or self._playing:
                self._changed.wait(seconds)
            if self._queue and time.monotonic() - self._queue[0][0] > _MAX_WAIT:
                self.recall()
            return bool(self._queue) or self._playing

    def report(self) -> Report:
        """What has happened since the last one."""
        with self._changed:
            report, self._report = self._report, Report()
        report.output = self._host.take_output()
        return report

    def call(self, function: Callable[..., object], *arguments: object) -> object:
        return function(*arguments)

    def close(self, wait: float = 0) -> None:
        """Stop the bots. A bot in this process cannot be stopped, so `wait` for its game."""
        with self._changed:
            self._closed = True
            self.recall()
            self._changed.notify_all()
        self._host.close()
        self._thread.join(wait)

    def _keep_playing(self) -> None:
        while True:
            with self._changed:
                while not self._queue:
                    self._changed.notify_all()
                    if self._closed:
                        return
                    self._changed.wait()
                _, game = self._queue.popleft()
                self._playing = True
            played = self._host.report(game)
            with self._changed:
                self._playing = False
                self._report.records += played.records
                self._report.lost |= played.lost
                self._report.seconds += played.seconds
                self._report.warm = played.warm
                if any(map(failed_to_answer, played.records)):  # Its games may be postponed now.
                    self.recall()
