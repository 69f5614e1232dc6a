"""Playing games in one process: the bots' own processes, and what they print."""

import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from arena.executors.report import Report
from arena.model.bundle import Files
from arena.model.faults import Damaged, describe
from arena.model.league import League
from arena.model.record import Fault, FaultKind, Record
from arena.model.specs import BotSpec, GameSpec, token_names
from arena.referee.game import play_game, preflight_in
from arena.seats.logs import GameLog, LogFolder
from arena.seats.pool import Pool
from arena.seats.seat import Seat
from arena.seats.takeover import TakeoverSeat

_MAX_OUTPUT_KEPT = 256 * 2**10  # for each bot, between two reports


class GameHost:
    """Seats the bots that a game names, and referees it. Threads may share one."""

    def __init__(
        self,
        league: League,
        logs: Path | None,
        cores: int | None = None,
        relocate: Callable[[Files], Files] | None = None,
    ) -> None:
        """Without a folder for `logs`, what the bots print is kept for `take_output`.

        With `cores`, only so many of the bots' own processes are on the clock at once. On a node,
        `relocate` finds the bots' files there.
        """
        self._league = league
        self._cores = threading.Semaphore(cores) if cores else None
        self._output: dict[str, bytes] = {}
        self._lock = threading.Lock()
        self._log = LogFolder(logs).append if logs else self._keep_output
        data = logs.with_suffix(".botdata") if logs else None
        self._pool = Pool(self._log, token_names(league.bots), data=data, relocate=relocate)

    def seat(self, bot: BotSpec) -> Seat:
        if shared := bot.takeover:
            return TakeoverSeat(shared, self.seat(shared.bot), self.seat(shared.other))
        return self._pool.seat(bot)

    def play(self, game: GameSpec) -> Record:
        logs = {
            seat: GameLog(functools.partial(self._log, bot.name), game.key, seat)
            for seat, bot in enumerate(game.bots)
            if bot.is_local or bot.takeover
        }
        return play_game(game, list(map(self.seat, game.bots)), logs, self._cores)

    def report(self, game: GameSpec) -> Report:
        """Play a game. Any error that is not a bot's fault makes it a lost game."""
        began = time.monotonic()
        try:
            record = self.play(game)
            return Report([record], seconds=time.monotonic() - began, warm=self._pool.warm)
        except BaseException as error:  # if a worker's thread ended, the loop would wait for ever
            on_main = threading.current_thread() is threading.main_thread()
            if on_main and not isinstance(error, Exception):
                raise
            return Report(lost={game.key: describe(error)})

    def check(self, bot: BotSpec) -> Fault | None:
        """Have a bot get ready for a game, and return the fault if it cannot."""
        try:
            return preflight_in(self._league, self.seat(bot))
        except Damaged as error:  # The other bots can still play.
            return Fault(FaultKind.STARTUP, str(error))

    def load(self, at_once: int) -> dict[str, Fault]:
        """Check every bot of the league, and return the faults of those that failed."""
        check_sandbox(self._league)
        threads = ThreadPoolExecutor(at_once)
        try:
            # The two bots of a takeover are in the league too, and are checked as themselves.
            bots = [bot for bot in self._league.bots if not bot.takeover]
            apart = {bot.name: threads.submit(self.check, bot) for bot in bots if bot.isolate}
            faults = {
                bot.name: apart[bot.name].result() if bot.isolate else self.check(bot)
                for bot in bots
            }
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return {name: fault for name, fault in faults.items() if fault}

    def hide(self, variable: str) -> None:
        """Keep an environment variable from the bots' processes."""
        self._pool.hide(variable)

    def take_output(self) -> dict[str, bytes]:
        with self._lock:
            output, self._output = self._output, {}
        return output

    def discard_builds(self) -> None:
        self._pool.discard_builds()

    def close(self) -> None:
        self._pool.close()

    def _keep_output(self, name: str, data: bytes) -> None:
        with self._lock:  # the end is kept, which is where a traceback is
            self._output[name] = (self._output.get(name, b"") + data)[-_MAX_OUTPUT_KEPT:]


def check_sandbox(league: League) -> None:
    """Raises `InputError` if the league needs a sandbox, and this machine has none that is safe."""
    if league.sandbox or any(bot.sandbox for bot in league.bots):
        from arena.seats.sandbox import require_sandbox

        homes = [bot.files.home for bot in league.bots if bot.files and bot.program]
        require_sandbox(*filter(None, [league.path, *homes]))
