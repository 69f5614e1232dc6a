"""The cache of builds, which all of a user's processes share, and the rules that keep it small.

    CACHE/KEY/         a copy of a bot's sources, with what its build made
    CACHE/KEY.done     its `Note`, which is touched whenever the build is used
    CACHE/KEY.users    the folders that bots play from, which were copied from it
    CACHE/KEY.lock     held while a process builds, copies or removes it

A build that has been removed is made again when it is next needed.
"""

import contextlib
import json
import os
import time
from pathlib import Path
from typing import NamedTuple

import filelock

from arena.programs import scratch
from arena.programs.bundles import short_digest

MAX_BYTES = 10 * 2**30
MAX_BUILDS = 1000
_BLOCK = 4096  # the least that a file takes of a disk
_ABANDONED = 24 * 3600  # seconds, after which nobody is waiting for an unfinished build's lock


class Note(NamedTuple):
    """What is known of a finished build."""

    listing: str  # a digest that changes when anything in its folder is written to
    size: int
    owner: str | None  # whose storage it counts towards


class Build:
    """One place in the cache, which may be empty. Hold its `lock` to use it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, folder.with_suffix(".lock")
        self._done, self._users = folder.with_suffix(".done"), folder.with_suffix(".users")

    @property
    def note(self) -> Note | None:
        with contextlib.suppress(OSError, ValueError, TypeError):
            return Note(*json.loads(self._done.read_bytes()))
        return None

    @property
    def used(self) -> float:
        """When it was last used or, if it is not finished, attempted."""
        for path in (self._done, self.lock, self.folder):
            with contextlib.suppress(OSError):
                return path.stat().st_mtime
        return 0.0

    def is_whole(self) -> bool:
        return (note := self.note) is not None and note.listing == self._measure()[0]

    def finish(self, owner: str | None = None) -> Note:
        note = Note(*self._measure(), owner)
        self._done.write_text(json.dumps(note))
        return note

    def lend(self, copy: Path) -> None:
        """Mark it as in use for as long as the folder `copy` is there."""
        self._users.write_text(json.dumps([*self.users(), str(copy)]))
        self._done.touch()

    def users(self) -> list[str]:
        with contextlib.suppress(OSError, ValueError):
            return [path for path in json.loads(self._users.read_bytes()) if Path(path).exists()]
        return []

    def remove(self) -> None:
        self._done.unlink(missing_ok=True)
        self._users.unlink(missing_ok=True)
        scratch.remove(self.folder)

    def evict(self, *, even_in_use: bool = False) -> bool:
        """Remove it, unless a process holds its lock or a bot plays from it. True if it went."""
        with contextlib.suppress(OSError), filelock.FileLock(self.lock, timeout=0):
            if even_in_use or not self.users():
                self.remove()
                return True
        return False

    def _measure(self) -> tuple[str, int]:
        stamps, size = [], 0
        for folder, _, names in os.walk(self.folder):
            for path in (Path(folder, name) for name in names):
                status = path.lstat()
                size += max(status.st_size, _BLOCK)
                if path.suffix != ".pyc":
                    stamps.append((str(path), status.st_ctime_ns))
        return short_digest([self.folder.is_dir(), sorted(stamps)]), size


def prune(cache: Path) -> None:
    """Remove the builds that are long unused, and the oldest while the cache is past its limits.

    One that is in use stays, since a trusted program may remember where it was made.
    """
    builds, now = _oldest_first(cache), time.time()
    sizes = {build: note.size for build in builds if (note := build.note)}
    size, count = sum(sizes.values()), len(sizes)
    for build in builds:
        age = now - build.used
        if build not in sizes:
            if age > _ABANDONED and build.evict():
                with contextlib.suppress(OSError):
                    build.lock.unlink()
        elif (age > scratch.UNUSED or size > MAX_BYTES or count > MAX_BUILDS) and build.evict():
            size, count = size - sizes[build], count - 1


def keep_within(cache: Path, owner: str, most: int) -> None:
    """Remove an owner's oldest builds until the rest fit. An upload plays on from its own copy."""
    notes = {build: build.note for build in _oldest_first(cache)}
    sizes = {build: note.size for build, note in notes.items() if note and note.owner == owner}
    excess = sum(sizes.values()) - most
    for build, size in sizes.items():
        if excess > 0 and build.evict(even_in_use=True):
            excess -= size


def _oldest_first(cache: Path) -> list[Build]:
    keys = {path.stem for path in cache.iterdir()}
    return sorted((Build(cache / key) for key in keys), key=lambda build: build.used)
