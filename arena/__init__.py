"""Tournaments for bots that play Power Grid Deluxe. Subclass `Bot` to write one."""

import importlib
from typing import TYPE_CHECKING

from arena.bot import Bot
from arena.errors import ArenaError
from arena.model.games import Record
from arena.programs.plugins import hookimpl

__all__ = [
    "ArenaError",
    "Bot",
    "Record",
    "ask",
    "duel",
    "games",
    "hookimpl",
    "play",
    "run",
    "standings",
    "tune",
]

# Every bot's process imports this package, so what bots seldom need is imported on first use.
_API = ("ask", "duel", "run", "standings", "tune")
_ELSEWHERE = {"games": "arena.results.reader", "play": "arena.referee"}

if TYPE_CHECKING:
    from arena.api.functions import ask, duel, run, standings, tune
    from arena.referee import play
    from arena.results.reader import games
else:

    def __getattr__(name: str) -> object:
        if name in _ELSEWHERE:
            return getattr(importlib.import_module(_ELSEWHERE[name]), name)
        if name not in _API:
            raise AttributeError(f"module 'arena' has no attribute {name!r}")
        from arena.api.inputs import process_restored

        with process_restored():  # Some libraries set variables when they are imported.
            return getattr(importlib.import_module("arena.api.functions"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
