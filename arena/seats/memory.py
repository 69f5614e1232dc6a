"""How much memory a bot's processes use, and whether the machine is short of it."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

import psutil

_RESERVE = 0.15  # of all memory. Ray ends workers when 5% is left
_CGROUP = Path("/sys/fs/cgroup")
# A container's limit, its usage, and the line of memory.stat for cache that it can drop.
_CGROUP_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "total_inactive_file"),
)


def resident(processes: Sequence[psutil.Process]) -> int:
    """Quick to read, but a page that several of them share counts for each."""
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def proportional(processes: Sequence[psutil.Process]) -> int:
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


def peak(pid: int) -> int:
    """The most resident bytes that a process has had. 0 where the system keeps no such mark."""
    try:
        mark = re.search(rb"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_bytes())
    except OSError:
        return 0
    return int(mark[1]) * 1024 if mark else 0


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
