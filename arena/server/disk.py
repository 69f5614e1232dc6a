"""Watching the room on a contest's disk, so that play pauses before anything is lost."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from arena.programs.paths import written_size
from arena.server.handling import notices

SHORT = "the server's disk is short of room"

_RESERVE = 256 * 2**20  # bytes, for the games under way and the uploads that are arriving
_SHARE = 10  # A small disk keeps a tenth of its size instead.
_TO_RESUME = 1.25  # reserves, so that play does not stop again at once
_LOOK_EVERY, _AFTER_A_FAILURE = 0.5, 2.0  # seconds


class Disk:
    """The disk that holds the results. One thread calls `look`, and any may read `short`."""

    def __init__(self, results: Path) -> None:
        self._folder = results.resolve().parent
        self.short = False
        self.free = self.reserve = 0  # bytes
        self._due = 0.0

    def look(self, failure: Exception | None = None) -> None:
        """A write's `failure` counts as a short disk, since a quota does not show as one."""
        now = time.monotonic()
        if now < self._due and not failure:
            return
        self._due = now + (_AFTER_A_FAILURE if failure else _LOOK_EVERY)
        with suppress(OSError):  # The loop reports a folder that has gone.
            usage = shutil.disk_usage(self._folder)
            self.free, self.reserve = usage.free, min(_RESERVE, usage.total // _SHARE)
        enough = round(self.reserve * _TO_RESUME)
        was_short = self.short
        self.short = bool(failure) or self.free < (enough if was_short else self.reserve)
        if self.short and not was_short:
            remedy = f"{written_size(enough)} are free"
            if self.free >= enough:
                remedy = "the results can be written again. Look for a quota, or a failing disk"
            notices.warning(
                "Warning: the disk that holds %s is short of room, with %s free. Play is paused "
                "and uploads are refused. Nothing is lost, and play resumes once %s.",
                self._folder,
                written_size(self.free),
                remedy,
            )
        elif was_short and not self.short:
            notices.info("The disk has room again, and play resumes.")
