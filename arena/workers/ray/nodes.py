"""Ray's nodes as they come and go. Import it only once `launch` has started Ray."""

import os
import pickle
import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from arena.errors import ArenaError
from arena.model.bots import token_names
from arena.model.games import Fault, describe, one_line
from arena.model.leagues import League
from arena.seats.logs import LogFolder
from arena.workers.executor import REPORT_EVERY, GameHost, Resources, needs, workers_for
from arena.workers.ray import shipping
from arena.workers.ray.shipping import Call, Shipper, Transfer

MAX_FAILURES = 3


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


def free_room() -> dict[str, Resources]:
    """What no job has reserved on each node, by its id."""
    free = ray._private.state.available_resources_per_node()  # type: ignore[no-untyped-call]
    return {id: Resources(room.get("CPU", 0), room.get("GPU", 0)) for id, room in free.items()}


def host_on_a_node(league: League, shipper: Shipper) -> Callable[[], GameHost]:
    return partial(shipping.NodeHost, league, _tokens(league), shipper.extended)


class NodeCheck:
    """Tries each node of a cluster before it gets a game, so no bot pays for what a node lacks."""

    def __init__(self, league: League, logs: LogFolder, shipper: Shipper) -> None:
        self.findings: dict[Node, Finding] = {}
        self.pending: dict[Node, tuple[Transfer, Any]] = {}  # with the call that is out
        self._league, self._logs, self._shipper = league, logs, shipper
        self._release, self._plugins = shipping.release(), shipping.plugin_versions(league)
        self._task: Any = ray.remote(_checked_call())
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
        """Until there may be something for `follow` to do."""
        ray.wait([reply for _, reply in self.pending.values()], timeout=seconds)

    def narrow(self, league: League) -> None:
        """Go on with a league that has left some bots out."""
        self._league = league
        for node, finding in self.findings.items():
            faults = {name: fault for name, fault in finding.faults.items() if league.find(name)}
            self.findings[node] = replace(finding, faults=faults)

    def run(self, node: Node, stop: threading.Event, *function_and_arguments: object) -> Any:
        """Make a call on a node that has been tried, and wait. Any thread may do this."""
        reply = self._caller(node, gpus=0)(*function_and_arguments)
        try:
            while not ray.wait([reply], timeout=REPORT_EVERY)[0]:
                if stop.is_set():
                    ray.cancel(reply, force=True)
            return ray.get(reply)
        except RayError as error:
            raise ArenaError(f"node {node.name} failed: {error_line(error)}") from error

    def _caller(self, node: Node, gpus: float) -> Call:
        # It reserves no core, so a node that other jobs are using answers too.
        task = self._task.options(**node.placement(Resources(0, gpus)), max_retries=0)
        return lambda *call: task.remote(self._release, pickle.dumps(call))

    def _steps(self, node: Node) -> Transfer:
        """Send the bots' files, and then load the bots."""
        size = (workers_for(self._league, node.room) or [Resources(0, 0)])[0]
        bots = tuple(bot for bot in self._league.bots if size.covers(needs([bot])))
        league = replace(self._league, bots=bots)
        call = self._caller(node, size.gpus)
        yield from self._shipper.send(node, bots, call)
        files, cpus = self._shipper.extended, int(node.room.cpus)
        return (yield call(shipping.inspect, league, _tokens(league), files, self._plugins, cpus))

    def _read(self, node: Node, steps: Transfer, reply: Any) -> Finding | None:
        try:
            if isinstance(answer := ray.get(reply), str):
                return Finding(answer)
            self.pending[node] = steps, steps.send(answer)
        except RayError as error:
            self._failures[node] += 1
            return Finding(error_line(error)) if self._failures[node] >= MAX_FAILURES else None
        except StopIteration as done:
            return self._finding(*done.value)
        return None

    def _finding(self, faults: dict[str, Fault], output: dict[str, bytes]) -> Finding:
        for name, data in output.items():
            self._logs.append(name, data)
        return Finding(faults=faults)


def is_out_of_memory(error: RayError) -> bool:
    """Whether Ray's memory monitor has ended the worker."""
    return isinstance(error, OutOfMemoryError) or "running low on memory" in str(error)


def error_line(error: RayError) -> str:
    """One line of an error of Ray's, which may run to a page."""
    if is_out_of_memory(error):
        return "Ray ended a worker because its machine was short of memory"
    if isinstance(error, RayTaskError):
        return one_line(describe(error.cause))
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return lines[-1][:300] if lines else type(error).__name__


def _tokens(league: League) -> dict[str, str]:
    return {name: os.environ[name] for name in token_names(league.bots) if name in os.environ}


def _checked_call() -> Callable[[str, bytes], object]:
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
