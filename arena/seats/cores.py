"""Which cores bots run on. A worker claims one for a game of quick bots, and a sandbox for a turn.

A claim is a lock on one byte of a file that all this user's workers and runs share, so it ends with
the process that held it. Only Linux lets us choose cores.
"""

# Other systems import this file, and never make a `Cores`.
# mypy: disable-error-code="attr-defined, name-defined"
import contextlib
import ctypes
import functools
import math
import os
import sys
import tempfile
import threading
import time
from collections.abc import Iterator

from arena.seats.stopwatch import Stopwatch

if sys.platform != "win32":
    import fcntl

    _libc = ctypes.CDLL(None)

_FOLDER = "/dev/shm"  # Unlike the temporary folder, it is the same for every run.
_SETTLED = 1.0  # seconds for which a thread's bots stay where they are, if nobody else comes
_NAP = 0.0001  # seconds

_claiming = threading.Lock()
_claimed: set[int] = set()  # This keeps our own threads apart, which a lock on a file does not.


class _Home(threading.local):
    """The core of the bot that this thread asked last. One game's bots take turns, and share it."""

    core = -1
    until = -math.inf


_home = _Home()


@contextlib.contextmanager
def one_core() -> Iterator[int | None]:
    """Keep this thread on a core that nobody else has claimed. Gives None if there is none.

    Waking a process on another core costs more than all the rest of a quick decision. The thread
    must start no other thread or process meanwhile, since they would stay on that core.
    """
    if not hasattr(os, "sched_setaffinity"):
        yield None
        return
    cores = Cores(1)
    if time.monotonic() > _home.until:
        time.sleep(_NAP)  # If other work has come to this core, Linux wakes us on an idle one.
    idle = Stopwatch(lambda: None)  # This starts the thread that ticks, while it has every core.
    try:
        cores.claim()
        yield cores.held[0] if cores.held and _keep_thread_to(cores.held) else None
    finally:
        if os.sched_getaffinity(0) == set(cores.held):  # Otherwise the user has moved us.
            _keep_thread_to(cores.allowed)
        cores.release()
        idle.close()


def _keep_thread_to(numbers: list[int]) -> bool:
    try:
        os.sched_setaffinity(0, numbers)
    except OSError:  # A service or a container may forbid it.
        return False
    return True


class Cores:
    """A share of the cores that this thread may use.

    Linux cannot move a bot that is kept to a busy core, so we do. Whoever is about to run claims
    cores, and releases them afterwards.
    """

    def __init__(self, count: int) -> None:
        self.allowed = sorted(os.sched_getaffinity(0))
        self._count = min(count, len(self.allowed))
        self._file = _claims()
        self.held: list[int] = []
        self.numbers: list[int] = []  # where it runs

    def claim(self) -> bool:
        """Take cores that nobody else has claimed, if there are any. True if it moves."""
        if (now := time.monotonic()) > _home.until:
            # Linux keeps this thread away from other work, of which our claims know nothing.
            _home.core, _home.until = _libc.sched_getcpu(), now + _SETTLED
        before, home = self.numbers, _home.core
        with _claiming:
            if before == [home] and self._take(home):  # This is so in nearly every turn.
                return False
            by_preference = dict.fromkeys([home, *before, *self.allowed])
            wanted = [core for core in by_preference if core in self.allowed]
            for core in wanted:
                if len(self.held) < self._count:
                    self._take(core)
            shared = [core for core in wanted if core not in self.held]
            self.numbers = [*self.held, *shared][: self._count]
        _home.core = self.numbers[0]
        return set(self.numbers) != set(before)

    def release(self) -> None:
        with _claiming:
            while self.held:
                core = self.held.pop()
                fcntl.lockf(self._file, fcntl.LOCK_UN, 1, core)
                _claimed.remove(core)

    def _take(self, core: int) -> bool:
        if core in _claimed:
            return False
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, core)
        except OSError:
            return False
        _claimed.add(core)
        self.held.append(core)
        return True


@functools.cache
def _claims() -> int:
    """The shared file, which stays empty. Without it, only this process's claims are known."""
    with contextlib.suppress(OSError):
        path = f"{_FOLDER}/powergrid-arena-cores-{os.getuid()}"
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
