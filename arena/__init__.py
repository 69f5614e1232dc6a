"""Tournaments for bots that play Power Grid Deluxe. Subclass `Bot` to write one."""

from arena.bot import Bot

__all__ = ["Bot"]
