"""Tournaments for bots that play Power Grid Deluxe. Subclass `Bot` to write one."""

import importlib
from typing import TYPE_CHECKING

from arena.bot import Bot
from arena.errors import ArenaError
from arena.loading.plugins import hookimpl
from arena.model.record import Record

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
_LAZY = {
    "ask": "arena.api.asking",
    "duel": "arena.api.playing",
    "games": "arena.results.stored_games",
    "play": "arena.referee.play",
    "run": "arena.api.playing",
    "standings": "arena.api.reading",
    "tune": "arena.api.playing",
}

if TYPE_CHECKING:
    from arena.api.asking import ask
    from arena.api.playing import duel, run, tune
    from arena.api.reading import standings
    from arena.referee.play import play
    from arena.results.stored_games import games
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'arena' has no attribute {name!r}")
        if not _LAZY[name].startswith("arena.api."):
            return getattr(importlib.import_module(_LAZY[name]), name)
        from arena.api.calls import process_restored

        with process_restored():  # Some libraries set variables when they are imported.
            return getattr(importlib.import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
