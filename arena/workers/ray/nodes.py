"""Ray's nodes as they come and go, and the workers on them. Import it once Ray has started."""

import os
import pickle
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from arena.errors import ArenaError
from arena.model.bots import GameSpec
from arena.model.games import Fault, describe, one_line
from arena.model.leagues import League
from arena.seats.logs import LogFolder
from arena.workers.executor import (
    ONE_CORE,
    REPORT_EVERY,
    GameHost,
    Games,
    Report,
    Resources,
    needs,
    workers_for,
)
from arena.workers.ray import shipping
from arena.workers.ray.actors import CLOSING_SECONDS, THREADS, BatchSize, Worker
from arena.workers.ray.shipping import Call, Shipper, Transfer

_MAX_FAILURES = 3
_START_TIMEOUT = 20  # seconds, after which a worker that has not started may move to a free node
_LEFT = "its node, {}, left the cluster"


@dataclass(frozen=True)
class Node:
    id: str
    name: str
    room: Resources

    def placement(self, size: Resources) -> dict[str, Any]:
        """Ray's options for a task or an actor that must run here."""
        here = NodeAffinitySchedulingStrategy(self.id, soft=False)
        return {"num_cpus": size.cpus, "num_gpus": size.gpus, "scheduling_strategy": here}


@dataclass(frozen=True)
class Finding:
    """Why a node cannot play the league. Without a reason, it can."""

    trouble: str = ""
    faults: dict[str, Fault] = field(default_factory=dict)

    def reasons(self) -> list[str]:
        broken = [f"{name}: {fault.message}" for name, fault in self.faults.items()]
        return [self.trouble] if self.trouble else broken


def alive() -> list[Node]:
    """The nodes that have a core to give."""
    return [
        Node(
            node["NodeID"],
            f"{node['NodeManagerAddress']} ({node['NodeID'][:6]})",
            Resources(node["Resources"]["CPU"], node["Resources"].get("GPU", 0)),
        )
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"] and node["Resources"].get("CPU", 0) >= 1
    ]


def check_room(league: League, where: str) -> None:
    largest = needs(league.bots)
    if not any(node.room.covers(largest) for node in alive()):
        asking = [bot.name for bot in league.bots if not ONE_CORE.covers(needs([bot]))]
        games = f"the games of {', '.join(asking)}" if asking else "games"
        raise ArenaError(
            f"{games} need {largest}, which is more than {where} has. "
            "Ask for less in the league file, or use --ray with a cluster that has it."
        )


def free_room(nodes: list[Node]) -> dict[Node, Resources]:
    """What no job has reserved on each of these nodes."""
    free = ray._private.state.available_resources_per_node()  # type: ignore[no-untyped-call]
    rooms = {node: free.get(node.id, {}) for node in nodes}
    return {node: Resources(room.get("CPU", 0), room.get("GPU", 0)) for node, room in rooms.items()}


class NodeCheck:
    """The test that a node passes before it gets a game, so no bot pays for what it lacks."""

    def __init__(self, league: League, logs: LogFolder, shipper: Shipper) -> None:
        self.findings: dict[Node, Finding] = {}
        self.pending: dict[Node, tuple[Transfer, Any]] = {}  # with the call that is out
        self.league, self._logs, self._shipper = league, logs, shipper
        self._release, self._plugins = shipping.release(), shipping.plugin_versions(league)
        self._task: Any = ray.remote(checked_call())
        self._failures: Counter[Node] = Counter()

    def follow(self, nodes: list[Node]) -> dict[Node, Finding]:
        """Begin on the nodes that are new, and return the findings that have come in."""
        news = {}
        for node, (steps, reply) in list(self.pending.items()):
            if node not in nodes:
                del self.pending[node]
            elif ray.wait([reply], timeout=0)[0]:
                del self.pending[node]
                if finding := self._read(node, steps, reply):
                    news[node] = self.findings[node] = finding
        for node in nodes:
            if node not in self.findings and node not in self.pending:
                steps = self._steps(node)
                self.pending[node] = steps, next(steps)
        return news

    def wait(self, seconds: float) -> None:
        """Wait until there may be something for `follow` to do."""
        ray.wait([reply for _, reply in self.pending.values()], timeout=seconds)

    def run(self, node: Node, stop: threading.Event, *function_and_arguments: object) -> Any:
        """Make a call on a node that has been tried, and wait. Any thread may do this."""
        reply = self._caller(node, gpus=0)(*function_and_arguments)
        try:
            while not ray.wait([reply], timeout=REPORT_EVERY)[0]:
                if stop.is_set():
                    ray.cancel(reply, force=True)
            return ray.get(reply)
        except RayError as error:
            raise ArenaError(f"node {node.name} failed: {_error_line(error)}") from error

    def _caller(self, node: Node, gpus: float) -> Call:
        # It reserves no core, so a node that other jobs are using answers too.
        task = self._task.options(**node.placement(Resources(0, gpus)), max_retries=0)
        return lambda *call: task.remote(self._release, pickle.dumps(call))

    def _steps(self, node: Node) -> Transfer:
        """Send the bots' files, and then load the bots."""
        size = (workers_for(self.league, node.room) or [Resources(0, 0)])[0]
        bots = tuple(bot for bot in self.league.bots if size.covers(needs([bot])))
        league = replace(self.league, bots=bots)
        call = self._caller(node, size.gpus)
        yield from self._shipper.send(node, bots, call)
        make_host, cpus = self._shipper.host_maker(league), int(node.room.cpus)
        return (yield call(shipping.inspect, league, make_host, self._plugins, cpus))

    def _read(self, node: Node, steps: Transfer, reply: Any) -> Finding | None:
        try:
            if isinstance(answer := ray.get(reply), str):
                return Finding(answer)
            self.pending[node] = steps, steps.send(answer)
        except RayError as error:
            self._failures[node] += 1
            return Finding(_error_line(error)) if self._failures[node] >= _MAX_FAILURES else None
        except StopIteration as done:
            faults, output = done.value
            for name, data in output.items():
                self._logs.append(name, data)
            return Finding(faults=faults)
        return None


@dataclass(eq=False)
class _Actor:
    node: Node
    size: Resources
    actor: Any
    reply: Any  # to the call that is out, if there is one
    ready: bool = False
    warm: Sequence[str] = ()
    created: float = field(default_factory=time.monotonic)
    unsent: list[GameSpec] = field(default_factory=list)  # until their bundles are on its node
    transfer: Transfer | None = None  # of those bundles
    held: set[int] = field(default_factory=set)
    batch: BatchSize = field(default_factory=BatchSize)


class ActorPool:
    """The workers on Ray. Ray restarts and retries nothing: the loop plays lost games again."""

    def __init__(
        self,
        league: League,
        make_host: Callable[[], GameHost],
        most: int,
        shipper: Shipper | None = None,
    ) -> None:
        self.given_up: dict[Node, str] = {}  # where workers do not start, and why
        self._league, self._make_host, self._most = league, make_host, most
        self._shipper = shipper
        self._largest = needs(league.bots)
        # The second thread lets `close` in while `exchange` waits for a game.
        self._actor: Any = ray.remote(max_restarts=0, max_concurrency=2)(Worker)  # type: ignore[call-overload]
        self._actors: list[_Actor] = []
        self._failed_starts: Counter[Node] = Counter()
        self._reports: list[Report] = []

    @property
    def sizes(self) -> set[Resources]:
        """Those of the workers that are ready."""
        return {worker.size for worker in self._actors if worker.ready}

    @property
    def ready(self) -> int:
        return sum(worker.ready for worker in self._actors)

    def fill(self, nodes: list[Node]) -> None:
        """Fill these nodes with workers, and give up those on any other."""
        for worker in [worker for worker in self._actors if worker.node not in nodes]:
            self._remove(worker, _LEFT.format(worker.node.name))
        places = self._places({node: node.room for node in nodes if node not in self.given_up})
        places -= Counter((worker.node, worker.size) for worker in self._actors)
        free: Counter[tuple[Node, Resources]] = Counter()
        if places.total() > self._most - len(self._actors):  # There is a choice of places.
            free = places & self._places(free_room(nodes))
            self._stop_waiting(free)
        choices = [*free.elements(), *(places - free).elements()]
        large_first = sorted(choices, key=lambda place: place[1] != self._largest)
        no_large = all(worker.size != self._largest for worker in self._actors)
        if no_large and large_first and large_first[0][1] == self._largest:
            # After a large node has left, small workers may have filled every place.
            for worker in self._actors[self._most - 1 :]:
                self._remove(worker, "its worker made way for a larger one")
        for node, size in large_first[: self._most - len(self._actors)]:
            threads = None if THREADS in os.environ else f"{size.cpus:g}"
            actor = self._actor.options(**node.placement(size)).remote(self._make_host, threads)
            hello = actor.exchange.remote(pickle.dumps([]), False)
            self._actors.append(_Actor(node, size, actor, hello))

    def play(self, games: Games, wait: float, resting: int = 0) -> list[Report]:
        """Top up each worker that has reported, and wait up to `wait` seconds for news.

        The first `resting` workers, which are the largest, get no more games.
        """
        ready = self.ready
        for number, worker in enumerate(self._actors):
            if worker.reply is None:
                wanted = worker.batch.wanted(games.remaining, ready) if number >= resting else 0
                self._top_up(worker, games, wanted)
        working = self._actors[resting:]
        idle = {each.size for each in working if each.reply is None and not each.unsent}
        if games.drawing and self._largest in idle:
            wait = 0  # That worker can play any game, and more may be drawn at once.
        asked = {worker.reply: worker for worker in self._actors if worker.reply is not None}
        if not asked:
            time.sleep(wait)
        elif ray.wait(list(asked), timeout=wait)[0]:
            for reply in ray.wait(list(asked), num_returns=len(asked), timeout=0)[0]:
                self._read(asked[reply])
        reports, self._reports = self._reports, []
        return reports

    def close(self) -> None:
        """Let the workers stop their bots and tidy up. Ray ends them when the run disconnects."""
        if closing := [worker.actor.close.remote() for worker in self._actors if worker.ready]:
            ray.wait(closing, num_returns=len(closing), timeout=CLOSING_SECONDS)

    def _top_up(self, worker: _Actor, games: Games, wanted: int) -> None:
        """Send a worker games, or first their bots' files. Once closed, take back its queue."""
        if not worker.unsent:
            room = wanted - len(worker.held)
            worker.unsent = games.take(room, worker.held, worker.size.covers, worker.warm)
            worker.held.update(game.key for game in worker.unsent)
        if self._shipper and not games.closed:
            bots = [bot for game in worker.unsent for bot in game.bots]
            if self._shipper.unsent(worker.node, bots):
                # One worker at a time fetches for a node, so that a file crosses the network once.
                if not any(other.transfer for other in self._actors if other.node == worker.node):
                    call = worker.actor.call.remote
                    worker.transfer = self._shipper.send(worker.node, bots, call)
                    self._go_on_sending(worker, None)
                return
        if worker.held:
            packed, worker.unsent = pickle.dumps(worker.unsent), []
            worker.reply = worker.actor.exchange.remote(packed, games.closed)

    def _read(self, worker: _Actor) -> None:
        reply, worker.reply = worker.reply, None
        try:
            answer = ray.get(reply)
        except RayError as error:
            if worker.transfer and isinstance(error, RayTaskError):
                self._cannot_send(worker, _error_line(error))
                return
            if not worker.ready:
                self._failed_starts[worker.node] += 1
                if self._failed_starts[worker.node] > _MAX_FAILURES * worker.node.room.cpus:
                    self.given_up[worker.node] = _error_line(error)
            self._remove(worker, _why_lost(worker.node, error))
            return
        if worker.transfer:
            self._go_on_sending(worker, answer)
            return
        report: Report = pickle.loads(answer)
        if not worker.ready:
            worker.ready = True
            del self._failed_starts[worker.node]
        if report.lost and self._shipper:  # Something may have cleared the node's cache.
            self._shipper.forget(worker.node)
        worker.held.difference_update(report.keys())
        worker.warm = report.warm or worker.warm
        worker.batch.observe(len(report.records), report.seconds)
        self._reports.append(report)

    def _go_on_sending(self, worker: _Actor, answer: object) -> None:
        assert worker.transfer
        try:
            worker.reply = worker.transfer.send(answer)
        except StopIteration:
            worker.transfer = None
        except ArenaError as error:
            self._cannot_send(worker, str(error))

    def _cannot_send(self, worker: _Actor, cause: str) -> None:
        keys = [game.key for game in worker.unsent]
        worker.held.difference_update(keys)
        worker.unsent, worker.transfer = [], None
        cause = f"a bot's files did not reach node {worker.node.name}: {cause}"
        self._reports.append(Report(lost=dict.fromkeys(keys, cause)))

    def _places(self, rooms: dict[Node, Resources]) -> Counter[tuple[Node, Resources]]:
        """The workers that fit in this much room on each node."""
        return Counter(
            (node, size) for node, room in rooms.items() for size in workers_for(self._league, room)
        )

    def _stop_waiting(self, free: Counter[tuple[Node, Resources]]) -> None:
        """Give up a worker that has long waited for its node, if another node has room."""
        overdue = time.monotonic() - _START_TIMEOUT
        for worker in self._actors:
            elsewhere = (node != worker.node and size == worker.size for node, size in free)
            if not worker.ready and worker.created < overdue and any(elsewhere):
                self._remove(worker, "its node was busy")
                return

    def _remove(self, worker: _Actor, cause: str) -> None:
        self._actors.remove(worker)
        ray.kill(worker.actor)  # It may only be out of reach, and must not play on.
        self._reports.append(Report(lost=dict.fromkeys(worker.held, cause)))


def _why_lost(node: Node, error: RayError) -> str:
    if _out_of_memory(error):
        return f"{_error_line(error)}. Try fewer workers, or --workers 1"
    return "its worker died" if node in alive() else _LEFT.format(node.name)


def _out_of_memory(error: RayError) -> bool:
    """Whether Ray's memory monitor has ended the worker."""
    return isinstance(error, OutOfMemoryError) or "running low on memory" in str(error)


def _error_line(error: RayError) -> str:
    """One line of an error of Ray's, which may run to a page."""
    if _out_of_memory(error):
        return "Ray ended a worker because its machine was short of memory"
    if isinstance(error, RayTaskError):
        return one_line(describe(error.cause))
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return lines[-1][:300] if lines else type(error).__name__


def checked_call() -> Callable[[str, bytes], object]:
    """Ray sends a nested function whole, so this one runs where our package is missing, too."""

    def call(release: str, packed: bytes) -> object:
        try:
            from arena.workers.ray import shipping

            found = shipping.release()
        except Exception as error:
            return f"it lacks powergrid-arena {release}: {error}"
        if found != release:
            return f"it has powergrid-arena {found}, and this machine has {release}"
        shipping.regain_working_folder()
        function, *arguments = pickle.loads(packed)
        return function(*arguments)

    return call
