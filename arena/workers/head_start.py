"""The default executor: it plays in this process from the first second, until Ray takes over."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from arena.errors import ArenaError
from arena.model.games import Fault
from arena.model.leagues import League
from arena.workers.executor import (
    REPORT_EVERY,
    Executor,
    GameHost,
    Games,
    Report,
    Resources,
    cores,
    needs,
    workers_for,
)
from arena.workers.ray.actors import BatchSize, Worker
from arena.workers.ray.private import ThisMachine

# All these are in seconds.
_BATCH = 0.05  # of play between two turns of the loop
_FIRST_LOOK = 0.5  # of play, after which the pace is known roughly
_RAYS_START = 2.5  # Ray takes about this long, so it is not started for less play than this.
_LAST_GAME = 1.0  # for a game in this process to end when the run does


class HeadStart(Executor):
    """One worker in this process, and then a private Ray's, one for each core.

    The first worker plays on a thread, so that Ray can join during a slow game. Until Ray does,
    the loop waits for each batch, and so takes the GIL from no game that is timed.
    """

    _here: Worker

    def __init__(self, logs: Path, notice: Callable[[str], None]) -> None:
        self._logs, self._notice = logs, notice
        self._ray = ThisMachine(None, logs)
        self._host: GameHost | None = None  # It is None again once Ray plays every game.
        self._batch = BatchSize(_BATCH)
        self._warm: Sequence[str] = ()
        self._held = self._played = 0  # games of the first worker
        self._began: float | None = None
        self._may_start_ray = self._ray_is_starting = self._on_ray = self._aborted = False

    @property
    def waiting(self) -> str:
        return self._ray.waiting if self._on_ray else ""

    def load(self, league: League) -> dict[str, Fault]:
        self._host = host = GameHost(league, self._logs)
        self._here = Worker(lambda: host)
        return host.load(at_once=cores())

    def start(self, league: League, games: int) -> None:
        self._league, self._games = league, games
        room = Resources(cores())
        self._workers = min(games, len(workers_for(league, room)))
        if not room.covers(needs(league.bots)):
            # Only Ray can share out GPUs, or say that a bot asks for too much.
            self._close_here()
            self._ray.start(league, games)
            self._on_ray = True
        else:
            self._may_start_ray = self._workers > 1

    def play(self, games: Games, wait: float = REPORT_EVERY) -> list[Report]:
        if not self._on_ray:
            return self._play_here(games, wait)
        if not self._held:
            self._close_here()
        self._ray.resting = 1 if self._held else 0  # Its core is taken by the last game here.
        reports = self._ray.play(games, min(wait, _BATCH) if self._held else wait)
        return [*reports, self._collect()] if self._held else reports

    def abort(self) -> None:
        self._aborted = True
        if host := self._host:
            host.close()

    def close(self) -> None:
        try:
            self._close_here()
        finally:
            self._ray.close()

    def _play_here(self, games: Games, wait: float) -> list[Report]:
        if self._began is None:
            self._began = time.monotonic()
        if not self._held:
            batch = games.take(self._batch.wanted(games.remaining, 1), warm=self._warm)
            self._held = len(batch)
            self._here.add(batch)
            if not (batch or games.drawing):
                time.sleep(wait)
        while True:
            busy = self._here.wait(_BATCH)
            if not (games.closed or self._aborted):
                self._follow_ray(time.monotonic() - self._began)
            if not busy or self._on_ray or self._aborted:
                return [self._collect()]

    def _collect(self) -> Report:
        report = self._here.report()
        self._held -= len(report.keys())
        self._played += len(report.records)
        self._warm = report.warm or self._warm
        self._batch.observe(len(report.records), report.seconds)
        return report

    def _follow_ray(self, seconds: float) -> None:
        """Start Ray if it would be in time to help, and let it take over once it is up."""
        if self._may_start_ray and is_worth_ray(seconds, self._played, self._games):
            self._may_start_ray, self._ray_is_starting = False, True
            try:
                self._ray.start(self._league, self._games)
            except OSError as error:
                self._go_on_alone(f"Ray did not start: {error}.")
        elif self._ray_is_starting and self._ray.started.is_set():
            if self._ray.failure:
                self._go_on_alone(self._ray.failure)
                return
            self._on_ray = True
            self._here.recall()
            self._notice(f"Ray has joined, with {self._workers} workers.")

    def _go_on_alone(self, cause: ArenaError | str) -> None:
        self._ray_is_starting = False
        self._ray.close()
        self._notice(f"Warning: play goes on with one worker. {cause}")

    def _close_here(self) -> None:
        if self._host:
            self._host = None
            self._here.close(_LAST_GAME)


def is_worth_ray(seconds: float, played: int, games: int) -> bool:
    """Whether Ray would find games left, given how many were `played` in the first `seconds`."""
    begun = played + 1
    return seconds >= _FIRST_LOOK and (games - begun) * seconds / begun > _RAYS_START
