"""A bot in the referee's own process: quick, and open to a debugger, but it cannot be stopped."""

import contextlib
import io
import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TextIO

from arena.bot import Bot
from arena.driver import Driver, History
from arena.loading import botfile, plugins
from arena.model.faults import Faulted
from arena.model.specs import BotSpec, Plugin
from powergrid import Result

Output = Callable[[bytes], None]

_bots_streams: ContextVar[dict[str, TextIO]] = ContextVar("bots_streams")


class InProcessSeat(Driver):
    """What the bot prints goes to `output` or, without one, to the terminal."""

    def __init__(
        self, bot: BotSpec | Callable[[], Bot] | Bot, output: Output | None = None
    ) -> None:
        super().__init__(bot)
        self._output = output
        if output and not _is_built_in(bot):
            log = io.TextIOWrapper(_Log(output), "utf-8", "backslashreplace", write_through=True)
            streams: dict[str, TextIO] = {"stdin": io.StringIO(), "stdout": log, "stderr": log}
            self._context.run(_bots_streams.set, streams)
            for name in streams:
                if not isinstance(getattr(sys, name), _Switch):
                    setattr(sys, name, _Switch(name))

    def finish(self, result: Result, history: History) -> None:
        with contextlib.suppress(Faulted):
            super().finish(result, history)

    def close(self) -> None:
        if self._folder:
            botfile.leave()

    def cpu_time(self, think_time: float) -> float:
        # The process's CPU time is everybody's, and a thread's is too slow to read for each move.
        return think_time

    def _report(self, text: str) -> None:
        if self._output:
            self._output(text.encode(errors="backslashreplace"))
        else:
            super()._report(text)


def _is_built_in(bot: object) -> bool:
    source = bot.source if isinstance(bot, BotSpec) else None
    return isinstance(source, Plugin) and source.name in plugins.built_in()


class _Log(io.BytesIO):
    def __init__(self, output: Output) -> None:
        self._output = output

    def write(self, data: Any) -> int:
        self._output(bytes(data))
        return len(data)


class _Switch:
    """Stands for a standard stream: the bot's own within its code, and the real one elsewhere.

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
