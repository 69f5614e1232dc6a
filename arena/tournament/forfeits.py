"""`forfeit = true`: a bot that keeps failing to answer loses games without being asked."""

from collections import Counter
from dataclasses import replace

from arena.model.record import Fault, FaultKind, Record, failed_to_answer
from arena.model.specs import BotSpec, GameSpec
from arena.tournament.absences import FAULTS_IN_A_ROW

_FORFEITED = "forfeited, since it failed to answer in its last games"
_CAUSES = {
    FaultKind.UNREACHABLE: "it could not be reached",
    FaultKind.MEMORY: "it used too much memory while starting",
}


def unloaded(bot: BotSpec, fault: Fault) -> BotSpec:
    """A bot that failed to load, as its row shows it."""
    return bot.broken(_CAUSES.get(fault.kind, "it could not be started"), fault.message)


class Forfeits:
    """Such a bot is still asked to play its 2nd, 4th, 8th... game from then on.

    One that always hangs therefore costs few timeouts, and one that answers again loses few games.
    """

    def __init__(self) -> None:
        self._in_a_row: Counter[str] = Counter()
        # For each absent bot, whether it forfeits each of the games that it has had since, by key.
        self._absent: dict[str, dict[int, bool]] = {}
        self._games_since: Counter[str] = Counter()
        self._forfeiting: dict[int, set[str]] = {}  # who forfeits each game that is under way

    def applied(self, game: GameSpec) -> GameSpec:
        """The game as it is to be played now."""
        self._forfeiting.pop(game.key, None)
        if not self._absent:
            return game
        names = {bot.name for bot in game.bots if self._forfeits(bot, game.key)}
        if not names:
            return game
        self._forfeiting[game.key] = names
        bots = tuple(bot.broken(_FORFEITED) if bot.name in names else bot for bot in game.bots)
        return replace(game, bots=bots)

    def observe(self, record: Record) -> list[str]:
        """Take note of a finished game. Returns a sentence for each bot that left or came back."""
        failed, not_asked, news = failed_to_answer(record), self._forfeiting.pop(record.key, ()), []
        for name in dict.fromkeys(seat.bot for seat in record.seats):
            self._absent.get(name, {}).pop(record.key, None)
            if name in not_asked:
                continue
            self._in_a_row[name] = self._in_a_row[name] + 1 if name in failed else 0
            if self._in_a_row[name] == FAULTS_IN_A_ROW:
                self._absent[name], self._games_since[name] = {}, 0
                news.append(
                    f"{name} failed to answer in {FAULTS_IN_A_ROW} games in a row. It forfeits "
                    "its games, and will be tried again now and then."
                )
            elif name not in failed and self._absent.pop(name, None) is not None:
                news.append(f"{name} answers again, and plays its games.")
        return news

    def _forfeits(self, bot: BotSpec, key: int) -> bool:
        games = self._absent.get(bot.name)
        if games is not None and key not in games:  # a worker may have handed the game back
            self._games_since[bot.name] = count = self._games_since[bot.name] + 1
            games[key] = count == 1 or count.bit_count() > 1
        return games is not None and games[key]
