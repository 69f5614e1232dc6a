"""The limit on open files. Each connection takes one, and macOS starts with only 256."""

import contextlib
import errno
import os
import sys
import time

from arena.seats.system import max_open_files

_WANTED = 65_536, 10_240  # the second is the most that some versions of macOS give
_SPARE = 16
_LOOK_EVERY, _WARN_EVERY = 1.0, 600.0  # seconds


def raise_limit() -> None:
    if sys.platform == "win32":
        return
    import resource

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for wanted in _WANTED:
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if limit > max_open_files():
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))


class Shortage:
    """Notices that the files are running out. gRPC would just leave new callers waiting."""

    def __init__(self) -> None:
        self._due = 0.0

    def warning(self) -> str:
        if time.monotonic() < self._due:
            return ""
        short = _is_short()
        self._due = time.monotonic() + (_WARN_EVERY if short else _LOOK_EVERY)
        if not short:
            return ""
        return (
            f"Warning: the server has used up the {max_open_files():,} files and connections that "
            "it may have open, so new callers may hang. Raise the limit that 'ulimit -Hn' shows, "
            "or lower max_watchers, and restart it."
        )


def _is_short() -> bool:
    try:
        descriptor = os.open(os.devnull, os.O_RDONLY)  # the lowest that is free
    except OSError as error:
        return error.errno in (errno.EMFILE, errno.ENFILE)
    os.close(descriptor)
    return descriptor >= max_open_files() - _SPARE
