"""Running a function of ours in a process that ends with its parent, even after `kill -9`.

The helper learns that its parent has gone when its input ends. Ctrl-C does not reach it.
Its answers are pickles, so a helper must never run a bot's code.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from arena.errors import ArenaError

Helper = subprocess.Popen[bytes]


@contextlib.contextmanager
def start(function: Callable[..., None], *args: str, kill: bool = True) -> Iterator[Helper]:
    """Call `function(input, *args)` in a new process. Leaving the block kills it, or awaits it."""
    name = function.__name__
    program = f"from {__name__} import run; from {function.__module__} import {name}; run({name})"
    with subprocess.Popen(
        [sys.executable, "-P", "-c", program, *args],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=None if kill else subprocess.DEVNULL,  # it may outlive us, and must not hold a pipe
        start_new_session=True,  # ignored on Windows
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    ) as helper:
        try:
            yield helper
        finally:
            if kill:
                helper.kill()


def receive(helper: Helper, if_ended: str) -> Any:
    """Wait for what the helper sends next. Raises its error, or `if_ended` if it has died."""
    assert helper.stdout
    try:
        answer = pickle.load(helper.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise ArenaError(if_ended) from None
    if isinstance(answer, ArenaError):
        raise answer
    return answer


def send(answer: object) -> None:
    """In the helper: answer the parent."""
    try:
        sys.stdout.buffer.write(pickle.dumps(answer))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        os._exit(0)  # the parent has been killed


def run(function: Callable[..., None]) -> None:
    """The helper's main function."""
    # On Windows, importing NumPy deadlocks while another thread is reading descriptor 0.
    parent: BinaryIO = os.fdopen(os.dup(0), "rb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        function(parent, *sys.argv[1:])
    except ArenaError as error:
        send(ArenaError(str(error)))  # not every subclass can be unpickled
