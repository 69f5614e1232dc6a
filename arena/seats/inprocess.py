"""A bot in the referee's own process: quick, and open to a debugger, but it cannot be stopped."""

import contextlib
import functools
import io
import os
import sys
import threading
import weakref
from collections.abc import Callable
from contextvars import Context, ContextVar
from pathlib import Path
from typing import Any, TextIO, TypeVar

from arena.bot import Bot
from arena.driver import Driver, History, Seating
from arena.loading import botfile, plugins
from arena.model.faults import Faulted
from arena.model.specs import BotSpec, Plugin, Source
from arena.seats.seat import Seat
from powergrid import Result

Output = Callable[[bytes], None]
T = TypeVar("T")

_started_at_home: set[Path | None] = set()  # the files of bots that need their folder to start
_bots_streams: ContextVar[dict[str, TextIO]] = ContextVar("bots_streams")
# A bot's folder stays importable until no game needs it, since `host --threads` plays many at once.
_using_a_folder: weakref.WeakSet[Seat] = weakref.WeakSet()
_folder_lock = threading.Lock()


class InProcessSeat(Driver, Seat):
    """A Python bot's seat in this process. It prints to `output`, or else to the terminal."""

    def __init__(
        self, bot: BotSpec | Callable[[], Bot] | Bot, output: Output | None = None
    ) -> None:
        super().__init__(bot)
        self._output = output

    def start(self, seating: Seating) -> None:
        self._output = output = seating.output or self._output
        if output and not _is_built_in(self._spec.source):
            log = io.TextIOWrapper(_Log(output), "utf-8", "backslashreplace", write_through=True)
            streams: dict[str, TextIO] = {"stdin": io.StringIO(), "stdout": log, "stderr": log}
            self._context.run(_bots_streams.set, streams)
            for name in streams:
                if not isinstance(getattr(sys, name), _StreamProxy):
                    setattr(sys, name, _StreamProxy(name))
        if self._folder:
            with _folder_lock:
                _using_a_folder.add(self)
        super().start(seating)

    def close(self) -> None:
        if self._folder:
            with _folder_lock:
                _using_a_folder.discard(self)
                if not _using_a_folder:
                    botfile.leave()

    def cpu_time(self, think_time: float) -> float:
        return max(0.0, think_time - self.idle_time)

    def _report(self, text: str) -> None:
        if self._output:
            self._output(text.encode(errors="backslashreplace"))
        else:
            super()._report(text)


class ForegroundSeat(InProcessSeat):
    """A seat in this process for a Python bot that a league might give a process of its own.

    A bot in a file works in its own folder, as that process would. With `stay`, it works in the
    caller's folder until it fails to find a file that its own folder has. That call is then made
    again in its own folder, and so are all later ones.
    """

    def __init__(self, bot: BotSpec, *, stay: bool = False) -> None:
        super().__init__(bot)
        self._home = self._file.parent if self._file and bot.isolate else None
        self._stay = stay and self._file not in _started_at_home
        if self._home:  # other bots are spared the cost of a wrapper on every move
            self.decide = functools.partial(self._in_folder, super().decide)  # type: ignore[method-assign]

    def start(self, seating: Seating) -> None:
        stayed = self._stay
        self._in_folder(super().start, seating)
        if stayed and not self._stay:  # its import and `load` will not run again to tell us
            _started_at_home.add(self._file)

    def finish(self, result: Result, history: History) -> None:
        self._in_folder(super().finish, result, history)

    def _in_folder(self, call: Callable[..., T], *args: object) -> T:
        if self._home is None:
            return call(*args)
        if self._stay:
            try:
                return call(*args)
            except Faulted as fault:
                if not self._should_move(fault.__cause__):
                    raise
            self._stay = False
        with contextlib.chdir(self._home):
            return call(*args)

    def _should_move(self, error: BaseException | None) -> bool:
        if not (self._stay and self._home and isinstance(error, FileNotFoundError)):
            return False
        return (self._home / os.fsdecode(error.filename or "")).exists()  # some name no file

    def _report(self, text: str) -> None:
        if not self._should_move(sys.exception()):
            super()._report(text)


def restore_streams() -> None:
    """Give the program its own standard streams back. A bot's next game replaces them again."""
    for name in ("stdin", "stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), _StreamProxy):
            setattr(sys, name, stream._real)


def _is_built_in(source: Source) -> bool:
    return isinstance(source, Plugin) and source.name in plugins.built_in()


class _Log(io.BytesIO):
    def __init__(self, output: Output) -> None:
        self._output = output

    def write(self, data: Any) -> int:
        Context().run(self._output, bytes(data))  # There, `sys.stderr` is the real one again.
        return len(data)


class _StreamProxy:
    """A standard stream that is the bot's own while its code runs, and the real one otherwise.

    Swapping `sys.stdout` for each move would also catch the thread that draws the standings.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._real = getattr(sys, name)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._current(), attribute)

    def __iter__(self) -> Any:
        return iter(self._current())

    def _current(self) -> Any:
        streams = _bots_streams.get(None)
        return streams[self._name] if streams else self._real
