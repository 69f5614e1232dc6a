"""Holding a bot to its cap on memory, and knowing whether the machine is short of it."""

import contextlib
import math
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import psutil

from arena.seats.tree import ProcessTree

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
        else:  # only Linux divides a shared page. Elsewhere it counts for the first process
            total += getattr(full, "pss", full.rss if process is processes[0] else full.uss)
    return total


def _peak(pid: int) -> int:
    """The most resident bytes that a process has had. 0 where the system keeps no such mark."""
    try:
        mark = re.search(rb"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_bytes())
    except OSError:
        return 0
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
        with contextlib.suppress(OSError, ValueError, KeyError):  # no such file, or no limit
            limit = int((_CGROUP / limit_file).read_text())
            lines = (_CGROUP / limit_file).with_name("memory.stat").read_text().splitlines()
            droppable = int(dict(line.split() for line in lines)[cache])
            used = int((_CGROUP / usage_file).read_text()) - droppable
            short = max(short, used - (1 - _RESERVE) * limit)
    return max(0, int(short))
