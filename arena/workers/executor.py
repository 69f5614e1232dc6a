"""What the loop asks of an executor, and playing games on one machine, which all of them do."""

import functools
import math
import os
import platform
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from arena.model.bots import BotSpec, Files, GameSpec, token_names
from arena.model.games import Damaged, Fault, FaultKind, Record, describe
from arena.model.leagues import League
from arena.referee import play_game, preflight_in
from arena.seats.logs import GameLog, LogFolder
from arena.seats.pool import Pool
from arena.seats.seat import Seat, TakeoverSeat

T = TypeVar("T")

REPORT_EVERY = 0.2  # seconds; a call through Ray costs about as much CPU as one fast game
_MAX_OUTPUT_KEPT = 256 * 2**10  # for each bot, between two reports
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


class Resources(NamedTuple):
    """What a game needs, or what a worker or a node has."""

    cpus: float = 1
    gpus: float = 0
    connection: bool = False  # to an entrant's bot, which only the server has

    def covers(self, needs: "Resources") -> bool:
        enough = needs.cpus <= self.cpus + 1e-6 and needs.gpus <= self.gpus + 1e-6
        return enough and needs.connection <= self.connection

    def __str__(self) -> str:
        return f"cpus = {self.cpus:g}" + (f" and gpus = {self.gpus:g}" if self.gpus else "")


ONE_CORE = Resources()
Fits = Callable[[Resources], bool]


@dataclass
class Report:
    """What became of some games. Those without a record are named by their keys."""

    records: list[Record] = field(default_factory=list)
    not_begun: list[int] = field(default_factory=list)
    lost: dict[int, str] = field(default_factory=dict)  # and why
    seconds: float = 0.0  # spent on `records`
    output: dict[str, bytes] = field(default_factory=dict)  # by bot, from another machine
    warm: Sequence[str] = ()  # see `Pool.warm`

    def keys(self) -> list[int]:
        return [*(record.key for record in self.records), *self.not_begun, *self.lost]


class Games(Protocol):
    """The games that are waiting to be played."""

    closed: bool  # True once no more games may begin.
    under_way: dict[int, GameSpec]

    @property
    def remaining(self) -> int: ...

    @property
    def drawing(self) -> bool:
        """Whether another `take` may find games without waiting for anything."""

    def take(
        self, most: int, held: Collection[int] = (), fits: Fits = ..., warm: Sequence[str] = ()
    ) -> list[GameSpec]:
        """Games for a worker that already has those in `held`, and can play those that fit.

        With the `warm` of its last report, games of those bots come first.
        """


class Executor(ABC):
    """A way of playing games. Every game that it takes comes back in one report."""

    @abstractmethod
    def load(self, league: League) -> dict[str, Fault]:
        """Load every bot where it will play, and return the faults of those that failed."""

    def start(self, league: League, games: int) -> None:  # noqa: B027
        """Get ready for about this many games. `load` has been called."""

    @abstractmethod
    def play(self, games: Games, wait: float = REPORT_EVERY) -> list[Report]:
        """Take as many games as there is room for, and wait up to `wait` seconds for news."""

    @abstractmethod
    def abort(self) -> None:
        """Make a call that is waiting for a bot return soon. Any thread may call this."""

    def trial(self, league: League, game: GameSpec, stop: threading.Event) -> Report:
        """Play an upload's trial game on a machine that plays games. See `play_alone`.

        Any thread may call this, and `call`, once the executor has started.
        """
        return play_alone(league, game, stop)

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Run a function of ours on a machine that plays games."""
        return function(*arguments)

    def close(self) -> None:
        """Stop every worker and every bot."""
        self.abort()

    @property
    def waiting(self) -> str:
        """Why no game can be played now, if that is so."""
        return ""

    @property
    def ready(self) -> int:
        """How many workers are up. Without Ray, this process is the one."""
        return 1


class Inline(Executor):
    """The executor that plays one game at a time, on the calling thread."""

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
        elif not games.drawing:
            time.sleep(wait)
        return reports

    def abort(self) -> None:
        if self._host:
            self._host.close()


class GameHost:
    """The place where games are played, with the bots' processes. Threads may share one."""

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
        self.pool = Pool(self._log, token_names(league.bots), data=data, relocate=relocate)

    def seat(self, bot: BotSpec) -> Seat:
        if shared := bot.takeover:
            return TakeoverSeat(shared, self.seat(shared.bot), self.seat(shared.other))
        return self.pool.seat(bot)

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
            return Report([record], seconds=time.monotonic() - began, warm=self.pool.warm)
        except BaseException as error:  # If this thread ended, the loop would wait for ever.
            on_main = threading.current_thread() is threading.main_thread()
            if on_main and not isinstance(error, Exception):
                raise
            return Report(lost={game.key: describe(error)})

    def check(self, bot: BotSpec) -> Fault | None:
        """Have a bot get ready for a game, and return the fault if it cannot.

        With `forfeit` a fault costs it its mark, so it is tried on every board and in every seat.
        """
        league = self._league
        deadline = time.monotonic() + 2 * league.clocks.start  # A bot that hangs gets two tries.
        try:
            fault = preflight_in(league, self.seat(bot))
            if fault and league.forfeit:
                for attempt in range(1, len(league.boards) * league.seats):
                    if time.monotonic() > deadline:
                        break
                    if not preflight_in(league, self.seat(bot), attempt):
                        return None
            return fault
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

    def take_output(self) -> dict[str, bytes]:
        with self._lock:
            output, self._output = self._output, {}
        return output

    def close(self) -> None:
        self.pool.close()

    def _keep_output(self, name: str, data: bytes) -> None:
        with self._lock:  # The end is kept, since that is where a traceback is.
            self._output[name] = (self._output.get(name, b"") + data)[-_MAX_OUTPUT_KEPT:]


def check_sandbox(league: League) -> None:
    """Raises `InputError` if the league needs a sandbox, and this machine has none that is safe."""
    if league.sandbox or any(bot.sandbox for bot in league.bots):
        from arena.seats.sandbox import require_sandbox

        homes = [bot.files.home for bot in league.bots if bot.files and bot.program]
        require_sandbox(*filter(None, [league.path, *homes]))


def play_alone(
    league: League,
    game: GameSpec,
    stop: threading.Event | None = None,
    relocate: Callable[[Files], Files] | None = None,
) -> Report:
    """Play one game on a host of its own. The report has what the bots and their builds printed.

    No process is left, and no build either unless the newcomer, in seat 0, has passed.
    Setting `stop` abandons the game. Whoever passes one must set it in the end.
    """
    host = GameHost(league, logs=None, relocate=relocate)

    def abandon(stop: threading.Event) -> None:
        stop.wait()
        host.close()

    if stop:
        threading.Thread(target=abandon, args=[stop], daemon=True).start()
    try:
        report = host.report(game)
    finally:
        host.close()
    if not report.records or report.records[0].seats[0].fault:
        host.pool.discard_builds()
    report.output = host.take_output()
    return report


def needs(bots: Iterable[BotSpec]) -> Resources:
    """Only one bot at a table thinks at a time, so they need the most that any one asks for."""
    cpus, gpus, connection = ONE_CORE
    for bot in bots:
        if (limits := bot.limits).cpus or limits.gpus:
            cpus, gpus = max(cpus, math.ceil(limits.cpus or 0)), max(gpus, limits.gpus)
        connection |= bot.is_entrants
    return Resources(cpus, math.ceil(gpus) if gpus > 1 else gpus, connection)


def workers_for(league: League, room: Resources) -> list[Resources]:
    """Workers that can play any of the league's games, then one for each core that is left."""
    largest, workers = needs(league.bots), []
    modest = sum(needs([bot]) == ONE_CORE for bot in league.bots)
    sizes = [largest, ONE_CORE] if modest >= league.seats else [largest]
    for size in sizes:
        while room.covers(size):
            workers.append(size)
            room = Resources(room.cpus - size.cpus, room.gpus - size.gpus)
    return workers


def cores() -> int:
    """The cores that this process may use, which in a container are fewer than it sees."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = map(int, _CPU_QUOTA.read_text().split())
    except (OSError, ValueError):  # no such file, or the quota is "max"
        return seen or 1
    return max(1, min(seen or 1, quota // period))


class Software(NamedTuple):
    """What a bot finds installed on a machine."""

    python: str
    system: str
    packages: dict[str, str]  # their versions, by name
    programs: list[str]  # those of the usual compilers and interpreters that are there
    languages: dict[str, str]  # those whose starters can be built, with their toolchains' versions


def installed(sandbox: bool) -> Software:
    from arena.seats import toolchains

    packages = {each.name: each.version for each in metadata.distributions() if each.name}
    return Software(
        platform.python_version(),
        f"{platform.system()} {platform.machine()}",
        {name: packages[name] for name in sorted(packages, key=str.lower)},
        toolchains.programs(sandbox),
        {"python": platform.python_version(), **toolchains.languages(sandbox)},
    )
