"""Everything about running bots' processes that differs between operating systems."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

# Before it becomes the bot, the shell leaves a guard in the bot's process group. The guard reads a
# pipe that only we hold open, and kills the group when that ends: even after a `kill -9` of us.
# The pipe comes as standard error, since some shells cannot name a descriptor above 9.
_GUARDED = """exec 3<&2 2>&1
( (read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & )
exec "$@" 3<&-"""


class Group:
    """A process and all that it starts, out of the reach of the terminal's Ctrl-C.

    Its output and errors both come on `leader.stdout`.
    """

    def __init__(self, argv: Sequence[str], folder: Path | None, env: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        if sys.platform == "win32":
            self.leader = subprocess.Popen(
                argv,
                bufsize=0,
                cwd=folder,
                env=env,
                stdin=pipe,
                stdout=pipe,
                stderr=subprocess.STDOUT,
                creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
            )
            return
        guards_end, ours = os.pipe()
        self._lifeline = os.fdopen(ours, "wb")
        try:
            self.leader = subprocess.Popen(
                ["/bin/sh", "-c", _GUARDED, "arena", *argv],
                bufsize=0,
                cwd=folder,
                env=env,
                stdin=pipe,
                stdout=pipe,
                stderr=guards_end,
                start_new_session=True,
            )
        finally:
            os.close(guards_end)

    def kill(self) -> None:
        """Call it once: after it, the group's number may be given to another process."""
        if sys.platform == "win32":
            self.leader.kill()
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.leader.pid, signal.SIGKILL)
        self._lifeline.close()


def reserve_port() -> int:
    """A loopback port that a server can bind, and that nobody else is given for a minute.

    A port that was merely free could go to another worker's bot before ours binds it. One that is
    left in TIME_WAIT is handed to nobody, yet open to SO_REUSEADDR, which gRPC servers set.
    """
    with socket.create_server(("127.0.0.1", 0)) as server:
        port: int = server.getsockname()[1]
        with socket.create_connection(("127.0.0.1", port)):
            server.accept()[0].close()
    return port


def peak_memory(pid: int) -> int:
    """The most resident bytes that a process has had. 0 where the system keeps no such mark."""
    try:
        mark = re.search(rb"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_bytes())
    except OSError:
        return 0
    return int(mark[1]) * 1024 if mark else 0


def queueing_time(pid: int) -> float:
    """The seconds that a process's main thread has waited for a core. 0 where nobody counts."""
    try:
        return int(Path(f"/proc/{pid}/schedstat").read_bytes().split()[1]) / 1e9
    except (OSError, IndexError):
        return 0.0


def ending(status: int) -> str:
    """How a process ended, in words."""
    if status >= 0:
        return f"exited with status {status}"
    with contextlib.suppress(ValueError):
        return f"was killed by {signal.Signals(-status).name}"
    return f"was killed by signal {-status}"
