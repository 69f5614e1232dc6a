"""The rule for a bot that keeps failing to answer: its games wait, and it is tried now and then."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass

from arena.model.record import Fault, Record, failed_to_answer

FAULTS_IN_A_ROW = 3
_FIRST_PAUSE = 2.0
_MAX_PAUSE = 300.0
_PAUSE_PER_TRY = 4


@dataclass
class Absence:
    fault: Fault
    since: float
    last_try: float
    pause: float = _FIRST_PAUSE
    due: bool = False  # its next game is a try


class Absences:
    """Who is away, and when to try them again. Times are those of `time.monotonic`."""

    def __init__(self, timeout: float) -> None:
        """A run that has nothing else to play waits until a bot has been away for `timeout`."""
        self.away: dict[str, Absence] = {}
        self._timeout = timeout
        self._in_a_row: Counter[str] = Counter()

    def __contains__(self, name: object) -> bool:
        """Whether this bot is to get no game now."""
        absence = self.away.get(str(name))
        return absence is not None and not absence.due

    def observe(self, record: Record, now: float) -> list[str]:
        """Take note of a finished game. Returns a sentence for each bot that left or came back."""
        failed = failed_to_answer(record)
        if not (failed or self._in_a_row):
            return []
        news = []
        for name in dict.fromkeys(seat.bot for seat in record.seats):
            if name not in failed:
                if self.forget(name):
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

    def forget(self, name: str) -> bool:
        """The bot is back. Returns whether it was away."""
        del self._in_a_row[name]
        return self.away.pop(name, None) is not None

    def due(self, now: float, idle_since: float | None, trying: Container[str]) -> Iterator[str]:
        """The bots whose next try is now. `idle_since` is when all the other games were done."""
        for name, absence in self.away.items():
            due = absence.last_try + absence.pause
            if idle_since is not None:
                if absence.last_try >= self._final_try_due(absence, idle_since):
                    continue
                due = min(due, self._final_try_due(absence, idle_since))
            if now >= due and name not in trying:
                absence.last_try, absence.due = now, True
                absence.pause = min(2 * absence.pause, _MAX_PAUSE)
                yield name

    def hopeless(self, idle_since: float) -> bool:
        """Whether each absent bot has had its final try."""
        return all(a.last_try >= self._final_try_due(a, idle_since) for a in self.away.values())

    def _final_try_due(self, absence: Absence, idle_since: float) -> float:
        return max(idle_since, absence.since + min(self._timeout, _MAX_PAUSE))
