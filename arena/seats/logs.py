"""What bots print, kept in a capped file for each."""

import contextlib
import hashlib
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from arena.model.games import Fault, Record

LOG_BYTES = 2**20
FOLDER_BYTES = 2**30  # Past this, the logs that were written to longest ago are deleted.
MAX_LOGS = 4000  # Past this many they are too.
_IN_USE = 24 * 3600  # seconds after a write, for which a log stays whatever the limits
_HOLD = 0.25  # seconds for which a game's output is gathered under one heading
_MAX_HELD = 2**16  # bytes
_KEY_MASK = 2**32 - 1
# A game has no number until it is stored. Until then its marks hold the end of its key.
_UNNUMBERED = re.compile(rb"=== game \?([0-9a-f]{8})([^\n]{0,4000} ===)\n")
_MAX_STEM = 48  # characters, of up to four bytes each
# On Windows, `con.log` is the console and `nul.log` is nowhere.
_UNFIT = re.compile(r"[^\w.-]|^[.-]|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))", re.IGNORECASE)


def pass_on(bot: str, output: bytes) -> None:
    """Show what a bot's own process prints, in place of keeping it."""
    with contextlib.suppress(OSError):
        if hasattr(sys.stderr, "buffer"):
            sys.stderr.buffer.write(output)
        else:  # A notebook's takes only text.
            sys.stderr.write(output.decode(errors="replace"))
        sys.stderr.flush()


class GameLog:
    """What one seat's bot prints in one game. A bot that prints nothing leaves no trace.

    Games that are played at once share a log, so the output goes there in blocks, and each block
    has a heading that names its game.
    """

    def __init__(self, output: Callable[[bytes], None], key: int, seat: int) -> None:
        self._output = output
        self._key, self._seat = key, seat
        self._lock = threading.RLock()
        self._held = b""
        self._begun = False
        self._timer: threading.Timer | None = None

    def write(self, data: bytes) -> None:
        with self._lock:
            self._held += data
            if len(self._held) > _MAX_HELD:
                self._pass_on_lines()
            if self._held and not self._timer:
                self._timer = threading.Timer(_HOLD, self._on_time)
                self._timer.daemon = True
                self._timer.start()

    def mark_fault(self, fault: Fault) -> None:
        when = f" at move {fault.move + 1}, in round {fault.round}" if fault.phase else ""
        mark = self._mark(f": {fault.kind} fault in seat {self._seat}{when}: {fault.message}")
        with self._lock:
            self._output(self._block(len(self._held)) + mark)

    def close(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer = None
            if self._held:
                self._output(self._block(len(self._held)))

    def _on_time(self) -> None:
        with self._lock:
            self._timer = None
            self._pass_on_lines()
            self.write(b"")  # Half a line may be left.

    def _pass_on_lines(self) -> None:
        if self._held:
            self._output(self._block(self._held.rfind(b"\n") + 1 or len(self._held)))

    def _block(self, size: int) -> bytes:
        text, self._held = self._held[:size], self._held[size:]
        if self._begun and not text:
            return b""
        heading = self._mark(f" {'goes on' if self._begun else 'begins'}, seat {self._seat}")
        self._begun = True
        return heading + (text if text.endswith(b"\n") or not text else text + b"\n")

    def _mark(self, words: str) -> bytes:
        return f"=== game ?{self._key & _KEY_MASK:08x}{words} ===\n".encode()


class LogFolder:
    """A folder with a log for each bot. A full `NAME.log` is renamed to `NAME.log.old`.

    Any number of processes may append at once.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # For each bot, by inode: how far into its log and its old log every mark has its number.
        self._numbered: dict[str, dict[int, int]] = {}

    def path(self, bot: str) -> Path:
        stem = _UNFIT.sub("_", bot)[:_MAX_STEM]
        if stem != bot:
            # The digest is so long that no entrant can find a name that shares another's log.
            stem += f"~{hashlib.sha256(bot.encode(errors='surrogatepass')).hexdigest()[:20]}"
        return self.folder / f"{stem}.log"

    def files(self, bot: str) -> tuple[Path, Path]:
        """A bot's old log and its present one. Either may be missing."""
        return Path(f"{self.path(bot)}.old"), self.path(bot)

    def append(self, bot: str, data: bytes) -> None:
        """Add to a bot's log. A full disk loses the output, and no game."""
        path, data = self.path(bot), data[-LOG_BYTES:]
        with contextlib.suppress(OSError):
            if path.stat().st_size + len(data) > LOG_BYTES:
                path.replace(f"{path}.old")
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as log:
                is_new = not log.tell()
                log.write(data)
            if is_new:
                self._prune()

    def _prune(self) -> None:
        """A server would otherwise keep the logs of every name that has ever been entered."""
        logs = {path: path.stat() for path in self.folder.glob("*.log*")}
        size, count = sum(status.st_size for status in logs.values()), len(logs)
        for path, status in sorted(logs.items(), key=lambda log: log[1].st_mtime):
            fits = size <= FOLDER_BYTES and count <= MAX_LOGS
            if fits or status.st_mtime > time.time() - _IN_USE:
                return
            path.unlink(missing_ok=True)
            size, count = size - status.st_size, count - 1

    def number_games(self, records: Sequence[Record], number_of: Callable[[int], int]) -> None:
        """Write the numbers of games that have just been stored into their marks, by their keys."""
        if not self.folder.exists():
            return
        keys = {record.key & _KEY_MASK: record.key for record in records}
        for bot in {seat.bot for record in records for seat in record.seats}:
            before, after = self._numbered.pop(bot, {}), {}
            for path in self.files(bot):
                with contextlib.suppress(OSError, ValueError), path.open("r+b") as log:
                    inode = os.fstat(log.fileno()).st_ino
                    after[inode] = _number_marks(log, before.get(inode, 0), keys, number_of)
            if after:
                self._numbered[bot] = after


def _number_marks(
    log: BinaryIO, start: int, keys: Mapping[int, int], number_of: Callable[[int], int]
) -> int:
    """Marks keep their length, since others are appending. Returns where to look next time."""
    log.seek(start)
    text = log.read(2 * LOG_BYTES)
    done = text.rfind(b"\n") + 1
    for mark in _UNNUMBERED.finditer(text):
        if (key := keys.get(int(mark[1], 16))) is None:
            done = min(done, mark.start())
        elif len(line := b"=== game %d%s" % (number_of(key), mark[2])) < len(mark[0]):
            log.seek(start + mark.start())
            log.write(line.ljust(len(mark[0]) - 1, b"="))
    return start + done
