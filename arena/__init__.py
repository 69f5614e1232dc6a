"""Tournaments for bots that play Power Grid Deluxe. Subclass `Bot` to write one."""

from arena.bot import Bot
from arena.plugins import hookimpl
from arena.referee.friendly import play

__all__ = ["Bot", "hookimpl", "play"]
