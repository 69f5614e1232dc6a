"""Stopping a run at Ctrl-C or another signal, with every finished game stored."""

import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from types import FrameType
from typing import Any

_GRACE = 2.0  # seconds that the main thread gets to leave an `interruptible` block
_INTERRUPTED = 130
_WAKE_AFTER = 0.1  # seconds


class Stop:
    """A run's signals and its cleanup: whether the user has `asked` to stop, and whether `now`.

    The first Ctrl-C lets the games under way end. A second, SIGTERM or SIGHUP stops now, and any
    signal after that ends the process. The handler only sets flags: an exception from it could land
    anywhere, such as inside gRPC while that holds a lock, or between a game's end and its storing.

    A `service` stops now at any signal, and SIGTERM is its ordinary end.

    When a program calls us, the process is not ours. We then take only Ctrl-C, never end the
    process, and leave a third Ctrl-C to the program's own handler.
    """

    def __init__(self, *, service: bool = False, owns_process: bool = True) -> None:
        self.asked = self.now = False
        self.status = _INTERRUPTED  # what the process should exit with after a signal
        self.cleanup = ExitStack()
        self.on_asked: Callable[[], None] = lambda: None  # Both are called on another thread.
        self.on_now: Callable[[], None] = lambda: None
        self._service, self._owns_process = service, owns_process
        self._handlers: dict[int, Any] = {}
        self._signals: queue.SimpleQueue[bool] = queue.SimpleQueue()  # safe to use in a handler
        self._block: tuple[bool, threading.Event] | None = None
        self._leaving = threading.Lock()

    @contextmanager
    def listening(self) -> Iterator["Stop"]:
        """Take over the signals. At the end, all in `cleanup` is closed."""
        self._handlers = {number: signal.signal(number, self._handle) for number in self._numbers()}
        threading.Thread(target=self._watch, name="signals", daemon=True).start()
        waking = _waking() if self._owns_process and self._handlers else nullcontext()
        try:
            with waking, self.cleanup:
                yield self
        finally:
            self._signals.put(False)
            for number, handler in self._handlers.items():
                signal.signal(number, handler)

    def at_once(self) -> None:
        self.asked = self.now = True

    @contextmanager
    def interruptible(self, *, gently: bool = False) -> Iterator[None]:
        """A block that may hang, in a bot's code for instance, and holds nothing half-stored.

        If it does not end soon after a signal, another thread cleans up and ends the process.
        With `gently`, a first Ctrl-C lets it go on. Without, it ends in `KeyboardInterrupt`.
        """
        self._block = gently, (left := threading.Event())
        try:
            if gently or not self.asked:
                yield
        finally:
            with self._leaving:
                self._block = None
                left.set()
            if self.asked and not gently:
                raise KeyboardInterrupt

    def _numbers(self) -> list[int]:
        """The signals to take over. Python gives them only to the main thread."""
        if threading.current_thread() is not threading.main_thread():
            return []
        if not self._owns_process:
            return [signal.SIGINT] if callable(signal.getsignal(signal.SIGINT)) else []
        hang_up = getattr(signal, "SIGHUP", None)
        if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN:  # nohup has it ignored.
            return [signal.SIGINT, signal.SIGTERM, hang_up]
        return [signal.SIGINT, signal.SIGTERM]

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.now = self.asked or number != signal.SIGINT or self._service
        self.asked = True
        if self._service and number == signal.SIGTERM:
            self.status = 0
        if self.now:
            for each, callers in self._handlers.items():
                signal.signal(each, signal.SIG_DFL if self._owns_process else callers)
        self._signals.put(True)

    def _watch(self) -> None:
        while self._signals.get():
            gently, left = self._block or (True, None)
            if gently and not self.now:
                self.on_asked()
                continue
            threading.Thread(target=self.on_now, daemon=True).start()
            if self._owns_process and left and not left.wait(_GRACE):
                with self._leaving:  # The main thread must not go on while this one cleans up.
                    if not left.is_set():
                        self._exit()

    def _exit(self) -> None:
        with suppress(BaseException):
            self.cleanup.__exit__(KeyboardInterrupt, KeyboardInterrupt(), None)
            sys.stdout.flush()
        os._exit(self.status)


@contextmanager
def _waking() -> Iterator[None]:
    """Interrupt the main thread's wait soon after each signal, so that it runs the handler.

    A signal that comes just before a blocking read, or to another thread, does not end that read.
    """
    if sys.platform == "win32":
        yield
        return

    def wake() -> None:
        with os.fdopen(signals, "rb", buffering=0) as numbers:
            while number := numbers.read(1):
                if number[0] != signal.SIGURG:
                    time.sleep(_WAKE_AFTER)
                    signal.pthread_kill(main, signal.SIGURG)  # By default it is ignored.

    (signals, sink), main = os.pipe(), threading.get_ident()
    os.set_blocking(sink, False)
    handler = signal.signal(signal.SIGURG, lambda number, frame: None)
    before = signal.set_wakeup_fd(sink, warn_on_full_buffer=False)
    threading.Thread(target=wake, name="waking", daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        signal.signal(signal.SIGURG, handler)
        os.close(sink)
