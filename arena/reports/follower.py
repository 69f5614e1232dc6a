"""Live standings for the terminal, the web page and gRPC, at a limited cost in CPU."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from arena.reports.scoreboard import Scoreboard
from arena.reports.values import LATEST_GAMES, Snapshot
from arena.results.database import NoResults
from arena.results.values import Progress

GRID_BOTS = 16  # how many of the best bots are in the head-to-head grid

_SHARE_OF_A_CORE = 0.02
_MIN_PAUSE = 0.2  # seconds between snapshots
_POLL_INTERVAL = 0.25


class Follower(Scoreboard):
    """A scoreboard that gives snapshots of a results file while a run or a server writes it.

    However often it is asked, rating takes at most 2% of a core. Take snapshots on one thread.
    """

    _snapshot: Snapshot | None = None
    _due = 0.0  # when the games may next be rated
    _taken = 0.0  # when the last snapshot was

    def snapshot(self, *, charts: bool = False) -> Snapshot:
        """Recent standings, with the latest progress and games. `charts` adds history and grid."""
        last, now = self._snapshot, time.monotonic()
        if last and now < min(self._due, self._taken + _MIN_PAUSE):
            return last
        self._taken = now
        if last is None or now >= self._due:
            started = time.thread_time()
            standings = self.standings()
            if last:  # the first rating reads every game, so it says nothing of the next one's cost
                pause = (time.thread_time() - started) / _SHARE_OF_A_CORE
                self._due = time.monotonic() + max(pause, _MIN_PAUSE)
        else:
            standings = last.standings
        if last and self.results.database.is_blank():  # in the middle of --restart
            return last
        games = list(self.results.games(newest_first=True, limit=LATEST_GAMES))
        new = Snapshot(standings, self.results.progress(), games)
        if charts and last and last.standings == standings:
            new = new._replace(history=last.history, grid=last.grid)
        elif charts:
            best = [row.name for row in standings.bots[:GRID_BOTS]]
            grid = [[pair for pair in self.matchups(name) if pair.other in best] for name in best]
            new = new._replace(history=self.history(), grid=grid)
        self._snapshot = new
        return new

    def current(self, *, charts: bool = False) -> Snapshot:
        """A snapshot of every game stored so far, for a caller that limits the cost itself."""
        self._due = 0.0
        return self.snapshot(charts=charts)

    def during(self, steps: Iterable[object]) -> Iterator[Snapshot]:
        """Run through `steps`. Yields a snapshot first, and after a step whenever one is due."""
        for _ in itertools.chain([None], steps):
            if time.monotonic() >= self._due:
                yield self.snapshot()


def follow(
    path: Path, show: Callable[[Snapshot], None], wait: Callable[[Progress], None]
) -> NoReturn:
    """Show snapshots of another process's results file for ever. Call `wait` until it exists."""
    while True:
        try:
            follower = Follower(path)
            break
        except NoResults:
            wait(Progress(waiting=f"waiting for a run to create {path}"))
            time.sleep(_POLL_INTERVAL)
    with follower:
        while True:
            snapshot = follower.snapshot()
            if not snapshot.progress.running:
                idle = replace(snapshot.progress, waiting="no run or server is playing now")
                snapshot = snapshot._replace(progress=idle)
            show(snapshot)
            time.sleep(_POLL_INTERVAL)
