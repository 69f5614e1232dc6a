"""Workers on Ray: on one that the run starts for itself, or on the user's cluster."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from arena.errors import ArenaError
from arena.executors.game_host import GameHost
from arena.executors.ray import launch, shipping, sweeper
from arena.executors.ray.worker import REPORT_EVERY, Report
from arena.executors.resources import cores, needs
from arena.model.league import League
from arena.model.record import Fault
from arena.seats.logs import LogFolder
from arena.tournament.backlog import Backlog
from arena.tournament.stopping import Stop

if TYPE_CHECKING:  # these import Ray, which must wait until `launch` has configured it
    from arena.executors.ray.actor_pool import ActorPool
    from arena.executors.ray.node_check import Node, NodeCheck

_SURVEY_EVERY = 1.0


class _OnRay:
    def __init__(self, workers: int | None, logs: Path, stop: Stop, cleanup: ExitStack) -> None:
        self._workers, self._logs, self._stop, self._cleanup = workers, logs, stop, cleanup
        self._fleet: ActorPool | None = None
        self._survey_due = 0.0

    def play(self, backlog: Backlog) -> list[Report]:
        assert self._fleet
        if not self._stop.asked and time.monotonic() >= self._survey_due:
            self._fleet.staff(self._usable_nodes(self._fleet))
            self._survey_due = time.monotonic() + _SURVEY_EVERY
        self._fleet.deal(backlog, recall=self._stop.asked)
        passing_over = backlog.drawing and self._fleet.has_idlers and not self._stop.asked
        return self._fleet.collect(wait=not passing_over)

    def _usable_nodes(self, fleet: "ActorPool") -> list["Node"]:
        raise NotImplementedError


class ThisMachine(_OnRay):
    """Bots are loaded before Ray starts, so a broken one is reported without that wait."""

    @property
    def waiting(self) -> str:
        if self._fleet is None:
            return "starting Ray"
        return "" if self._fleet.sizes else "starting the workers"

    def load(self, league: League) -> dict[str, Fault]:
        with closing(GameHost(league, self._logs)) as host:
            return host.load(at_once=min(self._workers or cores(), cores()))

    def start(self, league: League, games: int) -> None:
        largest = needs(league.bots)
        cpus = math.ceil(self._workers * largest.cpus) if self._workers else cores()
        self._cleanup.enter_context(launch.own_ray(cpus))
        from arena.executors.ray.actor_pool import ActorPool
        from arena.executors.ray.node_check import alive

        _check_room(league, alive(), "this machine")
        make_host = partial(GameHost, league, self._logs.absolute())
        self._fleet = ActorPool(league, make_host, min(self._workers or cpus, games))
        self._cleanup.callback(self._fleet.close)

    def _usable_nodes(self, fleet: "ActorPool") -> list["Node"]:
        from arena.executors.ray.node_check import alive

        for cause in fleet.given_up.values():
            raise ArenaError(f"Ray's workers do not start: {cause}. --workers 1 needs no Ray.")
        if not (nodes := alive()):
            raise ArenaError("Ray has stopped. No bot is blamed; run again to go on.")
        return nodes


class Cluster(_OnRay):
    """Every node that is there at the start must be able to play. One that joins later may not."""

    _inspector: "NodeCheck"

    def __init__(
        self,
        address: str,
        notice: Callable[[str], None],
        workers: int | None,
        logs: Path,
        stop: Stop,
        cleanup: ExitStack,
    ) -> None:
        super().__init__(workers, logs, stop, cleanup)
        self._address, self._notice = address, notice
        self._log_folder = LogFolder(logs)
        self._in_use: list[Node] = []

    @property
    def waiting(self) -> str:
        if self._fleet is None or self._largest in self._fleet.sizes:
            return ""
        if any(self._largest.fits(node.room) for node in self._in_use):
            return "waiting for the cluster to start a worker"
        return f"waiting for a node with {self._largest}"

    def load(self, league: League) -> dict[str, Fault]:
        with sweeper.swept_folder() as parcel:
            shipping.pack(league.bots, Path(parcel))
            self._cleanup.enter_context(launch.existing_ray(self._address, Path(parcel)))
        from arena.executors.ray.node_check import NodeCheck, alive

        _check_room(league, alive(), "any node of the cluster")
        self._inspector = inspector = NodeCheck(league, self._log_folder)
        inspector.follow(alive())
        while inspector.pending:
            time.sleep(REPORT_EVERY)
            inspector.follow(alive())
        findings = inspector.findings.items()
        if troubles := [f"\n  {node.name}: {it.trouble}" for node, it in findings if it.trouble]:
            raise ArenaError(
                f"some nodes cannot play:{''.join(troubles)}\n"
                "Install the same powergrid-arena on every node, beside the Ray that runs there."
            )
        return {
            name: replace(fault, message=f"on node {node.name}: {fault.message}")
            for node, finding in findings
            for name, fault in finding.faults.items()
        }

    def start(self, league: League, games: int) -> None:
        from arena.executors.ray.actor_pool import ActorPool
        from arena.executors.ray.node_check import host_on_a_node

        self._inspector.excuse(league)
        self._largest = needs(league.bots)
        self._in_use = list(self._inspector.findings)
        most = min(self._workers or sys.maxsize, games)
        self._fleet = ActorPool(league, host_on_a_node(league), most)
        self._cleanup.callback(self._fleet.close)

    def play(self, backlog: Backlog) -> list[Report]:
        reports = super().play(backlog)
        for report in reports:
            for name, data in report.output.items():
                self._log_folder.append(name, data)
        return reports

    def _usable_nodes(self, fleet: "ActorPool") -> list["Node"]:
        from arena.executors.ray.node_check import alive

        nodes = alive()
        for node, finding in self._inspector.follow(nodes).items():
            if reasons := finding.reasons():
                self._notice(f"Node {node.name} has joined, but cannot play: {'; '.join(reasons)}")
            else:
                self._notice(f"Node {node.name} has joined.")
                self._in_use.append(node)
        for node in list(self._in_use):
            if node not in nodes:
                self._notice(f"Node {node.name} has left.")
            elif cause := fleet.given_up.get(node):
                self._notice(f"Node {node.name} is left out, since no worker starts there: {cause}")
            else:
                continue
            self._in_use.remove(node)
        return self._in_use


def _check_room(league: League, nodes: list["Node"], where: str) -> None:
    largest = needs(league.bots)
    if not any(largest.fits(node.room) for node in nodes):
        asking = [bot.name for bot in league.bots if (bot.cpus or 0) > 1 or bot.gpus]
        games = f"the games of {', '.join(asking)}" if asking else "games"
        raise ArenaError(
            f"{games} need {largest}, which is more than {where} has. "
            "Ask for less in the league file, or use --ray with a cluster that has it."
        )
