"""A bot's processes: finding them, and counting the time that they run and wait for a core."""

import contextlib
import math
import os
import sys
import threading
import time
from pathlib import Path

import psutil

from arena.seats.stopwatch import Usage

_SCAN_INTERVAL = 1.0  # seconds between searches, which may read the whole process table
_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()
_COUNTS_WAITS = Path("/proc/thread-self/schedstat").exists()


class ProcessTree:
    """A process and its descendants, which are meant to keep at most `cores` cores busy."""

    def __init__(self, pid: int, cores: int) -> None:
        self.main = self._root = psutil.Process(pid)
        self._members = [self._root]
        self._scanned = -math.inf
        self._own_proc: Path | None = None
        self._listed: list[str] = []
        self._cpu_time = 0.0
        self._meter = _Meter(cores)

    def narrow(self, root: psutil.Process, main: psutil.Process, proc: Path) -> None:
        """Follow only a sandbox, whose first process is `root` and whose own /proc is `proc`."""
        self._root, self.main, self._own_proc = root, main, proc
        self._members = [root, main]

    def members(self, *, fresh: bool = False) -> list[psutil.Process]:
        """The processes. Unless the list must be `fresh`, it may be a second old."""
        if self._has_changed() or fresh or time.monotonic() - self._scanned >= _SCAN_INTERVAL:
            self._scanned = time.monotonic()
            with contextlib.suppress(psutil.Error):
                self._members = [self._root, *_descendants(self._root)]
        return self._members

    def threads(self) -> set[int]:
        """The number of each thread that the processes have now. Only Linux lists them."""
        members = self.members(fresh=True)
        return {thread for process in members for thread in _threads(process.pid)}

    def cpu_time(self, *, ended: bool = False) -> float:
        """The seconds used so far. Once the processes have `ended`, this is the last count."""
        total = 0.0
        for process in [] if ended else self.members():
            with contextlib.suppress(psutil.Error):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
        self._cpu_time = max(self._cpu_time, total)
        return self._cpu_time

    def usage(self) -> Usage:
        """How long the processes have queued and worked. Both are 0 where nobody counts."""
        if not _COUNTS_WAITS:
            return Usage()
        return self._meter.read([process.pid for process in self._members])

    def _has_changed(self) -> bool:
        """A sandbox's own /proc is small, so it tells of a new process at little cost."""
        before = self._listed
        if self._own_proc:
            with contextlib.suppress(OSError):
                self._listed = os.listdir(self._own_proc)  # noqa: PTH208 - iterdir is slower
        return self._listed != before


class _Meter:
    """Running totals of Linux's counts. They keep what a thread had counted before it ended."""

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._lock = threading.Lock()
        self._total = Usage()
        self._queued: dict[int, float] = {}  # by thread
        self._worked: dict[int, float] = {}  # by process, with its threads that have ended
        self._reaped: dict[int, float] = {}  # by process: the work of its children that have ended

    def read(self, pids: list[int]) -> Usage:
        """Count these processes, and any that they have started since they were listed."""
        queued: dict[int, float] = {}
        worked: dict[int, float] = {}
        reaped: dict[int, float] = {}
        with self._lock:
            for pid in pids:
                with contextlib.suppress(OSError, IndexError):  # it has just ended
                    worked[pid], reaped[pid] = _work_of(pid)
                for thread in _threads(pid):
                    if counts := _words(f"/proc/{pid}/task/{thread}/schedstat"):
                        queued[thread] = int(counts[1]) / 1e9
                    pids += [child for child in _children(pid, thread) if child not in pids]
            # Linux adds all the work of a child that ends to its parent. Some is counted already.
            counted = sum(seconds for pid, seconds in self._worked.items() if pid not in worked)
            work = _growth(self._worked, worked) + max(0.0, _growth(self._reaped, reaped) - counted)
            self._total = Usage(
                self._total.queued + _growth(self._queued, queued),
                self._total.worked + work / self._cores,
            )
            self._queued, self._worked, self._reaped = queued, worked, reaped
            return self._total


def _growth(before: dict[int, float], after: dict[int, float]) -> float:
    return sum(max(0.0, seconds - before.get(key, 0.0)) for key, seconds in after.items())


def _work_of(pid: int) -> tuple[float, float]:
    """The CPU seconds of a process, and those of the children that it has waited for."""
    if sys.platform != "linux":
        raise NotImplementedError
    clock = ~pid << 3 | 2  # This is what clock_getcpuclockid gives, which Python lacks.
    # The fields are counted from the end of the process's name, which may hold spaces.
    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    return time.clock_gettime(clock), (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def _descendants(root: psutil.Process) -> list[psutil.Process]:
    """Where Linux lists each thread's children, this need not read the whole process table."""
    if not _LISTS_CHILDREN:
        return root.children(recursive=True)
    found = [root]
    for parent in found:
        for thread in _threads(parent.pid):
            for pid in _children(parent.pid, thread):
                with contextlib.suppress(psutil.Error):
                    found.append(psutil.Process(pid))
    return found[1:]


def _threads(pid: int) -> list[int]:
    try:
        return list(map(int, os.listdir(f"/proc/{pid}/task")))  # noqa: PTH208 - iterdir is slower
    except OSError:  # it has just ended
        return []


def _children(pid: int, thread: int) -> list[int]:
    return list(map(int, _words(f"/proc/{pid}/task/{thread}/children")))


def _words(path: str) -> list[bytes]:
    try:
        return _read(path).split()
    except OSError:  # its thread has just ended
        return []


def _read(path: str) -> bytes:
    file = os.open(path, os.O_RDONLY)  # This costs a third of what `open` does.
    try:
        data = b""
        while more := os.read(file, 4096):
            data += more
        return data
    finally:
        os.close(file)
