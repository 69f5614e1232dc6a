"""Bots that keep failing to answer. Their games wait for them, in place of being forfeited."""

from collections import Counter
from dataclasses import dataclass

from arena.model.record import Fault, FaultKind, Record

FAULTS_IN_A_ROW = 3
_KINDS = {FaultKind.TIMEOUT, FaultKind.STARTUP, FaultKind.UNREACHABLE}
_FIRST_PAUSE = 2.0
_LONGEST_PAUSE = 300.0
_PAUSE_PER_TRY = 4


def no_shows(record: Record) -> dict[str, Fault]:
    """The bots that failed to answer in this game."""
    return {s.bot: s.fault for s in record.seats if s.fault and s.fault.kind in _KINDS}


@dataclass
class Absence:
    fault: Fault
    since: float
    last_try: float
    pause: float = _FIRST_PAUSE


class Absences:
    """Who is away, and when to try them again. Times are those of `time.monotonic`."""

    def __init__(self, patience: float) -> None:
        """A run that has nothing else to play waits until a bot has been away for `patience`."""
        self.away: dict[str, Absence] = {}
        self._patience = patience
        self._in_a_row: Counter[str] = Counter()

    def observe(self, record: Record, now: float) -> list[str]:
        """Take note of a finished game. Returns a sentence for each bot that left or came back."""
        failed = no_shows(record)
        if not (failed or self._in_a_row):
            return []
        news = []
        for name in dict.fromkeys(seat.bot for seat in record.seats):
            if name not in failed:
                del self._in_a_row[name]
                if self.away.pop(name, None):
                    news.append(f"{name} answers again, and its games go on.")
            elif absence := self.away.get(name):
                # A try of a bot that hangs takes long, and must leave time for the others.
                absence.pause = max(absence.pause, _PAUSE_PER_TRY * (now - absence.last_try))
                absence.fault, absence.last_try = failed[name], now
            else:
                self._in_a_row[name] += 1
                if self._in_a_row[name] == FAULTS_IN_A_ROW:
                    self.away[name] = Absence(failed[name], now, now)
                    news.append(
                        f"{name} failed to answer in {FAULTS_IN_A_ROW} games in a row. "
                        "Its games are postponed, and it will be tried again now and then."
                    )
        return news

    def call(self, now: float, idle_since: float | None) -> str | None:
        """A bot whose next try is due. `idle_since` is when all the other games were done."""
        for name, absence in sorted(self.away.items(), key=lambda item: item[1].last_try):
            due = absence.last_try + absence.pause
            if idle_since is not None:
                if absence.last_try >= self._last_call(absence, idle_since):
                    continue
                due = min(due, self._last_call(absence, idle_since))
            if now >= due:
                absence.last_try = now
                absence.pause = min(2 * absence.pause, _LONGEST_PAUSE)
                return name
        return None

    def hopeless(self, idle_since: float) -> bool:
        """Whether each absent bot has missed its last call."""
        return all(a.last_try >= self._last_call(a, idle_since) for a in self.away.values())

    def _last_call(self, absence: Absence, idle_since: float) -> float:
        return max(idle_since, absence.since + min(self._patience, _LONGEST_PAUSE))
