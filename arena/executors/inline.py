"""What the coordinator asks of those who play its games, and the simplest of them: itself."""

import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

from arena.executors.game_host import GameHost
from arena.executors.ray.worker import REPORT_EVERY, Report
from arena.model.faults import Voided
from arena.model.league import League
from arena.model.record import Fault
from arena.tournament.backlog import Backlog
from arena.tournament.stopping import Stop


class Workers(Protocol):
    def load(self, league: League) -> dict[str, Fault]:
        """Load every bot where it will play, and return the faults of those that failed."""

    def start(self, league: League, games: int) -> None:
        """Get ready for about this many games."""

    def play(self, backlog: Backlog) -> list[Report]:
        """Take games from the backlog, unless asked to stop. Returns as soon as there is news."""

    @property
    def waiting(self) -> str:
        """Why no game can be played now, if that is so."""


class ThisProcess:
    """One game at a time in the main thread, without Ray."""

    waiting = ""

    def __init__(self, logs: Path, stop: Stop, cleanup: ExitStack) -> None:
        self._logs, self._stop, self._cleanup = logs, stop, cleanup
        self._host: GameHost | None = None

    def load(self, league: League) -> dict[str, Fault]:
        return self._open(league).load(at_once=1)

    def start(self, league: League, games: int) -> None:
        self._open(league)

    def play(self, backlog: Backlog) -> list[Report]:
        assert self._host
        games = [] if self._stop.asked else backlog.take(1)
        if not games:
            time.sleep(0 if backlog.drawing else REPORT_EVERY)
            return []
        report = Report()
        try:
            with self._stop.interruptible(gently=True):
                report.records.append(self._host.play(games[0]))
        except Voided as error:
            report.lost[games[0].key] = str(error)
        except KeyboardInterrupt:
            self._stop.at_once()
        return [report]

    def _open(self, league: League) -> GameHost:
        if self._host is None:  # otherwise the bots that `load` started play on
            self._host = self._cleanup.enter_context(closing(GameHost(league, self._logs)))
        return self._host
