"""The server's live standings, computed once for all watchers.

A slow watcher skips updates, so it never delays the server. The games are rated in a helper
process: SQLite and NumPy release the GIL hundreds of times for one rating, so a thread would keep
waiting for the games, and they for it.
"""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol, Self

from arena import helper_process
from arena.reports import messages
from arena.reports.values import Snapshot, Standings
from arena.results.values import Progress
from arena.v1 import arena_pb2 as pb

_POLL_INTERVAL = 0.02
_SHARE_OF_A_CORE = 0.25  # the most that rating may take, when there are hundreds of bots
_MIN_PERIOD = 0.25  # seconds from one update to the next
_MAX_PERIOD = 5.0  # the first rating reads every game, so it says nothing of the next one's cost
_ENDED = "the process that rates the games has ended. Start the server again"


class Watched(Protocol):
    """What a feed reads of a contest. `edition` rises with each change that a watcher would see."""

    @property
    def edition(self) -> int: ...

    @property
    def progress(self) -> Progress: ...


class Update(NamedTuple):
    edition: int  # the contest's
    standings: Standings
    message: pb.WatchStandingsResponse


class Feed:
    """Publishes an update whenever the contest changes, and a last one on exit.

    `show` is called on the event loop with each snapshot, so it must not block.
    """

    def __init__(self, path: Path, contest: Watched, show: Callable[[Snapshot], None]) -> None:
        self._path, self._contest, self._show = path, contest, show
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
        """Raise the error that stopped the feed, if any. Any thread may call this."""
        if self._failure:
            raise self._failure

    async def current(self) -> Update:
        """An update that includes all that has happened so far."""
        return await self.after(self._contest.edition - 1)

    async def after(self, edition: int) -> Update:
        """The newest update, once there is one that is newer than `edition`."""
        self.check()
        while self._update is None or self._update.edition <= edition:
            await self._published.wait()
            self.check()
        return self._update

    async def _run(self) -> None:
        try:
            with (
                ThreadPoolExecutor(1, "feed") as self._thread,
                helper_process.start(_rate, str(self._path)) as self._helper,
            ):
                while not self._ending.is_set():
                    changed = not self._update or self._update.edition != self._contest.edition
                    pause = await self._publish() if changed else _POLL_INTERVAL
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._ending.wait(), pause)
                await self._publish()
        except Exception as error:
            self._failure = error
            self._published.set()

    async def _publish(self) -> float:
        """Returns the seconds to wait before the next update."""
        started = time.monotonic()
        edition, progress = self._contest.edition, self._contest.progress
        snapshot, cost = await asyncio.wrap_future(self._thread.submit(self._ask))
        snapshot = snapshot._replace(progress=progress)  # newer than the file's
        self._update = Update(edition, snapshot.standings, messages.snapshot_message(snapshot))
        self._published.set()
        self._published = asyncio.Event()
        self._show(snapshot)
        period = min(max(_MIN_PERIOD, cost / _SHARE_OF_A_CORE), _MAX_PERIOD)
        return started + period - time.monotonic()

    def _ask(self) -> tuple[Snapshot, float]:
        assert self._helper.stdin
        with contextlib.suppress(OSError):  # it has ended, and `receive` says why
            os.write(self._helper.stdin.fileno(), b"?")
        snapshot, cost = helper_process.receive(self._helper, _ENDED)
        return snapshot, cost


def _rate(requests: BinaryIO, path: str) -> None:
    """In the helper: for each byte of input, send a snapshot and the CPU seconds that it took."""
    from arena.reports.follower import Follower  # the server itself needs no NumPy for this

    with Follower(Path(path)) as follower:
        while requests.read(1):
            started = time.process_time()
            helper_process.send((follower.current(), time.process_time() - started))
