"""Reviews that visitors ask for: made one at a time in a process of their own, and kept.

A seat takes a second or two of CPU time, and the page may share its machine with a contest. So
that process has a low priority and a share of one core, and only a few seats can wait for it.
"""

import contextlib
import hashlib
import io
import pickle
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO, Self, cast

from starlette.exceptions import HTTPException

from arena import helper_process
from arena.errors import ArenaError
from arena.model.games import Record
from arena.narration import seat_names
from arena.reports.reviews import mistakes
from arena.web.game_data import check_length, isolate_names
from powergrid import Build, Buy, Move, Offer, PlaceTrust, Run, Scrap

MAX_WAITING = 6  # seats, with the one that is being reviewed
MAX_KEPT = 2000  # seats, of about 2 KB each

_SHARE = 0.25  # of one core
_SAVED_UP = 40.0  # seconds whose share can be spent at once, so that one game needs no pause
_IDLE = 60.0  # seconds without work after which the process ends
_NICENESS = 10
_BUSY = "The reviewer is busy with other games. Try again in a minute."
_FAILED = "This game could not be reviewed. 'arena review' says why."


class Reviewer:
    """It uses a `share` of one core, at a low priority unless that is all of it. Thread-safe."""

    def __init__(self, share: float = _SHARE) -> None:
        self._share, self._changed = share, threading.Condition()
        self._waiting: dict[bytes, tuple[Record, int]] = {}  # the first is being reviewed
        self._kept = OrderedDict[bytes, dict[str, Any]]()
        self._rested = time.monotonic() - _SAVED_UP  # when the work so far is within the share
        self._thread: threading.Thread | None = None
        self._helper: helper_process.Helper | None = None
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._changed:
            self._closed, thread = True, self._thread
            if self._helper:
                self._helper.kill()
            self._changed.notify_all()
        if thread:
            thread.join()

    def answer(self, record: Record, seat: int) -> dict[str, Any]:
        """At once: the seat's `mistakes`, or `waiting` (so ask again), or a refusal's `message`."""
        if seat >= len(record.seats):
            raise HTTPException(400, f"This game's seats go from 0 to {len(record.seats) - 1}.")
        check_length(record, record.id or 0)
        key = _key(record, seat)
        with self._changed:
            if key in self._kept:
                self._kept.move_to_end(key)
                # A failure is told once, since its cause may have passed by the next try.
                return self._kept[key] if "mistakes" in self._kept[key] else self._kept.pop(key)
            if key not in self._waiting:
                if self._closed or len(self._waiting) >= MAX_WAITING:
                    return {"message": _BUSY}
                self._waiting[key] = record, seat
                self._wake()
            ahead = list(self._waiting).index(key)
        return {"waiting": f"{ahead} ahead in the queue" if ahead else ""}

    def _wake(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, daemon=True)
            self._thread.start()
        self._changed.notify_all()

    def _work(self) -> None:
        with contextlib.suppress(BrokenPipeError), contextlib.ExitStack() as process:
            while job := self._next_job():
                key, (record, seat) = job
                started = time.monotonic()
                try:
                    found, seconds = self._review(process, record, seat)
                    answer = {"mistakes": found}
                except (ArenaError, OSError):
                    answer, seconds = {"message": _FAILED}, time.monotonic() - started
                    self._helper = None
                    with contextlib.suppress(BrokenPipeError):
                        process.close()
                self._rested = max(self._rested, started - _SAVED_UP) + seconds / self._share
                self._keep(key, answer)

    def _next_job(self) -> tuple[bytes, tuple[Record, int]] | None:
        """Waits for one, and for the share to allow it. None ends the thread and its process."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed, self._rested - time.monotonic())
            self._changed.wait_for(lambda: self._closed or self._waiting, _IDLE)
            if self._closed or not self._waiting:
                self._thread = self._helper = None
                return None
            return next(iter(self._waiting.items()))

    def _review(self, process: contextlib.ExitStack, record: Record, seat: int) -> Any:
        if (helper := self._helper) is None:
            priority = "low" if self._share < 1 else "usual"
            helper = self._helper = process.enter_context(helper_process.start(_serve, priority))
        if self._closed:  # It came too early to end this process.
            helper.kill()
        assert helper.stdin
        pickle.dump((record, seat), helper.stdin)
        helper.stdin.flush()
        return helper_process.receive(helper, _FAILED)

    def _keep(self, key: bytes, answer: dict[str, Any]) -> None:
        with self._changed:
            del self._waiting[key]
            self._kept[key] = answer
            if len(self._kept) > MAX_KEPT:
                self._kept.popitem(last=False)


def _key(record: Record, seat: int) -> bytes:
    """All that a review depends on. A game's number says nothing once the results are replaced."""
    seats = [(each.bot, each.fault and each.fault.move) for each in record.seats]
    setting = seat, seats, record.seed, record.rules.to_dict(), record.board.to_dict()
    return hashlib.sha256(ascii(setting).encode() + record.transcript).digest()


def _serve(parent: BinaryIO, priority: str) -> None:
    """In the helper: send each seat's mistakes with the CPU time that they took."""
    if priority == "low":
        _give_way()
    requests, spent = io.BufferedReader(cast(Any, parent)), 0.0
    while requests.peek(1):
        found = _shown_mistakes(*pickle.load(requests))
        before, spent = spent, time.process_time()
        helper_process.send((found, spent - before))


def _give_way() -> None:
    import psutil

    with contextlib.suppress(psutil.Error):  # It may be lower already.
        psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", _NICENESS))
    # Linux may share the cores out by session first, and a helper has a session to itself.
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_NICENESS))


def _shown_mistakes(record: Record, seat: int) -> list[dict[str, Any]]:
    """As `arena review --json` has them, with the `pieces` that each turn is about."""
    names = seat_names([each.bot for each in record.seats])
    return [
        mistake.to_dict()
        | {
            "text": isolate_names(mistake.text, names),
            "pieces": {"played": _pieces(mistake.played), "better": _pieces(mistake.better)},
        }
        for mistake in mistakes(record, seat)
    ]


def _pieces(turn: Sequence[Move]) -> dict[str, Any]:
    cities, plants, fuel = list[str](), list[int](), Counter[str]()
    for move in turn:
        match move:
            case Build(city) | PlaceTrust(city):
                cities.append(city)
            case Offer(plant, _) | Scrap(plant, _):
                plants.append(plant)
            case Run(running, _):
                plants += running
            case Buy(kind, count):
                fuel[kind] += count
    return {"cities": cities, "plants": plants, "fuel": dict(fuel)}
