"""The program that a Python bot's own process runs. Its `BotSpec` comes on standard input."""

import faulthandler
import functools
import os
import pickle
import queue
import sys
from collections.abc import Callable

from arena.protocol.hosting import bot_server, play_here
from arena.protocol.serving import listen


def main() -> None:
    faulthandler.enable()  # a crash in C code leaves a traceback in the log
    bot = pickle.load(sys.stdin.buffer)
    calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
    server = bot_server(functools.partial(play_here, bot), calls.put)
    listen(server, os.environ.pop("ARENA_LISTEN"))
    server.start()
    while True:  # in turn, on the main thread: the only one where a bot can use `signal`
        calls.get()()


if __name__ == "__main__":
    main()
