"""A private Ray on this machine, and the helper process that starts and drives it.

Importing Ray and starting it take seconds, hold the GIL, and cannot be interrupted. So all of that
happens in the helper. The command's own process goes on meanwhile, and can end Ray at any moment.
"""

import io
import math
import os
import pickle
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from arena import helper_process
from arena.errors import ArenaError
from arena.model.bots import GameSpec
from arena.model.games import Fault, describe
from arena.model.leagues import League
from arena.workers.executor import (
    REPORT_EVERY,
    Executor,
    Fits,
    GameHost,
    Games,
    Report,
    cores,
    needs,
)
from arena.workers.ray import start, sweeper
from arena.workers.ray.actors import CLOSING_SECONDS, NODES_EVERY

_STOPPED = "Ray has stopped. No bot is blamed; run again to go on."


class ThisMachine(Executor):
    """The workers of a private Ray. Bots are loaded first, so a broken one is reported at once."""

    def __init__(self, workers: int | None, logs: Path) -> None:
        self.started = threading.Event()  # It is set once a worker is ready, or Ray has failed.
        self.failure: ArenaError | None = None  # Why Ray did not start.
        self.resting = 0  # So many workers get no games for now.
        self._workers, self._logs = workers, logs.absolute()
        # A bot that plays in this process may have changed these by the time that Ray is started.
        self._folder, self._variables = Path.cwd(), dict(os.environ)
        self._ready = 0
        self._loading: GameHost | None = None
        self._helper: helper_process.Helper | None = None
        self._cleanup = ExitStack()

    @property
    def waiting(self) -> str:
        return "" if self.started.is_set() else "starting Ray"

    @property
    def ready(self) -> int:
        return self._ready

    def load(self, league: League) -> dict[str, Fault]:
        with closing(GameHost(league, self._logs)) as self._loading:
            return self._loading.load(at_once=min(self._workers or cores(), cores()))

    def start(self, league: League, games: int) -> None:
        """This returns at once. If Ray does not start, `play` says why."""
        cpus = math.ceil(self._workers * needs(league.bots).cpus) if self._workers else cores()
        make_host = partial(GameHost, league, self._logs)
        plan = _Plan(league, make_host, cpus, min(self._workers or cpus, games))
        enter = self._cleanup.enter_context
        marked = {**self._variables, sweeper.MARK: enter(sweeper.swept_folder())}
        enter(suppress(BrokenPipeError))  # A helper that has ended leaves a message unsent.
        self._helper = enter(helper_process.start(_drive, env=marked, cwd=self._folder))
        threading.Thread(target=self._await_start, args=[plan], daemon=True).start()

    def play(self, games: Games, wait: float = REPORT_EVERY) -> list[Report]:
        if not self.started.is_set():
            self.started.wait(wait)
            return []
        if self.failure:
            raise self.failure
        theirs = _ParentsGames(games.closed, games.remaining, games.drawing)
        answer = self._exchange((_Driver.play, theirs, wait, self.resting))
        while isinstance(answer, _Take):
            answer = self._exchange((games.take(*answer), games.drawing))
        reports, self._ready = answer
        return cast(list[Report], reports)

    def abort(self) -> None:
        if self._loading:
            self._loading.close()

    def close(self) -> None:
        """Workers that have played get a moment to stop their bots. The sweeper ends the rest."""
        with self._cleanup:
            if self._helper and self._helper.stdin and self.started.is_set():
                with suppress(OSError, subprocess.TimeoutExpired):
                    self._helper.stdin.close()
                    self._helper.wait(CLOSING_SECONDS + 1)

    def _await_start(self, plan: "_Plan") -> None:
        try:
            self._exchange(plan, if_ended=start.not_started("its process has ended"))
        except ArenaError as error:
            self.failure = error
        except ValueError:
            return  # The run has ended, and has closed the pipes.
        self.started.set()

    def _exchange(self, message: object, if_ended: str = _STOPPED) -> Any:
        assert self._helper
        assert self._helper.stdin
        with suppress(OSError):  # It has ended, and `receive` says so.
            self._helper.stdin.write(pickle.dumps(message))
            self._helper.stdin.flush()
        return helper_process.receive(self._helper, if_ended)


class _Plan(NamedTuple):
    """What the helper is to start."""

    league: League
    make_host: Callable[[], GameHost]
    cpus: int
    workers: int


class _Take(NamedTuple):
    """The helper's request for games, with the arguments of `Games.take`."""

    most: int
    held: Collection[int]
    fits: Fits
    warm: Sequence[str]


# What follows runs in the helper.


@dataclass
class _ParentsGames:
    """The `Games` of the parent, which waits for an answer meanwhile."""

    closed: bool
    remaining: int
    drawing: bool
    under_way: dict[int, GameSpec] = field(default_factory=dict)
    parent: BinaryIO = field(init=False)

    def take(
        self,
        most: int,
        held: Collection[int] = (),
        fits: Fits = lambda needs: True,
        warm: Sequence[str] = (),
    ) -> list[GameSpec]:
        helper_process.send(_Take(most, held, fits, warm))
        games, self.drawing = pickle.load(self.parent)
        return cast(list[GameSpec], games)


class _Driver:
    """The owner of Ray's workers. Make one once Ray has started."""

    def __init__(self, plan: _Plan, parent: BinaryIO) -> None:
        from arena.workers.ray.nodes import ActorPool, check_room

        check_room(plan.league, "this machine")
        self.actors = ActorPool(plan.league, plan.make_host, plan.workers)
        self._parent = parent
        self._nodes_due = 0.0
        while not self.actors.sizes:
            self.play(_ParentsGames(closed=False, remaining=0, drawing=False), REPORT_EVERY, 0)

    def play(self, games: _ParentsGames, wait: float, resting: int) -> tuple[list[Report], int]:
        """Returns the reports, and how many workers are ready."""
        if not games.closed and time.monotonic() >= self._nodes_due:
            self._nodes_due = time.monotonic() + NODES_EVERY
            self._fill()
        games.parent = self._parent
        return self.actors.play(games, wait, resting), self.actors.ready

    def _fill(self) -> None:
        from arena.workers.ray.nodes import alive

        for cause in self.actors.given_up.values():
            raise ArenaError(f"Ray's workers do not start: {cause}. --workers 1 needs no Ray.")
        if not (nodes := alive()):
            raise ArenaError(_STOPPED)
        self.actors.fill(nodes)


def _drive(pipe: BinaryIO) -> None:
    """Start Ray, and do what the parent asks until it hangs up."""
    # A service manager sends this to every process, and the parent needs us while it stops.
    signal.signal(signal.SIGTERM, lambda number, frame: None)
    parent = io.BufferedReader(cast(Any, pipe))
    with ExitStack() as ray:
        try:
            plan = pickle.load(parent)
            ray.enter_context(start.own_ray(plan.cpus, os.environ[sweeper.MARK]))
            driver = _Driver(plan, parent)
        except ArenaError as error:
            helper_process.send(ArenaError(str(error)))
        except Exception as error:
            helper_process.send(ArenaError(start.not_started(describe(error))))
        else:
            helper_process.send(None)
            with closing(driver.actors):
                _answer(parent, driver)
        os._exit(0)  # Ray's own shutdown is slow, and the sweeper does its work.


def _answer(parent: BinaryIO, driver: _Driver) -> None:
    with suppress(EOFError, pickle.UnpicklingError):  # The parent has hung up.
        while True:
            method, *arguments = pickle.load(parent)
            try:
                helper_process.send(method(driver, *arguments))
            except ArenaError as error:
                helper_process.send(ArenaError(str(error)))
