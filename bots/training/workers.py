"""Where training's tasks run: in this process, or on a private Ray."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from arena.workers.ray.start import own_ray

from . import deals, fitting, positions, self_play

# Calls a function with each tuple of arguments, and returns the results in order.
RunAll = Callable[[Callable[..., Any], list[tuple[Any, ...]]], list[Any]]


@contextmanager
def workers(count: int) -> Iterator[RunAll]:
    """One worker needs no Ray."""
    if count == 1:
        yield lambda function, tasks: [function(*task) for task in tasks]
        return
    with own_ray(count):
        import ray

        # These modules are not installed, so their code travels with each task.
        for module in (deals, fitting, positions, self_play):
            ray.cloudpickle.register_pickle_by_value(module)  # type: ignore[no-untyped-call]

        def run_all(function: Callable[..., Any], tasks: list[tuple[Any, ...]]) -> list[Any]:
            remote = ray.remote(function)
            return list(ray.get([remote.remote(*task) for task in tasks]))

        yield run_all
