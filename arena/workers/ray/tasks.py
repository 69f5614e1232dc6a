"""Calling one function of ours many times on Ray's workers, for work that plays no bot."""

import importlib.util
import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from arena.errors import ArenaError
from arena.model.games import one_line
from arena.workers.executor import cores

T = TypeVar("T")
Calls = Sequence[Sequence[object]]  # the arguments of each


def spread(
    function: Callable[..., T],
    calls: Calls,
    workers: int | None,
    cluster: str | None,
    on_done: Callable[[int], None],
) -> list[T]:
    """The results, in the order of the calls. `on_done` is told how many are ready.

    Without `workers` it fills the machine or the cluster. One worker needs no Ray.
    """
    local = min(workers or cores(), cores(), len(calls))
    has_ray = importlib.util.find_spec("ray") is not None
    if cluster is not None and not has_ray:
        raise ArenaError("--ray cannot be used, since Ray is not installed. Leave it out")
    if cluster is None and (local <= 1 or not has_ray):
        results = []
        for arguments in calls:
            results.append(function(*arguments))
            on_done(len(results))
        return results
    from arena.workers.ray import start

    if cluster is None:
        with start.own_ray(local):
            return _on_ray(function, calls, local, on_done)
    with start.existing_ray(cluster):
        return _on_ray(function, calls, workers or len(calls), on_done)


def _on_ray(
    function: Callable[..., T], calls: Calls, at_once: int, on_done: Callable[[int], None]
) -> list[T]:
    import ray
    from ray.exceptions import RayError, RayTaskError

    from arena.workers.ray import nodes, shipping

    task: Any = ray.remote(nodes.checked_call())
    release, waiting = shipping.release(), list(enumerate(calls))
    running: dict[Any, int] = {}
    results: dict[int, T] = {}
    while waiting or running:
        while waiting and len(running) < at_once:
            number, arguments = waiting.pop()
            running[task.remote(release, pickle.dumps((function, *arguments)))] = number
        [reply], _ = ray.wait(list(running))
        try:
            result = ray.get(reply)
        except RayError as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            raise ArenaError(one_line(str(cause))) from error
        if isinstance(result, str):  # This is how a node says that it has another release.
            raise ArenaError(f"a node cannot do this work: {result}")
        results[running.pop(reply)] = result
        on_done(len(results))
    return [results[number] for number in range(len(calls))]
