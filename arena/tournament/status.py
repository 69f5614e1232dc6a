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
_LOOK_EVERY = 1.0


class Screen(Protocol):
    def update(self, *, progress: Progress) -> None: ...

    def notice(self, text: str) -> None: ...


class Status:
    """A screen that fails, as after `| head`, calls `on_failure` and leaves its `failure` here.

    The run can then store what has finished before it gives up.
    """

    def __init__(self, screen: Screen, on_failure: Callable[[], None]) -> None:
        self.failure: OSError | None = None
        self._screen, self._on_failure = screen, on_failure
        self._progress = Progress()
        self._last_news = time.monotonic()
        self._pace = Pace(self._last_news)
        self._report: Callable[[Progress], None] = lambda progress: None
        self._overdue: Callable[[], str] = str

    @contextmanager
    def following(
        self, progress: Progress, report: Callable[[Progress], None], overdue: Callable[[], str]
    ) -> Iterator[None]:
        """When no game has ended for long, say what is `overdue`, even from inside that game."""
        self._progress, self._report, self._overdue = progress, report, overdue
        self._last_news = time.monotonic()
        self._pace = Pace(self._last_news)
        ended = threading.Event()

        def look() -> None:
            while not ended.wait(_LOOK_EVERY):
                self._show()

        lookout = threading.Thread(target=look, daemon=True)
        lookout.start()
        try:
            yield
        finally:
            ended.set()
            lookout.join()

    def update(self, games: int = 0, waiting: str = "") -> None:
        """More `games` are stored, or the run is `waiting` for something."""
        now, before = time.monotonic(), self._progress
        if before.waiting and before.rate is None:
            self._pace = Pace(now)  # starting up is no part of it
        self._pace.add(games, now)
        if games or waiting or before.waiting:
            self._last_news = now
        self._progress = Progress(before.done + games, before.total, self._pace.rate, waiting)
        self._show()

    def notice(self, text: str) -> None:
        with self._tolerating():
            self._screen.notice(text)

    def _show(self) -> None:
        progress = self._progress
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
            self.failure = error
            self._on_failure()
