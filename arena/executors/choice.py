"""From `--workers` and `--ray` to an executor."""

import importlib.util
from collections.abc import Callable
from pathlib import Path

from arena.errors import ArenaError, InputError
from arena.executors.executor import Executor
from arena.executors.inline import Inline
from arena.executors.ray.executors import Cluster, ThisMachine
from arena.executors.resources import cores

_MAX_WORKERS_PER_CORE = 32
_NO_RAY = "Ray is not installed, and there may be none for this system or this Python"


def choose_executor(
    workers: int | None, cluster: str | None, logs: Path, notice: Callable[[str], None]
) -> Executor:
    """Without `workers`, it fills the machine or the cluster. Nothing is started yet."""
    count, most = workers or cores(), _MAX_WORKERS_PER_CORE * cores()
    if cluster is None and count == 1:
        return Inline(logs)
    if importlib.util.find_spec("ray") is None:
        if cluster is not None:
            raise ArenaError(f"--ray cannot be used: {_NO_RAY}. Leave it out to play here")
        notice(f"Playing with one worker: {_NO_RAY}.")
        return Inline(logs)
    if cluster is not None:
        return Cluster(cluster, notice, workers, logs)
    if count > most:
        raise InputError(f"--workers may be {most} at most on this machine, not {count}")
    if count > cores():
        notice(
            f"Warning: {count} workers share {cores()} core{'s' * (cores() > 1)}. A bot that "
            "waits for a core is on its clock, so it may time out."
        )
    return ThisMachine(workers, logs)
