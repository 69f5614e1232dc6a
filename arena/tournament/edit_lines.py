"""Telling the user that a bot's files have been edited during a run."""

import time

from arena.errors import ArenaError
from arena.loading.edits import Edits, lost_code
from arena.model.league import League

_LOOK_EVERY = 1.0  # seconds


class EditLines:
    """A line for each bot that is edited. If it can no longer play, only a server goes on."""

    def __init__(self, league: League, *, endless: bool) -> None:
        self._edits, self._endless = Edits(league.bots), endless
        self._due = 0.0

    def new(self, *, now: bool = False) -> list[str]:
        if not now and time.monotonic() < self._due:
            return []
        self._due = time.monotonic() + _LOOK_EVERY
        again = "Restart the server" if self._endless else "Run again"
        lines = []
        for bot, plays in self._edits.new():
            if plays:
                fate = "changed during this run, which goes on with the code that it began with"
                lines.append(f"{bot.name} {fate}. {again} to rate the new version.")
                continue
            cause = f"{lost_code(bot)}. No bot is blamed. {again} to rate the new version."
            if not self._endless:
                raise ArenaError(cause)
            lines.append(f"{bot.name} cannot play: {cause}")
        return lines
