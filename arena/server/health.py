"""Telling a server that is idle from one whose games have stopped, and reporting on it."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arena.errors import ArenaError
from arena.model.games import FaultKind
from arena.model.leagues import League
from arena.model.vitals import PATIENCE, Vitals
from arena.results.reader import Results
from arena.server.contest import Contest
from arena.server.disk import SHORT

_REPORT_EVERY = 0.5  # seconds
_VOIDS_IN_A_ROW = 3
_VOIDS_COUNT_FOR = 600.0  # seconds; their bots meet again sooner, if they are still there
_MOST_MOVES = 300  # of one seat, in a very long game


class Pulse:
    """When the loop last did each thing. It calls `beat`, and any thread may ask for `troubles`."""

    def __init__(self, league: League, now: float) -> None:
        clocks = league.clocks
        for_a_seat = clocks.start + clocks.bank + _MOST_MOVES * clocks.move
        self._longest_game = PATIENCE + league.seats * for_a_seat
        # The last time that the loop stepped, a game ended, a worker was up, and a game was void.
        self._stepped = self._moved = self._staffed = self._voided = now
        self._games = self._voids_in_a_row = self.voids = 0

    def beat(self, now: float, *, games: int, voids: int, under_way: int, workers: int) -> None:
        """`games` and `voids` are running totals."""
        if voids != self.voids:
            self._voids_in_a_row += voids - self.voids
            self._voided = now
        if games != self._games:
            self._voids_in_a_row = 0
        if games != self._games or not under_way:
            self._moved = now
        if workers or not under_way:
            self._staffed = now
        self._stepped, self._games, self.voids = now, games, voids

    def troubles(self, now: float) -> Iterator[str]:
        if now - self._stepped > PATIENCE:
            yield "the server's loop has stalled"
        elif now - self._staffed > PATIENCE:
            yield "games are waiting, and no worker is up"
        elif now - self._moved > self._longest_game:
            yield "no game has ended for longer than the clocks allow"
        if self._voids_in_a_row >= _VOIDS_IN_A_ROW and now - self._voided < _VOIDS_COUNT_FOR:
            yield "game after game is void, through no fault of a bot's"


@contextmanager
def reporting(
    contest: Contest, pulse: Pulse, path: Path, tell: Callable[[Vitals], None]
) -> Iterator[None]:
    """`tell` the vitals from a thread, which goes on when the loop does not."""

    def keep_telling() -> None:
        games, faults = 0, Counter({kind.value: 0 for kind in FaultKind})
        while True:
            with suppress(ArenaError):  # The loop reports a file that cannot be read.
                newest = results.last_id()
                faults.update(_faults(results, games, newest))
                games = newest
            tell(_vitals(contest, pulse, games, dict(faults)))
            if ended.wait(_REPORT_EVERY):
                return

    ended, thread = threading.Event(), threading.Thread(target=keep_telling, daemon=True)
    with Results(path) as results:
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join(PATIENCE)


def _faults(results: Results, after: int, last: int) -> dict[str, int]:
    query = "SELECT kind, count(*) FROM faults WHERE game > ? AND game <= ? GROUP BY kind"
    return dict(results.database.rows(query, [after, last]))


def _vitals(contest: Contest, pulse: Pulse, games: int, faults: dict[str, int]) -> Vitals:
    """This takes no lock, since a stalled loop may hold it."""
    disk, registry = contest.disk, contest.registry
    return Vitals(
        troubles=(*([SHORT] if disk.short else []), *pulse.troubles(time.monotonic())),
        games=games,
        faults=faults,
        void_games=pulse.voids,
        games_under_way=contest.matchmaker.under_way,
        bots_online=sum(member.online for member in registry.current.copy().values()),
        waiting_uploads=len(registry.waiting),
        workers=contest.threads.ready,
        free_bytes=disk.free,
        reserve_bytes=disk.reserve,
    )
