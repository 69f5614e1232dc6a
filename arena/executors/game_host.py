"""Where one process plays a league's games: its bots, their processes and what they print."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from arena.model.league import League
from arena.model.record import Fault, Record
from arena.model.specs import BotSpec, GameSpec, token_names
from arena.referee.game import play_game, preflight
from arena.seats.logs import LogFolder
from arena.seats.pool import Pool

_MAX_OUTPUT_KEPT = 256 * 2**10  # for each bot, between two reports


class GameHost:
    def __init__(self, league: League, logs: Path | None) -> None:
        """Without a folder for `logs`, what the bots print is kept for `take_output`."""
        self._league = league
        self._bots = {bot.name: bot for bot in league.bots}
        self._output: dict[str, bytes] = {}
        self._lock = threading.Lock()
        log = LogFolder(logs).append if logs else self._keep_output
        self._pool = Pool(log, token_names(league.bots))

    def play(self, game: GameSpec) -> Record:
        # By name, since on another machine a bot's files are not where the game says.
        return play_game(game, [self._pool.seat(self._bots[bot.name]) for bot in game.bots])

    def load(self, at_once: int) -> dict[str, Fault]:
        """Load every bot, and return the faults of those that failed."""
        threads = ThreadPoolExecutor(at_once)
        try:
            bots = self._league.bots
            apart = {bot.name: threads.submit(self._load, bot) for bot in bots if bot.isolate}
            faults = {
                bot.name: apart[bot.name].result() if bot.isolate else self._load(bot)
                for bot in bots
            }
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return {name: fault for name, fault in faults.items() if fault}

    def take_output(self) -> dict[str, bytes]:
        with self._lock:
            output, self._output = self._output, {}
        return output

    def close(self) -> None:
        self._pool.close()

    def _load(self, bot: BotSpec) -> Fault | None:
        league, seat = self._league, self._pool.seat(bot)
        return preflight(seat, league.boards[0], league.rules, league.seats, league.clocks)

    def _keep_output(self, name: str, data: bytes) -> None:
        with self._lock:  # the end is kept, which is where a traceback is
            self._output[name] = (self._output.get(name, b"") + data)[-_MAX_OUTPUT_KEPT:]
