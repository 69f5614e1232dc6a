"""Bots that keep failing to answer. Their games are postponed or, with `forfeit = true`, lost."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

from arena.model.record import Fault, FaultKind, Record, failed_to_answer
from arena.model.specs import BotSpec, Failed, GameSpec

FAULTS_IN_A_ROW = 3
_FIRST_PAUSE = 2.0
_MAX_PAUSE = 300.0
_PAUSE_PER_TRY = 4
_CAUSES = {
    FaultKind.UNREACHABLE: "it could not be reached",
    FaultKind.MEMORY: "it used too much memory while starting",
}


@dataclass
class Absence:
    """A bot whose games are postponed. Times are those of `time.monotonic`."""

    fault: Fault
    since: float
    last_try: float
    pause: float = _FIRST_PAUSE
    due: bool = False  # True if its next game is a try.


class Absences:
    """The count of each bot's failures in a row, and the policy of postponing its games."""

    _fate = "Its games are postponed, and it will be tried again now and then."

    def __init__(self, timeout: float) -> None:
        """A run that has nothing else to play waits until a bot has been away for `timeout`."""
        self.away: dict[str, Absence] = {}
        self._timeout = timeout
        self._in_a_row: Counter[str] = Counter()

    def __contains__(self, name: object) -> bool:
        """Whether this bot is to get no game now."""
        absence = self.away.get(str(name))
        return absence is not None and not absence.due

    def applied(self, game: GameSpec) -> GameSpec:
        """The game as it is to be played now."""
        return game

    def observe(self, record: Record, now: float) -> list[tuple[str, str]]:
        """Take note of a finished game. Returns each bot that left or came back, with its news."""
        failed = failed_to_answer(record)
        if not (failed or self._in_a_row):
            return []
        news = []
        for name in self._asked(record):
            if name not in failed:
                if self.forget(name):
                    news.append((name, "answers again, and its games go on."))
                continue
            self._in_a_row[name] += 1
            if self._in_a_row[name] >= FAULTS_IN_A_ROW:
                self._note_absent(name, failed[name], now)
            if self._in_a_row[name] == FAULTS_IN_A_ROW:
                news.append(
                    (name, f"failed to answer in {FAULTS_IN_A_ROW} games in a row. {self._fate}")
                )
        return news

    def forget(self, name: str) -> bool:
        """The bot is back. Returns whether it was away."""
        self.away.pop(name, None)
        return self._in_a_row.pop(name, 0) >= FAULTS_IN_A_ROW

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

    def _asked(self, record: Record) -> list[str]:
        return list(dict.fromkeys(seat.bot for seat in record.seats))

    def _note_absent(self, name: str, fault: Fault, now: float) -> None:
        absence = self.away.setdefault(name, Absence(fault, now, now))
        # A try of a bot that hangs takes long, and must leave time for the others.
        absence.pause = max(absence.pause, _PAUSE_PER_TRY * (now - absence.last_try))
        absence.fault, absence.last_try = fault, now


class Forfeits(Absences):
    """The policy under which an absent bot loses its games without being asked.

    It is still asked to play its 2nd, 4th, 8th... game from then on. One that always hangs
    therefore costs few timeouts, and one that answers again loses few games.
    """

    _fate = "It forfeits its games, and will be tried again now and then."

    def __init__(self) -> None:
        super().__init__(timeout=0)
        # For each absent bot, the number of each game that it has had since, by key.
        self._games_since: dict[str, dict[int, int]] = {}
        self._forfeiting: dict[int, set[str]] = {}  # who forfeits each game that is under way

    def applied(self, game: GameSpec) -> GameSpec:
        self._forfeiting.pop(game.key, None)
        names = {bot.name for bot in game.bots if self._forfeits(bot.name, game.key)}
        if not names:
            return game
        self._forfeiting[game.key] = names
        return replace(game, forfeits=frozenset(names))

    def forget(self, name: str) -> bool:
        self._games_since.pop(name, None)
        return super().forget(name)

    def _asked(self, record: Record) -> list[str]:
        not_asked = self._forfeiting.pop(record.key, ())
        return [name for name in super()._asked(record) if name not in not_asked]

    def _note_absent(self, name: str, fault: Fault, now: float) -> None:
        self._games_since.setdefault(name, {})

    def _forfeits(self, name: str, key: int) -> bool:
        if (games := self._games_since.get(name)) is None:
            return False
        # A game that a worker has handed back keeps its number.
        number = games.setdefault(key, len(games) + 1)
        is_try = number > 1 and number.bit_count() == 1
        return not is_try


def unloaded(bot: BotSpec, fault: Fault) -> Failed:
    """A bot that failed to load, as its row shows it."""
    return Failed(bot, _CAUSES.get(fault.kind, "it could not be started"), fault.message)
