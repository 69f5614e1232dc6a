"""Timing a bot without charging it for our own delays.

A thread ticks a hundred times a second. A late tick means that this process was not running (it
was starved, stopped or asleep) and could not have read an answer, so that time does not count.
Nor does time that a local bot spends queueing for a core, where the system tells us of it.
"""

import math
import threading
import time
from collections.abc import Callable

_TICK = 0.01
_LATE = 0.025
_PAUSE = 2.0  # a gap this long may have broken connections, too
_SHORT_WAIT = 0.002  # below this, reading the queueing time costs more than it could excuse
_MAX_EXCUSED = 0.5  # of one wait's queueing, so that a hung bot is still stopped within a second


class _Ticker:
    """The clock that all stopwatches share, and the thread that fires their alarms."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watches: set[Stopwatch] = set()
        self._ticking = False
        self._pauses = 0
        # Counted seconds and both clocks, as of the last tick. Only the wall clock runs in sleep.
        self._last = (0.0, 0.0, 0.0)

    def now(self) -> float:
        return self.at(time.perf_counter())

    def at(self, instant: float) -> float:
        counted, ticked, _ = self._last
        gap = instant - ticked
        return counted + (gap if gap <= _LATE else _TICK)

    def pauses(self) -> int:
        with self._lock:
            return self._pauses + (time.time() - self._last[2] > _PAUSE)

    def add(self, watch: "Stopwatch") -> None:
        with self._lock:
            self._watches.add(watch)
            if not self._ticking:
                self._last = (self._last[0], time.perf_counter(), time.time())
                threading.Thread(target=self._tick, name="ticker", daemon=True).start()
                self._ticking = True

    def remove(self, watch: "Stopwatch") -> None:
        with self._lock:
            self._watches.discard(watch)

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK)
            with self._lock:
                self._pauses += time.time() - self._last[2] > _PAUSE
                now = self.now()
                self._last = (now, time.perf_counter(), time.time())
                if not self._watches:
                    self._ticking = False
                    return
                due = [watch for watch in self._watches if now > watch.deadline]
            for watch in due:
                # On a thread of its own, so that a slow alarm stops nobody else's clock.
                watch.deadline = math.inf
                threading.Thread(target=watch.ring, name="alarm", daemon=True).start()


_ticker = _Ticker()


class Stopwatch:
    """A timer for one wait at a time. Another thread calls `alarm` when one passes its limit.

    `queued` gives all the seconds that the bot has so far been ready to run but kept waiting.
    """

    def __init__(self, alarm: Callable[[], None], queued: Callable[[], float] = float) -> None:
        self.deadline = math.inf
        self._alarm = alarm
        self._queued = queued
        self._queued_before = queued()
        self._started = self._really_started = 0.0
        self._limit = math.inf
        self._rung = False
        _ticker.add(self)
        self._pauses = _ticker.pauses()

    def start(self, limit: float) -> None:
        self._really_started = instant = time.perf_counter()
        self._started = started = _ticker.at(instant)
        self._limit, self._rung = limit, False
        self.deadline = started + limit

    def stop(self) -> float:
        """End the wait, and return the seconds to charge for it."""
        self.deadline = self._limit = math.inf
        if (seconds := time.perf_counter() - self._really_started) <= _SHORT_WAIT:
            return seconds
        seconds = self._charged(queued := self._queued())
        self._queued_before = queued
        return seconds

    def ring(self) -> None:
        if self.expired:
            self._rung = True
            self._alarm()
        elif self._limit < math.inf:
            self.deadline = _ticker.now()  # it has been excused some time: look at the next tick

    @property
    def elapsed(self) -> float:
        return self._charged(self._queued())

    @property
    def expired(self) -> bool:
        return self._rung or self.elapsed > self._limit

    @property
    def paused(self) -> bool:
        """Whether this process has stood still for seconds since the stopwatch was made."""
        return _ticker.pauses() > self._pauses

    def close(self) -> None:
        _ticker.remove(self)

    def _charged(self, queued: float) -> float:
        # Our delays and the bot's overlap, so the greater is subtracted and not their sum.
        excused = min(max(0.0, queued - self._queued_before), _MAX_EXCUSED)
        instant = time.perf_counter()
        counted = _ticker.at(instant) - self._started
        return max(0.0, min(counted, instant - self._really_started - excused))
