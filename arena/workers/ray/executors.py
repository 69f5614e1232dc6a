"""Choosing an executor, and the one that plays on the user's cluster."""

import importlib.util
import secrets
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from arena.errors import ArenaError, InputError
from arena.model.bots import GameSpec
from arena.model.games import Fault
from arena.model.leagues import League
from arena.seats.logs import LogFolder
from arena.workers.executor import REPORT_EVERY, Executor, Games, Inline, Report, T, cores, needs
from arena.workers.head_start import HeadStart
from arena.workers.ray import start
from arena.workers.ray.actors import NODES_EVERY
from arena.workers.ray.private import ThisMachine
from arena.workers.ray.shipping import Shipper, play_trial

if TYPE_CHECKING:
    from arena.workers.ray.nodes import ActorPool, Node, NodeCheck


_MAX_WORKERS_PER_CORE = 32
_INSTALL = "Install the same powergrid-arena on every node, beside the Ray that runs there."
_NO_RAY = "Ray is not installed, and there may be none for this system or this Python"


def choose_executor(
    workers: int | None,
    cluster: str | None,
    logs: Path,
    notice: Callable[[str], None],
    *,
    head_start: bool = True,
) -> Executor:
    """Without `workers`, it fills the machine or the cluster. Nothing is started yet.

    Without `head_start`, filling the machine means that every game waits for Ray.
    """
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
    if workers is None and head_start:
        return HeadStart(logs, notice)
    if count > most:
        raise InputError(f"--workers may be {most} at most on this machine, not {count}")
    if count > cores():
        shared = "1 core" if cores() == 1 else f"{cores()} cores"
        notice(
            f"Warning: {count} workers share {shared}. "
            "A bot that waits for a core is on its clock, so it may time out."
        )
    return ThisMachine(workers, logs)


class Cluster(Executor):
    """The user's cluster. A node that cannot play is an error at the start, and left out later.

    What imports Ray is imported late, once `start` has configured it.
    """

    _check: "NodeCheck"

    def __init__(
        self, address: str, notice: Callable[[str], None], workers: int | None, logs: Path
    ) -> None:
        self._workers, self._logs = workers, logs
        self._cleanup = ExitStack()
        self._actors: ActorPool | None = None
        self._nodes_due = 0.0
        self._address, self._notice = address, notice
        self._log_folder = LogFolder(logs)
        self._in_use: list[Node] = []
        self._aborted = False

    def abort(self) -> None:
        self._aborted = True

    def close(self) -> None:
        self._cleanup.close()

    @property
    def waiting(self) -> str:
        if self._actors is None or self._largest in self._actors.sizes:
            return ""
        if any(node.room.covers(self._largest) for node in self._in_use):
            return "waiting for the cluster to start a worker"
        return f"waiting for a node with {self._largest}"

    @property
    def ready(self) -> int:
        return self._actors.ready if self._actors else 0

    def load(self, league: League) -> dict[str, Fault]:
        self._shipper = Shipper(league.bots)
        if start.is_in_a_jobs_folder(self._logs):
            self._notice(
                "Warning: Ray deletes a job's folder. Use --results to store games elsewhere."
            )
        self._cleanup.enter_context(start.existing_ray(self._address))
        from arena.workers.ray.nodes import NodeCheck, check_room

        check_room(league, "any node of the cluster")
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
        assert self._actors
        if not games.closed and time.monotonic() >= self._nodes_due:
            self._nodes_due = time.monotonic() + NODES_EVERY
            self._actors.fill(self._usable(_alive(), self._actors.given_up))
        reports = self._actors.play(games, wait)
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
        """Those of the living nodes to play on now. No worker starts on those `given_up`."""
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
