"""Cores and GPUs: what games need, and how many workers a machine has room for."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from arena.model.league import League
from arena.model.specs import BotSpec

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


class Resources(NamedTuple):
    cpus: float = 1
    gpus: float = 0

    def fits(self, room: "Resources") -> bool:
        return self.cpus <= room.cpus + 1e-6 and self.gpus <= room.gpus + 1e-6

    def __str__(self) -> str:
        return f"cpus = {self.cpus:g}" + (f" and gpus = {self.gpus:g}" if self.gpus else "")


ONE_CORE = Resources()


def needs(bots: Iterable[BotSpec]) -> Resources:
    """Only one bot at a table thinks at a time, so they need the most that any one asks for."""
    cpus, gpus = ONE_CORE
    for bot in bots:
        cpus, gpus = max(cpus, bot.cpus or 0), max(gpus, bot.gpus)
    return Resources(*(math.ceil(amount) if amount > 1 else amount for amount in (cpus, gpus)))


def workers_for(league: League, room: Resources) -> list[Resources]:
    """Workers that can play any of the league's games, then one for each core that is left."""
    largest, workers = needs(league.bots), []
    modest = sum(needs([bot]) == ONE_CORE for bot in league.bots)
    for size in [largest, ONE_CORE] if modest >= league.seats else [largest]:
        while size.fits(room):
            workers.append(size)
            room = Resources(room.cpus - size.cpus, room.gpus - size.gpus)
    return workers


def cores() -> int:
    """The cores that this process may use, which in a container are fewer than it sees."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = map(int, _CPU_QUOTA.read_text().split())
    except (OSError, ValueError):  # no such file, or the quota is "max"
        return seen or 1
    return max(1, min(seen or 1, quota // period))
