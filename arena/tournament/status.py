"""What a run tells the screen and the results file's watchers about how it is getting on."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Protocol

from arena.results.values import Progress
from arena.tournament.pace import Pace

_LONG_SILENCE = 5.0
_POLL_INTERVAL = 1.0


class Screen(Protocol):
    def update(self, *, progress: Progress) -> None: ...

    def notice(self, text: str) -> None: ...


class Status:
    """A tournament's progress and notices.

    If the screen fails, as after `| head`, it calls `on_failure`, and `check` raises the error
    later. The run can then store what has finished before it gives up.
    """

    def __init__(self, screen: Screen, on_failure: Callable[[], None]) -> None:
        self.progress = Progress()
        self._failure: OSError | None = None
        self._screen, self._on_failure = screen, on_failure
        self._last_news = time.monotonic()
        self._pace = Pace(self._last_news)
        self._report: Callable[[Progress], None] = lambda progress: None
        self._overdue: Callable[[], str] = lambda: ""

    @contextmanager
    def following(
        self, report: Callable[[Progress], None], overdue: Callable[[], str]
    ) -> Iterator[None]:
        """Also `report` progress. When no game has ended for long, say what is `overdue`."""
        self._report, self._overdue = report, overdue
        ended = threading.Event()

        def keep_showing() -> None:  # on a thread, since the loop may be inside the slow game
            while not ended.wait(_POLL_INTERVAL):
                self._show()

        thread = threading.Thread(target=keep_showing, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def update(self, waiting: str, done: int = 0, total: int | None = None) -> None:
        now, before = time.monotonic(), self.progress
        if before.total is None or total is None or (before.waiting and before.rate is None):
            self._pace = Pace(now)  # starting up and idling are no part of the rate
        self._pace.add(done - before.done if before.total else 0, now)
        if done != before.done or waiting or before.waiting:
            self._last_news = now
        self.progress = Progress(done, total, self._pace.rate, waiting)
        self._show()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def notice(self, text: str) -> None:
        with self._tolerating():
            self._screen.notice(text)

    def _show(self) -> None:
        progress = self.progress
        if not progress.waiting and time.monotonic() > self._last_news + _LONG_SILENCE:
            progress = replace(progress, waiting=self._overdue())
        self._report(progress)
        with self._tolerating():
            self._screen.update(progress=progress)

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failure = error
            self._on_failure()
