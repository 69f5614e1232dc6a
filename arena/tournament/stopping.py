"""Ctrl-C and other signals: the first Ctrl-C lets games end, and anything more stops now."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


class Stop:
    """Signals only set these flags, so that none can tear a game between its end and its storing.

    Where nothing can be torn, `interruptible` lets them raise `KeyboardInterrupt` too.
    """

    def __init__(self, on_first: Callable[[], None]) -> None:
        self.asked = False
        self.now = False
        self._on_first = on_first
        self._raising = False
        self._gently = False

    def at_once(self) -> None:
        self.asked = self.now = True

    @contextmanager
    def listening(self) -> Iterator[None]:
        numbers = [signal.SIGINT, signal.SIGTERM]
        hang_up = getattr(signal, "SIGHUP", None)
        if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN:  # as under nohup
            numbers.append(hang_up)
        before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def interruptible(self, *, gently: bool = False) -> Iterator[None]:
        """With `gently`, the block may finish after a first Ctrl-C."""
        self._gently, self._raising = gently, True
        try:
            self._raise_if_due()
            yield
        finally:
            self._raising = False

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.now = self.asked or number != signal.SIGINT
        self.asked = True
        self._raise_if_due()
        if not self.now:
            # The interrupted code may hold the screen's lock, so another thread must speak.
            threading.Thread(target=self._on_first, daemon=True).start()

    def _raise_if_due(self) -> None:
        if self._raising and (self.now or (self.asked and not self._gently)):
            self._raising = False  # once: cleaning up is not to be interrupted
            raise KeyboardInterrupt
