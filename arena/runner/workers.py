"""What the coordinator asks of those who play its games, and the simplest of them: itself."""

import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Protocol

from arena.faults import Voided
from arena.league.values import League
from arena.record import Fault
from arena.runner.backlog import Backlog
from arena.runner.stopping import Stop
from arena.runner.venue import Venue
from arena.runner.worker import REPORT_EVERY, Report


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
        self._venue: Venue | None = None

    def load(self, league: League) -> dict[str, Fault]:
        return self._open(league).load(at_once=1)

    def start(self, league: League, games: int) -> None:
        self._open(league)

    def play(self, backlog: Backlog) -> list[Report]:
        assert self._venue
        games = [] if self._stop.asked else backlog.take(1)
        if not games:
            time.sleep(0 if backlog.drawing else REPORT_EVERY)
            return []
        report = Report()
        try:
            with self._stop.interruptible(gently=True):
                report.records.append(self._venue.play(games[0]))
        except Voided as error:
            report.lost[games[0].key] = str(error)
        except KeyboardInterrupt:
            self._stop.at_once()
        return [report]

    def _open(self, league: League) -> Venue:
        if self._venue is None:  # otherwise the bots that `load` started play on
            self._venue = self._cleanup.enter_context(closing(Venue(league, self._logs)))
        return self._venue
