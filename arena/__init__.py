"""Tournaments for bots that play Power Grid Deluxe. Subclass `Bot` to write one."""

from arena.bot import Bot
from arena.errors import ArenaError
from arena.plugins import hookimpl
from arena.record import Record
from arena.referee.friendly import play

__all__ = ["ArenaError", "Bot", "Record", "hookimpl", "play"]
