"""The standings, worked out once for any number of watchers. Nobody's slowness reaches it."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from arena.server.contest import Contest
from arena.server.snapshots import Snapshot
from arena.standings import messages
from arena.standings.messages import Scene
from arena.standings.values import Standings
from arena.v1 import arena_pb2 as pb

_PERIOD = 0.25  # seconds from one issue to the next, at least
_POLL_INTERVAL = 0.02
_SHARE_OF_A_CORE = 0.25  # the most that rating may take, when there are hundreds of bots
_LONGEST_REST = 5.0  # the first snapshot reads every game, and says nothing of the next one's cost


class Update(NamedTuple):
    edition: int  # the contest's
    standings: Standings
    message: pb.WatchStandingsResponse


class Feed:
    """`show` is given each new scene, and must not wait for anything."""

    def __init__(
        self,
        contest: Contest,
        take: Callable[[], Awaitable[Snapshot]],
        show: Callable[[Scene], None],
    ) -> None:
        self._contest = contest
        self._take = take
        self._show = show
        self._issue: Update | None = None
        self._published = asyncio.Event()
        self._ending = asyncio.Event()

    async def run(self) -> None:
        """Publish every change, and after `end` once more."""
        while not self._ending.is_set():
            rest = _POLL_INTERVAL
            if not (self._issue and self._issue.edition == self._contest.edition):
                started = time.monotonic()
                cost = await self._publish()
                period = min(max(_PERIOD, cost / _SHARE_OF_A_CORE), _LONGEST_REST)
                rest = started + period - time.monotonic()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._ending.wait(), rest)
        await self._publish()

    def end(self) -> None:
        self._ending.set()

    async def current(self) -> Update:
        """With all that has happened so far."""
        return await self.after(self._contest.edition - 1)

    async def after(self, edition: int) -> Update:
        """The newest issue, once there is one that is newer than `edition`."""
        while self._issue is None or self._issue.edition <= edition:
            await self._published.wait()
        return self._issue

    async def _publish(self) -> float:
        contest = self._contest
        edition, progress = contest.edition, contest.progress
        snapshot = await self._take()
        scene = Scene(snapshot.standings, progress, snapshot.latest)
        self._issue = Update(edition, snapshot.standings, messages.scene_message(scene))
        self._published.set()
        self._published = asyncio.Event()
        self._show(scene)
        for line in snapshot.faults:
            contest.notice(line)
        return snapshot.cost
