"""Running a function of ours in a process that ends with its parent, even after `kill -9`.

The helper learns that its parent has gone when its input ends. Ctrl-C does not reach it.
Its answers are pickles, so a helper must never run a bot's code.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, BinaryIO

from arena.errors import ArenaError

Helper = subprocess.Popen[bytes]

_answers: BinaryIO  # in a helper, the pipe to its parent


@contextlib.contextmanager
def start(
    function: Callable[..., None],
    *args: str,
    kill: bool = True,
    env: Mapping[str, str] | None = None,
    cwd: os.PathLike[str] | None = None,
) -> Iterator[Helper]:
    """Call `function(input, *args)` in a new process. Leaving the block kills it, or awaits it."""
    name = function.__name__
    program = f"from {__name__} import run; from {function.__module__} import {name}; run({name})"
    with subprocess.Popen(
        [sys.executable, "-P", "-c", program, *args],
        env=env,
        cwd=cwd,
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
        _answers.write(pickle.dumps(answer))
        _answers.flush()
    except BrokenPipeError:
        os._exit(0)  # the parent has been killed


def run(function: Callable[..., None]) -> None:
    """The helper's main function."""
    global _answers
    # On Windows, importing NumPy deadlocks while another thread is reading descriptor 0.
    parent: BinaryIO = os.fdopen(os.dup(0), "rb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # What a library or its processes print must not get among the answers.
    _answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    try:
        function(parent, *sys.argv[1:])
    except ArenaError as error:
        send(ArenaError(str(error)))  # not every subclass can be unpickled
