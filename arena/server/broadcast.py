"""A contest's live standings, rated once for everybody who watches."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from arena.errors import ArenaError
from arena.reports import protobuf
from arena.reports.league_reader import FileReader, Query, ReaderProcess, Report, reader_process
from arena.reports.standings import Snapshot, Standings
from arena.server.contest import Contest
from arena.v1 import arena_pb2 as pb

T = TypeVar("T")

_POLL_INTERVAL = 0.02
_SHARE_OF_A_CORE = 0.25  # the most that rating may take, when there are hundreds of bots
_MIN_PERIOD = 0.25  # seconds from one update to the next
_MAX_PERIOD = 5.0  # the first rating reads every game, so it says nothing of the next one's cost


@dataclass(frozen=True)
class Update:
    """The standings at one `edition` of the contest."""

    edition: int
    standings: Standings
    message: bytes  # a `WatchStandingsResponse`, serialised once for all watchers

    @cached_property
    def whole(self) -> pb.GetStandingsResponse:
        """The table with all its details, made once however many callers ask."""
        return protobuf.report_message(Report(self.standings))


class Broadcast:
    """The live standings: an update whenever the contest changes, and a last one on exit.

    They are rated once for all watchers. A slow watcher skips updates, so it delays nobody.
    `show` is called on the event loop with each snapshot, so it must not block. The games are
    rated in the process of the `page`, or in one of their own if there is no page.
    """

    def __init__(
        self,
        path: Path,
        contest: Contest,
        show: Callable[[Snapshot], None],
        page: ReaderProcess | None = None,
    ) -> None:
        self._path, self._contest, self._show = path, contest, show
        self._page = page
        self._own: ReaderProcess | None = None
        self._starting = threading.Lock()
        self._update: Update | None = None
        self._failure: Exception | None = None
        self._published = asyncio.Event()
        self._ending = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        self._ending.set()
        await self._task
        if kind is None:
            self.check()

    def check(self) -> None:
        """Raise the error that stopped the broadcast, if any. Any thread may call this."""
        if self._failure:
            raise self._failure

    async def current(self) -> Update:
        """An update that includes all that has happened so far."""
        return await self.after(self._contest.registry.edition - 1)

    async def after(self, edition: int) -> Update:
        """The newest update, once there is one that is newer than `edition`."""
        self.check()
        while self._update is None or self._update.edition <= edition:
            await self._published.wait()
            self.check()
        return self._update

    def answer(self, query: Query) -> pb.GetStandingsResponse:
        """What an update does not hold. This blocks, so call it off the event loop."""
        return self._call(_answer, query)

    async def _run(self) -> None:
        try:
            with ExitStack() as self._stack:
                while not self._ending.is_set():
                    pause = _POLL_INTERVAL
                    if not self._update or self._update.edition != self._contest.registry.edition:
                        pause = await self._publish()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._ending.wait(), pause)
                await self._publish()
        except Exception as error:
            self._failure = error
            self._published.set()

    async def _publish(self) -> float:
        """Returns the seconds to wait before the next update."""
        started = time.monotonic()
        edition, progress = self._contest.registry.edition, self._contest.progress
        snapshot, cost = await asyncio.to_thread(self._call, _snapshot)
        snapshot = snapshot._replace(progress=progress)  # This is newer than the file's.
        message = protobuf.snapshot_message(snapshot).SerializeToString()
        self._update = Update(edition, snapshot.standings, message)
        self._contest.standings = snapshot.standings
        self._published.set()
        self._published = asyncio.Event()
        self._show(snapshot)
        period = min(max(_MIN_PERIOD, cost / _SHARE_OF_A_CORE), _MAX_PERIOD)
        return started + period - time.monotonic()

    def _call(self, function: Callable[..., T], *args: object) -> T:
        if page := self._page:
            with suppress(ArenaError):  # The contest goes on even if the page's process has died.
                return page.call(function, *args)
            self._page = None
        with self._starting:
            self._own = self._own or self._stack.enter_context(reader_process(self._path))
        return self._own.call(function, *args)


def _snapshot(reader: FileReader) -> tuple[Snapshot, float]:
    """In the reader's process: a snapshot, and the CPU seconds that it took."""
    started = time.thread_time()
    return reader.snapshot(), time.thread_time() - started


def _answer(reader: FileReader, query: Query) -> pb.GetStandingsResponse:
    return protobuf.report_message(reader.answer(query))
