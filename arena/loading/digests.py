"""The SHA-256 of files. A process reads a file again only after it has been written."""

import hashlib
import os
import time
from pathlib import Path
from typing import NamedTuple

SCRIPTS = {".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".lua", ".pl", ".php"}
_MAX_SCRIPT = 64 * 2**20
_TICK = 50_000_000  # nanoseconds; two writes this close may get the same time stamp

_seen: dict[Path, "Content"] = {}


class Content(NamedTuple):
    """What a file held when it was read."""

    stamp: tuple[int, ...]  # changes with every write
    digest: str
    portable: str  # the digest, but alike for a script with either kind of line ends
    size: int
    executable: bool


def of_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def content(path: Path) -> Content:
    status = os.stat(path)  # noqa: PTH116  # this runs for every game
    stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    if (known := _seen.get(path)) and known.stamp == stamp:
        return known
    settled = abs(time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)) > _TICK
    with path.open("rb") as file:
        if path.suffix.lower() in SCRIPTS and status.st_size <= _MAX_SCRIPT:
            data = file.read()
            digest = of_bytes(data)
            portable = of_bytes(data.replace(b"\r\n", b"\n"))  # Git changes them between systems
        else:
            digest = portable = hashlib.file_digest(file, "sha256").hexdigest()
        found = Content(stamp, digest, portable, file.tell(), bool(status.st_mode & 0o100))
    if settled:
        _seen[path] = found
    return found
