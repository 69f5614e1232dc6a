"""The process that rates a contest's games for its server, and for its page if it has one."""

import io
import os
import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

from arena import helper_process
from arena.errors import ArenaError
from arena.reports.reader import FileReader

T = TypeVar("T")

_ENDED = "the process that rates the games has ended. Start the server again"


class ReaderProcess:
    """A helper process that holds a `FileReader`. Threads may share one.

    SQLite and NumPy release the GIL hundreds of times for one rating, so a thread would keep
    waiting for the games, and they for it.
    """

    def __init__(self, helper: helper_process.Helper) -> None:
        self._helper, self._lock = helper, threading.Lock()

    def call(self, function: Callable[..., T], *args: object) -> T:
        """Run `function(reader, *args)` there. It must be a module's own function."""
        assert self._helper.stdin
        with self._lock:
            with suppress(OSError):  # It has ended, and `receive` says so.
                os.write(self._helper.stdin.fileno(), pickle.dumps((function, args)))
            return cast(T, helper_process.receive(self._helper, _ENDED))


@contextmanager
def reader_process(path: Path) -> Iterator[ReaderProcess]:
    """Start one, for a server that has no page whose process it could share."""
    with helper_process.start(_read, str(path)) as helper:
        yield ReaderProcess(helper)


def answer_calls(parent: BinaryIO, reader: FileReader) -> None:
    """In the helper: do what `ReaderProcess.call` asks, until the parent has gone."""
    requests = io.BufferedReader(cast(Any, parent))
    while requests.peek(1):
        function, args = pickle.load(requests)
        try:
            helper_process.send(function(reader, *args))
        except ArenaError as error:
            helper_process.send(ArenaError(str(error)))  # Not every subclass can be unpickled.


def _read(parent: BinaryIO, path: str) -> None:
    with FileReader(Path(path)) as reader:
        answer_calls(parent, reader)
