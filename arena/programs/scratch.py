"""Folders in the user's cache, and private ones there that last as long as a process."""

import atexit
import contextlib
import functools
import os
import secrets
import shutil
import tempfile
from pathlib import Path

UNUSED = 30 * 24 * 3600  # seconds, after which a cache deletes what nobody has asked for


def cache(name: str) -> Path:
    """A folder in the user's own cache, or else in a temporary one."""
    with contextlib.suppress(OSError, RuntimeError):
        given = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
        folder = Path(given or Path.home() / ".cache", "powergrid-arena", name).absolute()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder.resolve()
    return _temporary(name)


@functools.cache
def _temporary(name: str) -> Path:
    folder = Path(tempfile.mkdtemp(prefix=f"arena-{name}-")).resolve()
    atexit.register(remove, folder)
    return folder


class Scratch:
    """A private folder that lasts until `close`, or until this process ends.

    It lies in the cache, since the system's temporary folder may be in memory. Its owner holds a
    lock, so the folder of a process that was killed is recognised, and goes when the next is made.
    """

    def __init__(self) -> None:
        import filelock  # It is slow to import, and reading a bot seldom needs it.

        parent = cache("running")
        for other in filter(Path.is_dir, parent.iterdir()):
            with contextlib.suppress(OSError), filelock.FileLock(f"{other}.lock", timeout=0):
                remove(other)
                Path(f"{other}.lock").unlink()
        self.path = parent / secrets.token_hex(8)
        self._lock = filelock.FileLock(f"{self.path}.lock", thread_local=False)
        self._lock.acquire()
        self.path.mkdir(0o700)
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        remove(self.path)
        self._lock.release(force=True)
        with contextlib.suppress(OSError):
            Path(self._lock.lock_file).unlink()


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
