"""One Ray actor for each game played at once. Import it only once `launch` has started Ray."""

import pickle
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError

from arena.executors.game_host import GameHost
from arena.executors.ray.batches import BatchSize
from arena.executors.ray.node_check import MAX_FAILURES, Node, last_words
from arena.executors.ray.worker import REPORT_EVERY, Report, Worker
from arena.executors.resources import Resources, needs, workers_for
from arena.model.league import League
from arena.tournament.backlog import Backlog

_CLOSING_SECONDS = 2


@dataclass(eq=False)
class _Member:
    node: Node
    size: Resources
    actor: Any
    reply: Any  # to the call that is out, if there is one
    ready: bool = False
    held: set[int] = field(default_factory=set)
    batch: BatchSize = field(default_factory=BatchSize)


class ActorPool:
    """Ray restarts and retries nothing here: the backlog counts each loss and deals again."""

    def __init__(self, league: League, make_host: Callable[[], GameHost], most: int) -> None:
        self.given_up: dict[Node, str] = {}  # where workers do not start, and why
        self._league, self._make_host, self._most = league, make_host, most
        self._largest = needs(league.bots)
        # The second thread lets `close` in while `exchange` waits for a game.
        self._actor: Any = ray.remote(max_restarts=0, max_concurrency=2)(Worker)  # type: ignore[call-overload]
        self._members: list[_Member] = []
        self._false_starts: Counter[Node] = Counter()
        self._lost: list[Report] = []

    @property
    def sizes(self) -> set[Resources]:
        """Those of the workers that are ready."""
        return {member.size for member in self._members if member.ready}

    def staff(self, nodes: list[Node]) -> None:
        """Fill these nodes with workers, and give up those on any other."""
        for member in [member for member in self._members if member.node not in nodes]:
            self._dismiss(member, f"its node, {member.node.name}, left the cluster")
        places = Counter(
            (node, size)
            for node in nodes
            if node not in self.given_up
            for size in workers_for(self._league, node.room)
        )
        places -= Counter((member.node, member.size) for member in self._members)
        large_first = sorted(places.elements(), key=lambda place: place[1] != self._largest)
        no_large = all(member.size != self._largest for member in self._members)
        if no_large and large_first and large_first[0][1] == self._largest:
            # After a large node has left, small workers may have filled every place.
            for member in self._members[self._most - 1 :]:
                self._dismiss(member, "its worker made way for a larger one")
        for node, size in large_first[: self._most - len(self._members)]:
            actor = self._actor.options(**node.placement(size)).remote(self._make_host)
            hello = actor.exchange.remote(pickle.dumps([]), False)
            self._members.append(_Member(node, size, actor, hello))

    def deal(self, backlog: Backlog, *, recall: bool) -> None:
        """Top up each worker that has reported. With `recall`, have them start no more games."""
        workers = sum(member.ready for member in self._members)
        for member in self._members:
            if member.reply is not None:
                continue
            wanted = 0 if recall else member.batch.wanted(backlog.unfinished, workers)
            large = member.size == self._largest
            games = backlog.take(wanted - len(member.held), member.held, large=large)
            member.held.update(game.key for game in games)
            if member.held:
                member.reply = member.actor.exchange.remote(pickle.dumps(games), recall)

    def collect(self, *, wait: bool) -> list[Report]:
        asked = {member.reply: member for member in self._members if member.reply is not None}
        seconds = REPORT_EVERY if wait else 0
        replies: list[Any] = []
        if not asked:
            time.sleep(seconds)
        elif ray.wait(list(asked), timeout=seconds)[0]:
            replies, _ = ray.wait(list(asked), num_returns=len(asked), timeout=0)
        reports = [report for reply in replies if (report := self._read(asked[reply]))]
        lost, self._lost = self._lost, []
        return reports + lost

    @property
    def has_idlers(self) -> bool:
        """Whether a worker that can play any game has none."""
        return any(m.reply is None and m.size == self._largest for m in self._members)

    def close(self) -> None:
        """Let the workers stop their bots and tidy up. Ray ends them when the run disconnects."""
        if closing := [member.actor.close.remote() for member in self._members if member.ready]:
            ray.wait(closing, num_returns=len(closing), timeout=_CLOSING_SECONDS)

    def _read(self, member: _Member) -> Report | None:
        reply, member.reply = member.reply, None
        try:
            report: Report = pickle.loads(ray.get(reply))
        except RayError as error:
            if not member.ready:
                self._false_starts[member.node] += 1
                if self._false_starts[member.node] > MAX_FAILURES * member.node.room.cpus:
                    self.given_up[member.node] = last_words(error)
            fate = "ran out of memory" if isinstance(error, OutOfMemoryError) else "died"
            self._dismiss(member, f"its worker {fate}")
            return None
        if not member.ready:
            member.ready = True
            del self._false_starts[member.node]
        member.held.difference_update(report.keys())
        member.batch.observe(len(report.records), report.seconds)
        return report

    def _dismiss(self, member: _Member, cause: str) -> None:
        self._members.remove(member)
        ray.kill(member.actor)  # it may only be out of reach, and must not play on
        self._lost.append(Report(lost=dict.fromkeys(member.held, cause)))
