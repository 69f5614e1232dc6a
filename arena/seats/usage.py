"""What a bot's processes use: their time, and their memory, which is held to a cap."""

import contextlib
import io
import math
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from arena.seats.stopwatch import Usage

_SCAN_INTERVAL = 1.0  # seconds between searches, which may read the whole process table
_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()
_COUNTS_WAITS = Path("/proc/thread-self/schedstat").exists()

_POLL_INTERVAL = 0.05  # seconds between looks at a bot's memory
_IDLE_INTERVAL = 1.0  # the same, between games or while it is paused
_SHARING_INTERVAL = 0.5  # between measurements of what its processes share
_FILE_COST = 1024  # bytes of the kernel's memory for a temporary file, even an empty one
_RUNTIME = 64 * 2**20  # bytes that a runtime needs beside its heap, however small that is
_MIN_HEAP = 16 * 2**20

_RESERVE = 0.15  # This share of all memory is kept free. Ray ends workers when 5% is left.
_CGROUP = Path("/sys/fs/cgroup")
# A container's limit, its usage, and the line of memory.stat for cache that it can drop.
_CGROUP_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "total_inactive_file"),
)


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

    def each_thread(self) -> Iterator[int]:
        """As `threads`, and then any that those have started in the meantime."""
        seen: set[int] = set()
        while threads := self.threads() - seen:
            yield from threads
            seen |= threads

    @property
    def alone(self) -> bool:
        """Whether `usage` has been read, and has only ever found one thread of the bot's."""
        threads = 1 if self.main is self._root else 2  # A sandbox's first process is ours.
        return _LISTS_CHILDREN and self._meter.most_threads == threads

    def cpu_time(self, *, ended: bool = False) -> float:
        """The seconds used so far. Once the processes have `ended`, this is the last count."""
        if not ended:
            self._cpu_time = max(self._cpu_time, self._read_cpu_time())
        return self._cpu_time

    def usage(self) -> Usage:
        """How long the processes have queued and worked. Both are 0 where nobody counts."""
        if not _COUNTS_WAITS:
            return Usage()
        return self._meter.read([process.pid for process in self._members])

    def _read_cpu_time(self) -> float:
        if self.alone:  # This takes one system call.
            with contextlib.suppress(OSError):
                return _own_work(self.main.pid) + self._meter.reaped
        total = 0.0
        for process in self.members():
            with contextlib.suppress(psutil.Error):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
        return total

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
        self.most_threads = 0  # at any reading

    @property
    def reaped(self) -> float:
        """The work of the processes that had ended by the last reading."""
        return sum(self._reaped.values())

    def read(self, pids: list[int]) -> Usage:
        """Count these processes, and any that they have started since they were listed."""
        queued: dict[int, float] = {}
        worked: dict[int, float] = {}
        reaped: dict[int, float] = {}
        with self._lock:
            for pid, threads in _with_descendants(pids):
                with contextlib.suppress(OSError, IndexError):  # It has just ended.
                    worked[pid], reaped[pid] = _own_work(pid), _reaped_work(pid)
                for thread in threads:
                    if counts := _read(f"/proc/{pid}/task/{thread}/schedstat").split():
                        queued[thread] = int(counts[1]) / 1e9
            # Linux adds all the work of a child that ends to its parent. Some is counted already.
            counted = sum(seconds for pid, seconds in self._worked.items() if pid not in worked)
            work = _growth(self._worked, worked) + max(0.0, _growth(self._reaped, reaped) - counted)
            self._total = Usage(
                self._total.queued + _growth(self._queued, queued),
                self._total.worked + work / self._cores,
            )
            self._queued, self._worked, self._reaped = queued, worked, reaped
            self.most_threads = max(self.most_threads, len(queued))
            return self._total


def _growth(before: dict[int, float], after: dict[int, float]) -> float:
    return sum(max(0.0, seconds - before.get(key, 0.0)) for key, seconds in after.items())


def _own_work(pid: int) -> float:
    """The CPU seconds of a process."""
    if sys.platform != "linux":
        raise NotImplementedError
    return time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid gives this. Python lacks it.


def _reaped_work(pid: int) -> float:
    """The CPU seconds of the children that a process has waited for."""
    if sys.platform != "linux":
        raise NotImplementedError
    # The fields are counted from the end of the process's name, which may hold spaces.
    fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def _descendants(root: psutil.Process) -> list[psutil.Process]:
    """Where Linux lists each thread's children, this need not read the whole process table."""
    if not _LISTS_CHILDREN:
        return root.children(recursive=True)
    found = []
    for pid, _ in _with_descendants([root.pid]):
        with contextlib.suppress(psutil.Error):
            if pid != root.pid:
                found.append(psutil.Process(pid))
    return found


def _with_descendants(pids: list[int]) -> Iterator[tuple[int, list[int]]]:
    """Each process and its threads. The descendants are added to `pids` as they are found."""
    for pid in pids:
        threads = _threads(pid)
        yield pid, threads
        for thread in threads:
            children = map(int, _read(f"/proc/{pid}/task/{thread}/children").split())
            pids += [child for child in children if child not in pids]


def _threads(pid: int) -> list[int]:
    try:
        return list(map(int, os.listdir(f"/proc/{pid}/task")))  # noqa: PTH208 - iterdir is slower
    except OSError:  # It has just ended.
        return []


def _read(path: str) -> bytes:
    """A file of /proc. It is empty if there is none, as when its thread has just ended."""
    try:
        with io.FileIO(path) as file:  # This is much quicker than `open`.
            return file.read()
    except OSError:
        return b""


class MemoryWatch:
    """A watch on the memory of a bot's processes. Past `cap` bytes, it tells `exceeded` why."""

    def __init__(self, tree: ProcessTree, cap: int | None, exceeded: Callable[[str], None]) -> None:
        self._tree, self._cap, self._exceeded = tree, cap, exceeded
        self.folders: list[Path] = []  # These keep their files in memory, so they count too.
        self.playing = threading.Event()  # While this is clear, the watch looks less often.
        self.paused = False  # It also looks less often while this is true.
        self._closed = threading.Event()
        self._shared = (0.0, 0)  # when it was measured, and the resident bytes counted twice

    def start(self) -> None:
        if self._cap:
            threading.Thread(target=self._watch, name="memory", daemon=True).start()

    def check(self) -> None:
        if not self._cap:
            return
        processes = self._tree.members()
        used, in_files = resident(processes), sum(map(_in_files, self.folders))
        if used + in_files > self._cap and len(processes) > 1:
            used = self._without_sharing(processes, used, self._cap - in_files)
        used = max(used + in_files, _peak(self._tree.main.pid))
        if used > self._cap and not self._closed.is_set():
            size, cap = math.ceil(used / 2**20), self._cap // 2**20
            self._exceeded(f"it used {size:,} MB; its cap is {cap:,} MB")

    def close(self) -> None:
        self._closed.set()

    def _without_sharing(self, processes: list[psutil.Process], used: int, cap: int) -> int:
        """`used` less what it counts twice. Finding that is slow, so an answer serves a while."""
        when, shared = self._shared
        if used - shared > cap or time.monotonic() - when > _SHARING_INTERVAL:
            exact = _proportional(processes)
            if exact > cap:  # Shares shift as processes end, so one look may count a page twice.
                exact = min(exact, _proportional(processes))
            shared = used - exact
            self._shared = time.monotonic(), shared
        return used - shared

    def _watch(self) -> None:
        looked = 0.0
        while not self._closed.wait(_POLL_INTERVAL):
            if not self.paused or time.monotonic() - looked >= _IDLE_INTERVAL:
                self.check()
                looked = time.monotonic()
            self.playing.wait(_IDLE_INTERVAL)


def with_heap_size(env: Mapping[str, str], cap: int | None) -> dict[str, str]:
    """`env`, with the variables that tell Java, Node, Go and .NET of a cap. Its own settings win.

    Each would otherwise size its heap by the machine, and pass the cap with garbage.
    """
    if not cap:
        return dict(env)
    heap = max(_MIN_HEAP, (cap - _RUNTIME) * 3 // 4)
    told = {"GOMEMLIMIT": str(heap), "DOTNET_GCHeapHardLimit": f"{heap:x}", **env}
    for name, option in (
        ("JAVA_TOOL_OPTIONS", f"-Xmx{heap // 2**20}m"),
        ("NODE_OPTIONS", f"--max-old-space-size={heap // 2**20}"),
    ):
        told[name] = f"{option} {env.get(name, '')}".strip()  # The later of two options holds.
    return told


def resident(processes: Sequence[psutil.Process]) -> int:
    """Their bytes in memory. This is quick, but a page that several share counts for each."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _proportional(processes: Sequence[psutil.Process]) -> int:
    """As `resident`, with each shared page counted once. This walks their page tables."""
    total = 0
    for process in processes:
        try:
            full = process.memory_full_info()
        except psutil.AccessDenied:
            total += resident([process])
        except psutil.Error:
            continue
        else:  # Only Linux divides a shared page. Elsewhere it counts for the first process.
            total += getattr(full, "pss", full.rss if process is processes[0] else full.uss)
    return total


def _peak(pid: int) -> int:
    """The most resident bytes that a process has had. 0 where the system keeps no such mark."""
    mark = re.search(rb"VmHWM:\s*(\d+) kB", _read(f"/proc/{pid}/status"))
    return int(mark[1]) * 1024 if mark else 0


def _in_files(folder: Path) -> int:
    if sys.platform != "linux":  # Only a sandbox has such folders.
        return 0
    try:
        disk = os.statvfs(folder)
    except OSError:
        return 0
    files = disk.f_files - disk.f_ffree
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize + files * _FILE_COST


def shortfall() -> int:
    """The bytes to free so that the machine, or our container, has its reserve. 0 if it has."""
    machine = psutil.virtual_memory()
    short = _RESERVE * machine.total - machine.available
    for limit_file, usage_file, cache in _CGROUP_FILES:
        with contextlib.suppress(OSError, ValueError, KeyError):  # There may be no such limit.
            limit = int((_CGROUP / limit_file).read_text())
            lines = (_CGROUP / limit_file).with_name("memory.stat").read_text().splitlines()
            droppable = int(dict(line.split() for line in lines)[cache])
            used = int((_CGROUP / usage_file).read_text()) - droppable
            short = max(short, used - (1 - _RESERVE) * limit)
    return max(0, int(short))
