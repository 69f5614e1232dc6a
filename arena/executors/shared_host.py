"""Playing many games at once in the server's own process."""

import contextlib
import time
from dataclasses import replace
from pathlib import Path

from arena.executors.game_host import GameHost
from arena.executors.resources import cores
from arena.loading import plugins
from arena.model.faults import Voided
from arena.model.league import League
from arena.model.record import Fault, Record, failed_to_answer
from arena.model.specs import BotSpec, Clocks, GameSpec
from arena.protocol.heartbeat import Outages
from arena.referee.game import Referee
from arena.seats.seat import Seat

_CHILDREN = 8  # for each bot that needs processes
_SAMPLE = 100  # moves
_QUICK = 0.002  # seconds of CPU for each of them, on average
_BRIEF = Clocks(move=0.5, bank=0.0)  # for the sample: a bot may use all the time that it has


class SharedHost(GameHost):
    """A host for many games at once. Any bot that could hold up the others gets a process."""

    def __init__(self, league: League, logs: Path) -> None:
        super().__init__(league, logs, cores())
        self._slow: set[tuple[str, str]] = set()  # names and versions
        self.outages = Outages()

    def load(self, at_once: int) -> dict[str, Fault]:
        self._slow = {(b.name, b.version) for b in self._league.bots if not self._is_quick(b)}
        return super().load(at_once)

    def play(self, game: GameSpec) -> Record:
        began, record = time.monotonic(), super().play(game)
        remote = {bot.name for bot in game.bots if bot.is_entrants}
        if remote.intersection(failed_to_answer(record)) and self.outages.since(began):
            raise Voided("every entrant was lost at once, so the server's network must have failed")
        return record

    def capacity(self, bot: BotSpec) -> int:
        """The most seats that one of the league's bots plays at once."""
        return (
            _CHILDREN
            if (bot.name, bot.version) in self._slow
            else self._league.server.max_games * self._league.seats
        )

    def seat(self, bot: BotSpec) -> Seat:
        if (bot.name, bot.version) in self._slow:
            bot = replace(bot, isolate=True)
        return super().seat(bot)

    def _is_quick(self, bot: BotSpec) -> bool:
        """Whether this is a built-in bot that decides in a moment."""
        if bot.isolate or not plugins.is_built_in(bot.source):
            return False
        league = self._league
        game = GameSpec(0, league.boards[0], league.rules, _BRIEF, (bot,) * league.seats)
        with contextlib.closing(Referee(game, list(map(self._pool.seat, game.bots)))) as referee:
            referee.start()
            allowance = time.thread_time() + _SAMPLE * _QUICK
            for _ in range(_SAMPLE):
                referee.step()
                if time.thread_time() > allowance:
                    return False
        return True
