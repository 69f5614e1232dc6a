"""Blocking code on an event loop: a task gives the loop back whenever it has to wait.

Handing each decision from the loop to a game's thread and back costs as much as gRPC itself. A
task is a greenlet, so the same referee and seats run on a thread and on the loop. A task must
wait only through this module, and hold no lock while it does.
"""

import contextlib
import queue
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import TYPE_CHECKING, Generic, TypeVar

from greenlet import greenlet

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")

_current: ContextVar["Task | None"] = ContextVar("task", default=None)  # Each greenlet has its own.
current = _current.get


class Loop:
    """A running event loop, as any thread may use it. Make it on the loop's own thread."""

    def __init__(self, events: "AbstractEventLoop") -> None:
        self.events = events
        self._thread = threading.get_ident()
        self._calls: deque[Callable[[], object]] = deque()
        self._due = False

    def start(self, work: Callable[[], None]) -> None:
        """Run `work` as a task."""
        self.call_soon(lambda: Task(self, work).resume())

    def call(self, function: Callable[[], object]) -> None:
        """Call it on the loop's thread: at once, if this is that thread."""
        if threading.get_ident() == self._thread:
            function()
        else:
            self.call_soon(function)

    def call_soon(self, function: Callable[[], object]) -> None:
        """Call it outside any task. One wake-up serves many calls, since each gives up the GIL."""
        self._calls.append(function)
        if not self._due:
            self._due = True
            with contextlib.suppress(RuntimeError):  # The server has stopped.
                self.events.call_soon_threadsafe(self._run)

    def _run(self) -> None:
        self._due = False  # This comes first, so that a call added meanwhile is never missed.
        for _ in range(len(self._calls)):
            self._calls.popleft()()


class Task:
    """A function that runs on a loop's thread, and can be suspended anywhere within it."""

    def __init__(self, loop: Loop, work: Callable[[], None]) -> None:
        def run() -> None:
            _current.set(self)
            work()

        self.loop = loop
        self._greenlet = greenlet(run)

    def resume(self) -> None:
        """Run it until it next waits. Only the loop may call this, never another task."""
        self._greenlet.switch()

    def suspend(self) -> None:
        """The task itself calls this, which returns once it has been resumed."""
        self._greenlet.parent.switch()


class Mailbox(Generic[T]):
    """A queue that is read by the thread or the task that made it."""

    def __init__(self) -> None:
        self._items = queue.SimpleQueue[T]()
        self._task = current()
        self._suspended = False

    def get(self) -> T:
        while self._task and self._items.empty():
            self._suspended = True
            self._task.suspend()
        return self._items.get()

    def put(self, item: T) -> None:
        """Any thread or task may call this."""
        self._items.put(item)
        if self._task and self._task is not current():
            self._task.loop.call_soon(self._wake)

    def hand_over(self, item: T) -> None:
        """As `put`, but a task goes on at once. Only the loop may call this."""
        self._items.put(item)
        self._wake()

    def _wake(self) -> None:
        if self._task and self._suspended:
            self._suspended = False
            self._task.resume()


def blocking(function: Callable[[], T]) -> T:
    """Call a function that may wait. In a task, a thread does the waiting."""
    if not current():
        return function()

    def run() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)
        done.put(None)

    outcome, done = Future[T](), Mailbox[None]()
    threading.Thread(target=run, daemon=True).start()
    done.get()
    return outcome.result()
