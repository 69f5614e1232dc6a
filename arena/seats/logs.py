"""What bots print, kept in a capped file for each."""

import contextlib
import re
import sys
import zlib
from pathlib import Path

LOG_BYTES = 2**20
_MAX_STEM = 48  # characters, of up to four bytes each
# On Windows, `con.log` is the console and `nul.log` is nowhere.
_UNFIT = re.compile(r"[^\w.-]|^[.-]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.IGNORECASE)


def pass_on(bot: str, output: bytes) -> None:
    """Show what a bot's own process prints, in place of keeping it."""
    with contextlib.suppress(OSError):
        sys.stderr.buffer.write(output)
        sys.stderr.flush()


class LogFolder:
    """A folder with a log for each bot. A full `NAME.log` is renamed to `NAME.log.old`.

    Any number of processes may append at once.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, bot: str) -> Path:
        stem = _UNFIT.sub("_", bot)[:_MAX_STEM]
        if stem != bot:
            stem += f"~{zlib.crc32(bot.encode(errors='replace')):08x}"
        return self.folder / f"{stem}.log"

    def append(self, bot: str, data: bytes) -> None:
        """Add to a bot's log. A full disk loses the output, and no game."""
        path, data = self.path(bot), data[-LOG_BYTES:]
        with contextlib.suppress(OSError):
            if path.stat().st_size + len(data) > LOG_BYTES:
                path.replace(f"{path}.old")
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as log:
                log.write(data)
