"""Which cores a sandbox runs on.

Linux cannot move a confined bot off a busy core, so we do. A sandbox claims its cores when its turn
begins, and gives them up when it is paused. A claim is a lock on one byte of a file that all this
user's workers and runs share, so it ends with the process that held it.
"""

# Other systems import this file, and never run it.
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

if sys.platform != "win32":
    import fcntl

_FOLDER = "/dev/shm"  # Unlike the temporary folder, it is the same for every run.
_SETTLED = 1.0  # seconds for which a thread's bots stay where they are, if nobody else comes

_lock = threading.Lock()
_claimed: set[int] = set()  # This keeps our own threads apart, which a lock on a file does not.


class _Home(threading.local):
    """The core of the bot that this thread asked last. One game's bots take turns, and share it."""

    core = -1
    until = -math.inf


_home = _Home()


class Cores:
    """One sandbox's share of the cores that this process may use."""

    def __init__(self, count: int) -> None:
        self._allowed = sorted(os.sched_getaffinity(0))
        self._count = min(count, len(self._allowed))
        self._file = _claims()
        self._held: list[int] = []
        self.numbers: list[int] = []  # where it runs

    def claim(self) -> bool:
        """Take cores on which no other sandbox is running, if there are any. True if it moves."""
        if (now := time.monotonic()) > _home.until:
            # Linux keeps this thread away from other work, of which our claims know nothing.
            _home.core, _home.until = _libc().sched_getcpu(), now + _SETTLED
        before, home = self.numbers, _home.core
        with _lock:
            if before == [home] and self._take(home):  # This is so in nearly every turn.
                return False
            by_preference = dict.fromkeys([home, *before, *self._allowed])
            wanted = [core for core in by_preference if core in self._allowed]
            for core in wanted:
                if len(self._held) < self._count:
                    self._take(core)
            shared = [core for core in wanted if core not in self._held]
            self.numbers = [*self._held, *shared][: self._count]
        _home.core = self.numbers[0]
        return set(self.numbers) != set(before)

    def release(self) -> None:
        with _lock:
            while self._held:
                core = self._held.pop()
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
        self._held.append(core)
        return True


@functools.cache
def _claims() -> int:
    """The shared file, which stays empty. Without it, only this process's claims are known."""
    with contextlib.suppress(OSError):
        path = f"{_FOLDER}/powergrid-arena-cores-{os.getuid()}"
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
