"""The server's executor. Its games mostly wait for the network, so each gets a thread."""

import contextlib
import queue
import threading
from collections.abc import Callable
from pathlib import Path

from arena.executors.executor import REPORT_EVERY, Executor, Games, T
from arena.executors.report import Report
from arena.executors.resources import cores
from arena.executors.shared_host import SharedHost
from arena.model.league import League
from arena.model.record import Fault
from arena.model.specs import GameSpec

_POLL_INTERVAL = 0.02  # seconds, while games are under way on the workers


class Threads(Executor):
    """Plays up to the league's `max_games` at once.

    With `workers`, it keeps only the games that have a connection to an entrant, since that lives
    in this process, and passes the others on.
    """

    def __init__(self, league: League, logs: Path, workers: Executor | None = None) -> None:
        self.host = SharedHost(league, logs)
        self.workers = workers
        self._most = league.server.max_games
        self._playing = 0
        self._reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()

    def load(self, league: League) -> dict[str, Fault]:
        faults = self.host.load(at_once=cores())
        return faults or (self.workers.load(league) if self.workers else {})

    def start(self, league: League, games: int) -> None:
        if self.workers:
            self.workers.start(league, games)

    def play(self, games: Games, wait: float = REPORT_EVERY) -> list[Report]:
        # The workers draw first, or the games that this passes over would wait for them.
        reports = self.workers.play(games, 0) if self.workers else []
        room = self._most - self._playing
        for game in games.take(room, fits=lambda needs: needs.connection or not self.workers):
            self._playing += 1
            threading.Thread(target=self._play, args=[game], name="game", daemon=True).start()
        if len(games.under_way) > self._playing:
            wait = 0 if reports else min(wait, _POLL_INTERVAL)
        with contextlib.suppress(queue.Empty):
            while True:
                if report := self._reports.get(timeout=wait):
                    reports.append(report)
                    self._playing -= 1
                wait = 0
        return reports

    def trial(self, league: League, game: GameSpec, stop: threading.Event) -> Report:
        return (self.workers.trial if self.workers else super().trial)(league, game, stop)

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        return (self.workers.call if self.workers else super().call)(function, *arguments)

    def wake(self) -> None:
        """Make `play` return now, because there may be new games. Any thread may call this."""
        self._reports.put(None)

    def abort(self) -> None:
        self.host.close()
        if self.workers:
            self.workers.abort()

    def close(self) -> None:
        self.host.close()
        if self.workers:
            self.workers.close()

    @property
    def waiting(self) -> str:
        return self.workers.waiting if self.workers and not self._playing else ""

    def _play(self, game: GameSpec) -> None:
        self._reports.put(self.host.report(game))
