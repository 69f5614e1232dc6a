"""Keeping the code that a tournament plays, and saying when the bots' own files have moved on."""

import time
from dataclasses import replace
from pathlib import Path

from arena.errors import ArenaError, InputError
from arena.loading import keeping
from arena.loading.bundles import Store
from arena.loading.edits import Edits, lost_code
from arena.loading.paths import shown
from arena.model.league import League

_LOOK_EVERY = 1.0  # seconds


def kept(league: League, results: Path) -> League:
    """The league, once its bots' files are in the store beside its results."""
    store = Store.beside(results)
    if not store.path.parent.is_dir():
        raise InputError(f"cannot write {shown(results)}: there is no folder {store.path.parent}")
    return replace(league, bots=tuple(keeping.keep(bot, store) for bot in league.bots))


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
