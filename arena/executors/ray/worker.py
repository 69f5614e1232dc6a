"""One of Ray's workers. It plays in a thread, so that it can report while a game goes on."""

import os
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable

from arena.executors.executor import REPORT_EVERY
from arena.executors.game_host import GameHost
from arena.executors.report import Report
from arena.model.record import failed_to_answer
from arena.model.specs import GameSpec

THREADS = "OMP_NUM_THREADS"
_MAX_WAIT = 1.0  # seconds; a game that has waited this long is given back for another worker


class Worker:
    """A Ray actor that plays one game at a time.

    Its calls take and give pickles, since Ray's own pickler is several times slower.
    """

    def __init__(self, make_host: Callable[[], GameHost], rays_threads: str | None = None) -> None:
        """`rays_threads` is what Ray gives `OMP_NUM_THREADS` here, unless the user has set that."""
        self._host = make_host()
        if rays_threads and os.environ.get(THREADS) == rays_threads:
            self._host.hide(THREADS)  # it suits the largest bot, and each must get its own number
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
                if any(map(failed_to_answer, played.records)):  # its games may be postponed now
                    self._give_back()

    def _give_back(self) -> None:
        self._report.not_begun += [game.key for _, game in self._queue]
        self._queue.clear()
