"""A private folder for Ray, and a process that clears up after it, however the run ends.

Ray's processes notice that their parent has died only once they have connected. After a `kill -9`
or a Ctrl-C in the middle of its start, they would stay for minutes.
"""

import contextlib
import os
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from typing import BinaryIO

from arena import helper_process

MARK = "RAY_TMPDIR"  # names the folder, and identifies the processes of our own Ray
_MAX_TEMP_PATH = 16  # Ray adds 85 characters, and a socket's path holds 103
_MAX_SWEEPS = 20


@contextlib.contextmanager
def swept_folder() -> Iterator[str]:
    short = len(tempfile.gettempdir()) <= _MAX_TEMP_PATH or os.name != "posix"
    folder = tempfile.mkdtemp(prefix="arena-", dir=None if short else "/tmp")
    with helper_process.start(_sweep, folder, kill=False):
        yield folder


def _sweep(parent: BinaryIO, folder: str) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    import psutil

    parent.read()  # until the block is left, or the parent dies
    for _ in range(_MAX_SWEEPS):
        found = False
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if process.environ().get(MARK) == folder:
                    process.kill()
                    found = True
        if not found:
            break
        time.sleep(0.05)
    shutil.rmtree(folder, ignore_errors=True)
