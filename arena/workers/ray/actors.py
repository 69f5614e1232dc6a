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
THREADS = "OMP_NUM_THREADS"


class BatchSize:
    """How many games one worker holds. It starts at one, and stays there for slow bots."""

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


class Worker:
    """A Ray actor that plays one game at a time, on a thread, so that it can report meanwhile.

    Its calls take and give pickles, since Ray's own pickler is several times slower.
    """

    def __init__(self, make_host: Callable[[], GameHost], rays_threads: str | None = None) -> None:
        """`rays_threads` is what Ray gives `OMP_NUM_THREADS` here, unless the user has set that."""
        self._host = make_host()
        if rays_threads and os.environ.get(THREADS) == rays_threads:
            # Ray's number suits the largest bot, and each bot must get its own.
            self._host.pool.hide(THREADS)
        self._changed = threading.Condition()
        self._queue: deque[tuple[float, GameSpec]] = deque()
        self._playing = False
        self._report = Report()
        threading.Thread(target=self._keep_playing, daemon=True).start()

    def exchange(self, packed_games: bytes, recall: bool) -> bytes:
        """Take more games or, with `recall`, give back the queued ones. Answers with a `Report`.

        The answer comes when there is nothing left to play, or else within `REPORT_EVERY` of there
        being something to tell.
        """
        games, now = pickle.loads(packed_games), time.monotonic()
        with self._changed:
            self._queue.extend((now, game) for game in games)
            if recall:
                self._give_back()
            self._changed.notify_all()
            while self._queue or self._playing:
                self._changed.wait(REPORT_EVERY)
                if self._queue and time.monotonic() - self._queue[0][0] > _MAX_WAIT:
                    self._give_back()
                if self._report.keys():
                    break
            report, self._report = self._report, Report()
        report.output = self._host.take_output()
        return pickle.dumps(report)

    def call(self, function: Callable[..., object], *arguments: object) -> object:
        return function(*arguments)

    def close(self) -> None:
        with self._changed:
            self._give_back()
        self._host.close()

    def _keep_playing(self) -> None:
        while True:
            with self._changed:
                while not self._queue:
                    self._changed.notify_all()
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
                    self._give_back()

    def _give_back(self) -> None:
        self._report.not_begun += [game.key for _, game in self._queue]
        self._queue.clear()
