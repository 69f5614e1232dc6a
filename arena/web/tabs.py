"""The tabs that have the page open, so that a run can hand each its last table before it ends."""

import threading
import time

_RECENT = 5.0  # seconds in which an open tab asks at least once
_MAX_TABS = 1000


class Tabs:
    """The open tabs. Each calls in once a second, under a name of its own. Thread-safe."""

    def __init__(self) -> None:
        self.closing = False
        self._changed = threading.Condition()
        self._seen: dict[str, float] = {}

    def call_in(self, tab: str, done: bool) -> None:
        """A tab is `done` once it has the last table, or when it is closed."""
        with self._changed:
            self._seen.pop(tab, None)
            if not done:
                self._seen[tab] = time.monotonic()
            if len(self._seen) > _MAX_TABS:
                del self._seen[next(iter(self._seen))]
            self._changed.notify_all()

    def hand_over(self, seconds: float) -> None:
        """Tell the tabs that the page is about to stop, and wait that long at most for them."""
        deadline = time.monotonic() + seconds
        with self._changed:
            self.closing = True
            while self._seen:
                left = min(max(self._seen.values()) + _RECENT, deadline) - time.monotonic()
                if left <= 0:
                    return
                self._changed.wait(left)
