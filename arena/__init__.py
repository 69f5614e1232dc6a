"""Tournaments for bots that play Power Grid Deluxe. Subclass `Bot` to write one."""

from arena.bot import Bot
from arena.errors import ArenaError
from arena.loading.plugins import hookimpl
from arena.model.record import Record
from arena.referee.play import play

__all__ = ["ArenaError", "Bot", "Record", "hookimpl", "play"]
