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
    """What a game needs, or what a worker or a node has."""

    cpus: float = 1
    gpus: float = 0
    connection: bool = False  # to an entrant's bot, which only the server has

    def covers(self, needs: "Resources") -> bool:
        enough = needs.cpus <= self.cpus + 1e-6 and needs.gpus <= self.gpus + 1e-6
        return enough and needs.connection <= self.connection

    def __str__(self) -> str:
        return f"cpus = {self.cpus:g}" + (f" and gpus = {self.gpus:g}" if self.gpus else "")


ONE_CORE = Resources()


def needs(bots: Iterable[BotSpec]) -> Resources:
    """Only one bot at a table thinks at a time, so they need the most that any one asks for."""
    cpus, gpus, connection = ONE_CORE
    for bot in bots:
        if (limits := bot.limits).cpus or limits.gpus:
            cpus, gpus = max(cpus, math.ceil(limits.cpus or 0)), max(gpus, limits.gpus)
        connection |= bot.is_entrants
    return Resources(cpus, math.ceil(gpus) if gpus > 1 else gpus, connection)


def workers_for(league: League, room: Resources) -> list[Resources]:
    """Workers that can play any of the league's games, then one for each core that is left."""
    largest, workers = needs(league.bots), []
    modest = sum(needs([bot]) == ONE_CORE for bot in league.bots)
    for size in [largest, ONE_CORE] if modest >= league.seats else [largest]:
        while room.covers(size):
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
