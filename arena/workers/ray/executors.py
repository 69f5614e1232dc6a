"""Workers on Ray, on one that the run starts or on the user's cluster, and choosing an executor."""

import importlib.util
import math
import secrets
import sys
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from arena.errors import ArenaError, InputError
from arena.model.bots import GameSpec
from arena.model.games import Fault
from arena.model.leagues import League
from arena.seats.logs import LogFolder
from arena.workers.executor import (
    ONE_CORE,
    REPORT_EVERY,
    Executor,
    GameHost,
    Games,
    Inline,
    Report,
    T,
    cores,
    needs,
)
from arena.workers.ray import start, sweeper
from arena.workers.ray.shipping import Shipper, play_trial

if TYPE_CHECKING:
    from arena.workers.ray.nodes import ActorPool, Node, NodeCheck


_NODES_EVERY = 1.0  # seconds between looks at which nodes there are
_MAX_WORKERS_PER_CORE = 32
_INSTALL = "Install the same powergrid-arena on every node, beside the Ray that runs there."
_NO_RAY = "Ray is not installed, and there may be none for this system or this Python"


def choose_executor(
    workers: int | None, cluster: str | None, logs: Path, notice: Callable[[str], None]
) -> Executor:
    """Without `workers`, it fills the machine or the cluster. Nothing is started yet."""
    count, most = workers or cores(), _MAX_WORKERS_PER_CORE * cores()
    if cluster is None and count == 1:
        return Inline(logs)
    if importlib.util.find_spec("ray") is None:
        if cluster is not None:
            raise ArenaError(f"--ray cannot be used: {_NO_RAY}. Leave it out to play here")
        notice(f"Playing with one worker: {_NO_RAY}.")
        return Inline(logs)
    if cluster is not None:
        return Cluster(cluster, notice, workers, logs)
    if count > most:
        raise InputError(f"--workers may be {most} at most on this machine, not {count}")
    if count > cores():
        shared = "1 core" if cores() == 1 else f"{cores()} cores"
        notice(
            f"Warning: {count} workers share {shared}. "
            "A bot that waits for a core is on its clock, so it may time out."
        )
    return ThisMachine(workers, logs)


class _OnRay(Executor):
    """Workers on Ray's nodes. What imports Ray is imported late, once `start` has configured it."""

    def __init__(self, workers: int | None, logs: Path) -> None:
        self._workers, self._logs = workers, logs
        self._cleanup = ExitStack()
        self._actors: ActorPool | None = None
        self._nodes_due = 0.0

    def play(self, games: Games, wait: float = REPORT_EVERY) -> list[Report]:
        assert self._actors
        if not games.closed and time.monotonic() >= self._nodes_due:
            self._nodes_due = time.monotonic() + _NODES_EVERY
            self._actors.fill(self._usable(_alive(), self._actors.given_up))
        return self._actors.play(games, wait)

    def close(self) -> None:
        self._cleanup.close()

    @abstractmethod
    def _usable(self, nodes: list["Node"], given_up: dict["Node", str]) -> list["Node"]:
        """Those of the living nodes to play on now. No worker starts on those `given_up`."""


class ThisMachine(_OnRay):
    """A private Ray. Bots are loaded before it starts, so a broken one is reported at once."""

    _loading: GameHost | None = None

    @property
    def waiting(self) -> str:
        if self._actors is None:
            return "starting Ray"
        return "" if self._actors.sizes else "starting the workers"

    def load(self, league: League) -> dict[str, Fault]:
        with closing(GameHost(league, self._logs)) as self._loading:
            return self._loading.load(at_once=min(self._workers or cores(), cores()))

    def abort(self) -> None:
        if self._loading:
            self._loading.close()

    def start(self, league: League, games: int) -> None:
        largest = needs(league.bots)
        cpus = math.ceil(self._workers * largest.cpus) if self._workers else cores()
        self._cleanup.enter_context(start.own_ray(cpus))
        from arena.workers.ray.nodes import ActorPool

        _check_room(league, "this machine")
        make_host = partial(GameHost, league, self._logs.absolute())
        self._actors = ActorPool(league, make_host, min(self._workers or cpus, games))
        self._cleanup.callback(self._actors.close)

    def _usable(self, nodes: list["Node"], given_up: dict["Node", str]) -> list["Node"]:
        for cause in given_up.values():
            raise ArenaError(f"Ray's workers do not start: {cause}. --workers 1 needs no Ray.")
        if not nodes:
            raise ArenaError("Ray has stopped. No bot is blamed; run again to go on.")
        return nodes


class Cluster(_OnRay):
    """The user's cluster. A node that cannot play is an error at the start, and left out later."""

    _check: "NodeCheck"

    def __init__(
        self, address: str, notice: Callable[[str], None], workers: int | None, logs: Path
    ) -> None:
        super().__init__(workers, logs)
        self._address, self._notice = address, notice
        self._log_folder = LogFolder(logs)
        self._in_use: list[Node] = []
        self._aborted = False

    def abort(self) -> None:
        self._aborted = True

    @property
    def waiting(self) -> str:
        if self._actors is None or self._largest in self._actors.sizes:
            return ""
        if any(node.room.covers(self._largest) for node in self._in_use):
            return "waiting for the cluster to start a worker"
        return f"waiting for a node with {self._largest}"

    def load(self, league: League) -> dict[str, Fault]:
        folder = Path(self._cleanup.enter_context(sweeper.swept_folder()))
        self._shipper = Shipper(league.bots)
        # Ray makes one working folder on each node for each content, so this run gets its own.
        (upload := folder / "upload").mkdir()
        (upload / "run").write_text(secrets.token_hex())
        self._cleanup.enter_context(start.existing_ray(self._address, upload))
        from arena.workers.ray.nodes import NodeCheck

        _check_room(league, "any node of the cluster")
        self._check = check = NodeCheck(league, self._log_folder, self._shipper)
        check.follow(_alive())
        while check.pending and not self._aborted:
            check.wait(REPORT_EVERY)
            check.follow(_alive())
        findings = check.findings.items()
        if troubles := [f"\n  {node.name}: {it.trouble}" for node, it in findings if it.trouble]:
            if any("sandbox" not in trouble for trouble in troubles):  # That names its own fix.
                troubles.append(f"\n{_INSTALL}")
            raise ArenaError(f"some nodes cannot play:{''.join(troubles)}")
        return {
            name: replace(fault, message=f"on node {node.name}: {fault.message}")
            for node, finding in findings
            for name, fault in finding.faults.items()
        }

    def start(self, league: League, games: int) -> None:
        from arena.workers.ray.nodes import ActorPool

        self._check.league = league  # It may have left some bots out.
        self._largest = needs(league.bots)
        self._in_use = list(self._check.findings)
        most = min(self._workers or sys.maxsize, games)
        self._actors = ActorPool(league, self._shipper.host_maker(league), most, self._shipper)
        self._cleanup.callback(self._actors.close)

    def play(self, games: Games, wait: float = REPORT_EVERY) -> list[Report]:
        reports = super().play(games, wait)
        for report in reports:
            for name, data in report.output.items():
                self._log_folder.append(name, data)
        return reports

    def trial(self, league: League, game: GameSpec, stop: threading.Event) -> Report:
        files = game.bots[0].files
        assert files
        contents = {entry.digest: files.origin(entry).read_bytes() for entry in files.bundle.files}
        return self.call(play_trial, league, game, contents, stop=stop)

    def call(
        self, function: Callable[..., T], *arguments: object, stop: threading.Event | None = None
    ) -> T:
        if not (nodes := list(self._in_use)):
            raise ArenaError("the cluster has no node that can play")
        node = secrets.choice(nodes)
        return cast(T, self._check.run(node, stop or threading.Event(), function, *arguments))

    def _usable(self, nodes: list["Node"], given_up: dict["Node", str]) -> list["Node"]:
        for node, finding in self._check.follow(nodes).items():
            if reasons := finding.reasons():
                self._notice(f"Node {node.name} has joined, but cannot play: {'; '.join(reasons)}")
            else:
                self._notice(f"Node {node.name} has joined.")
                self._in_use.append(node)
        for node in list(self._in_use):
            if node not in nodes:
                self._notice(f"Node {node.name} has left.")
            elif cause := given_up.get(node):
                self._notice(f"Node {node.name} is left out, since no worker starts there: {cause}")
            else:
                continue
            self._in_use.remove(node)
        if self._check.pending:  # Each look at the nodes sends a new one more of its files.
            self._nodes_due = time.monotonic() + REPORT_EVERY
        return self._in_use


def _alive() -> list["Node"]:
    from arena.workers.ray.nodes import alive

    return alive()


def _check_room(league: League, where: str) -> None:
    largest = needs(league.bots)
    if not any(node.room.covers(largest) for node in _alive()):
        asking = [bot.name for bot in league.bots if not ONE_CORE.covers(needs([bot]))]
        games = f"the games of {', '.join(asking)}" if asking else "games"
        raise ArenaError(
            f"{games} need {largest}, which is more than {where} has. "
            "Ask for less in the league file, or use --ray with a cluster that has it."
        )
