"""The server's executor. Its games mostly wait for the network, so each has a thread or a task."""

import contextlib
import functools
import math
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from arena.model.bots import BotSpec, Clocks, GameSpec
from arena.model.games import Fault, Record, Voided, failed_to_answer
from arena.model.leagues import League
from arena.programs import plugins
from arena.referee import Referee
from arena.seats.seat import Seat
from arena.wire import tasks
from arena.wire.connections import Outages
from arena.workers.executor import REPORT_EVERY, Executor, GameHost, Games, Report, T, cores

_POLL_INTERVAL = 0.02  # seconds, while games are under way on the workers
_CHILDREN = 8  # for each bot that needs processes
_SAMPLE = 100  # moves
_QUICK = 0.002  # seconds of CPU for each of them, on average
_INSTANT = 0.0001  # likewise, for a bot that may play on the event loop
_BRIEF = Clocks(move=0.5, bank=0.0)  # for the sample: a bot may use all the time that it has


class SharedHost(GameHost):
    """A host for many games at once. Any bot that could hold up the others gets a process."""

    def __init__(self, league: League, logs: Path) -> None:
        super().__init__(league, logs, cores())
        self._slow: set[tuple[str, str]] = set()  # names and versions
        self._instant: set[tuple[str, str]] = set()
        self.outages = Outages()
        self.max_games = league.server.max_games  # It may change while the server runs.

    def load(self, at_once: int) -> dict[str, Fault]:
        costs = {(bot.name, bot.version): self._cost(bot) for bot in self._league.bots}
        self._slow = {key for key, cost in costs.items() if cost > _QUICK}
        self._instant = {key for key, cost in costs.items() if cost <= _INSTANT}
        return super().load(at_once)

    def play(self, game: GameSpec) -> Record:
        began, record = time.monotonic(), super().play(game)
        remote = {bot.name for bot in game.bots if bot.is_entrants}
        lost = not remote.isdisjoint(failed_to_answer(record))
        if lost and tasks.blocking(lambda: self.outages.since(began)):
            raise Voided("every entrant was lost at once, so the server's network must have failed")
        return record

    def capacity(self, bot: BotSpec) -> int:
        """The most seats that one of the league's bots plays at once."""
        if (bot.name, bot.version) in self._slow:
            return _CHILDREN
        return self.max_games * self._league.seats

    def seat(self, bot: BotSpec) -> Seat:
        if (bot.name, bot.version) in self._slow:
            bot = replace(bot, isolate=True)
        return super().seat(bot)

    def is_instant(self, bot: BotSpec) -> bool:
        return (bot.name, bot.version) in self._instant

    def _cost(self, bot: BotSpec) -> float:
        """The CPU seconds of a built-in bot's move, if it is quick. Infinity for any other bot."""
        if bot.isolate or not plugins.is_built_in(bot.source):
            return math.inf
        league = self._league
        game = GameSpec(0, league.boards[0], league.rules, _BRIEF, (bot,) * league.seats)
        with contextlib.closing(Referee(game, list(map(self.pool.seat, game.bots)))) as referee:
            referee.start()
            began = time.thread_time()
            for _ in range(_SAMPLE):
                referee.step()
                if (spent := time.thread_time() - began) > _SAMPLE * _QUICK:
                    return math.inf
        return spent / _SAMPLE


class Threads(Executor):
    """The executor that plays up to the league's `max_games` at once.

    With `workers`, it keeps only the games that have a connection to an entrant, since that lives
    in this process, and passes the others on.
    """

    def __init__(self, league: League, logs: Path, workers: Executor | None = None) -> None:
        self.host = SharedHost(league, logs)
        self.workers = workers
        self._playing = 0
        self._reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()
        self._loop: tasks.Loop | None = None

    def share(self, loop: tasks.Loop, is_dialled_in: Callable[[BotSpec], bool]) -> None:
        """Play on the loop of the dialled-in bots' calls each game that can never hold it up."""
        self._is_dialled_in = is_dialled_in
        self._loop = loop

    def load(self, league: League) -> dict[str, Fault]:
        faults = self.host.load(at_once=cores())
        return faults or (self.workers.load(league) if self.workers else {})

    def start(self, league: League, games: int) -> None:
        if self.workers:
            self.workers.start(league, games)

    def play(self, games: Games, wait: float = REPORT_EVERY) -> list[Report]:
        # The workers draw first, or the games that this passes over would wait for them.
        reports = self.workers.play(games, 0) if self.workers else []
        room = max(0, self.host.max_games - self._playing)
        for game in games.take(room, fits=lambda needs: needs.connection or not self.workers):
            self._playing += 1
            self._begin(game)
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

    @property
    def ready(self) -> int:
        return self.workers.ready if self.workers else super().ready

    def _begin(self, game: GameSpec) -> None:
        play = functools.partial(self._play, game)
        others = [bot for bot in game.bots if not self.host.is_instant(bot)]
        if self._loop and others and all(map(self._is_dialled_in, others)):
            self._loop.start(play)
        else:
            threading.Thread(target=play, name="game", daemon=True).start()

    def _play(self, game: GameSpec) -> None:
        self._reports.put(self.host.report(game))
