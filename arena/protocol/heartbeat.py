"""Noticing that the other end of a `DialIn` call has gone silent.

HTTP/2 pings will not do: they take longer than a bot's clock allows, and a proxy answers them.
"""

INTERVAL = 1.0  # seconds between an entrant's heartbeats, each of which the server answers
ENTRANT_WAITS, SERVER_WAITS = 3, 6  # intervals; the entrant is back before the server gives up


class Silence:
    """Counts the intervals since the other end was heard, and not the time.

    So a pause of our own is not taken for its silence. An end that has never sent a heartbeat is
    from before there were any, and may be silent for ever.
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
        self._intervals += self._expected
        return silent
