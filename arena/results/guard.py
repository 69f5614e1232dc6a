"""Keeping a results file to one writer, and noticing when it is taken from under that writer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from arena.errors import ArenaError, InputError
from arena.results.database import PARTS, read_only


@contextmanager
def locked(path: Path, advice: str = "Stop it first") -> Iterator[None]:
    """The system drops this lock when its process dies, so a killed run never blocks the next."""
    place = path.resolve()
    if not place.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {place.parent}")
    if not all(os.access(part, os.W_OK) for part in (place.parent, place) if part.exists()):
        raise read_only(path)
    lock = filelock.FileLock(place.with_name(f".{place.name}.lock"), thread_local=False)
    try:
        lock.acquire(timeout=1)
    except filelock.Timeout:
        raise ArenaError(f"another run or server is already writing {path}. {advice}") from None
    except OSError as error:
        raise ArenaError(f"cannot write beside {path}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


class Presence:
    """Watches that an open file and its log stay in their folder, which may itself be moved.

    On Windows it does nothing, since an open file cannot be deleted there.
    """

    def __init__(self, place: Path) -> None:
        self._folder: int | None = None
        self._inodes: dict[str, int] = {}
        if os.stat in os.supports_dir_fd:
            self._folder = os.open(place.parent, getattr(os, "O_PATH", os.O_RDONLY))
            parts = (Path(f"{place}{ending}") for ending in PARTS)
            self._inodes = {part.name: part.stat().st_ino for part in parts if part.exists()}

    def missing(self) -> str | None:
        """The name of a part that has been deleted, renamed or replaced."""
        for name, inode in self._inodes.items():
            try:
                if os.stat(name, dir_fd=self._folder).st_ino != inode:
                    return name
            except FileNotFoundError:
                return name
            except OSError:  # a network drive may be back in a moment
                continue
        return None

    def close(self) -> None:
        self._inodes = {}
        if self._folder is not None:
            os.close(self._folder)
