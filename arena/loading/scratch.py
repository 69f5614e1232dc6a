"""Temporary folders that last as long as this process."""

import atexit
import shutil
import tempfile
from pathlib import Path

_folders: list[Path] = []


def folder() -> Path:
    _folders.append(path := Path(tempfile.mkdtemp(prefix="arena-")).resolve())
    return path


@atexit.register
def clear() -> None:
    """A process that may be killed before it exits, like a worker of Ray's, calls this itself."""
    while _folders:
        shutil.rmtree(_folders.pop(), ignore_errors=True)
