"""One Ray actor for each game played at once. Import it only once Ray has been started."""

import math
import os
import pickle
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from arena.errors import ArenaError
from arena.model.bots import GameSpec
from arena.model.games import failed_to_answer
from arena.model.leagues import League
from arena.workers.executor import (
    REPORT_EVERY,
    GameHost,
    Games,
    Report,
    Resources,
    needs,
    workers_for,
)
from arena.workers.ray.nodes import (
    MAX_FAILURES,
    Node,
    alive,
    error_line,
    free_room,
    is_out_of_memory,
)
from arena.workers.ray.shipping import Shipper, Transfer

_QUEUED_SECONDS = 0.5  # over two reports' worth, so that no worker idles while the loop pauses
_MAX_QUEUED = 2000
_GROWTH = 4
_SMOOTHING = 0.5


class BatchSize:
    """Follows one worker's pace. The size starts at one game, and stays there for slow bots."""

    def __init__(self) -> None:
        self._size = 1
        self._game_seconds: float | None = None

    def observe(self, games: int, seconds: float) -> None:
        """The worker has spent `seconds` on finishing `games`."""
        if not games:
            return
        pace = seconds / games
        if self._game_seconds is not None:
            pace = _SMOOTHING * pace + (1 - _SMOOTHING) * self._game_seconds
        self._game_seconds = pace
        fitting = int(_QUEUED_SECONDS / pace) if pace else _MAX_QUEUED
        self._size = max(1, min(fitting, self._size * _GROWTH, _MAX_QUEUED))

    def wanted(self, unfinished: int, workers: int) -> int:
        """The games to hold now. Near the end, a fair share, so that all finish together."""
        return max(1, min(self._size, math.ceil(unfinished / workers)))


# One of Ray's workers. It plays in a thread, so that it can report while a game goes on.


THREADS = "OMP_NUM_THREADS"
_MAX_WAIT = 1.0  # seconds; a game that has waited this long is given back for another worker


class Worker:
    """A Ray actor that plays one game at a time.

    Its calls take and give pickles, since Ray's own pickler is several times slower.
    """

    def __init__(self, make_host: Callable[[], GameHost], rays_threads: str | None = None) -> None:
        """`rays_threads` is what Ray gives `OMP_NUM_THREADS` here, unless the user has set that."""
        self._host = make_host()
        if rays_threads and os.environ.get(THREADS) == rays_threads:
            self._host.hide(THREADS)  # it suits the largest bot, and each must get its own number
        self._changed = threading.Condition()
        self._queue: deque[tuple[float, GameSpec]] = deque()
        self._playing = False
        self._report = Report()
        threading.Thread(target=self._keep_playing, daemon=True).start()

    def exchange(self, packed_games: bytes, recall: bool) -> bytes:
        """Take more games or, with `recall`, give back the queued ones. Answers with a `Report`.

        The answer comes when there is nothing left to play, or else within `REPORT_EVERY` of there
        being something to tell.
        """
        games, now = pickle.loads(packed_games), time.monotonic()
        with self._changed:
            self._queue.extend((now, game) for game in games)
            if recall:
                self._give_back()
            self._changed.notify_all()
            while self._queue or self._playing:
                self._changed.wait(REPORT_EVERY)
                if self._queue and time.monotonic() - self._queue[0][0] > _MAX_WAIT:
                    self._give_back()
                if self._report.keys():
                    break
            report, self._report = self._report, Report()
        report.output = self._host.take_output()
        return pickle.dumps(report)

    def call(self, function: Callable[..., object], *arguments: object) -> object:
        return function(*arguments)

    def close(self) -> None:
        with self._changed:
            self._give_back()
        self._host.close()

    def _keep_playing(self) -> None:
        while True:
            with self._changed:
                while not self._queue:
                    self._changed.notify_all()
                    self._changed.wait()
                _, game = self._queue.popleft()
                self._playing = True
            played = self._host.report(game)
            with self._changed:
                self._playing = False
                self._report.records += played.records
                self._report.lost |= played.lost
                self._report.seconds += played.seconds
                self._report.warm = played.warm
                if any(map(failed_to_answer, played.records)):  # its games may be postponed now
                    self._give_back()

    def _give_back(self) -> None:
        self._report.not_begun += [game.key for _, game in self._queue]
        self._queue.clear()


# One Ray actor for each game played at once. Import it only once `launch` has started Ray.


_LEFT = "its node, {}, left the cluster"
_CLOSING_SECONDS = 2
_START_TIMEOUT = 20  # seconds, after which a worker that has not started may move to a free node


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
        self._lost: list[Report] = []

    @property
    def sizes(self) -> set[Resources]:
        """Those of the workers that are ready."""
        return {worker.size for worker in self._actors if worker.ready}

    def fill(self, nodes: list[Node]) -> None:
        """Fill these nodes with workers, and give up those on any other."""
        for worker in [worker for worker in self._actors if worker.node not in nodes]:
            self._remove(worker, _LEFT.format(worker.node.name))
        places = Counter(
            (node, size)
            for node in nodes
            if node not in self.given_up
            for size in workers_for(self._league, node.room)
        )
        places -= Counter((worker.node, worker.size) for worker in self._actors)
        free: Counter[tuple[Node, Resources]] = Counter()
        if places.total() > self._most - len(self._actors):  # so there is a choice
            free = places & self._free_places(nodes)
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

    def deal(self, waiting: Games) -> None:
        """Top up each worker that has reported. Once closed, take back what is queued."""
        workers = sum(worker.ready for worker in self._actors)
        for worker in self._actors:
            if worker.reply is not None:
                continue
            wanted = worker.batch.wanted(waiting.remaining, workers) - len(worker.held)
            if not worker.unsent:
                worker.unsent = waiting.take(wanted, worker.held, worker.size.covers, worker.warm)
                worker.held.update(game.key for game in worker.unsent)
            bots = [bot for game in worker.unsent for bot in game.bots] if self._shipper else []
            if (
                self._shipper
                and not waiting.closed
                and not self._shipper.has_sent(worker.node, bots)
            ):
                # One worker at a time fetches for a node, so that a file crosses the network once.
                if not any(other.transfer for other in self._actors if other.node == worker.node):
                    worker.transfer = self._shipper.send(
                        worker.node, bots, worker.actor.call.remote
                    )
                    self._go_on_sending(worker, None)
            elif worker.held:
                games, worker.unsent = pickle.dumps(worker.unsent), []
                worker.reply = worker.actor.exchange.remote(games, waiting.closed)

    def collect(self, seconds: float) -> list[Report]:
        asked = {worker.reply: worker for worker in self._actors if worker.reply is not None}
        replies: list[Any] = []
        if not asked:
            time.sleep(seconds)
        elif ray.wait(list(asked), timeout=seconds)[0]:
            replies, _ = ray.wait(list(asked), num_returns=len(asked), timeout=0)
        reports = [report for reply in replies if (report := self._read(asked[reply]))]
        lost, self._lost = self._lost, []
        return reports + lost

    @property
    def has_idle_worker(self) -> bool:
        """Whether a worker that can play any game has none."""
        return any(
            worker.reply is None and not worker.unsent and worker.size == self._largest
            for worker in self._actors
        )

    def close(self) -> None:
        """Let the workers stop their bots and tidy up. Ray ends them when the run disconnects."""
        if closing := [worker.actor.close.remote() for worker in self._actors if worker.ready]:
            ray.wait(closing, num_returns=len(closing), timeout=_CLOSING_SECONDS)

    def _read(self, worker: _Actor) -> Report | None:
        reply, worker.reply = worker.reply, None
        try:
            answer = ray.get(reply)
        except RayError as error:
            if worker.transfer and isinstance(error, RayTaskError):
                self._cannot_send(worker, error_line(error))
                return None
            if not worker.ready:
                self._failed_starts[worker.node] += 1
                if self._failed_starts[worker.node] > MAX_FAILURES * worker.node.room.cpus:
                    self.given_up[worker.node] = error_line(error)
            self._remove(worker, _why_lost(worker.node, error))
            return None
        if worker.transfer:
            self._go_on_sending(worker, answer)
            return None
        report: Report = pickle.loads(answer)
        if not worker.ready:
            worker.ready = True
            del self._failed_starts[worker.node]
        if report.lost and self._shipper:  # something may have cleared the node's cache
            self._shipper.forget(worker.node)
        worker.held.difference_update(report.keys())
        worker.warm = report.warm or worker.warm
        worker.batch.observe(len(report.records), report.seconds)
        return report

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
        self._lost.append(Report(lost=dict.fromkeys(keys, cause)))

    def _free_places(self, nodes: list[Node]) -> Counter[tuple[Node, Resources]]:
        """The workers that could start at once, beside whatever else the cluster is running."""
        rooms = free_room()
        return Counter(
            (node, size)
            for node in nodes
            if node.id in rooms
            for size in workers_for(self._league, rooms[node.id])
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
        ray.kill(worker.actor)  # it may only be out of reach, and must not play on
        self._lost.append(Report(lost=dict.fromkeys(worker.held, cause)))


def _why_lost(node: Node, error: RayError) -> str:
    if is_out_of_memory(error):
        return f"{error_line(error)}. Try fewer workers, or --workers 1"
    return "its worker died" if node in alive() else _LEFT.format(node.name)
