"""A bot in the referee's own process: quick, and open to a debugger, but it cannot be stopped."""

import functools
import io
import os
import sys
import threading
import weakref
from collections.abc import Callable, Mapping
from contextvars import Context, ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

from arena.bot import Bot
from arena.model.bots import BotSpec
from arena.model.games import Faulted, FaultKind
from arena.programs import importing, plugins
from arena.programs.driver import Driver, Seating
from arena.seats.seat import Seat
from powergrid import Move, View

if TYPE_CHECKING:
    from arena.seats.launch import Workspace

Output = Callable[[bytes], None]
T = TypeVar("T")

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
        if output and not plugins.is_built_in(self._spec.source):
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

    def fits_one_core(self, deal: int) -> bool:
        return plugins.is_built_in(self._spec.source)  # Another might start threads.

    def close(self) -> None:
        if self._folder:
            with _folder_lock:
                _using_a_folder.discard(self)
                if not _using_a_folder:
                    importing.leave()

    def cpu_time(self, think_time: float) -> float:
        return max(0.0, think_time - self.idle_time)

    def _report(self, text: str) -> None:
        if self._output:
            self._output(text.encode(errors="backslashreplace"))
        else:
            super()._report(text)


class SeatInFolder(InProcessSeat):
    """The seat of a Python bot that has files. It works in its folder, with its variables.

    Both belong to the whole process, so they are set around each call of the bot. A bot that has
    nothing but code is spared that on its moves, unless it plays in the foreground.
    """

    def __init__(
        self, bot: BotSpec, workspace: "Workspace", env: Mapping[str, str], output: Output | None
    ) -> None:
        super().__init__(bot, output)
        self._workspace, self._env = workspace, env
        has_env = bool(bot.program and bot.program.env)
        self._on_moves = output is None or has_env or not workspace.has_only_code

    def _use(self, act: Callable[[View], Move]) -> None:
        super()._use(functools.partial(self._in_folder, act) if self._on_moves else act)

    def _in_folder(self, call: Callable[..., T], *args: object) -> T:
        _environment.enter(self._workspace.folder, self._env)
        try:
            return call(*args)
        finally:
            _environment.leave()

    def _call(self, kind: FaultKind, function: Callable[..., Any], *args: object) -> Any:
        return super()._call(kind, self._in_folder, function, *args)

    def _fault(self, kind: FaultKind, error: BaseException, seconds: float = 0.0) -> Faulted:
        return self._workspace.explained(super()._fault(kind, error, seconds))

    def _report(self, text: str) -> None:
        data = self._workspace.with_authors_paths(text.encode(errors="backslashreplace"))
        super()._report(data.decode(errors="replace"))


class _Environment:
    """The process's folder and variables, which are put back when no call of a bot is under way."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls = 0
        self._folder = ""
        self._env: dict[str, str | None] = {}

    def enter(self, folder: Path, env: Mapping[str, str]) -> None:
        with self._lock:
            if not self._calls:
                self._folder = os.getcwd()  # noqa: PTH109
                self._env = {name: os.environ.get(name) for name in env}
                os.chdir(folder)
                os.environ.update(env)
            self._calls += 1

    def leave(self) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                os.chdir(self._folder)
                for name, value in self._env.items():
                    if value is None:
                        os.environ.pop(name, None)
                    else:
                        os.environ[name] = value


_environment = _Environment()


def restore_streams() -> None:
    """Give the program its own standard streams back. A bot's next game replaces them again."""
    for name in ("stdin", "stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), _StreamProxy):
            setattr(sys, name, stream._real)


class _Log(io.BytesIO):
    """A binary file whose writes go to `output`."""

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
