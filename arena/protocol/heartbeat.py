"""Noticing that the other end of a `DialIn` call has gone silent.

HTTP/2 pings will not do: they take longer than a bot's clock allows, and a proxy answers them.
"""

import math
import time

INTERVAL = 1.0  # seconds between an entrant's heartbeats, each of which the server answers
ENTRANT_WAITS, SERVER_WAITS = 3, 6  # intervals; the entrant is back before the server gives up


class Silence:
    """A count of the intervals since the other end was heard.

    It does not read a clock, so a pause of our own is not taken for the other's silence.
    Heartbeats are optional, and an end that has never sent one may be silent for ever.
    """

    def __init__(self) -> None:
        self._expected = False
        self._intervals = 0

    def heard(self, *, heartbeat: bool) -> None:
        self._expected |= heartbeat
        self._intervals = 0

    def tick(self) -> int:
        """Call once in each interval. Returns how many whole ones have been silent."""
        silent = self._intervals
        if self._expected:
            self._intervals += 1
        return silent


class Outages:
    """The times when all entrants went silent at once, because the server's network failed.

    It takes at least two owners, so nobody can save a game by pulling their own plug. Times are
    those of `time.monotonic`. The event loop calls `heard` and `forget`, and any thread `since`.
    """

    def __init__(self) -> None:
        self._last_message = self._last_outage = -math.inf
        self._heartbeats: dict[str, float] = {}  # each owner's last

    def heard(self, owner: str, *, heartbeat: bool) -> None:
        now = time.monotonic()
        self._last_outage = self._outage(now)
        self._last_message = now
        if heartbeat:
            self._heartbeats[owner] = now

    def forget(self, owner: str) -> None:
        """This owner has said goodbye, so their silence means nothing."""
        self._heartbeats.pop(owner, None)

    def since(self, moment: float) -> bool:
        """Whether there has been an outage since then. It waits to see if one is beginning."""
        asked = time.monotonic()
        while asked - ENTRANT_WAITS * INTERVAL < self._last_message < asked:
            if not self._had_several_owners() or self._outage(time.monotonic()) >= asked:
                break
            time.sleep(INTERVAL / 20)
        return self._outage(time.monotonic()) >= moment

    def _outage(self, now: float) -> float:
        """When the latest outage ended. One counts as over once the server has hung up on all."""
        if now - self._last_message >= ENTRANT_WAITS * INTERVAL and self._had_several_owners():
            return min(now, self._last_message + (SERVER_WAITS + 2) * INTERVAL)
        return self._last_outage

    def _had_several_owners(self) -> bool:
        recently = self._last_message - 2 * INTERVAL
        return sum(moment >= recently for moment in list(self._heartbeats.values())) >= 2
