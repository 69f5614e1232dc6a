"""The program that a Python bot's own process runs. Its `BotSpec` comes on standard input."""

import faulthandler
import functools
import os
import pickle
import queue
import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from arena.protocol.hosting import bot_server, play_here
from arena.protocol.serving import listen


class _MainThread(Executor):
    """Runs gRPC's handlers in turn on the main thread, the only one where `signal` works."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((future, functools.partial(function, *args, **kwargs)))
        return future

    def work(self) -> None:
        while True:
            future, job = self._jobs.get()
            future.set_result(job())


def main() -> None:
    faulthandler.enable()  # a crash in C code leaves a traceback in the log
    bot = pickle.load(sys.stdin.buffer)
    thread = _MainThread()
    server = bot_server(functools.partial(play_here, bot), thread)
    listen(server, os.environ.pop("ARENA_LISTEN"))
    server.start()
    thread.work()


if __name__ == "__main__":
    main()
