"""The standings, worked out once for any number of watchers. Nobody's slowness reaches it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from arena.results.scoreboard import Scoreboard
from arena.results.standings import Standings
from arena.results.values import Game, Progress
from arena.server import messages
from arena.server.contest import Contest
from arena.v1 import arena_pb2 as pb

_LATEST_GAMES = 5
_PERIOD = 0.25  # seconds from one snapshot to the next, at least
_GLANCE = 0.02
_SHARE_OF_A_CORE = 0.25  # the most that rating may take, when there are hundreds of bots


@dataclass(frozen=True)
class Snapshot:
    edition: int  # the contest's
    standings: Standings
    progress: Progress
    latest: list[Game]
    message: pb.WatchStandingsResponse


class Feed:
    """`show` is called with each snapshot, off the event loop."""

    def __init__(
        self, contest: Contest, scoreboard: Scoreboard, show: Callable[[Snapshot], None]
    ) -> None:
        self._contest = contest
        self._scoreboard = scoreboard
        self._show = show
        self._snapshot: Snapshot | None = None
        self._published = asyncio.Event()
        self._cost = 0.0  # the CPU seconds of the last snapshot

    async def run(self) -> None:
        contest = self._contest
        while True:
            while self._snapshot and self._snapshot.edition == contest.edition:
                await asyncio.sleep(_GLANCE)
            started = time.monotonic()
            self._snapshot = await contest.games.on_thread(self.take)
            self._published.set()
            self._published = asyncio.Event()
            rest = max(_PERIOD, self._cost / _SHARE_OF_A_CORE)
            await asyncio.sleep(started + rest - time.monotonic())

    async def current(self) -> Snapshot:
        """With all that has happened so far."""
        return await self.after(self._contest.edition - 1)

    async def after(self, edition: int) -> Snapshot:
        """The newest snapshot, once there is one that is newer than `edition`."""
        while self._snapshot is None or self._snapshot.edition <= edition:
            await self._published.wait()
        return self._snapshot

    def take(self) -> Snapshot:
        """Make a snapshot and show it. This blocks."""
        edition, progress = self._contest.edition, self._contest.progress
        started, message = time.thread_time(), pb.WatchStandingsResponse()
        message.time.GetCurrentTime()
        results = self._scoreboard.results
        standings = self._scoreboard.standings()
        latest = list(results.games(newest_first=True, limit=_LATEST_GAMES))
        message.standings.CopyFrom(messages.standings_message(standings, whole=False))
        message.progress.CopyFrom(messages.progress_message(progress))
        message.latest.extend(map(messages.game_message, latest))
        snapshot = Snapshot(edition, standings, progress, latest, message)
        self._show(snapshot)
        self._cost = time.thread_time() - started
        return snapshot
