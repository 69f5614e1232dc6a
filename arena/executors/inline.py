"""The executor of `--workers 1`."""

import time
from collections.abc import Sequence
from pathlib import Path

from arena.executors.executor import REPORT_EVERY, Executor, Games
from arena.executors.game_host import GameHost
from arena.executors.report import Report
from arena.model.league import League
from arena.model.record import Fault


class Inline(Executor):
    """Plays one game at a time on the calling thread."""

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._host: GameHost | None = None
        self._warm: Sequence[str] = ()

    def load(self, league: League) -> dict[str, Fault]:
        self._host = GameHost(league, self._logs)
        return self._host.load(at_once=1)

    def play(self, games: Games, wait: float = REPORT_EVERY) -> list[Report]:
        assert self._host
        reports = [self._host.report(game) for game in games.take(1, warm=self._warm)]
        if reports:
            self._warm = reports[0].warm
        if not (reports or games.drawing):
            time.sleep(wait)
        return reports

    def abort(self) -> None:
        if self._host:
            self._host.close()
