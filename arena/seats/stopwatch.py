"""Timing a bot without charging it for our own delays.

A thread ticks a hundred times a second. A late tick means that this process was not running (it
was starved, stopped or asleep) and could not have read an answer, so that time does not count.
Nor does time that a local bot spends queueing for a core, where the system tells us of it. A bot's
own threads can cause either delay, so it always pays for the time that it worked.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, NoReturn, TypeVar

from arena.model.bots import Clocks
from arena.model.games import Faulted, FaultKind, Voided

_Request = TypeVar("_Request")
_Reply = TypeVar("_Reply")

# All these are in seconds.
_TICK = 0.01
_LATE = 0.025
_PAUSE = 2.0  # A gap this long may have broken connections, too.
_SHORT_WAIT = 0.002  # Below this, reading a bot's usage costs more than it could excuse.
_STALE = 0.05  # An older reading is taken again before a wait begins.
_MAX_EXCUSED = 0.5  # This bounds each wait's excuse, so a hung bot is stopped within a second.


class Usage(NamedTuple):
    """A local bot's use of the machine so far, over all its threads and processes."""

    queued: float = 0.0  # seconds in which they were ready to run, but kept waiting
    worked: float = 0.0  # CPU seconds, divided by the cores that the bot is meant to have


class _Tick(NamedTuple):
    """The seconds that had been counted at a tick, and what both clocks showed."""

    counted: float = 0.0
    steady: float = 0.0
    wall: float = 0.0

    def at(self, instant: float) -> float:
        """The seconds counted up to an `instant` of the steady clock, before the next tick."""
        gap = instant - self.steady
        return self.counted + (gap if gap <= _LATE else _TICK)


class Ticker:
    """The time that stopwatches count, and the thread that rings them.

    `steady` is a precise clock. `wall` is one that also runs while the machine sleeps.
    """

    def __init__(
        self, steady: Callable[[], float] = time.perf_counter, wall: Callable[[], float] = time.time
    ) -> None:
        self.steady, self._wall = steady, wall
        self._lock = threading.Lock()
        self._watches: set[Stopwatch] = set()
        self._ticking = False
        self._pauses = 0
        self.last = _Tick()

    def pauses(self) -> int:
        """How often this process has stood still for seconds."""
        with self._lock:
            return self._pauses + 1 if self._is_after_a_pause() else self._pauses

    def add(self, watch: "Stopwatch") -> None:
        with self._lock:
            self._watches.add(watch)
            if not self._ticking:
                self.last = _Tick(self.last.counted, self.steady(), self._wall())
                self.keep_ticking()
                self._ticking = True

    def remove(self, watch: "Stopwatch") -> None:
        with self._lock:
            self._watches.discard(watch)

    def keep_ticking(self) -> None:
        """Start the thread that ticks until no stopwatch is left."""
        threading.Thread(target=self._run, name="ticker", daemon=True).start()

    def tick(self) -> "list[Stopwatch] | None":
        """Count the time since the last tick. Returns the watches to ring, or None if all left."""
        with self._lock:
            if self._is_after_a_pause():
                self._pauses += 1
            instant = self.steady()
            self.last = _Tick(self.last.at(instant), instant, self._wall())
            if not self._watches:
                self._ticking = False
                return None
            due = [watch for watch in self._watches if instant > watch.next_ring]
        for watch in due:
            watch.next_ring = math.inf
        return due

    def _is_after_a_pause(self) -> bool:
        return self._wall() - self.last.wall > _PAUSE

    def _run(self) -> None:
        while True:
            time.sleep(_TICK)
            if (due := self.tick()) is None:
                return
            for watch in due:
                # Each rings on a thread of its own, so a slow alarm stops nobody else's clock.
                threading.Thread(target=watch.ring, name="alarm", daemon=True).start()


ReadUsage = Callable[[], Usage]
Reading = tuple[Usage, float]  # and when it was taken, on the steady clock
NO_READING: Reading = Usage(), -math.inf

_ticker = Ticker()


class Stopwatch:
    """A timer for one wait at a time. Another thread calls `alarm` when one passes its limit.

    `usage` reads a local bot's use of the machine. The `reading` of an earlier stopwatch spares
    this one its first, if it is recent enough.
    """

    def __init__(
        self,
        alarm: Callable[[], None],
        usage: ReadUsage | None = None,
        reading: Reading = NO_READING,
    ) -> None:
        self.next_ring = math.inf  # on the steady clock
        self._alarm, self._usage, self._ticker = alarm, usage, _ticker
        self._steady = _ticker.steady
        self._before, self._read_at = reading  # the last one outside a wait
        self._started, self._tick_before = 0.0, _Tick()
        self._limit = math.inf
        self._rung_after = 0.0  # the seconds that had been charged when the alarm went off
        _ticker.add(self)
        self._pauses = _ticker.pauses()

    @property
    def reading(self) -> Reading:
        return self._before, self._read_at

    def start(self, limit: float) -> None:
        instant = self._steady()
        # What the bot did between its turns must count neither for it nor against it.
        if self._usage and ((age := instant - self._read_at) > _STALE or age > limit / 4):
            self._before = self._usage()
            self._read_at = instant = self._steady()
        self._started = instant
        self._tick_before = self._ticker.last
        self._limit = limit
        self._rung_after = 0.0
        self.next_ring = instant + (_TICK if self._usage and limit > _TICK else limit)

    def stop(self) -> float:
        """End the wait, and return the seconds to charge for it."""
        self.next_ring = self._limit = math.inf
        instant = self._steady()
        if (seconds := instant - self._started) <= _SHORT_WAIT:
            return seconds
        seconds, self._before = self._charged(instant)
        self._read_at = instant
        return max(seconds, self._rung_after)  # A bot that was stopped is excused nothing more.

    def ring(self) -> None:
        """Sound the alarm if the wait is over its limit, or else say when to look again."""
        wait = self._started
        elapsed, limit = self.elapsed, self._limit
        if wait != self._started:  # Another wait has begun meanwhile.
            self.next_ring = 0.0
        elif elapsed > limit:
            self._rung_after = elapsed
            self._alarm()
        elif limit < math.inf:
            # Linux forgets how long a thread queued when it ends, so we look while it works.
            instant = self._steady()
            self.next_ring = instant + min(limit - elapsed, (instant - wait) / 16)

    @property
    def elapsed(self) -> float:
        return self._charged(self._steady())[0]

    @property
    def expired(self) -> bool:
        return self._rung_after > 0 or self.elapsed > self._limit

    @property
    def paused(self) -> bool:
        """Whether this process has stood still for seconds since the stopwatch was made."""
        return self._ticker.pauses() > self._pauses

    def close(self) -> None:
        self._alarm = lambda: None  # A late alarm must not reach a child that is in another game.
        self._ticker.remove(self)

    def _charged(self, instant: float) -> tuple[float, Usage]:
        """The seconds to charge up to `instant`, and the reading that they rest on."""
        passed = instant - self._started
        counted = self._ticker.last.at(instant) - self._tick_before.at(self._started)
        usage = self._usage() if self._usage else Usage()
        queued, worked = usage.queued - self._before.queued, usage.worked - self._before.worked
        # Our delays and the bot's overlap, so the greater is subtracted and not their sum.
        charged = min(counted, passed - min(queued, _MAX_EXCUSED))
        return max(0.0, charged, min(worked, passed)), usage


class Timer(Stopwatch):
    """The stopwatch of one game's waits for a bot outside this process. Lateness is a fault."""

    def __init__(
        self,
        clocks: Clocks,
        alarm: Callable[[], None],
        usage: ReadUsage | None,
        reading: Reading = NO_READING,
    ) -> None:
        super().__init__(alarm, usage, reading)
        self._clocks = clocks

    def wait(
        self,
        ask: Callable[[_Request], _Reply | None],
        request: _Request,
        limit: float,
        hint: str = "",
    ) -> tuple[_Reply, float]:
        """What `ask` gives within `limit`, and the seconds to charge.

        None from `ask` is a timeout, whose likely cause is `hint`.
        """
        self.start(limit)
        try:
            reply = ask(request)
        except Faulted as fault:
            self._blame(fault, self.stop())
        except BaseException:
            self.stop()
            raise
        seconds = self.stop()
        if reply is None or seconds > limit:
            free = self._clocks.move
            bank = round(limit - free, 3)
            late = f"no answer within {free:g} s and the {bank:g} s left in its bank. {hint}"
            self._blame(Faulted(FaultKind.TIMEOUT, late.removesuffix(". ")), seconds)
        return reply, seconds

    def wait_until_ready(
        self, ask: Callable[[_Request], _Reply | None], request: _Request, hint: str = ""
    ) -> _Reply:
        """As `wait`, within the start-up time."""
        limit = self._clocks.start
        try:
            return self.wait(ask, request, limit)[0]
        except Faulted as fault:
            if fault.kind in (FaultKind.UNREACHABLE, FaultKind.MEMORY):
                raise
            message = fault.message
            if fault.kind is FaultKind.TIMEOUT:
                message = f"it was not ready within the start-up time of {limit:g} s. {hint}"
            raise Faulted(FaultKind.STARTUP, message.removesuffix(". ")) from fault

    def _blame(self, fault: Faulted, seconds: float) -> NoReturn:
        if fault.kind in (FaultKind.TIMEOUT, FaultKind.UNREACHABLE) and self.paused:
            raise Voided("this machine or process was paused during the game") from fault
        fault.seconds = seconds
        raise fault
