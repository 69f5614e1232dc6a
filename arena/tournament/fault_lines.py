"""Telling the user about faults: one line each, until a bot's have become repetitive."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from arena.loading.paths import shown
from arena.model.faults import summary
from arena.model.record import Fault
from arena.results.reader import Results
from arena.seats.logs import LogFolder

_LINES_PER_BOT = 3


class FaultLines:
    """Follows a results file from its present end, since only it knows the games' numbers."""

    def __init__(self, results: Results, logs: Path) -> None:
        self._results, self._logs = results, logs
        self._told: Counter[str] = Counter()
        newest = results.games(everything=True, newest_first=True, limit=1)
        self._last = next((game.id for game in newest), 0)

    def new(self) -> Iterator[str]:
        for game in self._results.games(faults=True, after=self._last):
            self._last = game.id
            for name, fault in {s.bot: s.fault for s in game.seats[::-1] if s.fault}.items():
                self._told[name] += 1
                if self._told[name] <= _LINES_PER_BOT:
                    log = _log(self._logs, name)
                    yield f"Game {game.id}: {summary(name, fault)}{log}"
                elif self._told[name] == _LINES_PER_BOT + 1:
                    listing = shlex.join(["arena", "games", str(self._results.path), "--faults"])
                    yield f"{name} goes on faulting. To list every fault: {listing}"


def listed(faults: Mapping[str, Fault], logs: Path) -> str:
    """An indented line for each bot, by the name that it has today."""
    return "".join(
        f"\n  {name}: {fault.kind}: {fault.message}{_log(logs, name)}"
        for name, fault in faults.items()
    )


def _log(logs: Path, name: str) -> str:
    """A log keeps the bot's first name, so none is found once that is renamed or hidden."""
    path = LogFolder(logs).path(name)
    return f" [log: {shown(path)}]" if path.exists() else ""
