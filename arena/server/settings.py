"""Following the league file while a server runs, so that a deadline or a limit can change."""

import time
from dataclasses import replace
from pathlib import Path

from arena.errors import ArenaError
from arena.league.file import read_settings
from arena.model.leagues import Server
from arena.programs.paths import shown
from arena.server.handling import notices
from arena.server.links import allowances
from arena.server.teams import read_about

_LOOK_EVERY = 0.5  # seconds
# The server's ports, workers, pairing and page are built from these.
_FIXED = "continuous", "dial_in", "sandbox", "tls_cert", "tls_key", "uploads", "watch_needs_token"


class LeagueWatch:
    """The changes to a served league's file. Each gets a notice that says what became of it.

    Half of a file may be valid too, so it is read only once it has been left alone for a moment.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._at_start, _ = read_settings(self._path)
        self._had_table = bool(self._at_start.server)
        self._seen: object = None  # the file's fingerprint at the last look
        self._read: object = None  # and when it was last read
        self._due = 0.0

    def changed(self, old: Server) -> Server | None:
        """The settings that are to replace these, if the file has new ones."""
        if time.monotonic() < self._due:
            return None
        self._due = time.monotonic() + _LOOK_EVERY
        before, self._seen = self._seen, self._fingerprint()
        if self._seen != before or self._seen == self._read:
            return None
        self._read = self._seen
        try:
            return self._take(old)
        except (ArenaError, OSError) as error:
            notices.warning("Warning: the server's settings stay as they were: %s", error)
            return None

    def _take(self, old: Server) -> Server | None:
        config, written = read_settings(self._path)
        if self._fingerprint() != self._read:  # It is being saved again.
            return None
        if self._had_table and not config.server:
            raise ArenaError(
                f"{shown(self._path)} has lost all its [server] keys. If it was saved whole, "
                "write the defaults out or restart the server"
            )
        allowances(written.allow)
        read_about(written.about)
        self._had_table = bool(config.server)
        new = replace(written, **{key: getattr(old, key) for key in _FIXED})
        if keys := _differences(old, new):
            notices.info("Changed in the league file, and now in force: %s.", ", ".join(keys))
        keys = [key for key in _differences(self._at_start, config) if key != "server"]
        if keys := keys + _differences(new, written):
            notices.warning(
                "Warning: changed in the league file, but not in force until the server is "
                "restarted: %s.",
                ", ".join(keys),
            )
        return None if new == old else new

    def _fingerprint(self) -> tuple[int, ...]:
        try:
            facts = self._path.stat()
        except OSError:
            return ()
        return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def _differences(old: object, new: object) -> list[str]:
    return [key for key, value in vars(new).items() if value != getattr(old, key)]
